"""Eager PyTorch, whose users call its fused kernels where it has them."""

import numpy as np
import torch
from torch.nn import functional

from bench.cases import Case
from bench.check import inputs
from bench.formulas import LAYER_NORM_EPSILON, LEARNING_RATE, TOP_COUNT, Array, Formula, formulas
from bench.layers import REQUANTISATION, ZERO_POINT
from bench.machine import usable_cores
from bench.peers import Peer, fastest
from bench.peers.torch_decoder import decoder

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
    "int8_matmul": torch._int_mm,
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
    return fastest(forms, x)


def quantised_linear(case: Case, weight: Array) -> Formula:
    """Returns the faster of FBGEMM's layer and oneDNN's, each with packed weights."""
    signed, scale = (weight.int() - ZERO_POINT).to(torch.int8), 1 / REQUANTISATION
    ones, zeros = torch.ones(1), torch.zeros(1, dtype=torch.int64)
    for_fbgemm = torch.ops.quantized.linear_prepack(torch._make_per_tensor_quantized_tensor(signed, 1, 0))
    for_onednn = torch.ops.onednn.qlinear_prepack(signed, case.shapes[0])

    def fbgemm(x: Array) -> Array:
        quantised = torch._make_per_tensor_quantized_tensor(x, 1, ZERO_POINT)
        return torch.ops.quantized.linear(quantised, for_fbgemm, scale, ZERO_POINT)

    def onednn(x: Array) -> Array:
        return torch.ops.onednn.qlinear_pointwise(
            x, 1, ZERO_POINT, for_onednn, ones, zeros, None, scale, ZERO_POINT, None, "none", [], ""
        )

    return fastest([fbgemm, onednn], torch.zeros(case.shapes[0], dtype=torch.uint8))


def pool(case: Case) -> Formula:
    """Returns the faster of the eager layer, and the same in oneDNN's own layout."""
    kind = torch.nn.AvgPool2d if case.options["average"] else torch.nn.MaxPool2d
    layer = kind(case.options["size"], case.options["stride"], case.options["padding"]).eval()
    return fastest([layer, lambda x: layer(x.to_mkldnn()).to_dense()], torch.zeros(case.shapes[0]))


def cnn_step(*args: Array) -> tuple[Array, ...]:
    """Runs the convolutions channels-last, in which PyTorch is fastest."""
    *params, x, labels = args
    with torch.enable_grad():
        weight, bias, *layers = leaves = [p.detach().requires_grad_() for p in params]
        for w, b in zip(layers[::2], layers[1::2], strict=True):
            x = functional.conv2d(x, w.to(memory_format=torch.channels_last), b, padding=1)
            x = functional.max_pool2d(x.relu_(), 2)
        loss = functional.cross_entropy(functional.linear(x.flatten(1), weight.flatten(1), bias), labels)
        grads = torch.autograd.grad(loss, leaves)
    return tuple(torch.add(p, g, alpha=-LEARNING_RATE) for p, g in zip(params, grads, strict=True))


def solve(case: Case) -> Formula:
    """Returns the fastest way to one LU factorisation and its solves. None of them checks for errors."""
    forms: list[Formula] = [
        lambda a, b: torch.linalg.solve_ex(a, b).result,
        lambda a, b: torch.linalg.lu_solve(*torch.linalg.lu_factor_ex(a.mT)[:2], b, adjoint=True),
    ]
    return fastest(forms, *map(put, inputs(case)))


def cholesky(case: Case) -> Formula:
    """A symmetric matrix is its own transpose, which is already in LAPACK's order."""
    forms: list[Formula] = [
        lambda a: torch.linalg.cholesky_ex(a).L,
        lambda a: torch.linalg.cholesky_ex(a.mT).L,
        lambda a: torch.linalg.cholesky_ex(a.mT, upper=True).L.mT,
    ]
    return fastest(forms, *map(put, inputs(case)))


def put(x: Array) -> Array:
    if x.dtype.name == "bfloat16":
        return torch.from_numpy(x.view(np.int16)).view(torch.bfloat16).clone()
    return torch.from_numpy(x).clone()


def get(x: Array) -> Array:
    if getattr(x, "dtype", None) == torch.bfloat16:
        return x.view(torch.int16).numpy().view("bfloat16")
    if getattr(x, "is_quantized", False):
        return x.int_repr()
    return x


LAYERS: dict[str, Formula] = {
    "cholesky": cholesky,
    "convolution": convolution,
    "decoder": decoder,
    "pool": pool,
    "quantised_linear": quantised_linear,
    "solve": solve,
}

PEER = Peer(NAIVE | FUSED | {"cnn_step": cnn_step}, put, get=get, eager=True, layers=LAYERS)
