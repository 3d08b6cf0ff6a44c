"""The anchored procedure on awkward series, in panels, and across processes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from dateutil.tz import tzoffset
from numpy.testing import assert_allclose, assert_array_equal

from autohybts import AutoHybridForecaster, Refusal
from autohybts.anchored import AnchoredForecaster
from autohybts.data.calendar import HOUR, MINUTE, Calendar
from autohybts.data.series import RegularSeries
from autohybts.errors import ConfigurationError
from autohybts.parallel import open_workers

MONTHLY = Calendar("month", slots=(1,))


def forecast_anchored(panel, horizon, seed=0, workers=None, **options):
    return list(AnchoredForecaster(**options).forecast(panel, horizon, seed=seed, workers=workers))


def series(values, calendar=MONTHLY, name="y", start=600):
    values = np.asarray(values, float)
    index = calendar.stamps(start + np.arange(len(values)))
    return RegularSeries(name, values, np.ones(len(values), bool), index, calendar)


def forecast(values, horizon=6, calendar=MONTHLY, **options):
    (result,) = forecast_anchored([series(values, calendar)], horizon, **options)
    assert_sound(result, horizon)
    return result


def assert_sound(result, horizon):
    assert not isinstance(result, Refusal), result
    (lo80, hi80), (lo95, hi95) = result.interval(80), result.interval(95)
    ladder = np.array([lo95, lo80, result.point, hi80, hi95])
    assert ladder.shape == (5, horizon) and np.isfinite(ladder).all()
    assert (np.diff(ladder, axis=0) >= 0).all()
    assert sum(one.weight for one in result.decision.contenders) == pytest.approx(1)


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def seasonal(n, seed=0):
    t = np.arange(n)
    return 100 + 0.3 * t + 10 * np.sin(2 * np.pi * t / 12) + noise(n, seed)


@pytest.mark.parametrize(
    ("values", "expected", "label"),
    [
        ([7], 7, "last value (short series)"),
        ([2, 4, 3], 3, "last value (short series)"),
        ([5] * 40, 5, "last value (constant series)"),
        ([0] * 40, 0, "last value (constant series)"),
        ([0] * 20 + [9] * 20, 9, "last value (constant series)"),
    ],
)
def test_plain_series_repeat_their_last_value(values, expected, label):
    result = forecast(values)
    assert_array_equal(result.point, expected)
    assert result.decision.model == label


def test_less_than_a_season_follows_its_trend_from_overlapping_origins():
    result = forecast(10 + 2 * np.arange(9) + 0.1 * noise(9), horizon=4)
    assert_allclose(result.point, [28, 30, 32, 34], rtol=0.08)
    assert "overlapping origins" in result.decision.model and result.decision.origins > 1


def test_zeros_before_a_launch_change_nothing():
    launched = forecast(np.r_[np.zeros(36), seasonal(48)])
    assert_array_equal(launched.point, forecast(seasonal(48)).point)


@pytest.mark.parametrize(
    "sales",
    [
        [5, 1, 3, 2, 1, 0, 5, 0, 5, 3, 1, 0, 3, 4, 2, 5, 1, 1, 2, 0, 0],
        [0] * 25 + [1, 1, 2, 3, 1, 4, 5, 0, 2, 1],
        [0] * 25 + [2, 1, 2, 4, 0, 1],
    ],
)
def test_a_few_units_a_month_get_no_tail_in_the_hundreds(sales):
    made = forecast(sales, 4)
    assert made.mean.max() < 2 * max(sales) and made.interval(95)[1].max() < 100


def test_sparse_demand_is_forecast_at_its_rate_not_at_zero():
    rng = np.random.default_rng(0)
    panel = [series(5.0 * (rng.random(120) < 0.2), name=str(i)) for i in range(20)]
    results = forecast_anchored(panel, 6)
    assert all(result.decision.model.startswith("intermittent") for result in results)
    assert np.mean([result.point for result in results]) == pytest.approx(1, rel=0.2)


@pytest.mark.parametrize("spike", [20, 57, 59])
def test_a_spike_is_not_extrapolated(spike):
    values = 20 + noise(60)
    values[spike] = 2106
    assert_allclose(forecast(values).point, 20, rtol=0.25)


def test_the_sign_follows_the_history_unless_told():
    falling = 41 - np.arange(40) + 0.1 * noise(40)
    assert forecast(falling).interval(95)[0].min() == 0
    assert forecast(falling, non_negative=False).point[-1] < -1
    assert_allclose(forecast(-seasonal(72)).point, -seasonal(78)[72:], atol=4)
    assert_array_equal(forecast(-seasonal(72), non_negative=True).point, 0)


@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e12, 1e200])
def test_units_do_not_matter(unit):
    plain, scaled = forecast(seasonal(60)), forecast(unit * seasonal(60))
    assert_allclose(scaled.point / unit, plain.point, rtol=1e-5)
    assert_allclose(np.array(scaled.interval(95)) / unit, plain.interval(95), rtol=1e-4)


@pytest.mark.parametrize(("every", "length"), [(HOUR, 600), (15 * MINUTE, 200_000)])
def test_both_seasons_are_found_in_fast_data(every, length):
    day = 24 * HOUR // every
    t = np.arange(length + 7 * day)
    signal = 50 + 10 * np.sin(2 * np.pi * t / day) - 15 * (t // day % 7 >= 5)
    result = forecast((signal + 0.3 * noise(len(t)))[:length], 7 * day, Calendar("time", every))
    assert np.abs(result.point - signal[length:]).mean() < 0.6


def test_a_stated_season_replaces_the_calendars():
    values = 20 + np.tile([0, 8, 1, 3, 9], 13) + 0.1 * noise(65)
    assert_allclose(forecast(values[:60], 5, season=5).point, values[60:], atol=0.5)
    assert np.abs(forecast(values[:60], 5, season=1).point - values[60:]).max() > 0.5


def test_filled_values_are_never_scored():
    observed = np.arange(40) != 39
    wild = replace(series(np.r_[seasonal(39), 1e4]), observed=observed)
    tame = replace(series(np.r_[seasonal(39), 110]), observed=observed)
    (first,), (second,) = forecast_anchored([wild], 3), forecast_anchored([tame], 3)
    assert first.decision.contenders[0].validation_error == pytest.approx(
        second.decision.contenders[0].validation_error
    )
    (blind,) = forecast_anchored([replace(tame, observed=np.arange(40) == 0)], 3)
    assert_sound(blind, 3)
    assert blind.decision.validation_error is None and blind.decision.contenders[0].weight == 1


def test_random_awkward_panels_always_get_sound_forecasts():
    rng = np.random.default_rng(0)
    shapes = [
        lambda n: rng.standard_cauchy(n),
        lambda n: np.exp(5 * rng.normal(size=n)),
        lambda n: rng.poisson(0.1, n),
        lambda n: 2.0 ** np.arange(n),
        lambda n: np.arange(n) % 12,
        lambda n: 1e9 + 1e-6 * rng.normal(size=n),
        lambda n: np.arange(n) < n // 2,
        lambda n: np.arange(n) == n - 1,
        lambda n: np.arange(n) - 3,
    ]
    for horizon in (1, 7, 100):
        panel = [series(shape(n)) for shape in shapes for n in (2, 5, 6, *rng.integers(7, 64, 3))]
        for one, result in zip(panel, forecast_anchored(panel, horizon), strict=True):
            assert_sound(result, horizon)
            assert one.values.min() < 0 or result.interval(95)[0].min() >= 0


def test_one_bad_series_is_named_and_the_rest_go_on():
    panel = [series([1, np.inf, 2], name="bad"), series(seasonal(40))]
    calls = []
    bad, good = forecast_anchored(panel, 2, progress=lambda *call: calls.append(call))
    assert bad.series_id == "bad" and "within ±1e300" in bad.reason
    assert_sound(good, 2)
    assert calls == [(2, 2)]


@pytest.mark.parametrize(
    "options", [{"horizon": 0}, {"season": 0}, {"holidays": "Narnia"}, {"seed": -1}]
)
def test_bad_options_are_refused_before_any_work(options):
    with pytest.raises(ConfigurationError):
        forecast_anchored([], **{"horizon": 1} | options)


@pytest.mark.parametrize("seed", range(3))
def test_no_series_sees_past_its_origin_in_any_other(seed):
    rng = np.random.default_rng(seed)
    origin, lengths = 50, rng.permutation([50] * 6 + [*rng.integers(44, 60, 8)])
    before = [seasonal(n, seed=100 * seed + i) for i, n in enumerate(lengths)]
    after = [np.r_[y[:origin], y[origin:] * rng.uniform(0.5, 2)] for y in before]

    def ended_by_then(panel, **options):
        results = forecast_anchored([series(y) for y in panel], 3, **options)
        kept = [one for one, n in zip(results, lengths, strict=True) if n <= origin]
        assert any(c.weight for one in kept for c in one.decision.contenders if "network" in c.name)
        return np.array([[one.point, *one.interval(95)] for one in kept])

    assert_array_equal(ended_by_then(before), ended_by_then(after))
    unaligned = [ended_by_then(panel, shared_calendar=False) for panel in (before, after)]
    assert not np.array_equal(*unaligned)


def test_a_panel_teaches_what_one_series_cannot():
    def echoing(seed):  # each step repeats most of the step three before it
        steps = noise(34, seed)
        for t in range(3, 34):
            steps[t] += 0.9 * steps[t - 3]
        return 200 + steps.cumsum()

    full = np.array([echoing(seed) for seed in range(60)])
    panel = [series(y[:32], Calendar()) for y in full]
    together = [one.point for one in forecast_anchored(panel, 2)]
    alone = [forecast_anchored([one], 2)[0].point for one in panel]
    assert np.abs(together - full[:, 32:]).mean() < 0.9 * np.abs(alone - full[:, 32:]).mean()


def test_results_depend_on_the_seed_and_not_on_the_workers():
    panel = [series(seasonal(60, seed), name=str(seed)) for seed in range(12)]

    def table(**options):
        results = forecast_anchored(panel, 3, **options)
        return pd.DataFrame(
            [[*one.point, *one.interval(80)[1], one.decision.model] for one in results]
        )

    with open_workers(2) as workers:
        assert table(workers=workers).equals(table())
    assert not table(seed=1).equals(table())


def test_the_kind_of_time_zone_object_changes_nothing():
    hours = pd.date_range("2024-03-25", periods=130, freq="h", tz="UTC")
    made = [
        AutoHybridForecaster(24).fit(pd.Series(50 + noise(130), hours.tz_convert(zone))).predict()
        for zone in ("Etc/GMT-1", tzoffset(None, 3600))  # the second cannot be hashed
    ]
    assert_array_equal(*(table["y_pred"] for table in made))
