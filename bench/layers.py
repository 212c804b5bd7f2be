"""Layers of neural networks in plain NumPy, which the peers' own kernels are checked against."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

type Floats = NDArray[np.floating]

# A quantised layer's inputs, weights and results are bytes around ZERO_POINT.
ZERO_POINT, REQUANTISATION = 128, 2.0**-12


def convolution(x: Floats, weight: Floats, bias: Floats, stride: int) -> Floats:
    """Pads by half the filter. The number of groups follows from the shapes."""
    _, depth, size, _ = weight.shape
    groups, pad = x.shape[1] // depth, (size // 2,) * 2
    padded = np.pad(x, ((0, 0), (0, 0), pad, pad))
    grouped = padded.reshape(len(x), groups, depth, *padded.shape[2:])
    windows = sliding_window_view(grouped, (size, size), (3, 4))[:, :, :, ::stride, ::stride]
    filters = weight.reshape(groups, -1, depth, size, size)
    y: Floats = np.einsum("ngchwij,gocij->ngohw", windows, filters, optimize=True)
    return y.reshape(len(x), -1, *y.shape[3:]) + bias[:, None, None]


def attention(q: Floats, k: Floats, v: Floats, causal: int) -> Floats:
    """Takes one head at a time, to bound the memory of the scores."""
    out = np.empty_like(q)
    for head in range(len(q)):
        scores = q[head] @ k[head].T / math.sqrt(q.shape[2])
        if causal:
            scores[~np.tri(len(scores), dtype=bool)] = -np.inf
        e = np.exp(scores - scores.max(1, keepdims=True))
        out[head] = e @ v[head] / e.sum(1, keepdims=True)
    return out


def int8_matmul(a: NDArray[np.int8], b: NDArray[np.int8]) -> NDArray[np.int32]:
    """Multiplies in float64, which is exact for bytes and far quicker than NumPy's integers."""
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int32)


def quantised_linear(x: NDArray[np.uint8], weight: NDArray[np.uint8]) -> NDArray[np.uint8]:
    sums = (x.astype(np.float64) - ZERO_POINT) @ (weight.astype(np.float64) - ZERO_POINT).T
    return np.clip(np.round(sums * REQUANTISATION) + ZERO_POINT, 0, 255).astype(np.uint8)


def grouped_linear(x: Floats, words: Floats, scales: Floats) -> Floats:
    """Takes one panel at a time. The codes are the bits of the words as float32."""
    bits = 32 // x.shape[3]
    shifts = np.arange(0, 32, bits)[:, None]
    panels = []
    for panel, scale in zip(words.astype(np.float32).view(np.uint32), scales, strict=True):
        codes = panel[:, :, None] >> shifts & (1 << bits) - 1
        panels.append(np.tensordot(x, (codes - (1 << bits - 1)) * scale[:, None, None], 3))
    return np.concatenate(panels, 1)
