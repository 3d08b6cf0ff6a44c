"""What people forecast at work: calendars, closures, known columns, accidents and counts."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from autohybts import Forecast
from autohybts.anchored import AnchoredForecaster
from autohybts.cli import main
from autohybts.data.frequency import stated_calendar
from autohybts.data.series import RegularSeries

CASES = Path(__file__).parent / "fixtures/forecast_cases"


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def series(values, dates, **known):
    """The first `len(values)` of `dates`; NaN is a gap."""
    values = pd.Series(np.asarray(values, float))
    calendar = stated_calendar(dates.freqstr, dates)
    filled, seen = values.ffill().to_numpy(), values.notna().to_numpy()
    return RegularSeries("y", filled, seen, dates[: len(values)], calendar, known)


def forecast(values, dates, horizon, known=None, **options):
    one = series(values[:-horizon], dates, **(known or {}))
    (made,) = AnchoredForecaster(**options).forecast([one], horizon)
    return made


@pytest.mark.parametrize(
    "case", json.loads((CASES / "cases.json").read_text()), ids=lambda case: case["file"]
)
def test_imitations_of_real_series(case, tmp_path):
    flags = ["--horizon", str(case["horizon"]), *case["args"], "--out", str(tmp_path / "f.csv")]
    assert main(["forecast", str(CASES / case["file"]), *flags]) == 0
    table = pd.read_csv(tmp_path / "f.csv")
    count, wanted = table.series_id.nunique(), dict(case["expected"])
    table = table[table.series_id == wanted.pop("series", table.series_id[0])].reset_index()
    holds = {
        "span_mean_ranges": lambda spans: all(
            low <= table.y_pred[first - 1 : last].mean() <= high for first, last, low, high in spans
        ),
        "min_first_halfwidth_95": lambda least: table.hi_95[0] - table.lo_95[0] >= 2 * least,
        "n_series": lambda number: count == number,
        "first_date": lambda date: table.timestamp[0].startswith(date),
        "first_value_range": lambda span: span[0] <= table.y_pred[0] <= span[1],
        "step_ranges": lambda steps: all(
            low <= table.y_pred[int(step) - 1] <= high for step, (low, high) in steps.items()
        ),
        "total_range": lambda span: span[0] <= table.y_pred.sum() <= span[1],
        "min_lo_95": lambda least: table.lo_95.min() >= least,
        "max_hi_95": lambda most: table.hi_95.max() <= most,
        "max_first_halfwidth_95": lambda most: table.hi_95[0] - table.lo_95[0] <= 2 * most,
    }
    assert [name for name, value in wanted.items() if not holds[name](value)] == []


@pytest.mark.parametrize("start", ["2024-03-17", "2024-10-13"])
def test_a_peak_keeps_its_local_hour_when_the_clocks_change_inside_the_horizon(start):
    hours = pd.date_range(start, periods=380, freq="h", tz="Europe/Berlin")
    peak = 20 + 80 * (hours.hour == 8)
    assert_allclose(forecast(peak + noise(380), hours, 72).point, peak[-72:], atol=6)


@pytest.mark.parametrize(("freq", "day", "first"), [("W-MON", 24, 0), ("W-SUN", 25, -6)])
def test_the_week_that_holds_a_date_recurs_though_its_number_changes(freq, day, first):
    weeks = pd.date_range("2013-01-06", "2022-01-10", freq=freq)
    days = [weeks + pd.Timedelta(days=first + n) for n in range(7)]
    peak = 100 + 200 * sum((one.month == 12) & (one.day == day) for one in days)
    assert_allclose(forecast(peak + 3 * noise(len(weeks)), weeks, 7).point, peak[-7:], atol=20)


def test_one_closed_christmas_is_enough_with_holidays_and_two_without():
    days = pd.date_range("2022-06-01", "2024-12-31")
    sales = (5000 + 200 * noise(len(days))) * ~((days.month == 12) & (days.day == 25))
    for first, options in ((0, {}), (400, {"holidays": "US"})):
        made = forecast(sales[first:], days[first:], 10, **options)
        assert made.interval(95)[1][3] == 0 and np.delete(made.point, 3).min() > 4500


def test_a_known_column_moves_sparse_demand_and_its_quantiles_stay_whole():
    days, rng = pd.date_range("2023-01-01", periods=428), np.random.default_rng(0)
    promotion = 1.0 * (rng.random(428) < 0.15)
    made = forecast(rng.poisson(0.2 + 2 * promotion), days, 28, {"promotion": promotion})
    assert_allclose(made.point, 0.2 + 2 * promotion[-28:], rtol=0.5)
    assert not (made.quantiles([0.1, 0.55, 0.93]) % 1).any()


def test_a_known_column_of_noise_costs_little_and_is_said_to_earn_little():
    months = pd.date_range("2010-01-01", periods=132, freq="MS")
    sales = 100 + 10 * np.sin(np.arange(132) * np.pi / 6) + noise(132)
    told = forecast(sales, months, 12, {"tide": noise(132, 1)})
    assert dict(told.decision.effects)["tide"] < 0.3
    assert_allclose(told.point, forecast(sales, months, 12).point, atol=0.3)


def test_a_new_level_is_kept_without_widening_the_intervals():
    minutes = pd.date_range("2024-01-01", periods=1300, freq="5min")
    made = forecast(6 + 0.2 * noise(1300) + 9 * (np.arange(1300) >= 1215), minutes, 72)
    assert_allclose(made.point, 15, atol=0.6)
    assert np.ptp(made.interval(80)) < 2.5 and made.decision.accidents.shifts == (13,)


def test_the_first_step_is_about_as_wide_at_any_horizon():
    days, widths = pd.date_range("2023-01-01", periods=600), np.zeros(3)
    for seed in range(5):
        walk = 100 + noise(400, seed).cumsum()
        made = [forecast(np.r_[walk, np.zeros(n)], days, n) for n in (1, 14, 180)]
        widths += [np.ptp(one.quantiles([0.025, 0.975])[:, 0]) / 5 for one in made]
    assert widths.max() < 1.1 * widths.min()
    assert_allclose(widths, 3.92, rtol=0.15)


def test_quantiles_lean_the_way_that_the_noise_does():
    days, waits = (
        pd.date_range("2023-01-01", periods=1001),
        np.random.default_rng(0).exponential(10, 1001),
    )
    for sign in (1, -1):
        low, median, high = forecast(200 + sign * waits, days, 1).quantiles([0.1, 0.5, 0.9])[
            ::sign, 0
        ]
        assert abs(high - median) > 1.5 * abs(median - low)


def test_amounts_that_are_mostly_zero_have_zero_as_their_lower_quantiles():
    days = pd.date_range("2022-01-01", periods=614)
    made = forecast(8 * np.maximum(noise(614) - 0.3, 0) ** 2, days, 14)
    assert_array_equal(made.quantiles([0.1, 0.3]), 0)
    assert made.quantiles([0.9]).min() > 3


@pytest.mark.parametrize("freq", ["15min", "h", "D", "B", "W-THU", "MS", "QS"])
def test_random_awkward_panels_with_known_columns_get_sound_forecasts(freq):
    rng, dates = (
        np.random.default_rng(len(freq)),
        pd.date_range("1995-03-01", periods=80, freq=freq),
    )
    shapes = [
        lambda n: rng.standard_cauchy(n),
        lambda n: rng.poisson(0.3, n),
        lambda n: rng.poisson(5, n).cumsum(),
        lambda n: (np.arange(n) % 7 < 5) * 3.0,
        lambda n: np.where(np.arange(n) % 3, np.nan, 1e150 * rng.random(n)),
        lambda n: np.arange(n) == 0,
    ]
    columns = [
        lambda: np.zeros(80),
        lambda: np.r_[np.full(75, np.nan), np.ones(5)],
        lambda: 1e200 * rng.normal(size=80),
        lambda: np.array([str(n) for n in range(80)], object),
        lambda: np.array([None] * 40 + ["a", "b"] * 20, object),
    ]
    panel = []
    for shape in shapes:
        for length in (1, 6, int(rng.integers(7, 75)), 75):
            one = series(shape(length), dates)
            known = {f"x{n}": columns[n]() for n in rng.choice(len(columns), 2, replace=False)}
            known = {name: column[-length - 5 :] for name, column in known.items()}
            panel.append(replace(one, known=known))
    events = pd.DataFrame(
        {"name": ["fair"], "start": dates[3].normalize(), "end": dates[9].normalize()}
    )
    with warnings.catch_warnings(action="error"):
        for made in AnchoredForecaster(holidays="DE", events=events).forecast(panel, 5):
            assert isinstance(made, Forecast), made
            assert (np.diff(made.quantiles([0.01, 0.5, 0.99]), axis=0) >= 0).all()


def test_series_beyond_the_sample_are_taught_by_it(monkeypatch):
    months = pd.date_range("2015-01-01", periods=48, freq="MS")
    price = 1 + 0.2 * noise(48 * 30).reshape(30, 48)
    sales = 100 - 50 * (price - 1) + noise(48 * 30, 1).reshape(30, 48)
    panel = [series(y[:45], months, price=x) for y, x in zip(sales, price, strict=True)]
    monkeypatch.setattr("autohybts.anchored.sampling.sample_size", lambda *_: 8)
    made = [one.point for one in AnchoredForecaster().forecast(panel, 3)]
    assert np.abs(made - sales[:, 45:]).mean() < 1.3


@pytest.mark.parametrize("sparse", [False, True])
def test_a_newcomer_too_short_for_any_validation_origin_is_still_forecast(sparse, monkeypatch):
    monkeypatch.setattr("autohybts.anchored.plan._ORIGINS", (8, 8))
    days, rng = pd.date_range("2020-01-01", periods=420), np.random.default_rng(0)
    values = [rng.poisson(50, n) * (np.arange(n) % 2 | (not sparse)) for n in (400, 400, 10)]
    panel = [series(y, days[400 - len(y) :]) for y in values]
    *_, newcomer = AnchoredForecaster().forecast(panel, 7)
    assert newcomer.decision.origins == 0 and newcomer.decision.contenders[0].weight == 1
    assert_allclose(newcomer.point[:7].mean(), 25 if sparse else 50, rtol=0.4)
