"""Derives the polynomials of package expand. Needs NumPy and mpmath.

    python fit.py [NAME]...

Each is the weighted minimax fit on a grid. Coefficients are rounded one at a time,
lowest first, and the rest fitted again to make up for it.
"""

import sys
from collections.abc import Callable, Sequence

import numpy as np
from mpmath import (
    asin,
    atan,
    atanh,
    cos,
    cosh,
    erf,
    erfc,
    erfinv,
    exp,
    expm1,
    log,
    log1p,
    mp,
    mpf,
    pi,
    sin,
    sinh,
    sqrt,
    tanh,
    workprec,
)
from numpy.typing import NDArray

type Function = Callable[[mpf], mpf]
type Fit = tuple[list[mpf], mpf]

mp.prec = 200
SINGLE, DOUBLE = 24, 53
GRID = 400


def minimax(basis: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns the mix of basis's rows that is nearest to y, by Lawson's iteration."""
    weights = np.ones(len(y))
    for _ in range(300):
        root = np.sqrt(weights)
        mix = np.linalg.lstsq((basis * root).T, y * root)[0]
        weights *= abs(mix @ basis - y)
        weights = weights / weights.max() + 1e-12
    return mix


def fit(
    f: Function, weight: Function, lo: mpf, hi: mpf, degree: int, precision: int, fixed: Sequence[float] = ()
) -> Fit:
    """Returns a polynomial that starts with fixed, and its greatest weighted error."""
    xs = np.array([lo + (hi - lo) * (1 - cos(pi * (i + 0.5) / GRID)) / 2 for i in range(GRID)])
    weights = np.array([weight(x) for x in xs])
    powers = [weights * xs**n for n in range(degree + 1)]

    # basis[n:] is orthonormal and spans powers[n:], which lets minimax work in
    # float64 on the little that least squares leaves.
    rows: list[NDArray[np.object_]] = []
    for p in reversed(powers):
        for q in rows:
            p = p - q * (q @ p)
        rows.insert(0, p / sqrt(p @ p))
    basis = np.array(rows)

    error, coefficients = weights * [f(x) for x in xs], []
    for n, p in enumerate(powers):
        if n < len(fixed):
            c = mpf(fixed[n])
        else:
            mix = basis[n:] @ error
            left = error - mix @ basis[n:]
            c = (mix[0] + minimax(basis[n:].astype(float), left.astype(float))[0]) / (basis[n] @ p)
        with workprec(precision):
            c = +c
        coefficients.append(c)
        error = error - p * c
    return coefficients, max(abs(error))


def fit_exp(limit: mpf, degree: int, precision: int) -> Fit:
    return fit(exp, lambda r: exp(-r), -limit, limit, degree, precision, [1, 1])


def fit_tanh(degree: int, precision: int) -> Fit:
    def ratio(z: mpf) -> mpf:
        return tanh(sqrt(z)) / sqrt(z)

    return fit(
        lambda z: ratio(z) - 1, lambda z: 1 / ratio(z), 0, (LN2 / 4) ** 2 * 1.001, degree, precision, [0]
    )


def fit_erf_near(degree: int, precision: int) -> Fit:
    def ratio(z: mpf) -> mpf:
        return erf(sqrt(z)) / sqrt(z)

    return fit(lambda z: ratio(z) - 1, lambda z: 1 / ratio(z), 0, ERF_SWITCH**2, degree, precision)


def fit_erf_far(end: int, degree: int, precision: int) -> Fit:
    def root(a: mpf) -> mpf:
        return erfc(a) ** 0.125

    return fit(root, lambda a: 8 * root(a) ** 7, ERF_SWITCH, end, degree, precision)


def fit_odd(f: Function, limit: mpf, degree: int, precision: int) -> Fit:
    """Fits f(x)/x - 1 in terms of x², for |x| ≤ limit."""

    def ratio(z: mpf) -> mpf:
        return f(sqrt(z)) / sqrt(z)

    return fit(lambda z: ratio(z) - 1, lambda z: 1 / ratio(z), 0, limit**2, degree, precision, [0])


def fit_relative(
    f: Function, lo: mpf, hi: mpf, degree: int, precision: int, fixed: Sequence[float] = ()
) -> Fit:
    return fit(f, lambda x: 1 / f(x), lo, hi, degree, precision, fixed)


def fit_expm1(degree: int, precision: int) -> Fit:
    return fit(
        lambda r: (expm1(r) - r) / r**2, lambda r: r**2 / abs(expm1(r)), -REDUCED, REDUCED, degree, precision
    )


def fit_cosh(degree: int, precision: int) -> Fit:
    return fit(lambda z: cosh(sqrt(z)) - 1, lambda z: 1, 0, REDUCED**2, degree, precision, [0])


def fit_cos(limit: mpf, degree: int, precision: int) -> Fit:
    return fit_relative(lambda z: cos(sqrt(z)), 0, limit**2, degree, precision, [1, -0.5])


def fit_erfc(knee: int, end: mpf, degree: int, precision: int) -> Fit:
    def scaled(t: mpf) -> mpf:
        a = knee * (0.5 + t) / (0.5 - t)
        return erfc(a) * exp(a * a) * (a + knee)

    return fit_relative(scaled, -0.5, end / (end + knee) - 0.5, degree, precision)


def erfinv_ratio(w: mpf) -> mpf:
    x = sqrt(-expm1(-w))
    return erfinv(x) / x


def fit_erfinv_near(degree: int, precision: int) -> Fit:
    return fit_relative(lambda t: erfinv_ratio(t + 3.125), -3.125, 3.125, degree, precision)


def fit_erfinv_far(middle: float, end: float, degree: int, precision: int) -> Fit:
    return fit_relative(
        lambda t: erfinv_ratio((t + middle) ** 2), 2.5 - middle, end - middle, degree, precision
    )


def atanh_ratio(z: mpf) -> mpf:
    return atanh(sqrt(z)) / sqrt(z)


LN2 = log(2)
REDUCED = LN2 / 2 * 1.001  # the greatest remainder by ln 2
ERF_SWITCH = 1.125
Z = (3 - 2 * sqrt(2)) ** 2 * 1.0001  # the greatest ((m-1)/(m+1))² for m in [√½, √2]

FITS: dict[str, Callable[[], Fit]] = {
    "expSingle": lambda: fit_exp(LN2 * 1.0001, 7, SINGLE),
    "expDouble": lambda: fit_exp(LN2 / 2 * 1.0001, 11, DOUBLE),
    "logSingle": lambda: fit(
        lambda f: log1p(f) / f - 1, lambda f: f / log1p(f), sqrt(0.5) - 1, sqrt(2) - 1, 8, SINGLE, [0]
    ),
    "logDouble": lambda: fit(lambda z: 2 * atanh_ratio(z) - 2, lambda z: 0.5, 0, Z, 7, DOUBLE, [0]),
    "tanhSingle": lambda: fit_tanh(3, SINGLE),
    "tanhDouble": lambda: fit_tanh(6, DOUBLE),
    "erfNearSingle": lambda: fit_erf_near(6, SINGLE),
    "erfNearDouble": lambda: fit_erf_near(12, DOUBLE),
    "erfFarSingle": lambda: fit_erf_far(4, 6, SINGLE),
    "erfFarDouble": lambda: fit_erf_far(6, 17, DOUBLE),
    "exp2Single": lambda: fit_relative(lambda r: 2**r, -0.5, 0.5, 6, SINGLE, [1]),
    "exp2Double": lambda: fit_relative(lambda r: 2**r, -0.5, 0.5, 11, DOUBLE, [1]),
    "expm1Single": lambda: fit_expm1(4, SINGLE),
    "expm1Double": lambda: fit_expm1(10, DOUBLE),
    "sinhSingle": lambda: fit_odd(sinh, REDUCED, 3, SINGLE),
    "sinhDouble": lambda: fit_odd(sinh, REDUCED, 5, DOUBLE),
    "coshSingle": lambda: fit_cosh(3, SINGLE),
    "coshDouble": lambda: fit_cosh(5, DOUBLE),
    "asinSingle": lambda: fit_odd(asin, 0.5, 5, SINGLE),
    "asinDouble": lambda: fit_odd(asin, 0.5, 12, DOUBLE),
    "atanSingle": lambda: fit_odd(atan, 1, 8, SINGLE),
    "atanDouble": lambda: fit_odd(atan, 1, 20, DOUBLE),
    "cbrtSeed": lambda: fit_relative(lambda m: m ** (mpf(-1) / 3), 1, 2, 5, SINGLE),
    "erfcSingle": lambda: fit_erfc(2, 10.3, 9, SINGLE),
    "erfcDouble": lambda: fit_erfc(4, 27.4, 21, DOUBLE),
    "erfinvNearSingle": lambda: fit_erfinv_near(9, SINGLE),
    "erfinvNearDouble": lambda: fit_erfinv_near(23, DOUBLE),
    "erfinvFarSingle": lambda: fit_erfinv_far(3.25, 4, 7, SINGLE),
    "erfinvFarDouble": lambda: fit_erfinv_far(4.25, 6.01, 26, DOUBLE),
    "sinSingle": lambda: fit_odd(sin, 0.83, 3, SINGLE),
    "sinDouble": lambda: fit_odd(sin, 0.7854, 6, DOUBLE),
    "cosSingle": lambda: fit_cos(0.83, 4, SINGLE),
    "cosDouble": lambda: fit_cos(0.7854, 7, DOUBLE),
    "powLog2": lambda: fit(lambda z: 2 / LN2 * atanh_ratio(z), lambda z: LN2 / 2, 0, Z, 4, DOUBLE),
    "powExp2": lambda: fit(lambda r: 2**r, lambda r: 2**-r, -0.5, 0.5, 6, DOUBLE, [1]),
    "powLog": lambda: fit(
        lambda z: (atanh_ratio(z / 4) - 1 - z / 12) / z**2, lambda z: z**2, 0, 4 * Z, 6, DOUBLE
    ),
}

for name in sys.argv[1:] or FITS:
    coefficients, error = FITS[name]()
    digits = "{:.9g}" if name.endswith("Single") else "{!r}"
    print(f"{name}: error 2^{float(log(error, 2)):.1f}")
    print("\t" + ", ".join(digits.format(float(c)) for c in coefficients))
