"""Eager PyTorch, whose users call its fused kernels where it has them."""

import timeit

import numpy as np
import torch
from torch.nn import functional

from bench.cases import Case
from bench.formulas import LAYER_NORM_EPSILON, TOP_COUNT, Array, Formula, formulas
from bench.machine import usable_cores
from bench.peers import Peer

torch.set_num_threads(usable_cores())
torch.set_grad_enabled(False)

NAIVE: dict[str, Formula] = {
    # 10,000 steps would take seconds of eager ops, and compiling them would unroll them.
    **{name: f for name, f in formulas(torch, torch.erf).items() if not name.startswith("runge_kutta")},
    "gather": lambda x, indices: x.take(indices),
    "gather_rows": lambda x, indices: x.index_select(0, indices),
    "sort": lambda x: x.sort().values,
    "top10": lambda x: x.topk(TOP_COUNT).indices,
    "normal": lambda like: torch.randn_like(like),
}

FUSED: dict[str, Formula] = {
    "axpy": lambda x, y: torch.add(y, x, alpha=2.5),
    "integer_axpy": lambda x, y: torch.add(y, x, alpha=3),
    "attention": lambda q, k, v: functional.scaled_dot_product_attention(q[None], k[None], v[None])[0],
    "fused_attention": lambda q, k, v, causal: functional.scaled_dot_product_attention(
        q[None], k[None], v[None], is_causal=bool(causal)
    )[0],
    "gelu": lambda x: functional.gelu(x, approximate="tanh"),
    "softmax": lambda x: torch.softmax(x, 1),
    "layernorm": lambda x, gain, bias: functional.layer_norm(x, gain.shape, gain, bias, LAYER_NORM_EPSILON),
}


def convolution(case: Case, weight: Array, bias: Array) -> Formula:
    """Returns the faster of the eager layer, and a frozen one whose weights oneDNN has packed."""
    channels, (filters, depth, size, _) = case.shapes[0][1], weight.shape
    layer = torch.nn.Conv2d(channels, filters, size, case.options["stride"], size // 2, 1, channels // depth)
    layer.load_state_dict({"weight": weight, "bias": bias})
    x = torch.zeros(case.shapes[0])
    forms: list[Formula] = [layer.eval(), torch.jit.optimize_for_inference(torch.jit.trace(layer, x))]
    return min(forms, key=lambda f: min(timeit.repeat(lambda: f(x), number=1, repeat=12)))


def put(x: Array) -> Array:
    if x.dtype.name == "bfloat16":
        return torch.from_numpy(x.view(np.int16)).view(torch.bfloat16).clone()
    return torch.from_numpy(x).clone()


def get(x: Array) -> Array:
    if getattr(x, "dtype", None) == torch.bfloat16:
        return x.view(torch.int16).numpy().view("bfloat16")
    return x


PEER = Peer(NAIVE | FUSED, put, get=get, eager=True, layers={"convolution": convolution})
