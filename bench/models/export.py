"""Fills a folder with models, and with inputs for them and for any other model that is there."""

import argparse
import sys
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

from bench.models import inputs

NAMES = [
    *(
        f"{network}_{exporter}"
        for network in ("minilm", "llama", "resnet18", "mobilenetv2")
        for exporter in ("dynamo", "script")
    ),
    "minilm_int8",
    "digits_forest",
    "digits_logreg",
]


def matches(name: str, globs: str) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs.split(","))


def export_missing(folder: Path, names: Collection[str]) -> None:
    """Exports those of NAMES that the folder does not have yet."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        if (path := folder / f"{name}.onnx").exists():
            continue
        if name == "minilm_int8":
            export_missing(folder, ["minilm_script"])
        print(f"exporting {path}", file=sys.stderr)
        from bench.models import architectures  # only exporting needs PyTorch

        unfinished = path.with_suffix(".part")  # so that a failure leaves nothing to be taken for a model
        architectures.export(name, unfinished)
        unfinished.replace(path)


def main() -> None:
    cli = argparse.ArgumentParser(prog="python -m bench.models.export", description=__doc__)
    cli.add_argument("folder", type=Path)
    cli.add_argument("--models", default="*", metavar="GLOB,...", help="which to export (default: all)")
    options = cli.parse_args()
    export_missing(options.folder, [name for name in NAMES if matches(name, options.models)])
    (options.folder / "inputs").mkdir(exist_ok=True)
    for model in options.folder.glob("*.onnx"):
        for size, feed in inputs.family_of(model).feeds().items():
            inputs.save(options.folder / "inputs" / f"{model.stem}@{size}.npz", feed)


if __name__ == "__main__":
    main()
