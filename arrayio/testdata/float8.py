"""Writes all 256 codes of each kind of 8-bit float to FOLDER/codes.safetensors.

The same members of FOLDER/values.safetensors hold what ml_dtypes makes of them.
"""

import sys
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

KINDS = ["e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu"]


def main() -> None:
    folder = Path(sys.argv[1])
    every_byte = np.arange(256, dtype=np.uint8).reshape(16, 16)
    codes = {k: every_byte.view(getattr(ml_dtypes, f"float8_{k}")) for k in KINDS}
    save_file(codes, folder / "codes.safetensors")
    with np.errstate(invalid="ignore"):
        values = {kind: x.astype(np.float64) for kind, x in codes.items()}
    save_file(values, folder / "values.safetensors")


if __name__ == "__main__":
    main()
