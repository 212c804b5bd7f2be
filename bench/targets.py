"""The times that weft aims for, and which of them a run missed."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bench import cases
from bench.results import Figure, Row

CORE_SPEEDUP = 1.5
CONVOLUTIONS = "resnet,mobilenet"
# Bounds on the geometric mean of weft's speed over the fastest peer's: a name, a pattern and the bound.
MEANS = (("core", "core", CORE_SPEEDUP), ("convolution", CONVOLUTIONS, 1.2))
# Bounds on weft's speed in one row over its own in another: the two rows and the bound.
GAINS = (("matvec_100M_q4", "matvec_100M_f32", 4), ("matvec_100M_q4_g128", "matvec_100M_f32", 4))
BANDWIDTH_BOUND = "axpy_64K,axpy_16M,sum_16M,sum_4096x4096_*,sum_1Mx4_*,argmax_*,addT_2048,matvec_4096"


@dataclass(frozen=True)
class Target:
    """A bound on a ratio of two times, in each of some cases."""

    text: str
    pattern: str
    bound: float
    times: Callable[[Row], tuple[Figure | None, Figure | None]]
    peer: str | None = None  # whom it names


def against(peer: str, text: str, pattern: str, bound: float) -> Target:
    return Target(text, pattern, bound, lambda row: (row.weft, row.peers.get(peer)), peer)


def to_fastest(row: Row) -> tuple[Figure | None, Figure | None]:
    return row.weft, row.peers.get(row.fastest or "")


def to_limit(row: Row) -> tuple[Figure | None, Figure | None]:
    return row.weft, row.limit


TARGETS = (
    Target("core rows within 1.1 times the fastest peer", "core", 1.1, to_fastest),
    Target("cliff rows within 1.5 times the fastest peer", "cliff", 1.5, to_fastest),
    Target("bandwidth-bound rows within 1.3 times the limit", BANDWIDTH_BOUND, 1.3, to_limit),
    Target(
        "large products within 1.18 times the limit (85% of peak)",
        "matmul_1024,matmul_2048",
        1 / 0.85,
        to_limit,
    ),
    against("jax", "tiny compiled calls within 0.25 times jax.jit", "add_16,affine_3x3", 0.25),
    against("jax", "per-example gradients no slower than jax.jit", "per_example_grads", 1),
    against("jax", "an LSTM's gradients 1.3 times as fast as jax.jit", "lstm_200x32x128", 1 / 1.3),
    against("jax", "Runge-Kutta steps and their gradient no slower than jax.jit", "loop", 1),
    against("torch", "a CNN's training step 1.3 times as fast as PyTorch", "cnn", 1 / 1.3),
    against("torch", "a tiny eager call no slower than PyTorch", "add_16_eager", 1),
    Target("convolutions at least 0.8 times as fast as the fastest peer", CONVOLUTIONS, 1 / 0.8, to_fastest),
    against("torch", "attention 1.2 times as fast as PyTorch's fused kernel", "attention", 1 / 1.2),
    against("torch", "int8 and bfloat16 products no slower than PyTorch", "narrow", 1),
    against("torch", "a decoder's token in half of PyTorch's time", "decoder", 0.5),
    Target("batches of small solves twice as fast as the fastest peer", "solve_10K*", 0.5, to_fastest),
    Target(
        "solve and Cholesky at 1,024 within 1.3 times the fastest peer",
        "solve_1024*,cholesky_1024*",
        1.3,
        to_fastest,
    ),
    Target("eigh and svd within 3 times the fastest peer", "eigh_256*,svd_256*", 3, to_fastest),
    Target("batches of real transforms no slower than the fastest peer", "rfft_1000x*", 1, to_fastest),
    Target("a transform of 2^20 within 1.5 times the fastest peer", "fft_1M_*", 1.5, to_fastest),
    Target("AVX2 within 2.3 times AVX-512", "warm", 2.3, lambda row: (row.avx2, row.weft)),
)


def named_peers(case: cases.Case) -> set[str]:
    """Returns the peers whose times on the case are needed, however slow they are."""
    return {t.peer for t in TARGETS if t.peer and case in cases.select(t.pattern)}


def summary(rows: Sequence[Row]) -> list[str]:
    """Returns a sentence on each mean, one on the rows lost, and one on each target that the rows bear on."""
    lost = sorted(((row.ratio, row.case) for row in rows if row.ratio and row.ratio > 1), reverse=True)
    means = [sentence for target in MEANS for sentence in mean(rows, *target)]
    return [*means, f"Rows lost: {listing(lost) or 'none'}.", *verdicts(rows), *gains(rows), *doubts(rows)]


def mean(rows: Sequence[Row], kind: str, pattern: str, bound: float) -> Iterator[str]:
    names = {case.name for case in cases.select(pattern)}
    if ratios := [row.ratio for row in rows if row.case in names and row.ratio]:
        speedup = 1 / statistics.geometric_mean(ratios)
        verdict = "Met" if speedup >= bound else "Missed"
        if len(ratios) < len(names):
            verdict = "In part"
        yield (
            f"{verdict}: weft is {speedup:.2f} times as fast as the "
            f"fastest peer, in the geometric mean over {len(ratios)} of the {len(names)} {kind} rows "
            f"(target {bound})."
        )


def verdicts(rows: Sequence[Row]) -> Iterator[str]:
    for target in TARGETS:
        names = {case.name for case in cases.select(target.pattern)}
        pairs = {row.case: target.times(row) for row in rows if row.case in names}
        ratios = sorted(((a.time / b.time, case) for case, (a, b) in pairs.items() if a and b), reverse=True)
        if misses := [(ratio, case) for ratio, case in ratios if ratio > target.bound]:
            yield f"Missed: {target.text}: {listing(misses)}."
        elif len(ratios) == len(names):
            yield f"Met: {target.text}; the worst is {listing(ratios[:1])}."
        elif ratios:
            yield f"In part: {target.text} holds for the {len(ratios)} of {len(names)} rows measured."
        elif pairs:
            yield f"Not measured: {target.text}."


def gains(rows: Sequence[Row]) -> Iterator[str]:
    times = {row.case: row.weft.time for row in rows if row.weft}
    for case, baseline, bound in GAINS:
        if case in times and baseline in times:
            gain = times[baseline] / times[case]
            verdict = "Met" if gain >= bound else "Missed"
            yield f"{verdict}: {case} is {gain:.2f} times as fast as {baseline} (target {bound})."


def doubts(rows: Sequence[Row]) -> Iterator[str]:
    ratios = [(row.weft.time / row.limit.time, row.case) for row in rows if row.weft and row.limit]
    if beaten := sorted((ratio, case) for ratio, case in ratios if ratio < 0.9):
        yield f"Doubtful limits, which weft beat by over a tenth: {listing(beaten)}."


def listing(ratios: Sequence[tuple[float, str]]) -> str:
    return ", ".join(f"{case} {ratio:.2f}" for ratio, case in ratios)
