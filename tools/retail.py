"""A made-up retailer: daily counts in which sparse and busy series mix."""

import numpy as np
import pandas as pd

_RATE = 0.3, 1.4  # of the logs: half of the series sell under 1.35 a day, and one in 40 over 20
_WEEK = np.array([-0.2, -0.3, -0.3, -0.2, 0.1, 0.5, 0.4])  # in logs, from Monday
_DRIFT = 0.01  # of the level, in logs a day


def counts(series: int, days: int, seed: int = 0) -> pd.DataFrame:
    """Poisson counts with lognormal rates, weekly and yearly cycles and a drifting level.

    A column per series; the first columns are the same whatever their number.
    """
    dates = pd.date_range(end="2025-12-31", periods=days, name="date")
    year, columns = 2 * np.pi * dates.dayofyear.to_numpy() / 365.25, {}
    for number in range(series):
        rng = np.random.default_rng([seed, number])
        week = rng.uniform(0.3, 1.2) * _WEEK + rng.normal(0, 0.05, 7)
        season = rng.uniform(0, 0.4) * np.cos(year + rng.normal(0, 1))
        level = rng.normal(*_RATE) + rng.normal(0, _DRIFT, days).cumsum()
        sold = rng.poisson(np.exp(level + season + week[dates.weekday]))
        columns[f"item_{number:06}"] = sold.astype(np.int32)
    return pd.DataFrame(columns, dates)


def long(wide: pd.DataFrame) -> pd.DataFrame:
    """The same counts as rows of item, date and sales."""
    items = pd.Categorical.from_codes(np.arange(wide.shape[1]).repeat(len(wide)), wide.columns)
    dates = np.tile(wide.index, wide.shape[1])
    return pd.DataFrame({"item": items, "date": dates, "sales": wide.to_numpy().T.ravel()})
