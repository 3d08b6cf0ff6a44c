"""Newer rows that are written otherwise, or that follow a missed update, are read rightly or refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from autohybts import AutoHybridForecaster, load_model, save_model
from autohybts.errors import DataValidationError
from autohybts.reading.panel import to_panel
from autohybts.reading.updates import with_rows

DAILY = pd.Series(100.0, pd.date_range("2023-01-02", "2024-12-31"), name="units")
WEEKS = pd.date_range("2022-01-03", periods=30, freq="W-MON")
SUMS = {"freq": "MS", "duplicates": "sum"}


def updated(panel, *files, **options):
    for rows in files:
        panel = with_rows(panel, rows, panel.options | options)
    assert not panel.refused
    return panel


def gaps(series):
    return list(series.index[~series.observed].strftime("%m-%d"))


def test_a_missed_update_is_no_fall_in_sales_and_can_be_made_up_for(tmp_path):
    kept = AutoHybridForecaster(2, **SUMS).fit(DAILY[:"2024-05-15"])
    made = kept.update(DAILY["2024-06-10":"2024-06-30"]).predict()
    assert made["timestamp"][0] == pd.Timestamp("2024-07-01")
    assert_allclose(made["y_pred"], 3100, rtol=0.03)
    assert "2 gaps" in kept.panel_.summary()
    assert "between 2024-05-15 and 2024-06-10" in str(kept.panel_.notes)
    kept = load_model(save_model(kept, tmp_path / "model.zip"))
    for start, stop, left in [
        ("07-01", "07-31", ["05-01", "06-01"]),
        ("05-16", "05-31", ["06-01"]),
        ("06-01", "06-09", []),
    ]:
        (series,) = kept.update(DAILY[f"2024-{start}" : f"2024-{stop}"]).panel_.series
        assert gaps(series) == left
    assert_array_equal(series.values, 100 * series.index.days_in_month)


@pytest.mark.parametrize(
    ("freq", "resumed", "lacking"),
    [
        ("MS", "05-25", ["05-01"]),
        ("MS", "06-01", ["05-01"]),
        ("MS", "11-10", [f"{month:02}-01" for month in range(5, 12)]),
        ("MS", "05-17", []),  # a holiday
        ("W", "05-23", ["05-13", "05-20"]),
    ],
)
def test_only_whole_sums_are_kept_through_later_updates(freq, resumed, lacking):
    later = DAILY[f"2024-{resumed}" :]
    files = (later[at : at + 5] for at in range(0, len(later), 5))
    first = to_panel(DAILY[:"2024-05-15"], freq=freq, duplicates="sum")
    (series,) = updated(first, *files).series
    assert gaps(series) == lacking and series.index[-1].month == 12
    assert series.values.min() >= (700 if freq == "W" else 2800)


def test_one_series_may_miss_an_update():
    both = pd.DataFrame({"a": DAILY, "b": DAILY})
    first = to_panel(dict(both[:"2024-05-15"]), **SUMS)
    files = dict(both["2024-05-16":"2024-06-09"][["a"]]), dict(both["2024-06-10":"2024-07-31"])
    assert list(map(gaps, updated(first, *files).series)) == [[], ["05-01", "06-01"]]


@pytest.mark.parametrize(("end", "resumed"), [("05-15", "06-10"), ("04-30", "06-01")])
def test_a_missed_update_of_gathered_sales_records_is_refused(end, resumed):
    first = to_panel(DAILY[: f"2024-{end}"], missing="zero", **SUMS)
    with pytest.raises(DataValidationError, match=f"between 2024-{end} and 2024-{resumed}"):
        updated(first, DAILY[f"2024-{resumed}" :])


@pytest.mark.parametrize("missing", ["zero", "ffill"])
@pytest.mark.parametrize(("freq", "share"), [("D", 1), ("W", 1), ("MS", 1), ("MS", 0.02)])
def test_weekly_files_of_receipts_give_what_the_whole_file_does(freq, share, missing):
    rng, days = np.random.default_rng(0), DAILY.index[DAILY.index.dayofweek < 6][:400]
    n = int(8000 * share)
    times = days[rng.integers(0, 400, n)] + pd.to_timedelta(rng.integers(480, 1200, n), "min")
    receipts = pd.Series(1.0, times.sort_values(), name="units")
    reading = {"freq": freq, "duplicates": "sum", "missing": missing}
    files = [rows for _, rows in receipts["2024":].groupby(pd.Grouper(freq="W")) if len(rows)]
    (series,) = updated(to_panel(receipts[:"2023"], **reading), *files).series
    (whole,) = to_panel(receipts, **reading).series
    assert_array_equal(series.values, whole.values)
    assert gaps(series) == gaps(whole)


@pytest.mark.parametrize("days", [-1, 1, 6])
@pytest.mark.parametrize("rows", [slice(27, 28), slice(27, None), slice(None), slice(5, 9)])
def test_weeks_dated_by_another_day_are_refused(days, rows):
    first = to_panel(pd.Series(5.0, WEEKS[:27]))
    with pytest.raises(DataValidationError, match=r"Monday 2022-07-04.*(Sun|Tues)day"):
        updated(first, pd.Series(5.0, WEEKS[rows] + pd.Timedelta(days=days + 7 * (days < 0))))


def test_a_week_may_move_for_a_holiday_and_gathered_weeks_take_any_day():
    old = pd.Series(5.0, WEEKS[:27])
    for days, options in [([0, 0, 1], {}), ([6, 6, 6], {"freq": "W"})]:
        rows = pd.Series(7.0, WEEKS[27:] + pd.to_timedelta(days, "D"))
        (series,) = updated(to_panel(old, **options), rows).series
        assert series.index.equals(WEEKS) and list(series.values[26:]) == [5, 7, 7, 7]


def test_three_quarters_are_not_taken_for_months_but_months_may_have_gaps():
    months = pd.date_range("2021-01-01", periods=44, freq="MS")
    first = to_panel(pd.Series(5.0, months[:36]))
    with pytest.raises(DataValidationError, match="monthly, but the new rows lie 3 periods apart"):
        updated(first, pd.Series(15.0, months[36::3]))
    assert updated(first, pd.Series(5.0, months[[36, 38, 41]])).series[0].n_filled == 3


def skus(names, weeks, **cells):
    return pd.concat(pd.DataFrame({"sku": name, "week": weeks, **cells}) for name in names)


def test_ids_that_lost_their_zeros_are_the_same_series_in_rows_and_plans():
    old = skus(["007", "010", "011"], WEEKS[:27], units=5, price=1)
    first = to_panel(old, id_col="sku", known="price", future=skus([7], WEEKS[27:], price=2))
    assert [one.known["price"][-1] for one in first.series] == [2, 1, 1]
    rows = skus([7, 10, 12], WEEKS[27:28], units=6, price=1)
    later = updated(first, rows, future=skus([11], WEEKS[27:], price=3))
    ends = {one.series_id: (one.values[-1], one.known["price"][-1]) for one in later.series}
    assert ends == {"007": (6, 2), "010": (6, 1), "011": (5, 3), "12": (6, 1)}
    both = updated(first, skus(["7", "007"], WEEKS[27:28], units=6, price=1))
    assert [one.series_id for one in both.series] == ["007", "010", "011", "7"]


@pytest.mark.parametrize("columns", [["sku", "week", "price"], ["week", "price"]])
@pytest.mark.parametrize("price", [2, 2.5])
@pytest.mark.parametrize("marks", [".,", ",."])
def test_another_decimal_mark_names_its_flag_and_the_plan_keeps_its_own(
    tmp_path, marks, price, columns
):
    def written(name, rows, mark):
        rows.to_csv(tmp_path / name, index=False, decimal=mark, sep=";" if mark == "," else ",")
        return tmp_path / name

    old = written("old.csv", skus("ab", WEEKS[:20], units=5.5, price=1.5), marks[0])
    new = written("new.csv", skus("ab", WEEKS[20:27], units=6.5, price=1.5), marks[1])
    plan = written("plan.csv", skus("ab", WEEKS[27:], price=price)[columns], marks[0])
    first = to_panel(old, known="price")
    with pytest.raises(DataValidationError, match=f"--decimal [{marks[1]}]"):
        updated(first, new)
    for one in updated(first, new, decimal=marks[1], future=plan).series:
        assert (one.values[-1], one.known["price"][-1]) == (6.5, price)


def test_a_common_start_stays_after_the_gaps_of_a_missed_update():
    kept = AutoHybridForecaster(1, same_start=True, **SUMS).fit(DAILY[:"2024-05-15"])
    made = kept.update(DAILY["2024-06-10":"2024-06-30"]).predict(2)
    assert list(made["timestamp"].dt.month) == [7, 8]
