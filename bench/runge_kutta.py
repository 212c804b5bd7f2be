"""Steps of the classical Runge-Kutta method on Lorenz's system, whose state is three scalars."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

type Array = Any
type State = tuple[Array, ...]

NUDGE = 1e-100


def step(p: Sequence[Array], s: State, h: Array) -> State:
    """Returns the state after one step of length h, for the three parameters p."""

    def slope(s: State) -> State:
        x, y, z = s
        return p[0] * (y - x), x * (p[1] - z) - y, x * y - p[2] * z

    def ahead(h: Array, k: State) -> State:
        return tuple(x + h * dx for x, dx in zip(s, k, strict=True))

    k1 = slope(s)
    k2 = slope(ahead(h / 2, k1))
    k3 = slope(ahead(h / 2, k2))
    k4 = slope(ahead(h, k3))
    return ahead(h / 6, tuple(a + b * 2 + c * 2 + d for a, b, c, d in zip(k1, k2, k3, k4, strict=True)))


def integrate(xp: ModuleType, start: Array, parameters: Array, lengths: Array) -> Array:
    """Returns the final state, by a Python loop."""
    s, p = tuple(start), tuple(parameters)
    for h in lengths:
        s = step(p, s, h)
    return xp.stack(s)


def gradients(xp: ModuleType, start: Array, parameters: Array, lengths: Array) -> Array:
    """Returns those of the final state's sum of squares. Each of six runs nudges one number by NUDGE·i."""
    nudged = xp.concatenate([start, parameters])[:, None] + xp.eye(6) * (NUDGE * 1j)
    squares = (integrate(xp, nudged[:3], nudged[3:], lengths) ** 2).sum(0)
    return xp.astype(squares.imag / NUDGE, start.dtype)
