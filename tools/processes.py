"""Measuring whole processes, for the speed benchmarks. Needs Linux."""

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_mb: float
    output: str


def run(command: Sequence[str | Path], folder: Path) -> Usage:
    """One process, on one thread, with its bytecode cached under `folder`."""
    settings = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    env = os.environ | settings | {"PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    with (folder / "output").open("w+") as output, (folder / "errors").open("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=errors)
        _, status, used = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{(folder / 'errors').read_text()}")
    printed = (folder / "output").read_text()
    return Usage(used.ru_utime + used.ru_stime, wall_seconds, used.ru_maxrss * 1024 / 1e6, printed)


def machine() -> str:
    """The hardware, for a stored result."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, Linux, Python {platform.python_version()}"
