"""The three workloads: single calls, a stream of requests, and the generation of tokens."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.models import inputs, sides
from bench.models.inputs import Feed
from bench.models.sides import PEER, WEFT, Failure, Side

REQUESTS, SHORTEST, LONGEST = 500, 5, 200
TOKENS, PROMPT = 128, 8


@dataclass
class Row:
    """What was measured on one model at one size."""

    model: str
    size: str
    error: float = 0
    samples: dict[tuple[str, str], list[float]] = field(default_factory=lambda: defaultdict(list))

    def add(self, figure: str, side: Side, value: float) -> None:
        self.samples[figure, side.name].append(value)

    def medians(self, figure: str) -> tuple[float, float] | None:
        """Returns weft's and the peer's, if the figure was measured."""
        if (figure, WEFT) not in self.samples:
            return None
        return statistics.median(self.samples[figure, WEFT]), statistics.median(self.samples[figure, PEER])

    def ratio(self, figure: str) -> float:
        """Returns weft's figure over the peer's. Comparing neighbouring turns cancels the machine's drift."""
        pairs = zip(self.samples[figure, WEFT], self.samples[figure, PEER], strict=True)
        return statistics.median(ours / theirs for ours, theirs in pairs)


@dataclass(frozen=True)
class Bench:
    """Each workload returns a row, or else raises a Failure. No figure counts unless the results agree."""

    worker: Path
    scratch: Path
    processes: int  # fresh ones, for each side and row
    rounds: int  # in each of them
    seconds: float  # for a turn in a round

    def starts(self, feeds: Sequence[Feed]) -> Iterator[list[Side]]:
        paths = [self.scratch / f"feed{i}.npz" for i in range(len(feeds))]
        for path, feed in zip(paths, feeds, strict=True):
            inputs.save(path, feed)
        for start in range(self.processes):
            with sides.fresh(self.worker, paths, swap=start % 2 == 1) as both:
                yield both

    def calls(self, model: Path, size: str, feed: Feed, tolerance: float) -> Row:
        row = Row(model.stem, size)
        for both in self.starts([feed]):
            before = {}
            for side in both:
                side.forget_peak()
                before[side] = side.resident("VmRSS")
                row.add("first", side, side.take({"do": "load", "path": model}, {"do": "run"})["seconds"])
            for side in both * self.rounds:
                row.add("call", side, side.take({"do": "repeat", "seconds": self.seconds})["median"])
            for side in both:
                for figure, key in (("peak", "VmHWM"), ("steady", "VmRSS")):
                    if (start := before[side]) and (now := side.resident(key)):
                        row.add(figure, side, now - start)
            # This comes last, so that the memory for writing files is not counted.
            row.error = max(row.error, sides.compare(both, 0, tolerance, self.scratch))
        return row

    def requests(self, model: Path, tolerance: float) -> Row:
        row, random = Row(model.stem, f"{REQUESTS} requests"), inputs.generator()
        lengths = random.integers(SHORTEST, LONGEST, REQUESTS, endpoint=True)
        for both in self.starts([inputs.sentences(random, 1, n) for n in lengths]):
            for side in both:
                row.add("cold", side, side.take({"do": "load", "path": model}, {"do": "run"})["seconds"])
            for feed in range(0, REQUESTS, REQUESTS // 10):
                row.error = max(row.error, sides.compare(both, feed, tolerance, self.scratch))
        return row

    def tokens(self, model: Path, tolerance: float) -> Row:
        row, generate = Row(model.stem, f"{TOKENS} tokens"), {"do": "generate", "count": TOKENS}
        for both in self.starts([inputs.continuations(inputs.generator(), 1, PROMPT, 0)]):
            texts = set()
            runs = [("cold", [{"do": "load", "path": model}, generate])] + [
                ("warm", [generate])
            ] * self.rounds
            for figure, steps in runs:
                for side in both:
                    answer = side.take(*steps)
                    row.add(figure, side, answer["seconds"])
                    texts.add(tuple(answer["tokens"]))
            if len(texts) > 1:
                raise Failure("the tokens differ")
            row.error = max(row.error, sides.compare(both, 0, tolerance, self.scratch))
        return row
