"""Time the guarded search beside release 1.0.0rc4 of the package that it replaces, and at scale.

    python -m venv ../peer && ../peer/bin/pip install "autohybts[stats]==1.0.0rc4" "pandas<3"
    python tools/speed.py --peer ../peer

Everything runs as a whole process, in turn. `cores` needs two idle cores, and `m4` the M4 files.
"""

import csv
import statistics
import sys
from pathlib import Path
from typing import Any

from processes import Usage, measure, run

PYTHON = Path(sys.executable)
ABLATION = ["-m", "autohybts.benchmarks.ablation"]
WARM_UP = """
import autohybts.benchmarks.ablation.run
from autohybts import AutoHybridExperiment, AutoHybridForecaster
from autohybts.datasets import get_data
AutoHybridExperiment(fh=3, fold=1, base_models=["svm", "arima"]).fit(get_data("synthetic_daily", n=60)).compare_models()
"""
COMPARE = """
from autohybts import AutoHybridExperiment
from autohybts.datasets import get_data
bases = "naive seasonal_naive linear knn svm tree random_forest arima mlp".split()  # the peer's default
experiment = AutoHybridExperiment(fh=14, base_models=bases)
board = experiment.fit(get_data("synthetic_daily")).compare_models().leaderboard
print(len(board), board.n_units.sum())
"""
STUDY = """
from autohybts.benchmarks import run_ablation, synthetic_cases
run_ablation(synthetic_cases({series}, n={points}))
"""
# M4's series by frequency, and what each is timed on: itself, or series of about its length.
M4 = {
    "yearly": (23_000, "m3-yearly"),
    "quarterly": (24_000, "tourism-quarterly"),
    "monthly": (48_000, "tourism-monthly"),
    "weekly": (359, "m4-weekly"),
    "daily": (4_227, "m4-daily"),
    "hourly": (414, "m4-hourly"),
}


def cost(*runs: Usage) -> dict[str, float]:
    seconds = statistics.median(usage.cpu_seconds for usage in runs)
    return {"cpu_seconds": round(seconds, 3), "peak_mb": round(max(u.peak_mb for u in runs))}


def rows(folder: Path) -> list[dict[str, str]]:
    """The last ablation's table, timings aside."""
    with (folder / "a.csv").open() as file:
        return [
            {k: v for k, v in row.items() if "seconds" not in k} for row in csv.DictReader(file)
        ]


def beside_peer(folder: Path, peer: Path) -> dict[str, Any]:
    """The two headline jobs, with the work that each side did. Ours is the median of three runs."""
    study = [
        *ABLATION,
        *["--dataset", "synthetic", "--series", "3", "--seeds", "0", "--out", "a.csv"],
    ]
    result: dict[str, Any] = {"ablation": {}, "compare_models": {}, "import": {}}
    run([peer, "-c", WARM_UP], folder)
    for side, python, repeats in (("ours", PYTHON, 3), ("peer", peer, 1)):
        runs = [run([python, *study], folder) for _ in range(repeats)]
        work = {
            name: sum(int(row[name]) for row in rows(folder)) for name in ("candidates", "units")
        }
        result["ablation"][side] = cost(*runs) | work
        runs = [run([python, "-c", COMPARE], folder) for _ in range(repeats)]
        candidates, units = map(int, runs[0].output.split())
        result["compare_models"][side] = cost(*runs) | {"candidates": candidates, "units": units}
        result["import"][side] = cost(
            *(run([python, "-c", "import autohybts"], folder) for _ in range(3))
        )
    return result


def scale(folder: Path) -> list[dict[str, Any]]:
    """Ten times the series, and ten times their length."""
    return [
        {"work": "ablation", "series": series, "points": points}
        | cost(run([PYTHON, "-c", STUDY.format(series=series, points=points)], folder))
        for series, points in ((3, 400), (30, 400), (3, 4000))
    ]


def cores(folder: Path) -> list[dict[str, Any]]:
    """Elapsed time with one job and with two, whose results must be the same."""

    def study(jobs: int) -> tuple[float, Any]:
        flags = f"--series 48 --budget small --jobs {jobs} --out a.csv".split()
        return run([PYTHON, *ABLATION, *flags], folder).wall_seconds, rows(folder)

    result, timings = [], {"ablation, 48 series, budget small": study}
    for work, timed in timings.items():
        # In this order, a machine that drifts faster or slower favours neither.
        seconds, outputs = zip(*map(timed, (1, 2, 2, 1)), strict=True)
        if any(output != outputs[0] for output in outputs):
            sys.exit(f"{work}: two jobs gave another result than one")
        one, two = (seconds[0] + seconds[3]) / 2, (seconds[1] + seconds[2]) / 2
        result.append(
            {"work": work, "one_job_seconds": round(one, 1), "two_jobs_seconds": round(two, 1)}
        )
    return result


def m4(folder: Path) -> list[dict[str, Any]]:
    """What one more series adds to the default ablation, by frequency."""
    result = []
    for frequency, (count, timed_on) in M4.items():
        few, many = (
            run(
                [
                    PYTHON,
                    *ABLATION,
                    "--dataset",
                    timed_on,
                    "--series",
                    str(n),
                    "--on-error",
                    "record",
                ],
                folder,
            )
            for n in (2, 18)
        )
        seconds = round((many.cpu_seconds - few.cpu_seconds) / 16, 3)
        result.append(
            {
                "frequency": frequency,
                "series": count,
                "timed_on": timed_on,
                "cpu_seconds_each": seconds,
            }
        )
    return result


def warm_up(folder: Path) -> None:
    run([PYTHON, "-c", WARM_UP], folder)


if __name__ == "__main__":
    parts = {"peer": beside_peer, "scale": scale, "cores": cores, "m4": m4}
    measure(__doc__, "speed.json", parts, warm_up)
