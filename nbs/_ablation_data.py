"""The series of notebook 09's studies."""

from dataclasses import replace

import numpy as np
import pandas as pd

from autohybts.benchmarks import AblationCase, benchmark_cases
from autohybts.benchmarks.working.tasks import (
    Split,
    Window,
    WorkingTask,
    read_rows,
    read_tasks,
    windows,
)
from nbs._local_data import LOCAL_DATA

WORKING = LOCAL_DATA / "working"


def sampled(words: list[str], seed: int, longest: int, development=False) -> list[AblationCase]:
    """The samples that words like `m3-yearly:20` name, shuffled; for development, without tests."""
    samples = [word.replace(":", "-").split("-") for word in words]
    cases = [case for *group, n in samples for case in benchmark_cases(*group, int(n), seed)]
    cases = [cases[at] for at in np.random.default_rng(seed).permutation(len(cases))]
    ends = [-case.horizon if development else None for case in cases]
    return [
        replace(case, values=case.values.iloc[:end].iloc[-longest:])
        for case, end in zip(cases, ends, strict=True)
    ]


def competition_window(word: str, longest: int) -> Window:
    """One sample as a panel, scored on the last horizon before its test."""
    cases = sampled([word], 0, longest, development=True)
    first, horizon = cases[0], cases[0].horizon
    freq = pd.infer_freq(first.values.index)
    task = WorkingTask(first.source["dataset"], freq, first.seasonal_period, horizon, 1)
    splits = [Split(c.series_id, c.values[:-horizon], c.values[-horizon:], {}, {}) for c in cases]
    return Window(task, 0, splits)


def working_windows() -> list[Window]:
    """Of each working task, the last window before the scored ones."""
    every = (windows(task, read_rows(WORKING, task), True) for task in read_tasks(WORKING))
    return [last for *_, last in every]
