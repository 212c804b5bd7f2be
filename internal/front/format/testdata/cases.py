"""Print seeded random arrays with NumPy's str of each, as JSON lines.

Usage: cases.py COUNT. Each float16 with a clear sign bit follows, as a scalar.
"""

import json
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
EDGES = [0.0, -0.0, np.nan, np.inf, -np.inf, 1e-4, 1e3, 1e6, 1e8, 1e16, 0.999999999]

rng = np.random.default_rng(1)


def random_shape() -> tuple[int, ...]:
    rank = int(rng.integers(5))
    longest = int(rng.choice([4, [1, 2000, 60, 16, 9][rank]]))
    return tuple(int(n) for n in rng.integers(rng.random() > 0.05, longest + 1, rank))


def random_floats(size: int) -> NDArray[np.float64]:
    spread = rng.choice([0, 1, 3, 30])
    scale = rng.choice([0, 0, rng.integers(-6, 10), rng.integers(-320, 300)])
    values: NDArray[np.float64] = rng.uniform(1, 10, size)
    if rng.random() < 0.5:
        values = values.round(rng.integers(4))
    values *= 10.0 ** (scale + rng.integers(spread + 1, size=size))
    if rng.random() < 0.1:
        values = 2.0 ** np.round(np.log2(values))
    if rng.random() < 0.5:
        values *= rng.choice([-1, 1], size)
    if rng.random() < 0.4:
        values[rng.random(size) < rng.choice([0.3, 1])] = rng.choice(EDGES)
    return values


def random_array() -> NDArray[Any]:
    shape = random_shape()
    size = int(np.prod(shape))
    dtype = np.dtype(rng.choice(["bool", *INTEGERS, *FLOATS * 6, *COMPLEX * 4]))
    if dtype.kind == "c":
        z = np.empty(size, dtype)
        z.real, z.imag = random_floats(size), random_floats(size)
        return z.reshape(shape)
    if dtype.kind == "f":
        return random_floats(size).astype(dtype).reshape(shape)
    bits = rng.integers(-(2**63), 2**63, size) >> rng.integers(64)
    return bits.astype(dtype).reshape(shape)


def emit(x: NDArray[Any]) -> None:
    case = {"dtype": x.dtype.name, "shape": x.shape, "hex": x.tobytes().hex()}
    print(json.dumps(case | {"text": str(x)}))


with np.errstate(all="ignore"):
    for _ in range(int(sys.argv[1])):
        emit(random_array())
for half in np.arange(2**15, dtype=np.uint16).view(np.float16):
    emit(np.array(half))
