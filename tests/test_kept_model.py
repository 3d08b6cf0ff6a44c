"""A fitted model forecasts another plan, newer data and new series, in memory and from a file."""

import zipfile
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from autohybts import (
    AutoHybridForecaster,
    ConfigurationError,
    DataValidationError,
    load_model,
    save_model,
)
from autohybts.anchored import AnchoredForecaster, batching, model
from autohybts.cli import main
from autohybts.reading.panel import to_panel

DAYS, FITTED, HORIZON = pd.date_range("2024-01-01", periods=228), 200, 14
LEVELS = {("north", "tea"): 40, ("north", "jam"): 90, ("south", "tea"): 60, ("south", "jam"): 25}
COLUMNS = {"id_col": ["store", "item"], "target": "units", "known": "price"}


def shop(levels=LEVELS):
    """Sales that rise by half when the price falls from 3 to 2."""
    rng, tables = np.random.default_rng(0), []
    for (store, item), level in levels.items():
        price = rng.choice([2.0, 3.0], len(DAYS), p=[0.3, 0.7])
        units = (level * 3 / price * (1 + 0.03 * rng.normal(size=len(DAYS)))).round()
        cells = {"store": store, "item": item, "date": DAYS, "price": price, "units": units}
        tables.append(pd.DataFrame(cells))
    return pd.concat(tables, ignore_index=True)


SHOP = shop()


def until(days, table=SHOP):
    """The table as it stood after so many days, with the prices of one more horizon."""
    day = (table["date"] - DAYS[0]).dt.days
    return table.assign(units=table["units"].where(day < days))[day < days + HORIZON]


def since(days, table):
    return table[table["date"] >= DAYS[days]]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    fitted = AutoHybridForecaster(HORIZON, **COLUMNS).fit(until(FITTED))
    return save_model(fitted, tmp_path_factory.mktemp("model") / "shop.zip")


@pytest.fixture
def fitted(saved, monkeypatch):
    """The shop's forecaster, which must not learn again."""
    monkeypatch.setattr(model, "learn", lambda *_: pytest.fail("It learned again."))
    return load_model(saved)


def by_day(forecast, name):
    return forecast[forecast["series_id"] == name].set_index("timestamp")["y_pred"]


def test_the_fitted_plan_gives_the_fitted_forecast(fitted):
    assert_frame_equal(fitted.predict(future=since(FITTED, until(FITTED))), fitted.predict())


def test_a_plan_changes_only_the_series_and_dates_that_it_covers(fitted):
    before, days = fitted.predict(), DAYS[FITTED + 3 : FITTED + 6]
    plan = pd.DataFrame({"store": "north", "item": "tea", "date": days})
    for price, units in (2, 60), (3, 40):
        after = fitted.predict(future=plan.assign(price=price))
        assert_allclose(by_day(after, "north/tea")[days], units, rtol=0.06)
        others = before["series_id"] != "north/tea"
        assert_frame_equal(after[others], before[others], check_exact=True)
        assert_allclose(*(by_day(x, "north/tea").drop(days) for x in (before, after)), rtol=0.03)
    assert_frame_equal(fitted.predict(), before)


@pytest.mark.parametrize(("typed", "edge"), [(0.27, 2), (299, 3)])
def test_a_mistyped_price_counts_as_the_edge_of_experience_and_is_named(fitted, typed, edge):
    plan = pd.DataFrame({"store": "north", "item": "tea", "date": [DAYS[FITTED + 2]]})
    with pytest.warns(match=rf"'north/tea', 2024-07-21, unusual plan: 'price' is {typed}"):
        wild = fitted.predict(future=plan.assign(price=typed))
    assert_allclose(wild["y_pred"], fitted.predict(future=plan.assign(price=edge))["y_pred"], 0.03)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"store": "west", "item": "tea", "date": DAYS[FITTED], "price": 2}, "west"),
        ({"shop": "north", "sku": "tea", "date": DAYS[FITTED], "price": 2}, "shop"),
        ({"store": "north", "item": "tea", "date": DAYS[10], "price": 2}, "2024-01-11"),
        ({"store": "north", "item": "tea", "date": DAYS[FITTED], "cost": 2}, "price"),
    ],
)
def test_a_plan_that_does_not_match_is_refused(fitted, cells, message):
    with pytest.raises(DataValidationError, match=message):
        fitted.predict(future=pd.DataFrame([cells]))


def test_new_rows_and_the_longer_table_move_the_origin_alike(fitted, saved):
    longer = until(FITTED + 7)
    made = fitted.update(since(FITTED, longer)).predict()
    assert_frame_equal(load_model(saved).update(longer).predict(), made, check_exact=True)
    assert fitted.age_ == 7 and fitted.alerts_.empty
    assert fitted.summary_["explanation"].str.contains("7 days before").all()
    truth = SHOP.query("store == 'south' and item == 'tea'").set_index("date")
    days = DAYS[FITTED + 7 : FITTED + 7 + HORIZON]
    assert by_day(made, "south/tea").index.equals(days)
    assert_allclose(by_day(made, "south/tea"), 180 / truth["price"][days], rtol=0.06)


def test_one_day_at_a_time_with_the_plan_apart(fitted, saved):
    for day in range(FITTED, FITTED + 3):
        plan = SHOP[SHOP["date"] == DAYS[day + HORIZON]].drop(columns="units")
        fitted.update(SHOP[SHOP["date"] == DAYS[day]], future=plan)
    assert_frame_equal(fitted.predict(), load_model(saved).update(until(FITTED + 3)).predict())


def test_corrected_rows_replace_their_values_and_no_others(fitted):
    (before,) = (one for one in fitted.panel_.series if one.series_id == "north/tea")
    fitted.update(SHOP.loc[[5, 150]].assign(units=[41.5, 42.5]))
    (after,) = (one for one in fitted.panel_.series if one.series_id == "north/tea")
    assert list(np.flatnonzero(after.values != before.values)) == [5, 150]
    assert fitted.age_ == 0 and len(fitted.summary_) == 4


def test_a_new_series_is_forecast_with_what_the_others_taught(fitted):
    newcomer = since(FITTED - 40, shop({("west", "tea"): 200}))
    made = fitted.update(until(FITTED, newcomer)).predict()
    prices = newcomer.set_index("date")["price"][DAYS[FITTED : FITTED + HORIZON]]
    assert_allclose(by_day(made, "west/tea"), 600 / prices, rtol=0.08)
    assert len(made) == 5 * HORIZON


def test_a_failed_update_changes_nothing(fitted):
    before = fitted.predict()
    with pytest.raises(DataValidationError, match="'price' has no value"):
        fitted.update(SHOP[SHOP["date"] == DAYS[FITTED]])
    assert_frame_equal(fitted.predict(), before)


def test_a_till_export_goes_on_with_zeros():
    rng = np.random.default_rng(0)
    sales = pd.DataFrame(rng.poisson(0.3, (len(DAYS), 6)), DAYS.rename("date"), list("abcdef"))
    rows = (
        sales.rename_axis(columns="item").stack().rename("units").reset_index().query("units > 0")
    )
    old, new = rows[rows["date"] < DAYS[FITTED]], since(FITTED, rows).query("item != 'f'")
    made = AutoHybridForecaster(7).fit(old).update(new)
    whole = to_panel(pd.concat([old, new]))
    for one, other in zip(made.panel_.series, whole.series, strict=True):
        assert one.index.equals(other.index) and one.observed.all()
        assert_array_equal(one.values, other.values)


def test_totals_are_updated_and_still_add_up(monkeypatch):
    fitted = AutoHybridForecaster(HORIZON, totals=True, **COLUMNS).fit(until(FITTED))
    monkeypatch.setattr(model, "learn", lambda *_: pytest.fail("It learned again."))
    made = fitted.update(since(FITTED, until(FITTED + 7))).predict()
    parts = made[(made["store"] != "*") & (made["item"] != "*")]
    assert_allclose(parts.groupby("timestamp")["y_pred"].sum(), by_day(made, "*/*"))
    assert made["timestamp"].min() == DAYS[FITTED + 7] and fitted.age_ == 7


def test_errors_that_outgrow_the_calibration_raise_an_alert(fitted):
    longer = until(FITTED + 14)
    wild = (longer["date"] >= DAYS[FITTED]) & (longer["item"] == "jam")
    shocks = np.exp(0.25 * np.random.default_rng(1).normal(size=len(longer)))
    alerts = fitted.update(longer.assign(units=longer["units"] * shocks**wild)).alerts_
    stale = alerts[alerts["kind"] == "stale model"]
    assert {"north/jam", "south/jam"} == set(stale["series_id"])
    assert stale["message"].str.contains("14 days since the model was fitted").all()


def test_a_saved_model_holds_no_pickle(saved):
    with zipfile.ZipFile(saved) as files:
        assert {name.rpartition(".")[2] for name in files.namelist()} == {"json", "npy", "parquet"}
        assert b"Tree=99" in files.read("manifest.json")


def test_saving_changes_no_number(tmp_path):
    kept = AutoHybridForecaster(HORIZON, holidays="US", **COLUMNS).fit(until(FITTED))
    loaded, longer = load_model(save_model(kept, tmp_path / "m.zip")), until(FITTED + 9)
    assert_frame_equal(*(one.update(longer).predict() for one in (kept, loaded)), check_exact=True)


def test_no_result_depends_on_the_size_of_a_batch(monkeypatch):
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.geomspace(0.2, 50, 12), (len(DAYS), 12))
    panel = to_panel(pd.DataFrame(counts, DAYS).add_prefix("item ")).series
    engine = AnchoredForecaster(holidays="US")
    together = list(engine.forecast(panel, 7))
    monkeypatch.setattr(batching, "batch_size", lambda *_: 1)
    for one, other in zip(together, engine.forecast(panel, 7), strict=True):
        assert_array_equal(one.values, other.values)


def test_a_backtest_may_keep_its_model_between_fits():
    forecaster = AutoHybridForecaster(7, **COLUMNS)
    fresh, kept = (forecaster.backtest(SHOP, 3, refit_every=n).forecasts for n in (1, 2))
    same = (fresh["y_pred"] == kept["y_pred"]).groupby(fresh["origin"]).all()
    assert same.tolist() == [True, False, True]
    assert_allclose(kept["y_pred"], fresh["y_pred"], rtol=0.05)


def test_the_guarded_procedure_has_no_model_to_keep():
    guarded = AutoHybridForecaster(2, base_models=["naive"], include="standalone")
    values = np.arange(40.0) % 7
    with pytest.raises(ConfigurationError, match="keeps no model"):
        guarded.backtest(values, refit_every=2)
    with pytest.raises(ConfigurationError, match="cannot update"):
        guarded.fit(values).update(values)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    until(FITTED).to_csv("first.csv", index=False)
    until(FITTED + 7).to_csv("newer.csv", index=False)
    return lambda line, *more: (main([*line.split(), *map(str, more)]), capsys.readouterr().err)


def test_the_command_saves_a_model_and_needs_no_other_flag_with_it(command, saved):
    first = "forecast first.csv --horizon 14 --target units --known price --out a.csv"
    assert command(f"{first} --save-model m.zip")[0] == 0
    status, said = command("forecast newer.csv --model m.zip --out b.parquet --save-model m.zip")
    assert status == 0 and "The model is 7 days old" in said
    expected = load_model(saved).update(until(FITTED + 7)).predict()
    assert_allclose(pd.read_parquet("b.parquet")["y_pred"], expected["y_pred"])
    assert load_model("m.zip").age_ == 7


@pytest.mark.parametrize(
    "flag", ["--horizon 7", "--holidays US", "--target price", "--freq W", "--season 5"]
)
def test_a_flag_that_contradicts_the_model_is_refused_by_name(command, saved, flag):
    status, said = command(f"forecast newer.csv {flag} --model", saved)
    assert status == 1 and f"({flag.split()[0]})" in said


def test_flags_that_agree_or_only_shape_the_output_are_taken(command, saved):
    flags = "--horizon 14 --freq D --time-col date --quantiles 0.9 --out b.csv"
    assert command(f"forecast newer.csv {flags} --model", saved)[0] == 0
    assert "q_0.9" in pd.read_csv("b.csv")


@pytest.mark.parametrize(("freq", "name"), [("W", "weekly"), ("h", "hourly"), ("MS", "monthly")])
def test_another_frequency_is_refused(command, saved, freq, name):
    dates = pd.date_range("2024-08-01", periods=30, freq=freq)
    cells = {"store": "north", "item": "tea", "date": dates, "price": 3, "units": 40}
    pd.DataFrame(cells).to_csv("other.csv", index=False)
    status, said = command("forecast other.csv --model", saved)
    assert status == 1 and name in said and "daily" in said


def test_a_file_of_an_earlier_release_is_updated_with_a_new_fit():
    old = load_model("tests/fixtures/forecaster_v2.zip")
    series = old.panel_.series[0]
    news = pd.Series(series.values[-1:], series.future(1), name=series.series_id)
    made = old.update(news).predict()
    assert made["timestamp"][0] == series.future(2)[1] and old.models_
    assert any("a new one was fitted" in note for note in old.panel_.notes)


@pytest.mark.parametrize("freq", ["D", "W"])
def test_rows_of_a_period_that_has_begun_add_to_it(freq, tmp_path):
    rng = np.random.default_rng(0)
    times = DAYS[rng.integers(0, 140, 3000)] + pd.to_timedelta(rng.integers(480, 1200, 3000), "min")
    receipts, reading = (
        pd.DataFrame({"time": times.sort_values(), "units": 1}),
        {"freq": freq, "duplicates": "sum"},
    )
    cuts = receipts["time"].searchsorted(pd.date_range(DAYS[129], DAYS[141], freq="36h"))
    first = AutoHybridForecaster(2, **reading).fit(receipts[: cuts[0]])
    kept = load_model(save_model(first, tmp_path / "m.zip"))
    for start, stop in pairwise(cuts):
        (updated,) = kept.update(receipts[start:stop]).panel_.series
        (whole,) = to_panel(receipts[:stop], **reading).series
        assert updated.index.equals(whole.index)
        assert_array_equal(updated.values, whole.values)
    assert_array_equal(kept.update(receipts[:stop]).panel_.series[0].values, whole.values)
    with pytest.raises(DataValidationError, match="cannot correct them"):
        kept.update(receipts[100:101])


def test_ids_in_another_case_are_the_same_series(fitted, saved):
    rows = since(FITTED, until(FITTED + 7))
    made = fitted.update(rows.assign(store=rows["store"].str.upper())).predict()
    assert_frame_equal(made, load_model(saved).update(rows).predict())


def test_headers_in_another_case_are_the_same_columns(fitted, saved):
    rows = until(FITTED + 7, shop(LEVELS | {("west", "tea"): 50}))
    shouted, plain = fitted.update(rows.rename(columns=str.upper)), load_model(saved).update(rows)
    assert_frame_equal(shouted.predict(), plain.predict())
    assert shouted.panel_.keys == plain.panel_.keys


def test_two_weekly_totals_are_not_taken_for_days(fitted):
    weeks = SHOP[SHOP["date"].isin(DAYS[[FITTED + 6, FITTED + 13]])]
    with pytest.raises(DataValidationError, match="another frequency"):
        fitted.update(weeks.assign(units=7 * weeks["units"]))


@pytest.mark.parametrize(
    ("cells", "message"),
    [({"prise": 2, "offer": 1}, "'prise'"), ({"price": 2, "offer": "x"}, "'x'")],
)
def test_no_part_of_a_plan_is_quietly_ignored(cells, message):
    table = until(40).assign(offer=lambda rows: 1 * (rows["date"].dt.day % 5 == 0))
    fitted = AutoHybridForecaster(2, **COLUMNS | {"known": ["price", "offer"]}).fit(table)
    plan = pd.DataFrame({"date": DAYS[40:54], "price": 3, "offer": 0})
    plan = (
        plan.drop(columns="price").assign(**cells)
        if "prise" in cells
        else plan.astype({"offer": object})
    )
    plan.loc[0, "offer"] = cells["offer"]
    with pytest.raises(DataValidationError, match=message):
        fitted.predict(future=plan)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("forecaster_v3", [39.652554, 60.251515, 40.289755]),
        ("forecaster_v3_engine_3", [39.61632, 59.9996, 40.08522]),
        ("forecaster_v3_engine_4", [39.61713, 59.90372, 40.25251]),
    ],
)
def test_a_version_3_file_of_an_older_engine_forecasts_and_then_learns_again(name, stored):
    kept = load_model(f"tests/fixtures/{name}.zip")
    assert_allclose(by_day(kept.predict(), "north/tea")[:3], stored, rtol=1e-5)
    updated = kept.update(since(FITTED, until(FITTED + 7))).predict()
    assert_allclose(by_day(updated, "north/tea")[:3], [60, 40, 40], rtol=0.05)
    assert kept.age_ == 0


def test_a_file_of_release_0_3_forecasts_and_updates_with_its_kept_model():
    kept = load_model("tests/fixtures/forecaster_v3_engine_5.zip")
    assert_allclose(
        by_day(kept.predict(), "north/tea")[:3], [39.65556, 60.11158, 40.23978], rtol=1e-5
    )
    updated = kept.update(since(FITTED, until(FITTED + 7))).predict()
    assert_allclose(by_day(updated, "north/tea")[:3], [59.5525, 40.30752, 39.99571], rtol=1e-5)
    assert kept.age_ == 7


def test_a_missed_update_is_named(fitted):
    fitted.update(since(FITTED, until(FITTED + 2)))
    assert not fitted.panel_.notes
    fitted.update(since(FITTED + 9, until(FITTED + 14)))
    assert "no rows from 2024-07-21 to 2024-07-27" in str(fitted.panel_.notes)
