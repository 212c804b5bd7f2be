"""The decoder in eager PyTorch, with a cache that is written in place and sliced to its filled part."""

import timeit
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
    width, at, token = len(gain), case.options["filled"], torch.tensor(TOKEN)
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

    # With one row, some builds' linear takes several times as long as mv.
    forms: list[Callable[[Tensor, Tensor], Tensor]] = [functional.linear, lambda x, w: torch.mv(w, x)]
    linear = min(forms, key=lambda f: min(timeit.repeat(lambda: f(gain, output), number=1, repeat=12)))

    def forward(keys: Tensor, values: Tensor) -> Tensor:
        x, cos, sin = functional.embedding(token, embedding), cosines[at], sines[at]
        for i, (gain1, gain2, query, key, value, merge, gate, up, down) in enumerate(layers):
            h = norm(x, gain1)
            keys[i, :, at] = rotate(linear(h, key).view(-1, features), cos, sin)
            values[i, :, at] = linear(h, value).view(-1, features)
            q = rotate(linear(h, query).view(1, -1, 1, features), cos, sin)
            k, v = keys[i : i + 1, :, : at + 1], values[i : i + 1, :, : at + 1]
            x = x + linear(functional.scaled_dot_product_attention(q, k, v, enable_gqa=True).view(-1), merge)

            h = norm(x, gain2)
            x = x + linear(functional.silu(linear(h, gate)) * linear(h, up), down)
        return linear(norm(x, gain), output)

    def step(keys: Tensor, values: Tensor) -> Tensor:
        with torch.inference_mode():
            return forward(keys, values)

    return step
