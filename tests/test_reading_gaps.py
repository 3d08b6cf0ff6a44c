"""Days without sales are zeros, and what was not measured stays unknown."""

import holidays
import numpy as np
import pandas as pd
import pytest

from autohybts import AutoHybridForecaster
from autohybts.errors import DataValidationError
from autohybts.parallel import Workers
from autohybts.reading.panel import to_panel
from autohybts.reading.parts import read_in_parts

DAYS = pd.date_range("2023-01-01", periods=400, name="date")


def only(name, values, days=DAYS, **options):
    (series,) = to_panel(pd.DataFrame({name: values}, days), **options).series
    return series


def assert_whole(series, truth):
    """It runs from the first sale to the end of the export, and every period counts."""
    truth = truth[truth.ne(0).idxmax() :]
    assert series.observed.all() and series.index.equals(truth.index)
    np.testing.assert_allclose(series.values, truth)


@pytest.mark.parametrize("rate", [0.05, 0.1, 0.2, 0.5, 2])
@pytest.mark.parametrize("unit", [1, 6, 2.49])
@pytest.mark.parametrize("seed", range(3))
def test_one_item_whose_zeros_are_omitted_or_blank(rate, unit, seed):
    sold = pd.Series(unit * np.random.default_rng(seed).poisson(rate, len(DAYS)), DAYS)
    rows = sold[sold > 0]
    assert_whole(only("tea", rows, rows.index), sold[: rows.index[-1]])
    assert_whole(only("tea", rows), sold if rate < 2 else sold[: rows.index[-1]])


def assortment():
    rates = {"busy": 80, "slow": 0.1, "steady": 0.5, "gone": 0.5, "once": 0}
    sold = pd.DataFrame(
        np.random.default_rng(0).poisson([*rates.values()], (400, 5)), DAYS, [*rates]
    )
    sold.loc[DAYS[300:], "gone"], sold.loc[DAYS[90], "once"], sold.loc[DAYS[200], "slow"] = 0, 3, -1
    return sold


@pytest.mark.parametrize("shape", ["omitted", "blank", "wide", "across"])
def test_every_item_runs_to_the_end_of_the_export(shape):
    wide = (sold := assortment()).mask(sold == 0).rename_axis(columns="item")
    long = wide.melt(value_name="n", ignore_index=False)
    tables = {"omitted": long.dropna(), "blank": long, "wide": wide, "across": wide.T}
    panel = to_panel(tables[shape])
    assert len(panel.series) == 5 and "read as zeros" in str(panel.notes)
    for series in panel.series:
        assert_whole(series, sold[series.series_id])


def test_later_rows_and_parts_settle_gaps_as_the_whole_does(tmp_path):
    long = assortment().melt(var_name="item", value_name="n", ignore_index=False).reset_index()
    whole = to_panel(long := long[long["n"] != 0])
    rows = pd.DataFrame({"date": DAYS[[0, 2]], "item": "busy", "n": 80})
    assert to_panel(rows, **whole.options).series[0].values.tolist() == [80, 0, 80]
    long.to_parquet(tmp_path, partition_cols=["item"])
    (part,) = read_in_parts(tmp_path, Workers(), id_col="item", time_col="date", target="n").parts
    for series, same in zip(part.panel().series, whole.series, strict=True):
        assert series.to_pandas().equals(same.to_pandas()) and not series.n_filled


@pytest.mark.parametrize("rate", [0.4, 2])
def test_money_is_zero_if_its_name_says_that_it_is_a_flow(rate):
    random = np.random.default_rng(0)
    money = pd.Series([random.lognormal(3, 0.5, n).sum() for n in random.poisson(rate, 400)], DAYS)
    rows = money[money > 0]
    assert_whole(only("Net revenue (EUR)", rows, rows.index), money[: rows.index[-1]])
    if rate < 1:
        with pytest.raises(DataValidationError, match="'x'.*--missing zero.*--missing ffill"):
            only("x", rows)
    assert only("x", rows, missing="ffill").observed.sum() == len(rows)


def measured(name, random):
    drift = np.convolve(random.normal(size=419), np.ones(20) / 20**0.5, "valid")
    return {
        "kitchen": random.normal(19, 0.6, 400),
        "outside": np.round(4 + 6 * drift),
        "dust": np.round(np.exp(3 + drift / 2)),
        "rain": np.maximum(random.normal(0, 4, 400), 0).round(1),
        "unit price": random.choice([2.0, 4.0], 400),
        "rating": random.integers(1, 6, 400),
        "written zeros": random.poisson(0.5, 400),
    }[name]


@pytest.mark.parametrize("share", [0.02, 0.3, 0.6])
@pytest.mark.parametrize(
    "name", ["kitchen", "outside", "dust", "rain", "unit price", "rating", "written zeros"]
)
def test_what_was_not_measured_stays_unknown(name, share):
    random = np.random.default_rng(1)
    rows = pd.Series(measured(name, random), DAYS)[random.random(400) > share]
    series = only(name, rows)
    assert series.index[series.observed].equals(rows.index)


@pytest.mark.parametrize("lost", [[17, 90, 91, 260], range(100, 160), range(5, 395, 11)])
def test_busy_sales_that_lack_some_days_are_unknown_there(lost):
    sold = pd.Series(np.random.default_rng(0).poisson(60, 400), DAYS).drop(DAYS[list(lost)])
    assert only("sales", sold, sold.index).n_filled == len(lost)


@pytest.mark.parametrize(("start", "stated"), [("2021", False), ("2021", True), ("2024", True)])
@pytest.mark.parametrize("place", ["US", "DE"])
def test_omitted_holidays_are_zeros_of_a_flow_but_not_of_a_price(start, stated, place):
    every, random = pd.bdate_range(start, "2024-11-15"), np.random.default_rng(0)
    closed = every.isin(
        pd.to_datetime(list(holidays.country_holidays(place, years=range(2021, 2025))))
    )
    days, options = every[~closed], {"holidays": place if stated else None}
    paid = only("x", random.normal(800, 40, len(days)), days, **options)
    assert paid.observed.all() and paid.index[paid.values == 0].equals(
        every[closed & (every > days[0])]
    )
    share = only("x", 100 * np.exp(random.normal(0, 0.01, len(days)).cumsum()), days, **options)
    assert share.index[share.observed].equals(days)


@pytest.mark.parametrize(
    ("start", "stated"), [("2021", None), ("2023-06", None), ("2023-06", "US")]
)
def test_the_holidays_ahead_are_closed_too(start, stated):
    days = pd.bdate_range(start, "2024-11-15")
    days = days.difference(pd.to_datetime(list(holidays.US(years=range(2021, 2025)))))
    paid = pd.Series(np.random.default_rng(0).normal(800, 40, len(days)), days)
    fitted = AutoHybridForecaster(30, holidays=stated).fit(paid)
    ahead = fitted.predict().set_index("timestamp")["y_pred"]
    assert fitted.panel_.options["holidays"] == "US"
    assert ahead.index[ahead < 700].astype(str).tolist() == ["2024-11-28", "2024-12-25"]
    assert ahead[ahead < 700].max() == 0


def test_a_shop_that_closes_for_holidays_keeps_its_long_gap_unknown():
    days = pd.date_range("2019-01-01", "2024-06-30")
    days = days[~days.strftime("%m-%d").isin(["12-25", "12-26", "01-01"])].delete(range(500, 512))
    series = only("sales", np.random.default_rng(0).poisson(60, len(days)), days)
    assert (series.n_filled, np.sum(series.values == 0)) == (12, 15)


def test_a_series_without_values_is_noted_and_one_with_unusable_values_refused():
    rows = [("a", day, 5) for day in DAYS[1:18]] + [("new", DAYS[17], 5), ("empty", DAYS[1], None)]
    frame = pd.DataFrame(rows, columns=["item", "date", "n"])
    panel = to_panel(frame, freq="W", duplicates="sum", missing="zero")
    assert list(panel.keys) == ["a"] and not panel.refused
    assert all(f"no forecast for {name!r}" in str(panel.notes) for name in ("new", "empty"))
    twice = pd.concat([frame, frame[:1].assign(n=6)])
    assert list(to_panel(twice, id_col="item", freq="D").refused) == ["a"]
