"""The experiment as its users call it, bad input included."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from autohybts import (
    AutoHybridExperiment,
    ConfigurationError,
    CoverageError,
    DataValidationError,
    InsufficientHistoryError,
    Policy,
    TemporalLeakageError,
    load_model,
    save_model,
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
        "champion_before_id challenger_id mean_gain"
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
        InsufficientHistoryError, match="has 23 values before the test set and needs 42"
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
    with pytest.warns(UserWarning, match="4 series cannot be validated"):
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


SHOPS = {"1/a": Y + 3 * X.price, "1/b": 2 * Y}
LONG = pd.concat(
    X.assign(town=1, shop=name[-1], sales=y, note="text") for name, y in SHOPS.items()
).reset_index(names="day")
COLUMNS = {"series_col": ["town", "shop"], "date_col": "day", "target": "sales"}
BOTH = {"exog_future": ["price"], "exog_lags": {"heat": 7}}


@pytest.mark.parametrize(
    ("frame", "columns"),
    [
        (LONG, COLUMNS),
        (LONG, COLUMNS | {"date_col": None}),
        (LONG.assign(day=LONG.day.dt.strftime("%d/%m/%Y")), COLUMNS),
        (LONG.set_index(["town", "shop", "day"]), COLUMNS),
    ],
    ids=["named", "date inferred", "day first", "in the index"],
)
def test_a_long_frame_serves_for_fitting_testing_and_updating(frame, columns, tmp_path):
    e, plain = (
        AutoHybridExperiment(**QUICK | BOTH).fit(frame, **columns),
        experiment(SHOPS, X, **BOTH),
    )
    model, twin = (one.finalize_model(one.create_model("linear", exog=True)) for one in (e, plain))
    later = frame[(LONG.day >= Y.index[-7]).to_numpy()]
    assert_allclose(
        e.evaluate_external(model, later).metrics, plain.evaluate_external(twin).metrics
    )

    model = load_model(save_model(model, tmp_path / "model.zip")).update_state(later)
    twin.update_state({name: y[-7:] for name, y in SHOPS.items()}, X=X)
    ahead = pd.DataFrame({"price": 1.0}, pd.date_range("2024-07-19", periods=7))
    assert_allclose(model.predict(X_future=ahead).y_pred, twin.predict(X_future=ahead).y_pred)


def test_covariate_columns_are_neither_series_nor_the_target():
    assert list(experiment(X.assign(sales=Y), **BOTH).data.whole) == ["sales"]
    for known, error, message in [
        ("sales", TemporalLeakageError, "'sales' is the target"),
        ("note", DataValidationError, "'note' holds 'text', which is not a number"),
        ("prize", ConfigurationError, "Unknown covariate 'prize'"),
    ]:
        with pytest.raises(error, match=message):
            AutoHybridExperiment(**QUICK, exog_future=[known]).fit(LONG, **COLUMNS)


def test_only_a_refit_revises_the_training_covariates():
    e = experiment(Y + 3 * X.price, X, exog_future=["price"])
    model = e.finalize_model(e.create_model("linear", exog=True))
    assert model.predict(X_future=X).equals(model.predict())
    with pytest.raises(DataValidationError, match="another value of 'price' for 2024-01-01"):
        model.predict(X_future=-X)
    before = model.update_state([50.0], refit=True, X=X).predict(1).y_pred
    revised = e.finalize_model(model).update_state([50.0], refit=True, X=-X)
    assert_allclose(revised.predict(1).y_pred, before)  # a regression does not mind the sign


def test_a_member_that_cannot_be_transformed_or_rolled_does_not_sink_a_panel():
    with pytest.warns(UserWarning, match="1 series cannot be validated"):
        e = experiment({"a": Y, "refunds": Y - 50, "young": Y[:50]}, transform="log")
    assert "needs positive values" in e.excluded_["refunds"]
    assert list(e.finalize_model(e.compare_models(["standalone"])).fallbacks) == ["refunds"]
    rolled = e.cross_validate("naive")
    assert (set(rolled.excluded), len(rolled.units)) == ({"refunds", "young"}, 5)
    assert not experiment(
        Y.mask(Y.index == Y.index[99], 0), transform="log", outliers="interpolate"
    ).excluded_


def test_comparisons_score_the_models_that_were_named():
    e = experiment().register_model("mine", Ridge(1e5))
    stiff = e.compare_external("mine").table.MAE.item()
    e.register_model("mine", Ridge(1), replace=True)
    assert e.compare_external("mine").table.MAE.item() < stiff

    assert (
        e.cross_validate(["naive", "naive", "linear"], reference=1).tests.reference.item()
        == "naive"
    )
    e.get_metrics("knn")  # looking at a model does not enter it
    assert list(e.cross_validate().units) == ["naive", "seasonal_naive"]
    twins = [e.create_model("linear", lags=lags) for lags in (2, 9)]
    assert e.nested_cross_validate(1, twins).summary["mean"].iloc[2:].nunique() == 2


def tuned_hybrid(grid):
    e = experiment()
    return e.tune_model(e.create_hybrid("naive", "linear"), search_space=grid)


def test_parameters_that_go_together_are_tuned_together():
    grid = {"order": [(1, 0, 0)], "seasonal_order": [(0, 1, 0)]}
    e = experiment()
    _, trials = e.tune_model("sarima", search_space=grid, return_tuner=True)
    assert "sarima(order=(1, 0, 0), seasonal_order=(0, 1, 0))" in list(trials.model)


def test_a_choice_means_the_same_in_any_type_of_number():
    def error(order):
        return experiment(differencing=order).create_model("linear").metrics["MAE"]

    assert error(np.int64(2)) == error(2.0) == error(2) != error("auto")
    assert experiment().cross_validate(reference=1.0).tests.reference[0] == "seasonal_naive"


def test_a_numbered_series_is_named_by_its_number():
    model = experiment({1: Y, 2: 2 * Y}).finalize_model("naive")
    assert model.stream(2).predict_next().prediction == 2 * Y.iloc[-8]


def test_gaps_in_a_covariate_are_filled_up_to_the_end_of_the_series():
    prices = pd.DataFrame({"price": np.arange(203.0)}, pd.date_range(Y.index[0], periods=203))
    prices.iloc[[5, 201]] = np.nan
    e = experiment(Y, prices, exog_future=["price"], missing="ffill")
    (state,) = e.data.whole.values()
    assert_allclose(state.covariates[[5, 200, 201], 0], [4, 200, np.nan])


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
    with pytest.warns(UserWarning, match="linear failed in 1 of 4 windows: .* is absurd"):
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
        (lambda: experiment().create_model("linear", lags=2.5), "whole number"),
        (lambda: experiment().create_hybrid("naive", "knn", base_params=3), "must be a dict"),
        (
            lambda: experiment().create_hybrid("naive", "knn", combination_weights="equal"),
            "needs combine",
        ),
        (lambda: experiment().create_ensemble(None), "at least two"),
        (lambda: experiment(residual_windows=[[7]]), "whole number"),
        (lambda: experiment().cross_validate([]), "must not be empty"),
        (lambda: experiment().cross_validate(window_size=0), "window_size"),
        (lambda: tuned_hybrid({"corrector__lags": [2, 3]}), "set by its window"),
        (lambda: tuned_hybrid({"alpha": [-1]}), "positive number"),
        (lambda: tuned_hybrid([1, 2]), "must map"),
        (lambda: tuned_hybrid({"window": []}), "list of values"),
        (lambda: tuned_hybrid({"method": ["stl"]}), "no parameter 'method'"),
        (lambda: experiment().tune_model("knn", 1, {"lags": [*range(1, 9), 0]}), "at least 1"),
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
