"""Awkward series get the right forecast under both procedures."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from autohybts.errors import ConfigurationError
from autohybts.forecaster import AutoHybridForecaster

SMALL_SEARCH = {"base_models": ["naive", "seasonal_naive", "linear"], "correctors": ["linear"]}
SMALL_SEARCH |= {"residual_windows": [7], "alphas": [1.0]}
BANDS = ["lo_95", "lo_80", "y_pred", "hi_80", "hi_95"]
WEEK = np.array([10.0, 20, 30, 40, 50, 80, 100])


@pytest.fixture(params=["anchored", "guarded"])
def fit(request):
    """Fit under one procedure; `models` are the guarded search's, in place of the small default."""

    def fit(data, fh, models=None, **options):
        if request.param == "guarded":
            alone = {"base_models": models, "include": "standalone", "fold": 2}
            options |= alone if models else SMALL_SEARCH
        forecaster = AutoHybridForecaster(fh, procedure=request.param, **options).fit(data)
        bands = forecaster.predict()[BANDS].to_numpy()
        assert np.isfinite(bands).all() and (np.diff(bands) >= 0).all()
        return forecaster

    return fit


def dated(values, freq="D", start="2024-01-01"):
    return pd.Series(values, pd.date_range(start, periods=len(values), freq=freq), dtype=float)


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def points(forecaster):
    return forecaster.predict()["y_pred"].to_numpy()


def test_one_missing_value_does_not_zero_the_forecast(fit):
    series = dated(100 + noise(40), "YS", "1980")
    series.iloc[30] = np.nan
    np.testing.assert_allclose(points(fit(series, 3, ["sf_auto_arima"])), 100, atol=3)


@pytest.mark.parametrize("rows", [np.delete(np.arange(84), 60), np.insert(np.arange(84), 60, 60)])
def test_a_missing_or_repeated_row_does_not_shift_the_season(fit, rows):
    series = dated(np.tile(WEEK, 12) + noise(84) / 10).iloc[rows]
    np.testing.assert_allclose(points(fit(series, 7)), WEEK, atol=4)


@pytest.mark.parametrize("freq", ["MS", "W-MON", "B"])
def test_future_dates_stay_on_the_calendar(fit, freq):
    whole = dated(50 + noise(13), freq)
    assert fit(whole[:10], 3).predict()["timestamp"].tolist() == whole.index[10:].tolist()


@pytest.mark.parametrize("n", [1, 2, 3, 6])
def test_a_handful_of_points(fit, n):
    series = dated([20, 22, 21, 23, 22, 21][:n], "MS")
    forecaster = fit(series, 4, ["sf_auto_ets"], freq="MS")
    np.testing.assert_allclose(points(forecaster), 21, atol=5)
    assert (forecaster.predict()["hi_80"] > points(forecaster)).all()


def test_less_than_a_season(fit):
    np.testing.assert_allclose(points(fit(dated(50 + noise(30), "W"), 4)), 50, atol=4)


def test_spikes_do_not_explode(fit):
    values = np.exp(2.2 * noise(60, seed=3)) + 1
    values[-2] = 2106
    assert points(fit(dated(values, "MS"), 12, ["sf_auto_ets"])).max() <= values.max()


def test_a_fall_towards_zero_stops_there_unless_allowed(fit):
    falling = dated(np.linspace(120, 2, 30) + noise(30) / 4, "YS", "1990")
    assert fit(falling, 6, ["sf_auto_ces"]).predict()[BANDS].min(axis=None) == 0
    assert points(fit(falling, 6, ["random_walk_drift"], allow_negative=True)).min() < 0


def test_theta_continues_an_additive_season(fit):
    truth = np.tile([-30.0, 0, 40, -10], 11) + noise(44) / 2
    forecaster = fit(dated(truth[:40], "QS"), 4, ["sf_auto_theta"])
    np.testing.assert_allclose(points(forecaster), truth[40:], atol=3)


def test_a_model_that_forecasts_nan_never_wins():
    from sklearn.dummy import DummyRegressor

    from autohybts import AutoHybridExperiment

    class Broken(DummyRegressor):
        def predict(self, X):
            return np.full(len(X), np.nan)

    registry = AutoHybridExperiment().register_model("broken", Broken()).catalogue
    forecaster = AutoHybridForecaster(
        3, base_models=["broken", "naive"], include="standalone", registry=registry
    )
    assert set(forecaster.fit(50 + noise(40)).predict()["model"]) == {"naive"}


def test_a_panel_of_awkward_series(fit):
    sparse = np.where(noise(84, seed=1) > 0.8, 4.0, 0.0)
    members = {
        "constant": np.full(40, 7.5),
        "zeros": np.zeros(40),
        "repeats": np.tile(WEEK, 8),
        "launched": np.append(np.zeros(50), 100 + noise(34)),
        "intermittent": sparse,
        "negative": noise(84) - 50,
        "huge": 1e15 * (10 + noise(84)),
        "tiny": 1e-15 * (10 + noise(84)),
        "empty": np.full(84, np.nan),
    }
    forecaster = fit({name: dated(values) for name, values in members.items()}, 7)
    made = forecaster.predict().groupby("series_id")["y_pred"].apply(np.array)

    assert not forecaster.refused_ and "no forecast for 'empty'" in str(forecaster.panel_.notes)
    np.testing.assert_allclose(made["constant"], 7.5)
    np.testing.assert_allclose(made["zeros"], 0)
    np.testing.assert_allclose(made["repeats"], WEEK, rtol=0.01)
    for name, level in {"launched": 100, "negative": -50, "huge": 1e16, "tiny": 1e-14}.items():
        np.testing.assert_allclose(made[name], level, rtol=0.3, err_msg=name)
    assert 0 <= made["intermittent"].min() <= made["intermittent"].max() <= 4


def test_filled_values_are_not_scored(fit):
    line = dated(np.arange(60.0), "YS", "1960")
    forecaster = fit(line.mask(line % 3 == 1), 1, ["naive"])
    # Naive misses a true value by 1, or by 2 after a gap. A filled value it would hit exactly.
    assert 1.4 < forecaster.summary_["seasonal_naive_error"].iloc[0] <= 2


def test_workers_do_not_change_the_result(fit):
    data = {name: dated(np.tile(WEEK, 9) + noise(63, seed)) for seed, name in enumerate("ab")}
    forecaster = fit(data, 3)
    alone = forecaster.predict()
    with ThreadPoolExecutor(2) as executor:
        pd.testing.assert_frame_equal(forecaster.fit(data, executor=executor).predict(), alone)


def test_guarded_agrees_with_the_experiment_and_gives_a_hybrid_intervals():
    from autohybts import AutoHybridExperiment
    from autohybts.datasets import get_data

    series = get_data("synthetic_daily", n=300, phi=0.9)
    options = SMALL_SEARCH | {"fh": 2, "base_models": ["seasonal_naive"]}
    experiment = AutoHybridExperiment(**options, test_size=0).fit(series)
    best = experiment.compare_models().best
    forecast = AutoHybridForecaster(**options).fit(series).predict()

    assert best.is_hybrid and set(forecast["model"]) == {best.name}
    np.testing.assert_allclose(
        forecast["y_pred"], experiment.finalize_model(best).predict()["y_pred"]
    )
    assert (np.diff(forecast[BANDS]) > 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fh": 0}, "horizon"),
        ({"fh": 2.5}, "horizon"),
        ({"fh": 10**9}, "10,000"),
        ({"level": [80, 100]}, "level"),
        ({"procedure": "best"}, "anchored, guarded"),
        ({"procedure": "anchored", "budget": "smoke"}, "budget"),
        ({"exog_future": ["price"]}, "exog_future"),
        ({"variant": "B"}, "variant"),
        ({"seasonal_period": 0}, "season"),
        ({"session_id": -1}, "session_id"),
        ({"timezone": "Mars/Olympus"}, "time zone"),
        ({"target": "y"}, "target"),
        ({"n_jobs": 0}, "Jobs"),
    ],
)
def test_an_unusable_option_is_refused_by_name(options, message):
    with pytest.raises(ConfigurationError, match=message):
        AutoHybridForecaster(**options).fit([1, 2, 3])
