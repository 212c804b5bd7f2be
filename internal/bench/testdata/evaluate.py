"""Evaluates one of the peers' formulas for each JSON line on standard input, with floats as float64.

Complex numbers come and go as pairs of floats.
"""

import json
import math
import sys

import numpy as np

from bench.formulas import Array, formulas, join


def array(data: list[float], dtype: str, shape: list[int]) -> Array:
    x = np.array(data, dtype if "int" in dtype else "float64")
    return (x.view(np.complex128) if "complex" in dtype else x).reshape(shape)


for line in sys.stdin:
    request = json.loads(line)
    inputs = map(array, request["data"], request["dtypes"], request["shapes"])
    formula = formulas(np, np.vectorize(math.erf))[request["formula"]]
    result = join(formula(*inputs, **request["options"] or {}))
    if np.iscomplexobj(result):
        result = np.stack((result.real, result.imag), -1)
    print(json.dumps({"shape": result.shape, "data": result.ravel().tolist()}))
