"""Pools, and a small convolutional network's training step, in plain NumPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bench.layers import Floats, convolution


def windows(x: Floats, size: int, padding: int, fill: float = 0) -> Floats:
    padded = np.pad(x, ((0, 0), (0, 0), (padding,) * 2, (padding,) * 2), constant_values=fill)
    return sliding_window_view(padded, (size, size), (2, 3))


def pool(x: Floats, size: int, stride: int, padding: int, average: int) -> Floats:
    parts = windows(x, size, padding, 0 if average else -np.inf)[:, :, ::stride, ::stride]
    return parts.mean((4, 5)) if average else parts.max((4, 5))


def gradients(*args: Floats, labels: NDArray[np.integer]) -> list[Floats]:
    """Takes a linear layer, the 3x3 convolutions before it, and images. Each has a ReLU and a max pool."""
    weight, bias, *layers, x = args
    saved = []
    for w, b in zip(layers[::2], layers[1::2], strict=True):
        y = convolution(x, w, b, 1)
        pooled = pool(y.clip(min=0), 2, 2, 0, 0)
        saved.append((x, w, (y > 0) & (y == pooled.repeat(2, 2).repeat(2, 3))))
        x = pooled
    scores = np.tensordot(x, weight, ((1, 2, 3), (1, 2, 3))) + bias
    e = np.exp(scores - scores.max(1, keepdims=True))
    error = (e / e.sum(1, keepdims=True) - (labels[:, None] == np.arange(len(bias)))) / len(x)
    grads, d = [np.tensordot(error.T, x, 1), error.sum(0)], np.tensordot(error, weight, 1)
    for x, w, won in reversed(saved):
        d = d.repeat(2, 2).repeat(2, 3) * won
        grads[2:2] = np.einsum("nohw,nchwij->ocij", d, windows(x, 3, 1), optimize=True), d.sum((0, 2, 3))
        d = np.einsum("nohwij,ocij->nchw", windows(d, 3, 1), w[:, :, ::-1, ::-1], optimize=True)
    return grads
