"""Builds the Go peers, and checks their results."""

import json
import os
import subprocess
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench import check
from bench.cases import CASES, Case
from bench.contenders import ROOT, Contender
from bench.results import Sample

DTYPES = ("float32", "float64", "int32")
TOLERANCE = 1e-4  # enough to tell that it is the same formula


def build(folder: Path) -> Path:
    binary = folder / "gopeers"
    settings = {"CGO_ENABLED": "0", "GOEXPERIMENT": "simd"}  # GoMLX's vector code needs the experiment
    command = ["go", "build", "-o", str(binary), "."]
    subprocess.run(command, cwd=ROOT / "bench" / "gopeers", env=os.environ | settings, check=True)
    return binary


class GoPeer(Contender):
    """A Go library. Before a case's first turn, its result on small inputs is compared with NumPy's."""

    def __init__(self, name: str, binary: Path, seconds: float) -> None:
        super().__init__(name, "default", [str(binary), name, str(seconds)], {})
        self._checked: set[str] = set()

    def turn(self, case: str) -> Sample | None:
        row = CASES[case]
        eager = row.mode == "eager" and self.name != "gomlx"
        if (row.mode and not eager) or row.dtype not in DTYPES or row.group in ("linalg", "fft"):
            return None
        if case not in self._checked:
            small = replace(row, shapes=[[min(n, 5 + n % 31) for n in shape] for shape in row.shapes])
            if not (shown := self.ask(request(small, show=True))):
                return None
            if failure := shown.get("failed") or wrong(small, shown):
                return Sample(case, failed=failure)
            self._checked.add(case)
        return self.sample(case, request(row, show=False))


def request(case: Case, show: bool) -> str:
    return json.dumps(asdict(case) | {"ranges": case.bounds, "show": show})


def wrong(case: Case, shown: dict[str, Any]) -> str | None:
    xs = [
        np.reshape(x, shape).astype(case.dtype) for x, shape in zip(shown["inputs"], case.shapes, strict=True)
    ]
    if case.indexed:
        xs[-1] = xs[-1].astype(np.int64)
    got, want = np.array(shown["result"]), check.reference(case, xs).ravel()
    if got.shape == want.shape and np.abs(got - want).max() <= TOLERANCE * np.abs(want).max():
        return None
    return "wrong result"
