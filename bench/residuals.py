"""How far a solve or a factorisation is from its equations, as in internal/bench/factorise.go.

Each function takes the results, joined into one array, and then the inputs.
"""

from collections.abc import Callable

import numpy as np
from numpy.linalg import norm

from bench.formulas import Array


def solve(x: Array, a: Array, b: Array) -> float:
    def each(m: Array) -> Array:
        return norm(m, axis=(-2, -1))

    return float(np.max(each(a @ x - b) / (each(a) * each(x) + each(b))))


def qr(got: Array, a: Array) -> float:
    q, r = got.reshape(2, *a.shape)
    return mismatch(a, q @ np.triu(r), q)


def eigh(got: Array, a: Array) -> float:
    w, v = got[: len(a)], got[len(a) :].reshape(a.shape)
    return mismatch(a, v * w @ v.T, v)


def svd(got: Array, a: Array) -> float:
    u, s, vh = got[: a.size].reshape(a.shape), got[a.size : -a.size], got[-a.size :].reshape(a.shape)
    return mismatch(a, u * s @ vh, u, vh)


def mismatch(a: Array, product: Array, *orthogonal: Array) -> float:
    identity = np.eye(len(a))
    pairs = [(product, a), *((q @ q.T, identity) for q in orthogonal)]
    return max(float(norm(got - want) / norm(want)) for got, want in pairs)


RESIDUALS: dict[str, Callable[..., float]] = {"solve": solve, "qr": qr, "eigh": eigh, "svd": svd}
