"""The experiment as its users call it, bad input included."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from autohybts import (
    AutoHybridExperiment,
    ConfigurationError,
    CoverageError,
    DataValidationError,
    InsufficientHistoryError,
    Policy,
    TemporalLeakageError,
)
from autohybts.datasets import get_data

Y = get_data("synthetic_daily", n=200)
X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), Y.index, ["price", "heat"])
QUICK = {"fh": 7, "fold": 2, "base_models": ["naive", "seasonal_naive", "linear", "knn"]}
EVERYTHING = ["standalone", "residual", "multistage", "decomposition", "combination", "ensemble"]


def experiment(y=Y, X=None, **options):
    return AutoHybridExperiment(**QUICK | {"correctors": ["linear", "knn"]} | options).fit(y, X)


def test_errors_equal_those_of_the_existing_tool():
    """The values that autohybts 1.0.0rc4 reports for the same calls."""
    e = experiment()
    assert_allclose(e.create_model("linear").metrics["MASE"], 1.2505392806684412)
    assert_allclose(e.create_model("knn").metrics["sMAPE"], 0.02867677631954299)
    assert_allclose(e.create_model("svm").metrics["RMSE"], 1.9272621706798576)
    assert_allclose(e.evaluate_external("linear").metrics["MAE"], 0.759286, atol=1e-6)
    board = e.compare_models().leaderboard.set_index("model")["MASE"]
    assert_allclose(
        board["knn + linear [window=7, alpha=0.5, historical_oof_1step]"], 0.849556, atol=1e-6
    )


def test_result_columns():
    e = experiment()
    result = e.compare_models()
    assert list(result.leaderboard) == (
        "name model family strategy base corrector residual_source window alpha mean_rank MASE MAE "
        "RMSE sMAPE coverage n_units n_failed n_skipped fit_seconds predict_seconds is_champion"
    ).split(" ")
    assert list(result.decisions) == (
        "family champion_before challenger accepted reason_codes median_gain win_rate "
        "variability_status variability_value p_value challenger_coverage challenger_label "
        "champion_before_id challenger_id"
    ).split(" ")
    assert result.leaderboard.query("is_champion").index.tolist() == [result.best.candidate_id]
    assert list(e.predict_model(result).predictions) == ["series_id", "origin", "horizon", "y_pred"]
    assert e.splits.n_train.tolist() == [165, 172, 179, 186]
    assert e.nested_cross_validate(2).folds.origin.tolist() == list(Y.index[[178, 185]])


@pytest.mark.parametrize(
    ("forecast", "reason"),
    [
        (lambda h: 1 / 0, "ZeroDivisionError"),
        (lambda h: [np.nan] * h, "not finite"),
        (lambda h: [Y.mean()] * (h - 1) + [np.nan], "not finite"),
        (lambda h: [1e9] * h, "absurd"),
    ],
)
def test_a_model_never_wins_by_failing(forecast, reason):
    class Oracle:
        """Perfect, but for one origin."""

        def fit(self, y):
            self.n = len(y)

        def predict(self, h):
            return forecast(h) if self.n == bad_origin else Y.to_numpy()[self.n : self.n + h]

    for bad_origin in (165, 186, None):
        e = experiment(base_models=["naive", "oracle"]).register_model("oracle", Oracle)
        assert (e.compare_models(["standalone"]).best.name == "oracle") == (bad_origin is None)
        assert e.get_metrics("oracle").reason.str.contains(reason).any() == (bad_origin is not None)
    bad_origin = 165
    with pytest.raises(CoverageError, match=reason):
        experiment(base_models=["oracle"]).register_model("oracle", Oracle).compare_models()


def test_unusable_series_are_explained():
    with pytest.raises(
        InsufficientHistoryError, match="has 23 points outside the test and needs 42"
    ):
        experiment(Y[:30])
    with pytest.raises(DataValidationError, match="constant"):
        experiment(Y * 0 + 3)
    with pytest.raises(DataValidationError, match="missing"):
        experiment(Y.drop(Y.index[50]))


def test_filled_values_are_never_scored():
    gappy = Y.drop(Y.index[[170, 195]])
    e = experiment(gappy, missing="ffill", metrics=["MAE"])
    first = np.abs(Y.iloc[165:172] - Y.iloc[164]).drop(Y.index[170]).mean()
    assert_allclose(e.create_model("naive").cv_results.MAE.iloc[0], first)
    assert e.evaluate_external("naive").predictions.y_true.isna().sum() == 1


def test_bad_members_do_not_sink_a_panel():
    panel = {
        "a": Y,
        "b": Y[::-1].set_axis(Y.index),
        "short": Y[:12],
        "flat": Y * 0 + 4,
        "zero": Y * 0,
        "tiny": Y[:3],
    }
    with pytest.warns(UserWarning, match="4 series set aside"):
        e = experiment(panel)
    model = e.finalize_model(e.compare_models().best)
    forecasts = model.predict().groupby("series_id").y_pred.mean()
    assert set(e.excluded_) == {"short", "flat", "zero", "tiny"}
    assert set(model.fallbacks) == {"short", "flat", "zero"}
    assert (forecasts["flat"], forecasts["zero"], len(forecasts)) == (4, 0, 5)
    assert np.isfinite(e.compare_external().table.to_numpy()).all()
    assert (e.nested_cross_validate(1).folds.status == "SUCCEEDED").all()


def test_a_long_frame_equals_a_dict():
    panel = {"a": Y + 3 * X.price, "b": 2 * Y}
    long = pd.concat(X.assign(shop=name, sales=y) for name, y in panel.items()).reset_index(
        names="day"
    )
    options = QUICK | {"exog_future": ["price"], "exog_lags": {"heat": [7]}}
    from_frame = AutoHybridExperiment(**options).fit(
        long.sample(frac=1, random_state=0), series_col="shop", date_col="day", target="sales"
    )
    from_dict = AutoHybridExperiment(**options).fit(panel, X)
    first, second = (
        e.create_model("linear", exog=True).metrics["MAE"] for e in (from_frame, from_dict)
    )
    assert_allclose(first, second)


def test_future_covariates():
    e = experiment(Y + 5 * X.price, X, exog_future=["price"], test_size=0)
    model = e.finalize_model(e.compare_models().best)
    assert model.candidate.family == "exogenous"
    ahead = pd.DataFrame({"price": 0.0}, pd.date_range("2024-07-19", periods=7))
    with pytest.raises(
        DataValidationError, match="'price' has no value for 2024-07-25. Pass it in X_future"
    ):
        model.predict(X_future=ahead[:-1])
    assert (model.predict(X_future=ahead + 1).y_pred - model.predict(X_future=ahead).y_pred).iloc[
        0
    ] > 2
    with pytest.raises(TemporalLeakageError, match="at least 14"):
        e.cross_validate(["naive"], horizon=14)


def test_the_test_in_variant_b_equals_a_stream():
    e = experiment(Y, X, variant="B", exog_future=["price"])
    hybrid = e.create_hybrid(e.create_model("linear", exog=True), "knn")
    stream = e.finalize_model(hybrid).stream()
    for date, value in Y[-7:].items():
        stream.predict_next()
        stream.observe(value, X=X.loc[[date]])
    tested = e.evaluate_external(hybrid).predictions
    assert_allclose(stream.log().y_pred, tested.y_pred)
    assert stream.log().origin.equals(tested.origin)
    with pytest.raises(ConfigurationError, match="one step"):
        e.predict_model(hybrid, fh=2)


def fingerprint(y=Y, X=None, **options):
    e = experiment(
        y, X, **{"budget": "medium", "max_trials": 46, "residual_windows": [7]} | options
    )
    result = e.compare_models(EVERYTHING + ["exogenous"] * (X is not None))
    ledger = result.search.ledger_frame().drop(columns="seconds")
    return ledger.to_json(), result.decisions.to_json()


BASE = {"base_models": ["seasonal_naive", "linear", "knn"], "decomposition_methods": ["ma"]}


@pytest.fixture(scope="module")
def usual():
    return fingerprint(**BASE)


@pytest.mark.parametrize(
    "option",
    [
        {"fold_strategy": "rolling", "window_size": 90},
        {"seasonal_period": 5},
        {"test_size": 0},
        {"profile": "quickstart"},
        {"variant": "B"},
        {"max_wall_time_s": 1e-9},
        {"alphas": [0.3]},
        {"residual_sources": ["historical_oof_multistep"]},
        {"base_params": {"knn": [{"n_neighbors": 2}]}},
        {"corrector_params": {"linear": [{}, {"positive": True}]}},
        {"max_stages": 3},
        {"stage_params": "per_stage"},
        {"combination_weights": ["equal"]},
        {"ensemble_methods": ["median"]},
        {"significance_alpha": 0.05},
        {"differencing": "auto"},
        {"transform": "log"},
        {"metrics": ["RMSE"]},
        {"origin_step": 2},
        {"policy": Policy(median_gain_threshold=0.9)},
    ],
    ids=lambda option: next(iter(option)),
)
def test_no_option_is_ignored(usual, option):
    assert fingerprint(**BASE | option) != usual


def test_options_that_need_particular_data():
    def error(y=Y, X=None, name="linear", **options):
        return experiment(y, X, **options).create_model(name, exog=X is not None).metrics["MAE"]

    spiky = Y.mask(Y.index == Y.index[160], 400)
    tamed = {error(spiky, outliers=method) for method in ("interpolate", "winsorize")}
    assert len(tamed) == 2 and max(tamed) < 1.1 * error() < error(spiky)
    assert_allclose(error(X=X, exog_selection="auto"), error())
    assert error(X=X) != error(X=X, exog_lags=9)
    assert error(name="mlp", session_id=1) != error(name="mlp", session_id=2)
    noise = get_data("white_noise_daily", n=200)
    assert [experiment(y, seasonal_period="auto").seasonal_period_ for y in (Y, noise)] == [7, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: experiment(exog_future=["price"]), "needs covariates"),
        (lambda: experiment(Y, X, exog_future=["cost"]), "Unknown covariate 'cost'"),
        (lambda: experiment().compare_models(["standalone", "dynamic"]), "needs variant='B'"),
        (lambda: experiment().compare_models(["residual"]), "must hold 'standalone'"),
        (lambda: experiment(base_params={"svm": [{}]}).compare_models(), "base_params 'svm'"),
        (lambda: experiment().create_hybrid("knn", "linear", residual_source="in_sample"), "arima"),
        (lambda: experiment(variant="B").create_decomposition("linear", "knn", "stl"), "variant A"),
        (lambda: experiment().create_model("knn", depth=3), "Wrong parameters"),
        (lambda: experiment().tune_model("naive"), "nothing to tune"),
        (lambda: experiment().predict_model("naive", X_future=X), "without covariates"),
        (lambda: experiment(test_size=0).evaluate_external("naive"), "pass y_test"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(ConfigurationError, match=message):
        call()


def test_two_processes_give_the_serial_result():
    assert fingerprint(**BASE, n_jobs=2) == fingerprint(**BASE)
