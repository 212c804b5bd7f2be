"""The cases' formulas as whole-array code. internal/bench/formulas.go follows them op for op."""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from bench import cnn, decoder, layers, lstm, runge_kutta

type Array = Any  # the peers' array types share their operators and no base class
type Formula = Callable[..., Array]

GELU_SCALE = math.sqrt(2 / math.pi)
SQRT_HALF = math.sqrt(0.5)
RATE, VOLATILITY = 0.02, 0.30
LAYER_NORM_EPSILON = 1e-5
LEARNING_RATE = 0.5
TOP_COUNT = 10


def join(result: Array | tuple[Array, ...]) -> Array:
    """Returns the only result, or the elements of several as one vector, as a NumPy array."""
    if isinstance(result, tuple):
        return np.concatenate([np.asarray(x).ravel() for x in result])
    return np.asarray(result)


def formulas(xp: ModuleType, erf: Formula) -> dict[str, Formula]:
    """Returns the formulas, by name, over the NumPy-like namespace xp.

    Gathers, sorts and draws are spelt as in NumPy, and a peer replaces those that it spells otherwise.
    """

    def gelu(x: Array) -> Array:
        return 0.5 * x * (1 + xp.tanh(GELU_SCALE * (x + 0.044715 * x * x * x)))

    def normal(d: Array) -> Array:
        return 0.5 + 0.5 * erf(d * SQRT_HALF)

    def black_scholes(spot: Array, strike: Array, years: Array) -> Array:
        v = VOLATILITY * xp.sqrt(years)
        d1 = (xp.log(spot / strike) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / v
        return spot * normal(d1) - strike * xp.exp(-RATE * years) * normal(d1 - v)

    def softmax(x: Array) -> Array:
        e = xp.exp(x - xp.amax(x, axis=-1, keepdims=True))
        return e / e.sum(axis=-1, keepdims=True)

    def layer_norm(x: Array, gain: Array, bias: Array) -> Array:
        d = x - x.mean(axis=1, keepdims=True)
        return d / xp.sqrt((d * d).mean(axis=1, keepdims=True) + LAYER_NORM_EPSILON) * gain + bias

    def propagate(params: tuple[Array, ...], x: Array, targets: Array, examples: int) -> tuple[Array, ...]:
        """The gradients are written out, for the peers that do not derive them."""
        w1, b1, w2, b2 = params
        hidden = (x @ w1 + b1).clip(min=0)
        d2 = (softmax(hidden @ w2 + b2) * targets.sum(axis=1, keepdims=True) - targets) / examples
        return hidden, (d2 @ w2.T) * (hidden > 0), d2

    def train(w1: Array, b1: Array, w2: Array, b2: Array, x: Array, targets: Array) -> tuple[Array, ...]:
        hidden, d1, d2 = propagate((w1, b1, w2, b2), x, targets, len(x))
        grads = x.T @ d1, d1.sum(0), hidden.T @ d2, d2.sum(0)
        return tuple(p - LEARNING_RATE * g for p, g in zip((w1, b1, w2, b2), grads, strict=True))

    def cnn_step(*args: Array) -> tuple[Array, ...]:
        grads = cnn.gradients(*args[:-1], labels=args[-1])
        return tuple(p - LEARNING_RATE * g for p, g in zip(args[:-2], grads, strict=True))

    def per_example(w1: Array, b1: Array, w2: Array, b2: Array, x: Array, t: Array) -> tuple[Array, ...]:
        hidden, d1, d2 = propagate((w1, b1, w2, b2), x, t, 1)
        return x[:, :, None] * d1[:, None, :], d1, hidden[:, :, None] * d2[:, None, :], d2

    def top10(x: Array) -> Array:
        best = xp.argpartition(x, -TOP_COUNT, 1)[:, -TOP_COUNT:]
        return xp.take_along_axis(best, xp.take_along_axis(x, best, 1).argsort(1)[:, ::-1], 1)

    rng = np.random.default_rng(0)

    return {
        "add": lambda a, b: a + b,
        "affine": lambda w, x, b: w @ x + b,
        "axpy": lambda x, y: 2.5 * x + y,
        "gelu": gelu,
        "blackscholes": black_scholes,
        "sum": lambda x: x.sum(),
        "sum0": lambda x: x.sum(0),
        "sum1": lambda x: x.sum(1),
        "argmax1": lambda x: x.argmax(1),
        "softmax": softmax,
        "layernorm": layer_norm,
        "addT": lambda a, b: a + b.T,
        "nearest_direct": lambda p, c: ((p[:, None, :] - c[None]) ** 2).sum(2).argmin(1),
        "nearest_gemm": lambda p, c: ((p * p).sum(1)[:, None] - 2 * (p @ c.T) + (c * c).sum(1)).argmin(1),
        "matmul": lambda a, b: a @ b,
        "matmul_ATB": lambda a, b: a.T @ b,
        "matmul_ABT": lambda a, b: a @ b.T,
        "sum_middle": lambda x: x.sum(1),
        "max_middle": lambda x: xp.amax(x, axis=1),
        "stepped_add": lambda x, y: x[::2] + y[::2],
        "stepped_sum": lambda x: x[::2, ::3].sum(1),
        "flipped_add": lambda a, b: a + xp.flip(b, (0, 1)),
        "integer_axpy": lambda x, y: 3 * x + y,
        "difference": lambda x, y: xp.maximum(x, y) - xp.minimum(x, y),
        "blend": lambda x, y: (x >> 1) + (y >> 1),
        "gather": lambda x, indices: x.take(indices, 0),
        "gather_rows": lambda x, indices: x.take(indices, 0),
        "cumsum": lambda x: x.cumsum(0),
        "cumsum0": lambda x: x.cumsum(0),
        "cumsum1": lambda x: x.cumsum(1),
        "sort": lambda x: xp.sort(x),
        "argsort": lambda x: x.argsort(),
        "top10": top10,
        "normal": lambda like: rng.standard_normal(like.shape, like.dtype),
        "attention": lambda q, k, v: softmax(q @ k.mT / math.sqrt(q.shape[2])) @ v,
        "int8_matmul": layers.int8_matmul,
        "quantised_linear": layers.quantised_linear,
        "decoder": decoder.logits,
        "convolution": layers.convolution,
        "grouped_linear": layers.grouped_linear,
        "fused_attention": layers.attention,
        "train": train,
        "cnn_step": cnn_step,
        "pool": cnn.pool,
        "per_example": per_example,
        "lstm": lambda *args: lstm.gradients(xp, *args),
        "runge_kutta": lambda *args: runge_kutta.integrate(xp, *args),
        "runge_kutta_grad": lambda *args: runge_kutta.gradients(xp, *args),
        "solve": lambda a, b: xp.linalg.solve(a, b),
        "cholesky": lambda a: xp.linalg.cholesky(a),
        "qr": lambda a: tuple(xp.linalg.qr(a)),
        "eigh": lambda a: tuple(xp.linalg.eigh(a)),
        "svd": lambda a: tuple(xp.linalg.svd(a)),
        "fft": lambda x: xp.fft.fft(x),
        "rfft": lambda x: xp.fft.rfft(x),
        "complex_matmul": lambda a, b: a @ b,
        "pmap": lambda x, y: x + y.sum(0),  # what the replicas give together
    }
