"""Times one peer: for each case's name on standard input, it prints a line as `weft bench --json` does.

Its arguments are the peer's name and the seconds for a turn. SPAWNED has the
time of its start, on the monotonic clock. Any other line is answered with {}.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Sequence

from bench import peers
from bench.cases import CASES, Case
from bench.check import error, inputs
from bench.formulas import Array, Formula, join

BATCH_SECONDS = 1e-3
MIN_BATCHES = 3
SLOW_SECONDS = 0.03  # a call this long is timed once in a turn


def batch(f: Formula, args: Sequence[Array], calls: int) -> float:
    """Makes some calls and returns the seconds for each."""
    began = time.perf_counter()
    for _ in range(calls):
        f(*args)
    return (time.perf_counter() - began) / calls


def batches(f: Formula, args: Sequence[Array], seconds: float) -> list[float]:
    first = batch(f, args, 1)
    if first > SLOW_SECONDS:
        return [first]
    fastest = min(first, batch(f, args, 1))
    calls = max(1, int(BATCH_SECONDS / fastest))
    samples: list[float] = []
    began = time.perf_counter()
    while len(samples) < MIN_BATCHES or time.perf_counter() - began < seconds:
        samples.append(batch(f, args, calls))
    return samples


class Workload:
    """A case with its inputs in the peer's arrays."""

    def __init__(self, peer: peers.Peer, case: Case) -> None:
        self.peer, self.case, self.xs = peer, case, inputs(case)
        arrays, free = [peer.put(x) for x in self.xs], len(self.xs) - case.constants
        self.args, self.constants = arrays[:free], arrays[free:]
        self.f: Formula | None = None

    def measure(self, seconds: float) -> dict[str, float]:
        """Times the case. The first time, it also compiles it and reports its error."""
        began = float(os.environ["SPAWNED"]) if self.case.mode == "start" else time.monotonic()
        first = self.f is None
        f = self.f = self.f or self.peer.function(self.case, self.constants)
        if self.case.cold:
            f(*self.args)
            samples = [time.monotonic() - began]
        else:
            for _ in range(2 if first else 0):  # to compile, and to give the allocator its memory
                f(*self.args)
            samples = batches(f, self.args, seconds)
        figures = {"best": min(samples), "median": statistics.median(samples)}
        if first and not os.environ.get("GLIBC_TUNABLES"):  # its twin with the default allocator checks
            figures["error"] = error(self.case, self.xs, join(self.peer.get(f(*self.args))))
        return figures


def main(name: str, seconds: float) -> None:
    library, workload = peers.load(name), None
    for line in sys.stdin:
        answer, case = "{}", CASES.get(line.strip())
        peer = library.mapped if case and case.mode == "pmap" else library
        if case and peer and peer.runs(case) and name in (case.peers or peers.NAMES):
            try:
                if workload is None or workload.case != case:
                    workload = Workload(peer, case)
                answer = json.dumps({"case": case.name, **workload.measure(seconds)}, allow_nan=False)
            except Exception as e:  # one case's failure should not cost the others' figures
                answer = json.dumps({"case": case.name, "failed": repr(e)[:300]})
        print(answer, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
