"""The table of cases, which weft's own benchmark reads too."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

TABLE = Path(__file__).parent.parent / "internal" / "bench" / "cases.json"


@dataclass(frozen=True)
class Case:
    """A formula with the inputs to run it on, and a way to time it."""

    name: str
    group: str
    formula: str
    shapes: Sequence[Sequence[int]]
    ranges: Sequence[Sequence[float]] = ()
    dtype: str = "float32"
    indexed: bool = False  # the last input holds positions along the first input's first axis
    matrix: Literal["", "symmetric", "definite"] = ""  # what the first input is made into
    mode: Literal["", "eager", "first", "start", "pmap"] = ""
    constants: int = 0  # how many of the last inputs stay the same, so that they may be packed
    options: Mapping[str, int] = field(default_factory=dict)  # keyword arguments of the formula
    peers: Sequence[str] = ()  # those that run the case; by default all

    @property
    def bounds(self) -> Sequence[Sequence[float]]:
        """The range of each input."""
        return self.ranges or [(-3, 3)] * len(self.shapes)

    @property
    def cold(self) -> bool:
        """Whether the case needs a process that has compiled nothing."""
        return self.mode in ("first", "start")


CASES = {row["name"]: Case(**row) for row in json.loads(TABLE.read_text())}


def select(pattern: str) -> list[Case]:
    """Returns the cases that match any of some comma-separated globs, groups or "warm"."""
    chosen: set[str] = set()
    for glob in map(str.strip, pattern.split(",")):
        names = {
            name
            for name, case in CASES.items()
            if fnmatchcase(name, glob) or glob == case.group or (glob == "warm" and not case.cold)
        }
        if not names:
            raise ValueError(f"no case matches {glob!r}; the cases are {', '.join(CASES)}")
        chosen |= names
    return [case for name, case in CASES.items() if name in chosen]
