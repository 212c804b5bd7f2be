"""Makes the peers' inputs, and finds the error of their results."""

from collections.abc import Sequence
from importlib import import_module
from statistics import NormalDist

import numpy as np

from bench import peers
from bench.cases import Case
from bench.formulas import Array, join


def inputs(case: Case) -> list[Array]:
    if case.dtype == "bfloat16":
        import_module("ml_dtypes")  # teaches NumPy the name
    rng = np.random.default_rng(0)
    xs = [
        rng.uniform(lo, hi, shape).astype(case.dtype)
        for shape, (lo, hi) in zip(case.shapes, case.bounds, strict=True)
    ]
    if case.indexed:
        xs[-1] = rng.integers(case.shapes[0][0], size=case.shapes[-1])
    return xs


def reference(case: Case, xs: Sequence[Array]) -> Array:
    """Returns NumPy's result, with floats as float64."""
    # The direct form would need gigabytes for the same answer.
    formula = peers.load("numpy").formulas[case.formula.replace("nearest_direct", "nearest_gemm")]
    return join(formula(*(x if x.dtype.kind in "iu" else x.astype(np.float64) for x in xs), **case.options))


def error(case: Case, xs: Sequence[Array], got: Array) -> float:
    """Returns the greatest error relative to the greatest element, or the share of integers that differ."""
    want = reference(case, xs)
    if got.shape != want.shape:
        raise ValueError(f"the result has shape {got.shape}, not {want.shape}")
    if want.dtype.kind in "iu":
        return float((got != want).mean())
    if got.ndim > 0 and got.dtype != case.dtype:
        raise ValueError(f"the result is {got.dtype}, not {case.dtype}")
    if case.formula == "normal":
        return distance_from_normal(got)
    return float(np.abs(got.astype(np.float64) - want).max() / np.abs(want).max())


def distance_from_normal(draws: Array) -> float:
    """Returns the greatest error in the share of the draws that is below a percentile."""
    return max(abs(float((draws < NormalDist().inv_cdf(p / 100)).mean()) - p / 100) for p in range(1, 100))
