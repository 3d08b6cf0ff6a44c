"""Time the forecast of a made-up retailer beside mlforecast, at ten times the size, on two cores.

    python -m venv ../mlforecast && ../mlforecast/bin/pip install mlforecast lightgbm pyarrow
    python tools/retail_speed.py --peer ../mlforecast

Everything runs as a whole process, in turn. `cores` needs two idle cores, and `unsampled` 8 GB.
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from processes import Usage, measure, run
from retail import counts, long

from airas_eval import evaluate
from airas_eval.metrics.quantiles import DECILES

SERIES, DAYS, HORIZON, STORES = 5000, 1000, 28, 40
COMMAND = ["forecast", "sales.parquet", "--horizon", str(HORIZON), "--out", "made.parquet"]
SCORED = [*COMMAND, "--mean", "--quantiles", *map(str, DECILES)]
COLUMNS = ["--id-col=store", "--id-col=item", "--time-col=date", "--target=sales"]
IN_PARTS = ["forecast", "sales", "--horizon", str(HORIZON), *COLUMNS, "--out-folder", "made"]
UNSAMPLED = """
import sys
from autohybts.anchored import sampling
from autohybts.cli import main
sampling.is_large, sampling.sample_size = lambda *size: False, lambda series, length: series
sys.exit(main())
"""
PEER = f"""
import lightgbm, mlforecast, pandas
from mlforecast.lag_transforms import RollingMean
model = mlforecast.MLForecast(
    lightgbm.LGBMRegressor(n_jobs=1, verbose=-1),
    freq="D",
    lags=[1, 7, 14, 21, 28],
    lag_transforms={{1: [RollingMean(7), RollingMean(28)]}},
    date_features=["dayofweek", "dayofyear"],
)
made = model.fit(pandas.read_parquet("sales.parquet"), "item", "date", "sales").predict({HORIZON})
made.set_axis(["series_id", "timestamp", "mean"], axis=1).to_parquet("made.parquet")
print(f"mlforecast {{mlforecast.__version__}}, LightGBM {{lightgbm.__version__}}")
"""


def write_sales(folder: Path, series: int) -> pd.DataFrame:
    """Write the history, and return it with the days that follow."""
    sales = counts(series, DAYS + HORIZON)
    long(sales[:DAYS]).to_parquet(folder / "sales.parquet")
    return sales


def ours(folder: Path, *flags: str) -> Usage:
    return run([sys.executable, "-m", "autohybts.cli", *flags], folder)


def scores(folder: Path, sales: pd.DataFrame) -> dict[str, float]:
    """Of the last forecast: the RMSSE and MASE of its mean, and what its quantiles score."""
    made = pd.read_parquet(folder / "made.parquet").astype({"series_id": str})
    made = made.set_index(["series_id", "timestamp"]).sort_index()
    quantiles = made.filter(like="q_")
    shape = sales.shape[1], HORIZON, -1
    means = np.repeat(made[["mean"]].to_numpy(), len(DECILES), axis=1)

    def scored(deciles: np.ndarray) -> dict[str, Any]:
        series = [
            {"id": name, "history": y[:DAYS], "actual": y[DAYS:], "quantiles": rows}
            for name, y, rows in zip(sales, sales.to_numpy(float).T, deciles, strict=True)
        ]
        return evaluate("quantile_forecasting", {"season_length": 7, "series": series}).metrics

    of_mean = scored(means.reshape(shape))
    found = {"rmsse": of_mean["rmsse"], "mase": of_mean["mase"]}
    if quantiles.size:
        found["sql"] = scored(quantiles.to_numpy().reshape(shape))["sql"]
    return {name: round(value, 5) for name, value in found.items()}


def cost(usage: Usage) -> dict[str, float]:
    return {"cpu_seconds": round(usage.cpu_seconds, 1), "peak_mb": round(usage.peak_mb)}


def beside_peer(folder: Path, peer: Path) -> dict[str, Any]:
    """The peer runs before and after us, so that a drifting machine favours neither."""
    run([peer, "-c", PEER], folder)  # on the few series of the warm-up
    sales = write_sales(folder, SERIES)
    before = run([peer, "-c", PEER], folder)
    result = {"ours": cost(ours(folder, *SCORED)) | scores(folder, sales)}
    after = run([peer, "-c", PEER], folder)
    both = after._replace(cpu_seconds=(before.cpu_seconds + after.cpu_seconds) / 2)
    return result | {"peer": cost(both) | scores(folder, sales), "name": after.output.strip()}


def unsampled(folder: Path) -> dict[str, float]:
    """Every series is learnt from, and validated as in a small panel."""
    sales = write_sales(folder, SERIES)
    return cost(run([sys.executable, "-c", UNSAMPLED, *SCORED], folder)) | scores(folder, sales)


def one_job_and_two(folder: Path, command: list[str]) -> dict[str, Any]:
    """Two runs each, in an order that a drifting machine does not favour."""
    runs, made, out = {1: [], 2: []}, [], folder / command[-1]
    for jobs in (1, 2, 2, 1):
        shutil.rmtree(out, ignore_errors=True)
        runs[jobs].append(ours(folder, *command, "--jobs", str(jobs)))
        made.append(pd.read_parquet(out))
    if not all(map(made[0].equals, made)):
        sys.exit(f"{' '.join(command)}: two jobs gave another result than one")
    one, two = ([round(usage.wall_seconds, 1) for usage in runs[jobs]] for jobs in runs)
    return {"one_job_seconds": one, "two_jobs_seconds": two}


def cores(folder: Path) -> list[dict[str, Any]]:
    """Elapsed time with one job and with two: of a file at two sizes, and of a folder in parts."""
    result = []
    for series in (3000, 30_000):
        write_sales(folder, series)
        result.append({"series": series, "from": "file"} | one_job_and_two(folder, COMMAND))
    sales = pd.read_parquet(folder / "sales.parquet")
    for store, rows in sales.groupby(sales["item"].cat.codes.astype(int) * STORES // series):
        (part := folder / "sales" / f"store={store}").mkdir(parents=True)
        rows.astype({"item": str}).to_parquet(part / "sales.parquet", index=False)
    return [*result, {"series": series, "from": "folder"} | one_job_and_two(folder, IN_PARTS)]


def warm_up(folder: Path) -> None:
    write_sales(folder, 10)
    ours(folder, *COMMAND)


if __name__ == "__main__":
    parts = {"peer": beside_peer, "unsampled": unsampled, "cores": cores}
    measure(__doc__, "retail_speed.json", parts, warm_up)
