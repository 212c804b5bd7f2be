"""The decoder in eager PyTorch, with a cache that is written in place and sliced to its filled part."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from bench.cases import Case
from bench.decoder import EPSILON, TOKEN, angles


def decoder(case: Case, *weights: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
    """Returns the function that takes the caches, and gives the logits."""
    *stacks, embedding, gain, output = weights
    _, _, capacity, features = case.shapes[0]
    width, at, token = len(gain), case.options["filled"], torch.tensor([TOKEN])
    table = torch.from_numpy(angles(capacity, features)).repeat(1, 2)
    cosines, sines = table.cos().to(gain.dtype), table.sin().to(gain.dtype)
    layers = [
        (*gains, *(w.reshape(-1, width) for w in (query, key, value)), merge.reshape(width, -1), *mlp)
        for gains, query, key, value, merge, *mlp in zip(*stacks, strict=True)
    ]

    def norm(x: Tensor, gain: Tensor) -> Tensor:
        return functional.rms_norm(x, (width,), gain, EPSILON)

    def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        u, v = x.chunk(2, -1)
        return x * cos + torch.cat([-v, u], -1) * sin

    @torch.inference_mode()
    def step(keys: Tensor, values: Tensor) -> Tensor:
        x, cos, sin = functional.embedding(token, embedding), cosines[at], sines[at]
        for i, (gain1, gain2, query, key, value, merge, gate, up, down) in enumerate(layers):
            h = norm(x, gain1)
            keys[i, :, at] = rotate(functional.linear(h, key).view(-1, features), cos, sin)
            values[i, :, at] = functional.linear(h, value).view(-1, features)
            q = rotate(functional.linear(h, query).view(1, -1, 1, features), cos, sin)
            k, v = keys[i : i + 1, :, : at + 1], values[i : i + 1, :, : at + 1]
            seen = functional.scaled_dot_product_attention(q, k, v, enable_gqa=True)
            x = x + functional.linear(seen.view(1, -1), merge)

            h = norm(x, gain2)
            x = x + functional.linear(
                functional.silu(functional.linear(h, gate)) * functional.linear(h, up), down
            )
        return functional.linear(norm(x, gain), output)[0]

    return step
