"""A study whose cases misbehave on request, for tests that need real processes."""

import os
import time
from pathlib import Path

from autohybts.benchmarks import Study, StudyCase


def square(data, keep_snapshot):
    keep_snapshot("begun", {"pid": os.getpid()})
    if data.get("crash"):
        os._exit(1)
    if "gate" in data:  # say who is waiting, then wait for the test
        gate = Path(data["gate"])
        gate.with_name(f"waiting-{os.getpid()}").touch()
        wait_until(gate.exists)
    return [{"number": data["number"], "square": data["number"] ** 2}]


def study(count, special=None):
    """`count` cases; `special` adds to the data of some, by number."""
    special = special or {}
    cases = [StudyCase({"number": n}, {"number": n, **special.get(n, {})}) for n in range(count)]
    return Study({"schema": "squares/1"}, cases, square)


def wait_until(condition, seconds=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited event never came"
        time.sleep(0.01)
    return value


def waiting_process(folder):
    """The id of a process that has reached the gate in `folder`."""
    return int(wait_until(lambda: list(folder.glob("waiting-*")))[0].name.partition("-")[2])
