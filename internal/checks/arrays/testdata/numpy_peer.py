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
    names["np"] = np
    json.dump([evaluate(e, names) for e in request["Expressions"]], sys.stdout)


if __name__ == "__main__":
    main()
