"""An LSTM's gradients, written out for the peers that do not derive them."""

from types import ModuleType
from typing import Any

type Array = Any


def gradients(xp: ModuleType, wx: Array, wh: Array, b: Array, xs: Array) -> tuple[Array, ...]:
    """Returns those for the mean square of the outputs. The parameters have an axis for the four gates."""
    n = len(wh)
    recurrent = wh.reshape(n, -1)
    zero = xp.zeros_like(xs[0] @ wx[:, 0])
    hs, cs, gates = [zero], [zero], []
    for from_input in xs @ wx.reshape(-1, 4 * n) + b.reshape(-1):
        z = (from_input + hs[-1] @ recurrent).reshape(-1, 4, n)
        i, f, o = (1 / (1 + xp.exp(-z[:, gate])) for gate in (0, 1, 3))
        g = xp.tanh(z[:, 2])
        gates.append((i, f, g, o))
        cs.append(f * cs[-1] + i * g)
        hs.append(o * xp.tanh(cs[-1]))

    dh, dc, dzs = zero, zero, []
    for t, (i, f, g, o) in reversed(list(enumerate(gates))):
        squashed = xp.tanh(cs[t + 1])
        dh = dh + hs[t + 1] * (2 / (len(xs) * len(zero) * n))
        dc = dc + dh * o * (1 - squashed * squashed)
        slopes = g * i * (1 - i), cs[t] * f * (1 - f), i * (1 - g * g)
        dzs.append(xp.hstack([*(dc * slope for slope in slopes), dh * squashed * o * (1 - o)]))
        dh, dc = dzs[-1] @ recurrent.T, dc * f
    dz = xp.vstack(dzs[::-1])
    return xs.reshape(len(dz), -1).T @ dz, xp.vstack(hs[:-1]).T @ dz, dz.sum(0)
