"""The lean plan of a large panel, tried on small ones."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from autohybts import AutoHybridForecaster
from autohybts.anchored import sampling

DAYS, HORIZON = 900, 28


@pytest.fixture(autouse=True)
def lean(monkeypatch):
    monkeypatch.setattr(sampling, "_LARGE", (4, np.inf))
    monkeypatch.setattr(sampling, "_SAMPLE", (3, 8))


def rates(series):
    """By day and series, from sparse to busy, with a strong weekend."""
    dates = pd.date_range("2022-01-03", periods=DAYS + HORIZON)
    week = np.where(dates.weekday >= 5, 1.8, 1.0)
    return pd.DataFrame(np.outer(week, np.geomspace(0.2, 40, series)), dates).add_prefix("item ")


def test_series_outside_the_sample_find_their_rates_and_are_still_validated():
    truth = rates(30)
    sales = truth[:DAYS].apply(np.random.default_rng(0).poisson)
    fitted = AutoHybridForecaster(HORIZON, mean=True).fit(sales)
    means = fitted.predict().pivot(index="timestamp", columns="series_id", values="mean")
    misses = (means / truth[DAYS:] - 1).abs().mean()
    assert misses.mean() < 0.12 and misses[truth.mean() > 5].max() < 0.1
    assert fitted.summary_["origins"].between(3, 5).all()
    assert fitted.summary_["relative_error"].mean() < 0.9


def test_a_promotion_that_began_during_validation_is_learnt():
    rows = rates(12).stack().rename_axis(["date", "item"]).reset_index(name="rate")
    day = (rows["date"] - rows["date"].min()).dt.days
    rows["promotion"] = 1 * ((day > DAYS - 70) & (day % 9 < 2))
    rate = (30 + rows.pop("rate")) * (1 + rows["promotion"])
    rows["sales"] = np.where(day < DAYS, np.random.default_rng(0).poisson(rate), np.nan)
    fitted = AutoHybridForecaster(HORIZON, known="promotion", target="sales").fit(rows)
    made = fitted.predict().set_index(["timestamp", "series_id"])["y_pred"]
    promoted = rows.assign(rate=rate)[(day >= DAYS) & (rows["promotion"] == 1)]
    promoted = promoted.set_index(["date", "item"])["rate"]
    assert_allclose((made[promoted.index] / promoted.to_numpy()).mean(), 1, atol=0.1)
