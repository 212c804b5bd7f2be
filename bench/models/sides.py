"""Starts weft and ONNX Runtime in fresh processes, and has them take turns."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from bench.contenders import Contender
from bench.models import inputs

WEFT, PEER = "weft", "ONNX Runtime"


class Failure(Exception):
    """A side could not run a model, or the two disagree."""


class Side(Contender):
    """A process that takes the steps which worker/main.go describes."""

    def take(self, *steps: dict[str, Any]) -> dict[str, Any]:
        answer = self.ask(json.dumps(steps, default=str))
        if "failed" in answer:
            raise Failure(f"{self.name} failed: {answer['failed']}")
        return answer

    def resident(self, key: str) -> float | None:
        """Returns the bytes that are resident now (VmRSS) or were at most (VmHWM). Only Linux tells."""
        with suppress(OSError):
            for line in Path(f"/proc/{self.start().pid}/status").read_text().splitlines():
                if line.startswith(key):
                    return int(line.split()[1]) * 1024
        return None

    def forget_peak(self) -> None:
        with suppress(OSError):
            Path(f"/proc/{self.start().pid}/clear_refs").write_text("5")


@contextmanager
def fresh(worker: Path, feeds: Sequence[Path], swap: bool) -> Iterator[list[Side]]:
    """Gives both sides, once they have read the feeds. Swapping them lets neither always go first."""
    sides = [
        Side(WEFT, "default", [str(worker)], {"WEFT_CACHE_DIR": "off", "WEFT_DEVICE": "cpu"}),
        Side(PEER, "default", [sys.executable, "-m", "bench.models.peer"], {"OPENBLAS_NUM_THREADS": "1"}),
    ]
    with ExitStack() as stack:
        for side in sides:
            stack.enter_context(closing(side))
            side.take({"do": "read", "paths": feeds})
        yield sides[::-1] if swap else sides


def compare(sides: Sequence[Side], feed: int, tolerance: float, scratch: Path) -> float:
    """Returns the error of weft's results for one feed, and fails if that is too great."""
    results = {}
    for side in sides:
        side.take({"do": "save", "feed": feed, "path": scratch / "results.npz"})
        results[side.name] = dict(np.load(scratch / "results.npz"))
    errors = {name: inputs.error(results[WEFT][name], want) for name, want in results[PEER].items()}
    for name, error in errors.items():
        if not error <= tolerance:
            raise Failure(f"output {name} differs by {error:.1e}")
    return max(errors.values())
