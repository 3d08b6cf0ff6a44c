"""Measuring whole processes, for the speed benchmarks. Needs Linux."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple


class Usage(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_mb: float  # Linux never puts it below the peak of the process that started the command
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


def measure(
    about: str | None,
    name: str,  # of the file in results/
    parts: Mapping[str, Callable[..., Any]],  # each gets a folder; "peer" also the peer's Python
    warm_up: Callable[[Path], Any],  # compiles our bytecode
) -> None:
    """The command line of a benchmark beside a peer. Each part is stored as it ends."""
    parser = argparse.ArgumentParser(
        description=about, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peer", type=Path, help="the peer's environment")
    parser.add_argument(
        "--only", nargs="+", choices=parts, default=list(parts), help="keep the others as stored"
    )
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "results" / name)
    args = parser.parse_args()
    peer = Path(args.peer or "").absolute() / "bin/python"
    if "peer" in args.only and not (args.peer and peer.is_file()):
        parser.error("--peer must name an environment that has bin/python")
    with TemporaryDirectory() as scratch:
        warm_up(Path(scratch))
        for part in args.only:
            measured = parts[part](Path(scratch), *[peer] * (part == "peer"))
            print(part, json.dumps(measured), flush=True)
            stored = json.loads(args.out.read_text()) if args.out.exists() else {}
            args.out.write_text(
                json.dumps(stored | {"machine": machine(), part: measured}, indent=2) + "\n"
            )
