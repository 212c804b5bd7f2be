"""Times weft and ONNX Runtime on whole models, in interleaved turns, and prints tables in Markdown."""

import argparse
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

from bench import contenders, machine
from bench.machine import Load
from bench.models import export, inputs, tables
from bench.models.measure import Bench, Row
from bench.models.sides import PEER, Failure

PARTS = ("calls", "requests", "tokens")


def parse() -> argparse.Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "weft-bench", "models")
    cli = argparse.ArgumentParser(prog="bench/run models", description=__doc__)
    option = cli.add_argument
    option("--models", default="*", metavar="GLOB,...", help="names of files, without .onnx (default: all)")
    option("--parts", default=",".join(PARTS), metavar="NAME,...", help="default: %(default)s")
    option("--folder", type=Path, default=cache, metavar="DIR", help="of the exports (default: %(default)s)")
    option("--more", type=Path, action="append", default=[], metavar="DIR", help="a folder of further models")
    option("--processes", type=int, metavar="N", help="fresh ones, for each side and row (default: 5)")
    option("--rounds", type=int, default=6, metavar="N", help="in each process (default: %(default)s)")
    option("--seconds", type=float, default=0.03, help="for a turn in a round (default: %(default)s)")
    option("--quick", dest="processes", action="store_const", const=1, help="the same as --processes 1")
    option("--worker", type=Path, metavar="FILE", help="use this build of ./bench/models/worker")
    cli.set_defaults(processes=5)
    options = cli.parse_args()

    options.parts = options.parts.split(",")
    if unknown := [name for name in options.parts if name not in PARTS]:
        cli.error(f"no part is named {unknown[0]!r}; the parts are {', '.join(PARTS)}")
    if options.processes < 1 or options.rounds < 1:
        cli.error("--processes and --rounds must be at least 1")
    if not 0 <= options.seconds < math.inf:
        cli.error("--seconds must be finite and not negative")
    if absent := [folder for folder in options.more if not folder.is_dir()]:
        cli.error(f"--more: {absent[0]} is not a folder")
    return options


def find_models(options: argparse.Namespace) -> list[Path]:
    """Returns those that were chosen, and first exports any that are missing."""
    export.export_missing(
        options.folder, [name for name in export.NAMES if export.matches(name, options.models)]
    )
    # Of two models with one name, the later folder's is taken.
    found = {path.stem: path for folder in (options.folder, *options.more) for path in folder.glob("*.onnx")}
    return [found[name].absolute() for name in sorted(found) if export.matches(name, options.models)]


def jobs(bench: Bench, model: Path, parts: list[str]) -> Iterator[Callable[[], Row]]:
    family = inputs.family_of(model)
    if "calls" in parts:
        for size, feed in family.feeds(timed_only=True).items():
            yield partial(bench.calls, model, size, feed, family.tolerance)
    if "requests" in parts and family.make is inputs.sentences:
        yield partial(bench.requests, model, family.tolerance)
    if "tokens" in parts and family.make is inputs.continuations:
        yield partial(bench.tokens, model, family.tolerance)


def main(options: argparse.Namespace) -> int:
    if not (models := find_models(options)):
        sys.exit(f"bench/run models: no model matches {options.models}")
    rows, failures = [], []
    with tempfile.TemporaryDirectory(prefix="weft-bench-") as scratch:
        worker = options.worker or contenders.build_weft(Path(scratch), "./bench/models/worker")
        bench = Bench(worker.resolve(), Path(scratch), options.processes, options.rounds, options.seconds)
        before = Load.now()
        for model in models:
            print(model.stem, file=sys.stderr)
            for job in jobs(bench, model, options.parts):
                try:
                    rows.append(job())
                except Failure as e:
                    failures.append(f"{model.stem} is left out: {e}")
    notes = [f"Measured on {machine.description()}, against {PEER} {version('onnxruntime')}."]
    if (share := Load.now().share_since(before)) is not None:
        notes.append(f"Other processes took {share:.0%} of the CPUs.")
    print(tables.markdown(rows, notes + list(dict.fromkeys(failures))), end="")
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main(parse()))
    except (OSError, subprocess.CalledProcessError) as e:
        sys.exit(f"bench/run models: {e}")
    except KeyboardInterrupt:
        sys.exit(130)
