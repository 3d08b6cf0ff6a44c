"""`cumulative` and `totals`, on awkward data and through every front."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from autohybts import (
    AutoHybridForecaster,
    ConfigurationError,
    DataValidationError,
    load_model,
    save_model,
)
from autohybts.cli import main
from nbs._stand_in import StandIn

MONTHS = pd.date_range("2021-01-01", periods=36, freq="MS", name="month")
IDS = ["state", "trade"]
PROCEDURES = {
    "anchored": {},
    "guarded": {"base_models": ["naive", "linear"], "include": "standalone", "fold": 2},
    "pretrained": {"pretrained": StandIn()},
}
RATES = {("NSW", "Food"): 90, ("NSW", "Books"): 0.4, ("VIC", "Food"): 60, ("VIC", "Books"): 5}


def sales(rates=RATES, ids=IDS):
    rng = np.random.default_rng(0)
    parts = [
        pd.DataFrame({**dict(zip(ids, key, strict=True)), "month": MONTHS, "y": rng.poisson(r, 36)})
        for key, r in rates.items()
    ]
    return pd.concat(parts, ignore_index=True)


def fit(data, **options):
    asked = {"id_col": IDS, "target": "y", "totals": True} | options
    return AutoHybridForecaster(3, **asked).fit(data)


def points(model):
    return model.predict().pivot(index="timestamp", columns="series_id", values="y_pred")


def assert_adds_up(table, ids=IDS, columns=("y_pred",)):
    is_total = (table[ids] == "*").any(axis=1)
    parts = table[~is_total]
    assert is_total.any() and table.groupby("timestamp").size().nunique() == 1
    assert ((table["lo_95"] <= table["lo_80"]) & (table["lo_80"] <= table["y_pred"])).all()
    assert ((table["y_pred"] <= table["hi_80"]) & (table["hi_80"] <= table["hi_95"])).all()
    for _, row in table[is_total].iterrows():
        kept = ["timestamp", *(name for name in ids if row[name] != "*")]
        own = parts[(parts[kept] == row[kept]).all(axis=1)]
        assert_allclose(own[list(columns)].sum(), row[list(columns)].astype(float), rtol=1e-14)


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_running_totals_start_with_the_first_step_and_add_the_means(procedure):
    asked = {"totals": False, "quantiles": 0.95, "mean": True} | PROCEDURES[procedure]
    steps, total = (fit(sales(), cumulative=flag, **asked).predict() for flag in (False, True))
    assert total.columns.tolist() == [*steps.columns[:4], "since", *steps.columns[4:]]
    assert (total["since"] == "2024-01-01").all()
    added = steps.groupby("series_id")[["y_pred", "mean", "q_0.95"]].cumsum()
    assert_allclose(total[["y_pred", "mean"]], added[["mean", "mean"]])
    assert_allclose(total["q_0.95"][::3], steps["q_0.95"][::3])
    busy = (total["timestamp"] > total["since"]) & total["series_id"].str.endswith("Food")
    assert (total["y_pred"] < total["q_0.95"])[busy].all()
    assert (total["q_0.95"] < added["q_0.95"])[busy].all()


def lumpy(n_series):
    """Usually 20 a day, and 300 on one day in twenty: a mean of 34."""
    rng, days = np.random.default_rng(0), pd.date_range("2021-01-01", periods=1100, name="day")
    rates = np.where(rng.random((len(days), n_series)) < 0.05, 300, 20)
    wide = pd.DataFrame(rng.poisson(rates), days).add_prefix("item ")
    return wide.melt(var_name="item", value_name="y", ignore_index=False).reset_index()


@pytest.mark.parametrize("totals", [False, True])
def test_sums_of_lumpy_demand_are_expected_values(totals, tmp_path):
    model = AutoHybridForecaster(56, cumulative=True, totals=totals, quantiles=[0.3, 0.8])
    last = model.fit(lumpy(4)).predict().groupby("series_id").last()
    parts = last.filter(like="item", axis=0)
    assert parts["y_pred"].sum() == pytest.approx(4 * 56 * 34, rel=0.15)  # the medians give 59%
    assert last["y_pred"].between(last["q_0.3"], last["q_0.8"]).all()

    model.to_excel(tmp_path / "plan.xlsx")
    summary = pd.read_excel(tmp_path / "plan.xlsx", "Summary", index_col="series_id")
    assert_allclose(summary["total"][last.index], last["y_pred"])
    model.report(tmp_path / "plan.html")
    assert f'"total">{parts["y_pred"].sum():,.0f}<' in (tmp_path / "plan.html").read_text()


def test_a_wandering_level_needs_more_stock_than_noise_does():
    noise = np.random.default_rng(1).normal(size=200)
    model = AutoHybridForecaster(12, level=80, cumulative=True)
    growth = {}
    for name, values in {"noise": noise, "walk": noise.cumsum()}.items():
        steps, total = (
            model.set_params(cumulative=flag).fit(100 + values).predict().eval("hi_80 - lo_80")
            for flag in (False, True)
        )
        growth[name] = total.iloc[-1] / steps.sum()
    assert growth["noise"] == pytest.approx(12**-0.5, abs=0.12)
    assert growth["walk"] == pytest.approx(0.87, abs=0.12)  # as for Brownian motion


def test_running_totals_of_counts_are_whole_and_depend_on_no_order_or_worker():
    asked = {"totals": False, "cumulative": True, "quantiles": [0.5, 0.93]}
    table = fit(sales(), **asked).predict()
    assert not (table[table["series_id"].str.endswith("Books")].filter(like="q_") % 1).any(
        axis=None
    )
    assert fit(sales()[::-1], n_jobs=2, **asked).predict().equals(table)


def test_bounds_hold_for_each_period_of_each_part():
    bounded = {"minimum": 1, "maximum": 70, "quantiles": [0.001, 0.999], "mean": True}
    table = fit(sales(), cumulative=True, **bounded).predict()
    assert_adds_up(table, columns=["y_pred", "mean"])
    cells = 2 ** (table[IDS] == "*").sum(axis=1) * (table.groupby("series_id").cumcount() + 1)
    each = table.select_dtypes("number").div(cells, axis=0)
    assert (each.min(axis=None), each.max(axis=None)) == (1, 70)
    assert table["y_pred"][0] > 70


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_every_level_adds_up_and_has_intervals(procedure):
    model = fit(sales(), mean=True, **PROCEDURES[procedure])
    table = model.predict()
    assert table.columns[:5].tolist() == ["series_id", *IDS, "timestamp", "y_pred"]
    assert model.summary_.index[:5].tolist() == ["*/*", "NSW/*", "VIC/*", "*/Books", "*/Food"]
    assert_adds_up(table, columns=["y_pred", "mean"])
    assert (table["lo_95"] >= 0).all() and (table["lo_95"] < table["hi_95"]).all()
    assert_allclose(points(model)["*/*"], sum(RATES.values()), rtol=0.2)


def test_a_new_part_takes_nothing_from_the_others():
    data = sales(RATES | {("WA", "Food"): 200})
    model = fit(data[(data["state"] != "WA") | (data["month"] >= MONTHS[-2])])
    assert_adds_up(model.predict())
    assert_allclose(points(model)[["NSW/Food", "WA/Food"]].mean(), [90, 200], rtol=0.15)
    assert model.panel_.series[0].values[:-2].max() < 200


@pytest.mark.parametrize("short, expected, says", [(1, 60, "as gaps"), (9, 0, "have stopped")])
def test_a_part_that_ends_early_is_late_or_has_stopped(short, expected, says):
    data = sales()
    early = (data["state"] == "VIC") & (data["trade"] == "Food") & (data["month"] >= MONTHS[-short])
    model = fit(data[~early])
    assert_adds_up(model.predict())
    assert_allclose(points(model)["VIC/Food"], expected, rtol=0.2)
    assert_allclose(points(model)["*/Food"], 90 + expected, rtol=0.15)
    assert sum(says in note and "'VIC/Food'" in note for note in model.panel_.notes) == 1
    assert_allclose(model.predict(4).query("series_id == 'VIC/Food'")["y_pred"], expected, rtol=0.2)


def test_same_start_carries_on_a_part_that_would_have_stopped():
    data = sales()
    early = (data["state"] == "VIC") & (data["trade"] == "Food") & (data["month"] >= MONTHS[-5])
    model = fit(data[~early], same_start=True)
    assert_adds_up(model.predict())
    assert_allclose(points(model)[["VIC/Food", "*/Food"]].mean(), [60, 150], rtol=0.15)


def test_a_discontinued_part_stays_at_zero_and_lifts_no_other():
    data = sales()
    gone = (data["state"] == "VIC") & (data["trade"] == "Food") & (data["month"] >= MONTHS[-9])
    model = fit(data.assign(y=data["y"].mask(gone, 0)))
    assert_adds_up(model.predict())
    assert not points(model)["VIC/Food"].any()
    assert_allclose(points(model)[["NSW/Food", "VIC/*"]].mean(), [90, 5], rtol=0.15)
    assert model.alerts_["series_id"].tolist() == ["VIC/Food"]
    running = fit(data.assign(y=data["y"].mask(gone, 0)), totals=False, cumulative=True)
    assert not points(running)["VIC/Food"].any()


@pytest.mark.parametrize("cell", ["12-15", 1e305], ids=["by the reader", "by the engine"])
def test_totals_leave_out_a_refused_part_and_say_so(cell):
    data = sales().astype({"y": object})
    data.loc[(data["state"] == "VIC") & (data["trade"] == "Food"), "y"] = cell
    with pytest.raises(DataValidationError, match="(?s)'VIC/Food'.*--skip-refused"):
        fit(data)
    model = fit(data, skip_refused=True)
    assert list(model.refused_) == ["VIC/Food"]
    assert "The totals leave out 'VIC/Food', which had no forecast." in model.panel_.notes
    assert_adds_up(model.predict())
    assert model.panel_.series[0].values.max() < 150


def test_series_on_other_calendars_are_refused_until_they_get_one():
    days = pd.date_range("2024-01-01", "2024-03-30")
    data = {"all week": pd.Series(5.0, days), "not Sundays": pd.Series(2.0, days[days.weekday < 6])}
    with pytest.raises(DataValidationError, match="'not Sundays' is daily on Mon.*--freq"):
        AutoHybridForecaster(2, totals=True).fit(data)
    model = AutoHybridForecaster(2, totals=True, freq="D", missing="zero").fit(data)
    assert_allclose(points(model)["*"], [5, 7], atol=0.1)


def test_totals_use_known_columns():
    data = sales(dict.fromkeys(RATES, 50))
    data["offer"] = np.tile(np.r_[np.random.default_rng(2).random(33) < 0.3, 0, 1, 0], 4)
    data["sky"] = np.where(data.index % 5, "sun", "rain")
    data["y"] = (data["y"] * (1 + data["offer"])).mask(data["month"] >= MONTHS[-3])
    model = fit(data, known=["offer", "sky"])
    assert_adds_up(model.predict())
    assert_allclose(points(model)["*/*"], [200, 400, 200], rtol=0.1)


def test_a_wide_file_has_one_total_and_its_own_is_not_counted_twice():
    wide = sales().pivot_table("y", "month", "state", "sum")
    plain = AutoHybridForecaster(3, totals=True).fit(wide)
    assert plain.summary_.index.tolist() == ["*", "NSW", "VIC"]
    assert plain.predict().columns[1] == "timestamp"
    named = AutoHybridForecaster(3, totals=True).fit(wide.assign(Total=wide.sum(axis=1)))
    assert named.predict().equals(plain.predict())
    assert any("computed again: 'Total'" in note for note in named.panel_.notes)
    other = AutoHybridForecaster(3, totals=True).fit(wide.assign(Both=wide.sum(axis=1)))
    assert other.predict().equals(plain.predict())
    short = AutoHybridForecaster(3, totals=True).fit(wide.assign(Both=wide.sum(axis=1))[:4])
    assert any("'Both' may be a total" in note for note in short.panel_.notes)


def test_targets_are_not_added_to_each_other():
    data = sales().assign(cash=lambda rows: 10 * rows["y"])
    found = points(fit(data, target=["y", "cash"]))
    assert "*/*/*" not in found
    assert_allclose(found[["*/*/y", "*/*/cash"]].mean(), [155, 1554], rtol=0.1)


def test_labels_with_slashes_and_stars_keep_their_ids_and_their_totals():
    keys = [("a", "x/*"), ("a/x", "A*"), ("a/x", "b"), ("a", "b"), ("*", "b")]
    data = sales(dict.fromkeys(keys, 20))
    table, plain = fit(data).predict(), fit(data, totals=False).predict()
    assert_adds_up(table)
    labels = table.drop_duplicates("series_id").set_index(IDS)["series_id"]
    assert len(labels) == 10 and labels["a/x", "*"] == '"a/x"/*'
    assert set(labels[keys]) == set(plain["series_id"])
    assert_allclose(table.query("series_id == '*/b'")["y_pred"], 40, rtol=0.15)


def test_an_id_column_that_repeats_another_changes_no_forecast():
    data = sales()
    nested = fit(data.assign(code=data["state"].str[0]), id_col=[*IDS, "code"])
    found, plain = points(nested), points(fit(data))
    assert_array_equal(found["*/*/N"], found["NSW/*/*"])
    assert_allclose(found[["*/*/*", "NSW/*/*"]], plain[["*/*", "NSW/*"]])


def test_one_id_column_keeps_clear_of_the_tables_own():
    table = fit(sales({("T",): 9, ("A",): 20}, ["model"]), id_col="model").predict()
    assert table["model_"].unique().tolist() == ["*", "A", "T"]
    assert_adds_up(table, ["model_"])


def test_both_survive_saving_and_are_drawn(tmp_path):
    model = fit(sales(), cumulative=True)
    loaded = load_model(save_model(model, tmp_path / "model.zip"))
    assert loaded.predict().equals(model.predict())
    assert loaded.predict(4).equals(model.predict(4))
    drawn = {line.get_label(): line.get_ydata() for line in loaded.plot("NSW/*").lines}
    assert_allclose(drawn["forecast"][-3:].cumsum(), points(model)["NSW/*"])
    loaded.report(tmp_path / "report.html")
    assert "NSW/*" in (tmp_path / "report.html").read_text()


def test_the_flags_give_the_pythons_table(tmp_path, capsys):
    sales().to_csv(tmp_path / "sales.csv", index=False)
    flags = "--horizon 3 --id-col state --id-col trade --totals --cumulative"
    assert main(["forecast", str(tmp_path / "sales.csv"), *flags.split()]) == 0
    written = io.StringIO(capsys.readouterr().out)
    table = pd.read_csv(written, parse_dates=["timestamp", "since"])
    pd.testing.assert_frame_equal(table, fit(sales(), cumulative=True).predict())
    assert_adds_up(table)


@pytest.mark.parametrize("name", ["totals", "cumulative"])
def test_they_take_only_true_or_false(name):
    with pytest.raises(ConfigurationError, match=f"{name} must be True or False"):
        fit(sales(), **{name: "state"})


def test_a_backtest_scores_running_totals_of_every_level_and_counts_no_total_twice():
    data, asked = sales(), {"id_col": IDS, "target": "y", "totals": True, "cumulative": True}
    backtest = AutoHybridForecaster(3, **asked).backtest(data, windows=1)
    made, past = backtest.forecasts, data["month"] < MONTHS[-3]
    assert made.drop(columns=["origin", "y"]).equals(fit(data[past], **asked).predict())
    assert_array_equal(made["y"][:3], data[~past].groupby("month")["y"].sum().cumsum())
    assert_adds_up(made, columns=["y", "y_pred"])
    levels = backtest.scores("level")
    assert levels.index.unique("level").tolist() == ["total", "by state", "by trade", "parts"]
    assert backtest.scores().equals(levels.loc["parts"])
    by_month = data.groupby("month")["y"].sum().to_numpy()
    missed = np.abs((by_month[-15:-12] - by_month[-3:]).cumsum()).mean()
    assert levels.loc[("total", "seasonal naive"), "mae"] == pytest.approx(missed)
