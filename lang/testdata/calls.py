"""Evaluate the programs of calls.txt with NumPy.

Standard input is a JSON object with "inputs", a set of named arrays for each dtype,
and "programs". Each line of output has the results of one program on one set, with
the dtypes in order, or null if it fails. An array is its dtype, shape and bytes.
"""

import ast
import json
import math
import re
import sys
import warnings
from collections.abc import Callable
from statistics import NormalDist
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.fft


def pointwise(f: Callable[[float], float]) -> Callable[[Any], Any]:
    """Give a function of a float the types of NumPy's own."""
    return lambda x: np.vectorize(f, otypes=[float])(np.asarray(x, float)).astype(np.sqrt(x).dtype)


def erfinv(x: float) -> float:
    if abs(x) < 1:
        return NormalDist().inv_cdf((x + 1) / 2) / math.sqrt(2)
    return x * math.inf if abs(x) == 1 else math.nan


def gelu(x: np.ndarray, approximate: bool | str = False) -> object:
    if approximate in (True, "tanh"):
        return pointwise(lambda v: v * (1 + math.tanh(math.sqrt(2 / math.pi) * (v + 0.044715 * v**3))) / 2)(x)
    return pointwise(lambda v: v * math.erfc(-v / math.sqrt(2)) / 2)(x)


def of_exponentials(f: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    def run(x: np.ndarray, *args: object, **kwargs: object) -> np.ndarray:
        return f(np.exp(x.astype(float)), *args, **kwargs).astype(np.true_divide(x, x).dtype)

    return run


def top_k(x: np.ndarray, k: int, axis: int = -1) -> tuple[np.ndarray, np.ndarray]:
    backwards = np.argsort(np.flip(x, axis), axis, stable=True)  # so that ties end with the first
    order = np.take(x.shape[axis] - 1 - np.flip(backwards, axis), np.arange(k), axis)
    return np.take_along_axis(x, order, axis), order


def trunc_divide(x: np.ndarray, y: np.ndarray) -> object:
    if x.dtype.kind == "f":
        return np.trunc(x / y)
    return np.floor_divide(np.subtract(x, np.fmod(x, y)), y)


def put_along_axis(x: np.ndarray, indices: np.ndarray, values: np.ndarray, axis: int | None) -> np.ndarray:
    np.put_along_axis(x := x.copy(), indices, values, axis)
    return x


def solve_triangular(
    a: np.ndarray, b: np.ndarray, trans: int | str, lower: bool, unit_diagonal: bool
) -> object:
    t = np.tril(a) if lower else np.triu(a)
    if unit_diagonal:
        np.fill_diagonal(t, 1)
    return np.linalg.solve({0: t, 1: t.T, "C": t.T.conj()}[trans], b)


def hann_window(n: int) -> np.ndarray:
    return np.hanning(n + 1)[:-1]


def stft(x: np.ndarray, n_fft: int, hop_length: int, window: np.ndarray) -> np.ndarray:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(x, n_fft // 2, "reflect"), n_fft)[::hop_length]
    return np.fft.rfft(frames * window).T


def istft(bins: np.ndarray, n_fft: int, hop_length: int, window: np.ndarray) -> object:
    total, weight = np.zeros((2, n_fft + hop_length * (bins.shape[1] - 1)))
    for i, frame in enumerate(np.fft.irfft(bins.T, n_fft)):
        total[i * hop_length :][:n_fft] += frame * window
        weight[i * hop_length :][:n_fft] += window**2
    return (total / weight)[n_fft // 2 : -(n_fft // 2)]


FFT = {name: getattr(scipy.fft, name) for name in ("hfft2", "hfftn", "ihfft2", "ihfftn")} | vars(np.fft)


class At:
    """What x.at stands for, through assignment and ufunc.at."""

    def __init__(self, x: np.ndarray) -> None:
        self.x = x.copy()

    def __getitem__(self, index: np.ndarray) -> "At":
        self.index = index
        return self

    def __getattr__(self, name: str) -> Callable[[np.ndarray], np.ndarray]:
        def run(values: np.ndarray) -> np.ndarray:
            if name == "set":
                self.x[self.index] = values
            else:
                ufunc = getattr(np, {"min": "minimum", "max": "maximum"}.get(name, name))
                ufunc.at(self.x, self.index, np.asarray(values, self.x.dtype))
            return self.x

        return run


NAMES: dict[str, Any] = {name: getattr(np, name) for name in np.__all__} | {
    "np": np,
    "linalg": SimpleNamespace(**vars(np.linalg), solve_triangular=solve_triangular),
    "fft": SimpleNamespace(**FFT, hann_window=hann_window, stft=stft, istft=istft),
    "At": At,
    "erf": pointwise(math.erf),
    "erfc": pointwise(math.erfc),
    "erfinv": pointwise(erfinv),
    "rsqrt": lambda x: 1 / np.sqrt(x) if np.iscomplexobj(x) else pointwise(lambda v: 1 / np.sqrt(v))(x),
    "sigmoid": pointwise(lambda x: 1 / (1 + np.exp(-x))),
    "relu": lambda x: np.maximum(x, np.zeros_like(x)),
    "gelu": gelu,
    "softmax": of_exponentials(lambda e, axis=-1: e / e.sum(axis, keepdims=True)),
    "log_softmax": of_exponentials(lambda e, axis=-1: np.log(e / e.sum(axis, keepdims=True))),
    "logsumexp": of_exponentials(lambda e, *args, **kwargs: np.log(e.sum(*args, **kwargs))),
    "bitcast": np.ndarray.view,
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "top_k": top_k,
    "trunc_divide": trunc_divide,
    "put_along_axis": put_along_axis,
    "unique_values": lambda x: np.unique(x, return_index=True, equal_nan=False)[0],  # any order is allowed
    # Only stable sorts have one right answer.
    "argsort": lambda x, axis=-1, kind=None, **kwargs: np.argsort(x, axis, **kwargs | {"stable": True}),
}


def encode(value: object) -> list[dict[str, object]]:
    if isinstance(value, tuple | list):
        return [array for item in value for array in encode(item)]
    x = np.asarray(value)
    return [{"dtype": x.dtype.name, "shape": x.shape, "hex": x.tobytes().hex()}]


def main() -> None:
    warnings.simplefilter("ignore")
    request = json.load(sys.stdin)
    sets = [
        {k: np.frombuffer(bytes.fromhex(x["hex"]), x["dtype"]).reshape(x["shape"]) for k, x in inputs.items()}
        for inputs in request["inputs"]
    ]
    for text in request["programs"]:
        *statements, last = ast.parse(re.sub(r"(\w+)\.at\[", r"At(\1)[", text)).body
        assert isinstance(last, ast.Expr)
        body = compile(ast.Module(statements, []), "", "exec")
        result = compile(ast.Expression(last.value), "", "eval")
        for inputs in sets:
            scope = {name: x.copy() for name, x in inputs.items()}
            try:
                exec(body, NAMES, scope)
                print(json.dumps(encode(eval(result, NAMES, scope))))
            except (ArithmeticError, IndexError, RuntimeError, TypeError, ValueError):
                print("null")


main()
