"""`autohybts score` finds the same numbers in every form that people keep a forecast in."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from autohybts import AutoHybridForecaster, ConfigurationError, DataValidationError, score
from autohybts.cli import main
from autohybts.reading.panel import to_panel

MONTHS = pd.date_range("2022-01-01", periods=30, freq="MS")
IDS = ["007", "012", "130"]
SALES = pd.MultiIndex.from_product([IDS, MONTHS], names=["sku", "month"]).to_frame(index=False)
SALES["units"] = np.random.default_rng(0).poisson(1200, len(SALES))
AHEAD = SALES[SALES.month >= MONTHS[-6]]
PLAN = AHEAD[["sku", "month"]].assign(plan=1100.5 + 10 * np.arange(len(AHEAD)))
MAE = np.abs(PLAN.plan - AHEAD.units).mean()


def dated(form, shift=pd.offsets.MonthEnd(0)):  # noqa: B008
    return PLAN.assign(month=(PLAN.month + shift).dt.strftime(form))


def pivoted(index, columns, form="%Y-%m-%d"):
    table = PLAN.pivot(index=index, columns=columns, values="plan")
    return table.rename(lambda d: d.strftime(form), axis=int(columns == "month")).reset_index()


FORMS = {
    "month ends": dated("%Y-%m-%d"),
    "US dates": dated("%m/%d/%Y"),
    "dates that read both ways": dated("%d/%m/%Y", pd.Timedelta(0)),
    "month names": dated("%b-%y"),
    "digits": dated("%Y%m"),
    "year and month apart": PLAN.assign(year=PLAN.month.dt.year, month=PLAN.month.dt.month),
    "other names": PLAN.set_axis(["Material", "Periode", "Menge"], axis=1),
    "ids without their zeros": PLAN.assign(sku=PLAN.sku.astype(int)).rename(columns={"plan": "x"}),
    "a description and a price": PLAN.assign(name="tea " + PLAN.sku, price=2.5),
    "the actuals beside it": PLAN.assign(units=AHEAD.units),
    "the day that it was made": PLAN.assign(made="2023-12-20"),
    "shuffled, with a row twice": pd.concat([PLAN, PLAN[:1]]).sample(frac=1, random_state=0),
    "a column per series": pivoted("month", "sku"),
    "a row per series": pivoted("sku", "month", "%b %Y"),
}


@pytest.fixture
def actuals(tmp_path):
    SALES.to_csv(tmp_path / "sales.csv", index=False)
    return tmp_path / "sales.csv"


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_forecast(form, actuals, tmp_path):
    FORMS[form].to_csv(tmp_path / "plain.csv", index=False)
    FORMS[form].to_csv(tmp_path / "german.csv", index=False, sep=";", decimal=",")
    FORMS[form].to_excel(tmp_path / "book.xlsx", index=False, startrow=2)
    files = [tmp_path / name for name in ("plain.csv", "german.csv", "book.xlsx")]
    comparison = score([FORMS[form], *files], actuals)
    assert_allclose(comparison.scores()[["rows", "mae"]], [[18, MAE]] * 4)
    assert comparison.left_out.empty and (comparison.differences["p"] == 1).all()
    assert comparison.rows["series_id"].unique().tolist() == IDS


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_backtest_scores_as_it_printed(suffix, actuals, tmp_path, capsys):
    out = tmp_path / f"backtest{suffix}"
    flags = f"--horizon 3 --windows 3 --step 1 --quantiles 0.9 --out {out}"
    assert main(["backtest", str(actuals), *flags.split()]) == 0
    printed = capsys.readouterr().out.splitlines()[2].split()[1:]
    assert main(["score", str(out), "--actuals", str(actuals)]) == 0
    assert capsys.readouterr().out.splitlines()[2].split()[1:] == printed
    assert printed[0] == "27"


def test_overlapping_windows_meet_on_their_origins():
    two, three = (AutoHybridForecaster(3).backtest(SALES, n, 1).forecasts for n in (2, 3))
    comparison = score({"two": two, "three": three, "plan": PLAN}, SALES)
    assert len(comparison.rows) == 18 and comparison.rows["two"].equals(comparison.rows["three"])
    assert comparison.left_out.set_index("forecast")["rows"].to_dict() == {"three": 9, "plan": 6}


def test_what_is_left_out_is_counted_and_told(actuals, tmp_path, capsys):
    SALES.drop(index=27).to_csv(actuals, index=False)
    extra = {"sku": ["999", "007", "012"], "month": ["2024-01-01", "2024-07-01", "soon"], "plan": 5}
    theirs = pd.concat([pd.DataFrame(extra), dated("%Y-%m-%d")])
    theirs.assign(plan=theirs.plan.mask(theirs.plan == 1100.5)).to_csv(
        tmp_path / "b.csv", index=False
    )
    PLAN.to_csv(tmp_path / "a.csv", index=False)
    files = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    assert main(["score", *files, "--actuals", str(actuals), "--out", str(tmp_path / "o.csv")]) == 0
    out, err = capsys.readouterr()
    assert out.startswith("Scored 16 rows of 3 series") and "have the same errors" in out
    for told in [
        "a.csv: The scores leave out 1 row with no actual value ('007'; 2024-04-01)",
        "a.csv: The scores leave out 1 row with no counterpart in another forecast ('007'; 2024-01-01)",
        "b.csv: The scores leave out 1 row with an empty cell",
        "b.csv: The scores leave out 1 row with no date that can be read ('012')",
        "b.csv: The scores leave out 1 row with a series that the actuals lack ('999'",
        "b.csv: The scores leave out 2 rows with no actual value",
        "b.csv: Its 2024-02-29 was taken for the actuals' 2024-02-01",
    ]:
        assert told in err
    written = pd.read_csv(tmp_path / "o.csv")
    assert written.columns.tolist() == ["series_id", "timestamp", "y", "a.csv", "b.csv"]


def test_one_series_needs_no_name():
    one = SALES[SALES.sku == "007"].drop(columns="sku")
    prophet = pd.DataFrame({"ds": MONTHS[-6:], "trend": 1, "yhat_lower": 2, "yhat": 1200})
    forms = [prophet, prophet[["ds", "yhat"]].set_axis(["when", "mine"], axis=1)]
    scores = score([*forms, pd.Series(1200, MONTHS[-6:])], one).scores()
    assert_allclose(scores["mae"], [np.abs(one.units[-6:] - 1200).mean()] * 3)
    history = one.units.to_numpy()[:24]
    assert_allclose(scores["mase"], scores["mae"] / np.abs(history[12:] - history[:12]).mean())
    assert score(prophet, one[-6:]).scores()["mase"].isna().all()


def test_undated_series():
    values = np.random.default_rng(0).normal(50, 5, 1803)
    made = AutoHybridForecaster(3).fit(values[:1800]).predict()
    assert_allclose(score(made, values).rows["y"], values[1800:])


def test_sheets_columns_and_labels(actuals, tmp_path):
    book = tmp_path / "book.xlsx"
    with pd.ExcelWriter(book) as writer:
        SALES.to_excel(writer, sheet_name="History", index=False)
        mine = PLAN.rename(columns={"plan": "Anna"}).assign(Ben=1200)
        mine.to_excel(writer, sheet_name="Q3", index=False)
    with pytest.raises(DataValidationError, match=r"book\.xlsx: Several sheets.*--forecast-sheet"):
        score(book, actuals)
    with pytest.raises(DataValidationError, match="'Anna', 'Ben'. Choose with --forecast-col"):
        score(book, actuals, forecast_sheet="Q3")
    scores = score(
        book, book, sheet="History", forecast_sheet="Q3", forecast_col=["Anna", "Ben"]
    ).scores()
    assert scores.index.tolist() == ["book.xlsx: Anna", "book.xlsx: Ben"]
    stacked = mine.melt(["sku", "month"], var_name="who", value_name="units")
    with pytest.raises(DataValidationError, match="several values for '007' on 2024-01-01"):
        score(stacked, actuals)
    assert_allclose(score(stacked, actuals, forecast_col=["Anna", "Ben"]).scores(), scores)
    assert_allclose(scores["mae"].iloc[0], MAE)


def test_days_against_months():
    days = pd.Series(10.0, pd.date_range("2024-01-01", "2024-04-10"), name="units")
    monthly = pd.Series(300.0, pd.date_range("2024-02-01", periods=3, freq="MS"))
    with pytest.raises(DataValidationError, match="--freq MS --duplicates sum"):
        score(monthly, days)
    assert "30 times the actuals" in " ".join(score(monthly[:1], days).notes)
    both = score(
        {"monthly": monthly, "daily": days["2024-01-15":] + 1}, days, freq="MS", duplicates="sum"
    )
    assert both.rows[["y", "monthly", "daily"]].to_numpy().tolist() == [
        [290, 300, 319],
        [310, 300, 341],
    ]


def test_a_period_without_sales_is_zero_before_the_first_sale_too():
    sold = AHEAD.drop(index=[24, 25, 29])
    assert len(score(PLAN, sold).rows) == 15
    assert score(PLAN, sold, missing="zero").rows["y"][[0, 1, 5]].tolist() == [0, 0, 0]


def test_local_times_against_offsets():
    hours = pd.date_range("2024-10-26", "2024-10-28", freq="h", tz="Europe/Paris")
    load = pd.Series(np.arange(len(hours)), hours, name="load")
    forms = {"utc": load.tz_convert("UTC") + 1, "local": load.tz_localize(None) + 1}
    assert score(forms, load).scores()[["rows", "mae"]].to_numpy().tolist() == [[50, 1]] * 2


def test_a_clear_lead_is_found_with_one_series_and_with_many():
    rng = np.random.default_rng(0)
    for shape, unit in [((60, 1), "dates"), ((4, 40), "series")]:
        index = pd.date_range("2024", periods=shape[0], name="day")
        sold = pd.DataFrame(rng.normal(100, 10, shape), index).add_prefix("item ")
        made = {
            name: sold + rng.normal(0, sd, shape) for name, sd in [("a", 2), ("b", 8), ("c", 2)]
        }
        found = score(made, sold).differences
        assert found["unit"].tolist() == [unit] * 2 and found.loc["b", "wape_difference"] > 0
        assert found.loc["b", "p"] < 0.05 < found.loc["c", "p"]


def test_scores_by_series(actuals):
    by_series = score({"plan": PLAN}, actuals).scores("series_id").droplevel("forecast")
    wanted = (PLAN.plan - AHEAD.units).abs().groupby(PLAN.sku).mean()
    assert_frame_equal(by_series[["mae"]], wanted.rename_axis("series_id").to_frame("mae"))


@pytest.mark.parametrize(
    ("forecast", "options", "message"),
    [
        (
            PLAN.assign(month=PLAN.month + pd.DateOffset(years=1)),
            {},
            "18 rows with no actual value",
        ),
        (PLAN.assign(sku="x" + PLAN.sku), {}, "names none of the actuals' series"),
        (PLAN.drop(columns="sku")[:6], {}, "names none of the actuals' series"),
        (PLAN.drop(columns="month"), {}, "No column holds dates"),
        (PLAN[:0], {}, "no rows"),
        (PLAN, {"forecast_col": "final"}, "no forecast has 'final'"),
        (PLAN, {"forecast_sheet": "Q3"}, "no forecast has 'Q3'"),
        (PLAN, {"holidays": "DE"}, "Unknown option 'holidays'"),
        ([], {}, "at least one forecast"),
    ],
)
def test_mistakes_are_named(forecast, options, message):
    with pytest.raises((DataValidationError, ConfigurationError), match=message):
        score(forecast, SALES, **options)


def test_notes_about_forecasting_are_not_told_of_actuals():
    actuals = SALES.assign(units=SALES.units.where(SALES.month < MONTHS[-2]))
    assert "the forecast starts" in str(to_panel(actuals).notes)
    assert "the forecast starts" not in str(score(PLAN, actuals).notes)


def test_actuals_that_no_forecast_meets_are_told():
    assert not score(PLAN, SALES[SALES.month < MONTHS[-2]]).notes
    assert score(PLAN[PLAN.sku != "012"], SALES).notes == [
        "No forecast has 1 of the actuals' series: '012'."
    ]
    assert "--missing zero" in score(PLAN, SALES.drop(index=[25, 27, 56])).notes[0]


def test_ids_that_are_joined_in_one_file_and_apart_in_the_other():
    sold = pd.concat([SALES.assign(shop=shop) for shop in "ab"])
    apart = pd.concat([PLAN.assign(shop=shop) for shop in "ab"])
    joined = apart.assign(sku=apart.shop + "_" + apart.sku).drop(columns="shop")
    scores = score([apart, joined], sold, id_col=["shop", "sku"]).scores()
    assert_allclose(scores[["rows", "mae"]], [[36, MAE]] * 2)


def test_a_backtest_with_totals(actuals, tmp_path, capsys):
    book, page = tmp_path / "backtest.xlsx", tmp_path / "backtest.html"
    flags = f"--horizon 3 --windows 2 --totals --cumulative --out {book} --report {page}"
    assert main(["backtest", str(actuals), *flags.split()]) == 0
    out, err = capsys.readouterr()
    assert "3 series and 1 total, 2024-01-01 to 2024-06-01, as running totals" in out
    assert "leave out the totals" in err and " of 3</b>series" in page.read_text(encoding="utf-8")

    made = AutoHybridForecaster(3, totals=True).backtest(actuals, 2).forecasts
    parts = score({"book": book, "frame": made.astype({"origin": "M8[s]"})}, actuals)
    assert (
        parts.left_out[["reason", "rows"]].values.tolist() == [["a total of other series", 6]] * 2
    )
    assert not any("different origins" in note for note in parts.notes)

    finance = PLAN.groupby("month")["plan"].sum()
    total = score({"ours": made, "finance": finance}, actuals, one_series=True, target="units").rows
    assert_allclose(total["ours"], made[made.series_id != "*"].groupby("timestamp").y_pred.sum())
    assert total["y"].tolist() == AHEAD.groupby("month").units.sum().tolist()


def test_an_id_in_several_cases_is_one_series():
    days = pd.date_range("2024-01-01", periods=20)
    actuals = pd.DataFrame({"North": 4.0, "South": 8.0}, days)
    shops = ["North", "north", "SOUTH", "south"]
    plan = pd.DataFrame({"shop": shops, "day": [*days[-2:]] * 2, "forecast": 5.0})
    scored = score(plan, actuals)
    assert scored.rows["y"].tolist() == [4, 4, 8, 8] and scored.left_out.empty
