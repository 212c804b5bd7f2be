"""Evaluate programs with Python and NumPy.

Each line of standard input is a program as a JSON string. Each line of output is
a JSON string with its results, as lang_test.go describes them, or "error".
"""

import ast
import json
import math
import sys
from typing import Any

import numpy as np


def names() -> dict[str, Any]:
    library = {name: getattr(np, name) for name in np.__all__ if name != "bool"}
    return library | {
        "np": np,
        "numpy": np,
        "erf": np.vectorize(math.erf),
        # The collectives, over a stack of one replica.
        "psum": lambda x: np.sum([x], axis=0),
        "pmean": lambda x: np.mean([x], axis=0),
        "pmax": lambda x: np.max([x], axis=0),
        "pmin": lambda x: np.min([x], axis=0),
        "all_gather": lambda x, axis=0: np.concatenate([np.atleast_1d(x)], axis),
        "m": np.arange(6, dtype=np.float32).reshape(2, 3),
        "v": np.array([3, -1, 2], dtype=np.int32),
        "k": 2,
    }


def describe(value: object) -> str:
    x = np.asarray(value)
    return f"{x.dtype} {x.shape} {' '.join(str(x).split())}"


def run(text: str) -> str:
    *statements, last = ast.parse(text).body
    assert isinstance(last, ast.Expr)
    scope = names()
    exec(compile(ast.Module(statements, []), "", "exec"), scope)
    listed = last.value.elts if isinstance(last.value, ast.Tuple) else [last.value]
    values = [eval(compile(ast.Expression(x), "", "eval"), scope) for x in listed]
    return "; ".join(describe(value) for value in values)


for line in sys.stdin:
    try:
        print(json.dumps(run(json.loads(line))))
    except (ArithmeticError, IndexError, NameError, SyntaxError, TypeError, ValueError):
        print('"error"')
