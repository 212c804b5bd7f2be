"""SciPy's LAPACK and Fourier transforms, with no checks of the input and a worker for each core."""

from collections.abc import Callable

from scipy import fft, linalg

from bench.cases import Case
from bench.check import inputs
from bench.formulas import Array, Formula
from bench.machine import usable_cores
from bench.peers import Peer, fastest

WORKERS = usable_cores()


def best_of(*forms: Formula) -> Callable[[Case], Formula]:
    return lambda case: fastest(forms, *inputs(case))


def solve(case: Case) -> Formula:
    """scipy.linalg.solve also estimates the condition, which the LU routines of one matrix do not."""
    forms: list[Formula] = [lambda a, b: linalg.solve(a, b, assume_a="gen", check_finite=False)]
    if len(case.shapes[0]) == 2:
        forms += [lambda a, b: lu_solve(a, b, transposed=0), lambda a, b: lu_solve(a.T, b, transposed=1)]
    return fastest(forms, *inputs(case))


def lu_solve(a: Array, b: Array, transposed: int) -> Array:
    return linalg.lu_solve(linalg.lu_factor(a, check_finite=False), b, transposed, check_finite=False)


def potrf(a: Array, lower: bool) -> Array:
    return linalg.get_lapack_funcs("potrf", (a,))(a, lower=lower)[0]


# A symmetric matrix is its own transpose, which is already in LAPACK's order.
LAYERS: dict[str, Callable[..., Formula]] = {
    "solve": solve,
    "cholesky": best_of(
        lambda a: linalg.cholesky(a, lower=True, check_finite=False),
        lambda a: potrf(a.T, lower=True),
        lambda a: potrf(a.T, lower=False).T,
    ),
    "eigh": best_of(
        lambda a: linalg.eigh(a.T, driver="evd", check_finite=False),
        lambda a: linalg.eigh(a.T, driver="evr", check_finite=False),
    ),
}

PEER = Peer(
    {
        "qr": lambda a: linalg.qr(a, mode="economic", check_finite=False),
        "svd": lambda a: linalg.svd(a, check_finite=False),
        "fft": lambda x: fft.fft(x, workers=WORKERS),
        "rfft": lambda x: fft.rfft(x, workers=WORKERS),
    },
    eager=True,
    layers=LAYERS,
)
