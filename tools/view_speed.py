"""Time each view of a fitted model beside its fit, on made-up shops of several sizes.

python tools/view_speed.py
"""

import json
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from processes import machine

from autohybts import AutoHybridForecaster

DAYS, HORIZON = 420, 14


def shop(count: int) -> pd.DataFrame:
    """Daily counts with a weekly cycle, promotions and price cuts, which are planned ahead."""
    rng, days = np.random.default_rng(0), pd.date_range("2023-01-02", periods=DAYS + HORIZON)
    promo, cut = rng.random((2, count, len(days))) < 0.12
    week = np.array([0.8, 0.9, 0.9, 1, 1.1, 1.5, 0.8])[days.dayofweek]
    rates = rng.lognormal(2.5, 1.2, (count, 1)) * week * (1 + 0.4 * promo) * (1 + 0.4 * cut)
    units = np.where(days < days[DAYS], rng.poisson(rates), np.nan)
    columns = {"promo": 1 * promo, "price": 2.5 - 0.5 * cut, "units": units}
    keys = pd.MultiIndex.from_product([range(count), days], names=["item", "date"])
    return pd.DataFrame({name: cells.ravel() for name, cells in columns.items()}, keys)


def seconds(work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measured(count: int, folder: Path) -> dict[str, float]:
    rows = shop(count)
    model = AutoHybridForecaster(HORIZON, id_col="item", known=["promo", "price"], holidays="US")
    fit = seconds(lambda: model.fit(rows))
    last = model.predict().assign(timestamp=lambda made: made["timestamp"] - pd.Timedelta(days=7))
    plan = rows[rows["units"].isna()].assign(promo=1)
    views = {
        "`previous=`": lambda: model.predict(previous=last),
        "`components=True`": lambda: model.predict(components=True),
        "`fitted_`": lambda: model.fitted_,
        "`sample(100)`": lambda: model.sample(100),
        "`lifts()`": model.lifts,
        "one more scenario": lambda: model.predict(future={"promotion": plan}),
        "`report`": lambda: model.report(folder / "report.html"),
        "`to_excel`": lambda: model.to_excel(folder / "plan.xlsx"),
    }
    return {"fit": round(fit, 2)} | {name: round(seconds(one), 3) for name, one in views.items()}


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--series", nargs="+", type=int, default=[12, 200, 3000])
    parser.add_argument(
        "--out", type=Path, default=Path(__file__).parents[1] / "results/views.json"
    )
    flags = parser.parse_args()
    with TemporaryDirectory() as folder:
        measured(2, Path(folder))  # so that no size pays for the imports
        found = {count: measured(count, Path(folder)) for count in flags.series}
    result = {"machine": machine(), "days": DAYS, "horizon": HORIZON, "cpu_seconds": found}
    flags.out.write_text(json.dumps(result, indent=2) + "\n")


if __name__ == "__main__":
    main()
