"""The weekly cycle: what changed, what if, a workbook to plan in, and back into the pipeline."""

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from autohybts import AutoHybridForecaster, load_model, save_model, score
from autohybts.cli import main
from autohybts.errors import ConfigurationError, DataValidationError

DAYS = pd.date_range("2024-01-01", periods=140)
HOSTILE = "=<img src=x onerror=alert(1)>"
ITEMS = {(7, "tea"): 200, (7, HOSTILE): 20, (8, "tea"): 100}
IDS = ["7/" + HOSTILE, "7/tea", "8/tea"]
COLUMNS = {"id_col": ["store", "item"], "target": "units", "known": "promo"}
FLAGS = "--horizon 14 --id-col store --id-col item --target units --known promo".split()


def _shop():
    rng = np.random.default_rng(0)
    for (store, item), level in ITEMS.items():
        promo = 1 * (rng.random(140) < 0.2)
        units = rng.poisson(level * (1 + 0.5 * promo))
        yield pd.DataFrame(
            {"date": DAYS, "store": store, "item": item, "promo": promo, "units": units}
        )


SHOP = pd.concat(_shop(), ignore_index=True)


def until(day: int) -> pd.DataFrame:
    """The sales before this day, and the promotions of two more weeks."""
    rows = SHOP[SHOP["date"] <= DAYS[day + 13]]
    return rows.assign(units=rows["units"].where(rows["date"] < DAYS[day]))


def plan(on: int, **ids) -> pd.DataFrame:
    return pd.DataFrame({"date": DAYS[119:133], **ids, "promo": on})


@pytest.fixture(scope="module")
def first():
    return AutoHybridForecaster(14, **COLUMNS).fit(until(112))


@pytest.fixture(scope="module")
def second():
    return AutoHybridForecaster(14, **COLUMNS).fit(until(119))


def grid(table, column="y_pred"):
    return table[column].to_numpy().reshape(-1, 14)


@pytest.mark.parametrize("name", ["last.csv", "last.xlsx", "last.parquet"])
def test_the_previous_forecast_stands_beside_this_one(tmp_path, first, second, name, capsys):
    for day in 112, 119:
        until(day).to_csv(tmp_path / f"{day}.csv", index=False)
    last, out = str(tmp_path / name), tmp_path / "now.xlsx"
    assert main(["forecast", str(tmp_path / "112.csv"), *FLAGS, "--out", last]) == 0
    again = ["--previous", last, "--out", str(out)]
    assert main(["forecast", str(tmp_path / "119.csv"), *FLAGS, *again]) == 0
    book, then = pd.read_excel(out, sheet_name=None), grid(first.predict())
    made = book["Forecasts"]
    assert_allclose(grid(made, "previous")[:, :7], then[:, 7:])
    assert made["previous"].isna().sum() == 21
    assert_allclose(made["change"], second.predict()["y_pred"] - made["previous"], atol=1e-9)
    actual = SHOP[SHOP["date"].isin(DAYS[112:119])]["units"].to_numpy().reshape(3, 7)[[1, 0, 2]]
    wape = np.abs(then[:, :7] - actual).sum() / actual.sum()
    assert list(book)[0] == "Changes" and f"WAPE was {wape:.1%}" in capsys.readouterr().err
    assert book["Changes"]["error_share"][0] == pytest.approx(wape)
    assert book["Changes"]["change"][1:].abs().is_monotonic_decreasing


def test_running_totals_and_totals_are_compared_like_with_like():
    options = COLUMNS | {"cumulative": True, "totals": True}
    then = AutoHybridForecaster(14, **options).fit(until(112))
    last = then.predict()
    made = then.update(until(119)).predict(previous=last)
    assert_allclose(grid(made, "previous")[:, :7], grid(last)[:, 7:] - grid(last)[:, 6:7])


def test_a_previous_forecast_of_something_else_is_refused(first, second):
    last = first.predict()
    wrong = {
        "lacks: '9/tea'": last.replace("8/tea", "9/tea"),
        "from 2023-04-22 to 2023-05-05": last.assign(
            timestamp=last["timestamp"] - pd.DateOffset(years=1)
        ),
        "No column holds dates": last.drop(columns="timestamp"),
        "7 of the actuals' periods": last[last["timestamp"].dt.dayofweek == 0],
    }
    for message, table in wrong.items():
        with pytest.raises(DataValidationError, match=f"--previous.*{message}"):
            second.predict(previous=table)
    one = AutoHybridForecaster(2).fit(pd.Series(5.0, DAYS[:119], name="buns"))
    with pytest.raises(DataValidationError, match="buns"):
        one.predict(previous=last[-14:])
    assert second.predict(previous=last[14:])["previous"][:14].isna().all()  # a new item


def test_two_weeks_plans_are_scored(first, second):
    plans, reading = [first.predict(), second.predict()], {"target": "units"}
    assert len(score(plans, SHOP, **reading).rows) == 21
    so_far = score(plans, until(119), **reading)
    assert list(so_far.scores().index) == ["forecast 1"] and len(so_far.rows) == 21
    assert any("forecast 2: None of its periods" in note for note in so_far.notes)
    pasted = score(pd.concat(plans), SHOP, **reading).scores("origin")
    assert list(pasted.index.unique("origin")) == [DAYS[111], DAYS[118]]
    assert list(pasted["rows"]) == [42, 42]


def test_scenarios_come_from_one_fit_and_inherit_nothing(tmp_path, second, monkeypatch):
    plans = {"north": plan(1, store=7), "south": plan(1, store=8)}
    monkeypatch.setattr("autohybts.anchored.model.learn", None)
    made, usual = second.predict(future=plans), grid(second.predict())
    north, south = (grid(rows) for _, rows in made.groupby("scenario"))
    assert_array_equal(north[2], usual[2])
    assert_array_equal(south[:2], usual[:2])
    assert_allclose([north[1].mean(), south[2].mean()], [300, 150], rtol=0.07)
    assert list(score(made, SHOP, target="units").scores().index) == [
        "forecast 1: north",
        "forecast 1: south",
    ]


def test_scenarios_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    until(119).dropna().to_csv("sales.csv", index=False)
    for name, rows in {"none": plan(0), "all": plan(1), "short": plan(1)[:5]}.items():
        rows.to_csv(f"{name}.csv", index=False)
    both, kept = "--future none.csv --future all.csv".split(), "--save-model m.zip".split()
    assert main(["forecast", "sales.csv", *FLAGS, *both, *kept, "--mean", "--out", "a.xlsx"]) == 0
    book = pd.read_excel("a.xlsx", sheet_name=None)
    totals = book["Forecasts"].groupby("scenario", sort=False)["mean"].sum()
    assert_allclose(totals, [320 * 14, 480 * 14], rtol=0.07)
    assert_allclose(book["Scenarios"].loc[0, ["none", "all"]].astype(float), totals)
    assert main(["forecast", "sales.csv", "--model", "m.zip", *both, "--out", "b.csv"]) == 0
    assert_allclose(pd.read_csv("b.csv")["mean"], book["Forecasts"]["mean"])
    assert main(["forecast", "sales.csv", *FLAGS, *both, "--future", "short.csv"]) == 1
    assert "scenario 'short'" in (said := capsys.readouterr().err) and "2024-05-04" in said
    with pytest.raises(ConfigurationError, match="named 'all'"):
        AutoHybridForecaster(future=["all.csv", "old/all.csv"], **COLUMNS).fit("sales.csv")


@pytest.mark.parametrize("width", [1100, 360])
def test_the_report_opens_with_what_changed(first, second, tmp_path, open_page, width):
    plans = {HOSTILE: plan(0), "a rather long name for a plan": plan(1), "third": plan(0)}
    view = second.view(previous=first.predict(), future=plans)
    view.report(tmp_path / "report.html")
    page = open_page(tmp_path / "report.html", width)
    assert page.locator("h2").first.inner_text() == "Since last time"
    assert page.locator("#movers").bounding_box()["y"] < 600
    assert page.locator("#scenarios th").all_inner_texts()[1:] == list(plans)
    totals = view.results.scenarios.sum()
    assert page.locator("#scenarios strong").all_inner_texts()[1:] == [f"{x:,.0f}" for x in totals]
    assert not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.locator("#movers a", has_text="8/tea").click()
    assert page.locator("details.series[open] > summary b").inner_text() == "8/tea"


def test_the_grid_has_ids_actuals_and_forecasts(first, tmp_path):
    first.to_excel(tmp_path / "plan.xlsx")
    book = openpyxl.load_workbook(tmp_path / "plan.xlsx")
    sheet = book.active
    assert (sheet.title, sheet.freeze_panes, sheet.auto_filter.ref) == ("Plan", "D2", "A1:AE4")
    head, *rows = sheet.values
    assert head[:4] == ("series_id", "store", "item", "actual 2024-04-08")
    assert list(head[17:]) == list(DAYS[112:126]) and rows[0][:3] == (IDS[0], 7, HOSTILE)
    assert sheet["C2"].data_type == "s" and book["Original"].sheet_state == "hidden"
    assert list(rows[1][3:17]) == list(SHOP["units"][98:112])
    assert_allclose([row[17:] for row in rows], grid(first.predict()))


@pytest.mark.parametrize(("miss", "verdict"), [(0, "helped. 3 of 3"), (500, "hurt. 0 of 3")])
def test_score_says_whether_edits_helped(first, tmp_path, capsys, miss, verdict):
    first.to_excel(path := tmp_path / "plan.xlsx")
    SHOP.to_csv(tmp_path / "sales.csv", index=False)
    assert list(score(path, SHOP, target="units").scores().index) == ["plan.xlsx"]
    book = openpyxl.load_workbook(path)
    sheet = book["Plan"]
    for step in range(3):
        sheet.cell(3, 18 + step, int(SHOP["units"][112 + step]) + miss)
    sheet["AF1"], sheet["AF3"], sheet["A6"] = "why", "a fair", "Checked on Monday"
    sheet.move_range("A2:AF2", rows=3)
    book.save(path)
    actuals = ["--actuals", str(tmp_path / "sales.csv"), "--target", "units"]
    assert main(["score", str(path), *actuals]) == 0
    assert f"The edits {verdict}" in capsys.readouterr().out
    assert score(path, SHOP, target="units", one_series=True).edits()["numbers"].item() == 3
    slips = {"S3": "Row 3: 'ask Jo'", "A3": "'ask Jo' in place of", "S1": "heading '2024-04-23"}
    for cell, message in slips.items():
        before, sheet[cell] = sheet[cell].value, "ask Jo"
        book.save(path)
        with pytest.raises(DataValidationError, match=f"'Plan'.*{message}"):
            score(path, SHOP, target="units")
        sheet[cell] = before


@pytest.mark.parametrize("horizon", [1, 5])
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(60),
        pd.date_range("2020-01-31", periods=60, freq="ME"),
        pd.date_range("2024-01-01", periods=60, freq="h"),
        pd.date_range("2024-10-24 18:00", periods=60, freq="h", tz="Europe/Paris"),
    ],
)
def test_edits_are_found_on_any_calendar(tmp_path, index, horizon):
    sales = {"007": pd.Series(10.0 + np.arange(60) % 3, index)}
    model = AutoHybridForecaster(horizon, cumulative=True).fit({"007": sales["007"][:55]})
    model.to_excel(path := tmp_path / "plan.xlsx")
    book = openpyxl.load_workbook(path)
    book["Plan"].cell(2, book["Plan"].max_column, 99)
    book.save(path)
    assert score(path, sales).edits()["after"].item() == 99 - sales["007"].iloc[54 + horizon]


def test_pandas_ids_keep_their_names_and_types(tmp_path):
    rows = until(112).astype({"store": "Int16", "item": "category"})
    model = AutoHybridForecaster(14, **COLUMNS).fit(rows.set_index(["store", "date"]))
    for one in model, load_model(save_model(model, tmp_path / "model.zip")):
        made = one.predict()
        assert list(made)[:4] == ["series_id", "store", "item", "timestamp"]
        assert made.dtypes[1:3].astype(str).tolist() == ["Int16", "category"]
        assert len(made.merge(rows.rename(columns={"date": "timestamp"}))) == 42


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, pl.Enum(["tea", "bun", HOSTILE])])
def test_polars_in_gives_polars_out(tmp_path, kind):
    types = {"store": pl.UInt16, "item": kind, "date": pl.Date}
    rows = pl.from_pandas(until(112)).cast(types)
    model = AutoHybridForecaster(14, totals=True, **COLUMNS).fit(rows.lazy())
    made = load_model(save_model(model, tmp_path / "model.zip")).predict()
    assert made.equals(model.predict())
    assert [made.schema[name] for name in ("store", "item", "timestamp")] == [*types.values()]
    assert (
        made.join(rows.rename({"date": "timestamp"}), ["store", "item", "timestamp"]).height == 42
    )
    assert made.filter(series_id="*/tea")["store"].is_null().all()
    later = model.update(pl.from_pandas(until(119)).cast(types).lazy()).predict(
        previous=made.lazy()
    )
    assert later["previous"].drop_nans().drop_nulls().len() == made.height / 2


def test_arrow_in_gives_arrow_out():
    rows = pa.Table.from_pandas(SHOP.astype({"store": "int8"}).drop(columns="promo"))
    model = AutoHybridForecaster(3, id_col=["store", "item"])
    for made in model.fit(rows).predict(), model.backtest(rows, 1).forecasts:
        assert isinstance(made, pa.Table) and made.schema.field("store").type == pa.int8()


def test_ids_of_a_text_file_lose_nothing(tmp_path):
    rows = SHOP.assign(model=SHOP["store"].map("{:03}".format)).query("item == 'tea'")
    rows.to_csv(tmp_path / "sales.csv", index=False)
    model = AutoHybridForecaster(1, id_col=["store", "model"], target="units")
    made = model.fit(tmp_path / "sales.csv").predict()
    assert made[["store", "model_"]].to_numpy().tolist() == [[7, "007"], [8, "008"]]


def test_totals_do_not_hold_back_a_plan():
    """Among many items the share on promotion hardly varies, so the total has never seen all of them."""
    rng, keys = np.random.default_rng(0), pd.MultiIndex.from_product([range(40), DAYS[:133]])
    promo = 1 * (rng.random(len(keys)) < 0.1)
    units = np.where(keys.codes[1] < 119, rng.poisson(50 * (1 + 0.5 * promo)), np.nan)
    rows = pd.DataFrame({"promo": promo, "units": units}, keys.set_names(["item", "date"]))
    plans = {"all": plan(1), "none": plan(0)}
    model = AutoHybridForecaster(14, id_col="item", known="promo", totals=True, future=plans)
    made = model.fit(rows).predict()
    assert_allclose(grid(made.query("series_id == '*'")).mean(1), [3000, 2000], rtol=0.05)
    but_one = grid(model.predict(future=plan(0, item=39)))
    assert_allclose(but_one[1:40], grid(made)[1:40])
    assert_allclose(but_one[40].mean(), 50, rtol=0.1)
