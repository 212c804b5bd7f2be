"""One token of a transformer decoder in plain NumPy. internal/bench/decoder.go describes the inputs."""

import math

import numpy as np

from bench.layers import Floats

TOKEN = 3
EPSILON = 1e-5


def angles(positions: int, features: int) -> Floats:
    """Returns the angle by which each pair of features turns at each position."""
    pairs = features // 2
    return np.outer(np.arange(positions), 10_000 ** (-np.arange(pairs) / pairs))


def norm(x: Floats, gain: Floats) -> Floats:
    return x * gain / math.sqrt(np.mean(x * x) + EPSILON)


def rotate(x: Floats, angle: Floats) -> Floats:
    u, v, rest = np.split(x, [len(angle), 2 * len(angle)], -1)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.concatenate([u * cos - v * sin, v * cos + u * sin, rest], -1)


def logits(*inputs: Floats, filled: int) -> Floats:
    *stacks, embedding, gain, output = inputs
    capacity, features = stacks[0].shape[2:]
    at = min(filled, capacity - 1)
    x, angle = embedding[TOKEN], angles(at + 1, features)[at]
    for keys, values, gains, query, key, value, merge, gate, up, down in zip(*stacks, strict=True):
        h = norm(x, gains[0])
        k = np.concatenate([keys[:, :at], rotate(key @ h, angle)[:, None]], 1)
        v = np.concatenate([values[:, :at], (value @ h)[:, None]], 1)
        scores = rotate(query @ h, angle) @ k.mT / math.sqrt(features)
        e = np.exp(scores - scores.max(-1, keepdims=True))
        x = x + np.tensordot(merge, e @ v / e.sum(-1, keepdims=True), 3)

        h = norm(x, gains[1])
        g = gate @ h
        x = x + down @ (g / (1 + np.exp(-g)) * (up @ h))
    return output @ norm(x, gain)
