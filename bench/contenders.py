"""Keeps weft and each peer in a process of its own, and lets one run at a time."""

import json
import os
import platform
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bench import limits
from bench.cases import CASES
from bench.machine import usable_cores
from bench.results import AVX2, LIMIT, UNFREED, WEFT, Sample

ROOT = Path(__file__).parent.parent

# GLIBC_TUNABLES by name. Tuned, malloc keeps what is freed and asks for huge pages,
# which spares the peers most of their page faults.
ALLOCATORS = {"default": ""}
if platform.libc_ver()[0] == "glibc":
    ALLOCATORS["tuned"] = ":".join(
        f"glibc.malloc.{setting}"
        for setting in ("hugetlb=1", "mmap_max=0", "trim_threshold=4000000000", "arena_max=1")
    )

THREAD_VARIABLES = (
    "GOMAXPROCS",
    "NPROC",  # XLA's
    "NUMEXPR_MAX_THREADS",
    *(f"{library}_NUM_THREADS" for library in ("MKL", "NUMBA", "NUMEXPR", "OMP", "OPENBLAS")),
)

# These would keep OpenBLAS from choosing its best kernels.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class Contender:
    """A process that answers each case's name with a line of JSON.

    It starts by its first turn. Between turns it is stopped, so that its spinning
    threads take no core from the others.
    """

    def __init__(
        self, name: str, allocator: str, command: Sequence[str], settings: Mapping[str, str]
    ) -> None:
        self.name, self.allocator, self._command = name, allocator, command
        self._env = {key: value for key, value in os.environ.items() if key not in HANDICAPS}
        self._env.update(dict.fromkeys(THREAD_VARIABLES, str(usable_cores())), **settings)
        self._process: subprocess.Popen[str] | None = None

    def turn(self, case: str) -> Sample | None:
        """Returns the contender's figures, or None if it has no form of the case."""
        return self.sample(case, case)

    def sample(self, case: str, request: str) -> Sample | None:
        fields = self.ask(request)
        return Sample(**{"case": case, **fields}) if fields else None

    def start(self) -> subprocess.Popen[str]:
        if self._process is None:
            env = self._env | {"SPAWNED": repr(time.monotonic())}
            self._process = subprocess.Popen(
                self._command,
                cwd=ROOT,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                process_group=0,  # a stopped member gets a whole group hung up when its shell exits
            )
        return self._process

    def ask(self, request: str) -> dict[str, Any]:
        process = self.start()
        assert process.stdin and process.stdout
        process.send_signal(signal.SIGCONT)
        try:
            os.write(process.stdin.fileno(), f"{request}\n".encode())
        except BrokenPipeError:
            answer = None
        else:  # libraries print there too
            answer = next((line for line in process.stdout if line.startswith("{")), None)
        if answer is None:
            status = process.wait()
            self.close()
            return {"failed": f"exit status {status}"}
        process.send_signal(signal.SIGSTOP)
        fields: dict[str, Any] = json.loads(answer)
        return fields

    def close(self) -> None:
        """Ends the process. Another turn would start a new one."""
        if process := self._process:
            self._process = None
            with process:
                process.send_signal(signal.SIGCONT)


class Limit(Contender):
    """The C program that does the least that a case must."""

    def __init__(self, binary: Path, seconds: float) -> None:
        super().__init__(LIMIT, "default", [str(binary), str(seconds)], {"OMP_PROC_BIND": "spread"})

    def turn(self, case: str) -> Sample | None:
        job = limits.job(CASES[case])
        return self.sample(case, f"{case} {job}") if job else None


def build_limits(folder: Path) -> Path:
    binary = folder / "limits"
    command = [os.environ.get("CC", "cc"), "-O3", "-march=native", "-fopenmp", "limits.c", "-o", str(binary)]
    subprocess.run(command, cwd=ROOT / "bench", check=True)
    return binary


def build_weft(folder: Path, package: str = "./cmd/weft") -> Path:
    binary = folder / WEFT
    command = ["go", "build", "-o", str(binary), package]
    subprocess.run(command, cwd=ROOT, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
    return binary


def weft(binary: Path, seconds: float, name: str = WEFT) -> Contender:
    command = [str(binary), "bench", "--serve", "--device=cpu", f"--time={seconds:f}s"]
    if name == UNFREED:
        command.append("--no-free")
    return Contender(name, "default", command, {"WEFT_CPU_ISA": "avx2"} if name == AVX2 else {})


def peer(name: str, allocator: str, seconds: float, cache: Path) -> Contender:
    settings = {
        "GLIBC_TUNABLES": ALLOCATORS[allocator],
        "JAX_PLATFORMS": "cpu",
        "TORCHINDUCTOR_CACHE_DIR": str(cache),
        "NUMBA_CACHE_DIR": str(cache / f"numba-{usable_cores()}"),  # the count is a constant in its code
        "TMPDIR": str(cache),  # where Inductor keeps its precompiled headers
    }
    # conda-forge's PyTorch links SLEEF dynamically, so Inductor's probe for vector code fails without this.
    sleef = Path(sys.prefix, "lib", "libsleef.so")
    if name == "torch-compile" and sleef.exists():
        settings["LD_PRELOAD"] = str(sleef)
    return Contender(name, allocator, [sys.executable, "-m", "bench.worker", name, str(seconds)], settings)
