"""Score running totals and reconciled totals on the working data, into results/stock_and_totals.json.

python tools/stock_and_totals.py FOLDER development   # the windows before the scored ones
python tools/stock_and_totals.py FOLDER scored        # never to tune on
python tools/stock_and_totals.py FOLDER size          # 30,000 made-up series; reads no data
"""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from processes import machine, run
from scipy.stats import nbinom

from airas_eval.metrics.forecast_error import coverage, mae, seasonal_scale
from autohybts import AutoHybridForecaster
from autohybts.benchmarks.working.run import default_forecaster
from autohybts.benchmarks.working.tasks import read_rows, read_tasks, visible_series, windows
from autohybts.data.hierarchy import ALL
from autohybts.data.panel import Panel
from autohybts.files import write_json

RESULTS = Path(__file__).parents[1] / "results" / "stock_and_totals.json"
SERVICE = 0.95
STOCK = {
    "development": [
        "carparts",
        "m5_items",
        "us_births",
        "rossmann_daily",
        "wikipedia_views",
        "walmart_weekly",
    ],
    "scored": ["carparts"],
}
TOTALS = {"development": ["aus_retail", "orange_juice"], "scored": ["aus_retail"]}
MORE_WINDOWS = {"m5_items": 16}  # in development: it has only eight series
ID_COLUMNS = {"aus_retail": ["state", "industry"], "orange_juice": ["store", "brand"]}


def stock_levels(forecast, history):
    """Each method's quantile of the total over the whole horizon."""
    steps, mean = len(forecast.point), history.mean()
    chance = mean / max(history.var(ddof=1), 1.001 * mean) if mean else None
    independent = replace(forecast, correlation=np.zeros(steps))
    return {
        "cumulative": forecast.cumulative().quantiles([SERVICE])[0, -1],
        "steps taken as independent": independent.cumulative().quantiles([SERVICE])[0, -1],
        "quantiles added up": forecast.quantiles([SERVICE]).sum(),
        "negative binomial": nbinom.ppf(SERVICE, steps * mean * chance / (1 - chance), chance)
        if mean
        else 0,
        "rolling totals": np.quantile(np.convolve(history, np.ones(steps), "valid"), SERVICE),
    }


def stock_scores(task, task_windows):
    """Coverage, and the quantile loss over each history's mean as a ratio to rolling totals'.

    A history of zeros has no loss, but counts in the coverage.
    """
    rows = []
    for window in task_windows:
        panel = visible_series(window)
        made = default_forecaster(task).forecast(panel, task.horizon)
        for series, split, forecast in zip(panel, window.splits, made, strict=True):
            if split.actual.notna().all():
                for method, level in stock_levels(forecast, series.values).items():
                    miss = split.actual.sum() - level
                    loss = max(SERVICE * miss, (SERVICE - 1) * miss) / (
                        series.values.mean() or np.nan
                    )
                    rows.append((window.number, method, miss <= 0, loss))
    rows = pd.DataFrame(rows, columns=["window", "method", "covered", "loss"])
    table = rows.groupby("method", sort=False)[["covered", "loss"]].mean()
    table["loss"] /= table["loss"]["rolling totals"]
    each = rows.pivot_table("loss", "window", "method")
    ours = rows[rows["method"] == "cumulative"]
    unsold, sold = int(ours["loss"].isna().sum()), round(ours.dropna()["covered"].mean(), 4)
    return {
        "horizon": task.horizon,
        **({"histories_of_zeros": unsold, "covered_without_them": sold} if unsold else {}),
        "totals": len(rows) // len(table),
        "methods": table.round(4).to_dict("index"),
        "loss_by_window": (each["cumulative"] / each["rolling totals"]).round(2).tolist(),
    }


def level_rows(task, window, keys):
    """For each series of every level, the MASE of each method and the share within the intervals."""
    panel = Panel(visible_series(window), keys=keys)
    plain, model = (
        AutoHybridForecaster(task.horizon, holidays=task.holidays, totals=totals).fit(panel)
        for totals in (False, True)
    )
    points = {
        name: rows.to_numpy() for name, rows in plain.forecast_.groupby("series_id")["y_pred"]
    }
    actuals = {split.series_id: split.actual.to_numpy() for split in window.splits}
    made = model.forecast_.groupby("series_id")
    for series in model.panel_.series:
        name, rows = series.series_id, made.get_group(series.series_id)
        kept = {pair for pair in model.panel_.keys[name].items() if pair[1] != ALL}
        parts = [part for part in actuals if kept <= keys[part].items()]
        actual, summed = (sum(values[part] for part in parts) for values in (actuals, points))
        scale = seasonal_scale(series.values, season_length=task.season)
        yield {
            "level": model.summary_["level"][name],
            "reconciled": mae(actual, rows["y_pred"].to_numpy()) / scale,
            "summed": mae(actual, summed) / scale,
            **{
                f"held_{n}": coverage(
                    actual, rows[f"lo_{n}"].to_numpy(), rows[f"hi_{n}"].to_numpy()
                )
                for n in (80, 95)
            },
        }


def total_scores(folder, task, task_windows):
    labels = pd.read_parquet(
        folder / f"{task.name}.parquet", columns=["unique_id", *ID_COLUMNS[task.name]]
    )
    keys = labels.drop_duplicates().set_index("unique_id").to_dict("index")
    rows = [row for window in task_windows for row in level_rows(task, window, keys)]
    table = pd.DataFrame(rows).groupby("level", sort=False).mean()
    table.loc["mean of the levels"] = table.mean()
    return table.round(4).to_dict("index")


def scores(folder, period):
    found = {"stock": {}, "totals": {}}
    for task in read_tasks(folder, STOCK[period] + TOTALS[period]):
        rows = read_rows(folder, task)
        if period == "development":
            age = rows.groupby("unique_id").cumcount(ascending=False)
            rows = rows[age >= task.windows * task.horizon]
            task = replace(task, windows=MORE_WINDOWS.get(task.name, task.windows))
        if task.name in ID_COLUMNS:
            found["totals"][task.name] = total_scores(folder, task, windows(task, rows))
        else:
            found["stock"][task.name] = stock_scores(task, windows(task, rows))
    return found


def size(folder, stores=100, items=300, months=24, horizon=6):
    """The command with both flags, on seasonal counts."""
    rng, dates = np.random.default_rng(0), pd.date_range("2022", periods=months, freq="MS")
    season = 1 + 0.2 * np.sin(2 * np.pi * np.arange(months) / 12)
    rate = rng.lognormal(0, 0.5, (stores, 1, 1)) * rng.lognormal(1, 1.2, (items, 1)) * season
    labels = [[f"s{n}" for n in range(stores)], [f"i{n}" for n in range(items)], dates]
    index = pd.MultiIndex.from_product(labels, names=["store", "item", "month"])
    sales = pd.DataFrame({"units": rng.poisson(rate).ravel()}, index)
    sales.reset_index().to_parquet(folder / "sales.parquet")
    flags = f"sales.parquet --horizon {horizon} --totals --cumulative --out out.parquet"
    used = run([Path(sys.executable).with_name("autohybts"), "forecast", *flags.split()], folder)
    made = pd.read_parquet(folder / "out.parquet").set_index(["store", "item", "timestamp"])
    grid = made["y_pred"].sort_index().to_numpy().reshape(stores + 1, items + 1, horizon)  # * first
    sums = [(grid[0], grid[1:].sum(axis=0)), (grid[:, 0], grid[:, 1:].sum(axis=1))]
    return {
        "series": stores * items,
        "months": months,
        "horizon": horizon,
        "totals": stores + items + 1,
        "largest_relative_gap": max(np.abs(a - b).max() / a.max() for a, b in sums),
        "lowest_value": made.select_dtypes("number").min(axis=None),
        "cpu_seconds": round(used.cpu_seconds),
        "peak_mb": round(used.peak_mb),
        "machine": machine(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=[*STOCK, "size"])
    flags = parser.parse_args()
    with TemporaryDirectory() as scratch:
        found = size(Path(scratch)) if flags.part == "size" else scores(flags.folder, flags.part)
    earlier = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    write_json(RESULTS, earlier | {flags.part: found})
    print(json.dumps(found, indent=1))


if __name__ == "__main__":
    main()
