"""A panel's options read later rows, however few, as the first ones were read."""

import json

import numpy as np
import pandas as pd
import pytest

from autohybts.errors import DataValidationError
from autohybts.reading.panel import to_panel
from autohybts.reading.updates import with_rows


def long(stamps):
    index = pd.MultiIndex.from_product([stamps, ["007", "8"], ["tea", "bun"]])
    units = np.random.default_rng(0).uniform(1, 9, len(index)).round(3)
    units[0] = 2.5  # which alone shows the decimal mark
    return pd.DataFrame({"units": units}, index.set_names(["date", "shop", "item"])).reset_index()


def wide(frame):
    return frame.pivot(index="date", columns=["shop", "item"], values="units").pipe(
        lambda table: table.set_axis(table.columns.map("_".join), axis=1)
    )


def across(frame):
    dated = frame.assign(date=frame["date"].astype(str))
    return dated.pivot(index=["shop", "item"], columns="date", values="units")


def split(frame):
    days, minutes = frame["date"].dt.date, frame["date"].dt.hour * 60 + frame["date"].dt.minute
    return frame.assign(date=days, period=minutes // 30 + 1).set_index("date")


DAYS = pd.date_range("2024-01-01", "2024-03-05")
HOURS = pd.date_range("2024-01-01", "2024-01-31 14:00", freq="h")
SHAPES = {"long": lambda frame: frame.set_index("date"), "wide": wide, "across": across}
CALENDARS = {
    "daily": DAYS,
    "business": DAYS[DAYS.dayofweek < 5],
    "weekly": DAYS[::7],
    "month ends": pd.date_range("2021-01-01", "2023-04-30", freq="ME"),
    "opening hours": HOURS[(HOURS.hour > 8) & (HOURS.hour < 17)],
}


def assert_same_end(tmp_path, stamps, shape, n_dates):
    frame, style = long(stamps), {"sep": ";", "decimal": ",", "date_format": "%d/%m/%Y %H:%M"}
    shape(frame).to_csv(tmp_path / "all.csv", **style)
    shape(frame[-4 * n_dates :]).to_csv(tmp_path / "new.csv", **style)
    first = to_panel(tmp_path / "all.csv")
    assert json.loads(json.dumps(first.options)) == first.options
    later = to_panel(tmp_path / "new.csv", **first.options)
    assert len(later.series) == 4 and later.keys == first.keys and later.options == first.options
    for old, new in zip(first.series, later.series, strict=True):
        assert (new.series_id, new.calendar) == (old.series_id, old.calendar)
        assert new.index.equals(stamps[-n_dates:]) and (new.values == old.values[-n_dates:]).all()


@pytest.mark.parametrize("n_dates", [1, 2, 5])
@pytest.mark.parametrize("calendar", CALENDARS)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_last_rows_alone_give_the_end_of_the_same_series(tmp_path, shape, calendar, n_dates):
    assert_same_end(tmp_path, CALENDARS[calendar], SHAPES[shape], n_dates)


def test_a_numbered_period_keeps_its_length(tmp_path):
    assert_same_end(tmp_path, pd.date_range("2024-01-12", periods=100, freq="30min"), split, 1)


def test_a_wide_table_may_gain_and_lose_series():
    table = wide(long(DAYS))
    newer = table[-1:].rename(columns={"8_tea": "9_jam"})
    names = [series.series_id for series in to_panel(newer, **to_panel(table).options).series]
    assert names == ["007_tea", "007_bun", "8_bun", "9_jam"]


def test_each_member_keeps_its_own_calendar():
    members = {name: pd.Series(2.0, stamps) for name, stamps in CALENDARS.items()}
    first = to_panel(members)
    later = to_panel({name: one[-1:] for name, one in members.items()}, **first.options)
    assert [one.calendar for one in later.series] == [one.calendar for one in first.series]


def test_categories_stay_categories():
    frame = pd.DataFrame({"date": DAYS, "units": 5, "fair": np.resize(["0", "0", "a"], len(DAYS))})
    (series,) = to_panel(frame[:1], **to_panel(frame, known="fair").options).series
    assert series.known["fair"].tolist() == ["0"]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("daily", "weekly"),
        ("month ends", "daily"),
        ("daily", "opening hours"),
        ("business", "daily"),
    ],
)
def test_another_frequency_is_refused(first, later):
    options = to_panel(long(CALENDARS[first])).options
    with pytest.raises(DataValidationError, match="frequency"):
        to_panel(long(CALENDARS[later]), **options)


@pytest.mark.parametrize("name", ["later", "later.pq", "later.xlsx", "later.csv"])
@pytest.mark.parametrize("kind", ["text", "parquet"])
def test_stated_options_follow_what_a_later_file_is_and_not_its_name(tmp_path, name, kind):
    rows = pd.DataFrame({"date": DAYS, "shop": "Łódź", "units": np.arange(1.0, len(DAYS) + 1)})

    def exported(path, frame):
        path.write_text("Sales\n" + frame.to_csv(index=False), "cp1250")

    exported(tmp_path / "first.csv", rows[:-3])
    panel = to_panel(tmp_path / "first.csv", id_col="shop", encoding="cp1250", skip_rows=1)
    later = tmp_path / name
    exported(later, rows[-3:]) if kind == "text" else rows[-3:].to_parquet(later)
    (series,) = with_rows(panel, later, panel.options).series
    assert (series.series_id, list(series.values)) == ("Łódź", list(rows["units"]))
