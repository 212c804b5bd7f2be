"""Evaluates expressions with NumPy, for numpy_test.go.

Standard input is a JSON object with named arrays and a list of expressions over
them. Standard output is a JSON list with an array, or an error, for each.
"""

import base64
import json
import sys
import warnings
from typing import Any

import numpy as np


def decode(array: dict[str, Any]) -> np.ndarray:
    data = base64.b64decode(array["Data"] or "")
    return np.frombuffer(data, array["DType"]).reshape(array["Shape"])


def precise(name: str, z: np.ndarray) -> object:
    """Returns a function of complex numbers, computed in long double."""
    wide = z.astype(np.clongdouble)
    x, y = wide.real, wide.imag
    result = getattr(np, name)(wide).astype(np.clongdouble)
    # NumPy's own formulas for these lose digits, or the standard's special values.
    if name == "expm1":
        near = np.expm1(x) * np.cos(y) + 0 - 2 * np.sin(y / 2) ** 2
        result = np.exp(wide)
        result.real = np.where(abs(x) < 1, near, result.real - 1)
    elif name == "log1p":
        near = np.log1p(2 * x + x * x + y * y) / 2
        result.real = np.where(abs(wide) < 0.5, near, result.real)
    elif name == "reciprocal":
        result, narrow = (1 / wide).astype(z.dtype), 1 / z
        for part, signed in (result.real, narrow.real), (result.imag, narrow.imag):
            np.copysign(part, signed, out=part, where=(part == 0) & ~np.isnan(signed))
    elif name == "sign":
        result[np.isnan(z)] = complex(np.nan, np.nan)
    elif name == "acosh":
        result.imag = np.where(x == 0, np.copysign(np.arccos(x), y), result.imag)
    elif name == "exp2":  # the angle is rounded to the type of z, as NumPy rounds it
        wide.real, wide.imag = x * np.log(np.longdouble(2)), z.imag * z.real.dtype.type(np.log(2))
        result = np.exp(wide)
    return result.astype(z.dtype)


def evaluate(expression: str, names: dict[str, Any]) -> dict[str, Any]:
    try:
        result = np.asarray(eval(expression, names))
    except (TypeError, ValueError, OverflowError, IndexError) as error:
        return {"Error": str(error)}
    data = base64.b64encode(result.tobytes()).decode()
    return {"DType": result.dtype.name, "Shape": result.shape, "Data": data}


def main() -> None:
    warnings.simplefilter("ignore")
    request = json.load(sys.stdin)
    names: dict[str, Any] = {name: decode(a) for name, a in request["Arrays"].items()}
    names.update(np=np, precise=precise)
    json.dump([evaluate(e, names) for e in request["Expressions"]], sys.stdout)


if __name__ == "__main__":
    main()
