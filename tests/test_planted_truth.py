"""The default forecaster on data whose right forecast is known."""

import holidays
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from autohybts import AutoHybridForecaster


def forecast_of(truth, horizon, noise, seed, known=None, **options):
    """The forecast of the last values of `truth`, from the others with noise."""
    sales = truth * np.exp(np.random.default_rng(seed).normal(0, noise, len(truth)))
    table = pd.DataFrame({"date": truth.index, "sales": sales.to_numpy(), **(known or {})})
    table.loc[len(truth) - horizon :, "sales"] = np.nan
    forecaster = AutoHybridForecaster(horizon, target="sales", known=known and [*known], **options)
    return forecaster.fit(table if known else table.dropna()).predict()["y_pred"].to_numpy()


@pytest.mark.parametrize("days", [400, 1000])
def test_steady_counts_get_their_true_intervals(days):
    law, dates = stats.poisson(40), pd.date_range("2022-01-01", periods=days)
    made = [
        AutoHybridForecaster(14).fit(pd.Series(law.rvs(days, random_state=rng), dates)).predict()
        for rng in map(np.random.default_rng, range(10))
    ]
    bounds = pd.concat(made)[["lo_95", "lo_80", "hi_80", "hi_95"]].mean()
    assert_allclose(bounds, law.ppf([0.025, 0.1, 0.9, 0.975]), atol=1.2)


@pytest.mark.parametrize("seed", range(3))
def test_easter_is_learned_where_it_brings_no_day_off(seed):
    days, sundays = (
        pd.date_range("2018", "2024-06-30", freq=f) for f in ("D", pd.offsets.Easter())
    )
    run_up = np.any([days.isin(sundays - pd.Timedelta(days=n)) for n in range(1, 11)], 0)
    truth = pd.Series(10 + 15 * run_up, days).resample("MS").sum()
    assert_allclose(forecast_of(truth, 6, 0.04, seed, holidays="US"), truth[-6:], rtol=0.1)


def test_a_week_counts_its_working_days():
    days, off = pd.date_range("2018-12-31", "2024-12-29"), holidays.country_holidays("DE")
    truth = pd.Series([10.0 * off.is_working_day(day) for day in days], days)
    truth = truth.resample("W-MON", label="left", closed="left").sum()
    assert_allclose(forecast_of(truth, 52, 0.02, 0, holidays="DE"), truth[-52:], rtol=0.08)


@pytest.mark.parametrize("cuts", [[7, 8, 9], np.linspace(7, 9, 41)])
@pytest.mark.parametrize("seed", range(3))
def test_a_promotion_is_told_from_the_price_cut_that_always_came_with_it(seed, cuts):
    rng = np.random.default_rng(seed + 10)
    promo = np.r_[rng.random(156) < 0.2, 0, 1, 0, 1]
    price = np.r_[np.where(promo[:156], rng.choice(cuts, 156), 10), 10, 8, 8, 10]
    weeks = pd.date_range("2021-01-04", periods=160, freq="W-MON")
    truth = pd.Series(100 * (price / 10) ** -2 * (1 + 0.4 * promo), weeks)
    made = forecast_of(truth, 4, 0.05, seed, {"price": price, "promo": promo})
    assert_allclose(made, truth[-4:], rtol=0.15)
