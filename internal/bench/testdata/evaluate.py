"""Evaluates one of the peers' formulas for each JSON line on standard input, with floats as float64."""

import json
import math
import sys

import numpy as np

from bench.formulas import formulas, join

for line in sys.stdin:
    request = json.loads(line)
    inputs = [
        np.array(data, dtype if "int" in dtype else "float64").reshape(shape)
        for data, dtype, shape in zip(request["data"], request["dtypes"], request["shapes"], strict=True)
    ]
    formula = formulas(np, np.vectorize(math.erf))[request["formula"]]
    result = join(formula(*inputs, **request["options"] or {}))
    print(json.dumps({"shape": result.shape, "data": result.ravel().tolist()}))
