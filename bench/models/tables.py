"""Writes the figures as Markdown."""

import statistics
from collections.abc import Sequence

from bench.models.measure import Row
from bench.models.sides import PEER, WEFT
from bench.report import duration, three_digits


def table(title: str, heading: Sequence[str], lines: Sequence[Sequence[str]]) -> list[str]:
    """The first two columns are names, and the rest are figures. A table with no lines is left out."""
    if not lines:
        return []
    widths = [max(map(len, column)) for column in zip(heading, *lines, strict=True)]

    def line(cells: Sequence[str]) -> str:
        padded = (f"{cell:{'<' if i < 2 else '>'}{widths[i]}}" for i, cell in enumerate(cells))
        return f"| {' | '.join(padded)} |"

    rule = ["-" * (width - 1) + ("-" if i < 2 else ":") for i, width in enumerate(widths)]
    return [f"### {title}", "", *map(line, [heading, rule, *lines]), ""]


def calls(rows: Sequence[Row]) -> list[str]:
    lines, speedups = [], {}
    for row in rows:
        if times := row.medians("call"):
            speedup = speedups[f"{row.model} at {row.size}"] = 1 / row.ratio("call")
            lines.append([row.model, row.size, *map(duration, times), f"{speedup:.2f}", f"{row.error:.0e}"])
    if not lines:
        return []
    least = min(speedups, key=lambda name: speedups[name])
    return [
        *table("A call", ["model", "size", WEFT, PEER, "speed-up", "error"], lines),
        f"The geometric mean of the speed-ups is {statistics.geometric_mean(speedups.values()):.2f}. "
        f"The least is {speedups[least]:.2f}, for {least}.",
        "",
    ]


def loads(rows: Sequence[Row]) -> list[str]:
    lines = [
        [row.model, row.size, *map(duration, times), f"{row.ratio('first'):.2f}"]
        for row in rows
        if (times := row.medians("first"))
    ]
    return table("Loading, with a first call", ["model", "size", WEFT, PEER, "times as long"], lines)


def memory(rows: Sequence[Row]) -> list[str]:
    lines = [
        [row.model, row.size, *(three_digits(size / 2**20) for size in (*peak, *steady))]
        for row in rows
        if (peak := row.medians("peak")) and (steady := row.medians("steady"))
    ]
    heading = [f"{side}, {figure}" for figure in ("peak", "steady") for side in (WEFT, PEER)]
    return table("Growth of resident memory, in MiB", ["model", "size", *heading], lines)


def varying(rows: Sequence[Row]) -> list[str]:
    lines = [
        [row.model, f"{row.size}, {state}", *map(duration, times), f"{row.ratio(state):.2f}"]
        for row in rows
        for state in ("cold", "warm")
        if (times := row.medians(state))
    ]
    return table("Lengths that vary", ["model", "work", WEFT, PEER, "times as long"], lines)


def markdown(rows: Sequence[Row], notes: Sequence[str]) -> str:
    return "\n".join([*calls(rows), *loads(rows), *memory(rows), *varying(rows), *notes]) + "\n"
