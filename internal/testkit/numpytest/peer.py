"""Evaluates lambdas with NumPy and SciPy, for package numpytest.

Each line of standard input is a request, and gets one line of standard output. Both are JSON,
with the fields of the types in numpytest.go.
"""

import base64
import json
import sys
import traceback
import warnings
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike, NDArray


def decode(array: dict[str, Any]) -> NDArray[Any]:
    return np.frombuffer(base64.b64decode(array["Data"] or ""), array["DType"]).reshape(array["Shape"] or [])


def encode(value: ArrayLike) -> dict[str, Any]:
    x = np.asarray(value)
    return {"DType": x.dtype.name, "Shape": x.shape, "Data": base64.b64encode(x.tobytes()).decode()}


def main() -> None:
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        request = json.loads(line)
        reply: dict[str, Any]
        try:
            function = eval(request["Source"], {"np": np, "scipy": scipy})
            result = function(*map(decode, request["Inputs"] or []))
            reply = {"Results": [encode(x) for x in (result if isinstance(result, tuple) else [result])]}
        except Exception:
            reply = {"Error": traceback.format_exc(limit=-1)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
