"""Makes the peers' inputs, and finds the error of their results."""

from collections.abc import Sequence
from importlib import import_module
from statistics import NormalDist

import numpy as np

from bench import peers
from bench.cases import Case
from bench.formulas import Array, join
from bench.residuals import RESIDUALS


def inputs(case: Case) -> list[Array]:
    if case.dtype == "bfloat16":
        import_module("ml_dtypes")  # teaches NumPy the name
    rng = np.random.default_rng(0)

    def draw(shape: Sequence[int], bounds: Sequence[float]) -> Array:
        x = rng.uniform(bounds[0], bounds[1], shape)
        return x + 1j * rng.uniform(bounds[0], bounds[1], shape) if "complex" in case.dtype else x

    xs = [draw(*each).astype(case.dtype) for each in zip(case.shapes, case.bounds, strict=True)]
    if case.matrix:
        xs[0] = np.tril(xs[0]) + np.tril(xs[0], -1).T
    if case.matrix == "definite":  # each diagonal element then outweighs the rest of its row
        xs[0][np.diag_indices_from(xs[0])] += (len(xs[0]) + 1) * max(map(abs, case.bounds[0]))
    if case.indexed:
        xs[-1] = rng.integers(case.shapes[0][0], size=case.shapes[-1])
    return xs


def reference(case: Case, xs: Sequence[Array]) -> Array:
    """Returns NumPy's result, with floats as float64."""
    # The direct form would need gigabytes for the same answer.
    formula = peers.load("numpy").formulas[case.formula.replace("nearest_direct", "nearest_gemm")]
    return join(formula(*map(widened, xs), **case.options))


def widened(x: Array) -> Array:
    return x if x.dtype.kind in "iu" else x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)


def error(case: Case, xs: Sequence[Array], got: Array) -> float:
    """Returns the greatest error relative to the greatest element, or the share of integers that differ.

    For a solve or a factorisation that has many right answers, it returns the residual.
    """
    want = reference(case, xs)
    if got.shape != want.shape:
        raise ValueError(f"the result has shape {got.shape}, not {want.shape}")
    if want.dtype.kind in "iu":
        return float((got != want).mean())
    dtype = np.result_type(case.dtype, np.complex64) if want.dtype.kind == "c" else case.dtype
    if got.ndim > 0 and got.dtype != dtype:
        raise ValueError(f"the result is {got.dtype}, not {dtype}")
    if residual := RESIDUALS.get(case.formula):
        return residual(*map(widened, (got, *xs)))
    if case.formula == "normal":
        return distance_from_normal(got)
    return float(np.abs(widened(got) - want).max() / np.abs(want).max())


def distance_from_normal(draws: Array) -> float:
    """Returns the greatest error in the share of the draws that is below a percentile."""
    return max(abs(float((draws < NormalDist().inv_cdf(p / 100)).mean()) - p / 100) for p in range(1, 100))
