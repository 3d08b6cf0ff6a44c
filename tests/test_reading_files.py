"""A file as people save it gives the same series as the clean file, or a question."""

import re

import numpy as np
import pandas as pd
import pytest

from autohybts.errors import AutoHybridError
from autohybts.reading.panel import to_panel

MONTHS = pd.date_range("2022-01-01", periods=16, freq="MS")
SALES = [round(950 + 13.25 * month, 2) for month in range(16)]
FRAME = pd.DataFrame({"month": MONTHS, "sales": SALES})


def table(date="%Y-%m-%d", number="{}".format, separator=",", header=("month", "sales")):
    rows = [[f"{month:{date}}", number(value)] for month, value in zip(MONTHS, SALES, strict=True)]
    return "".join(separator.join(row) + "\n" for row in [header, *rows] if row)


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def read(tmp_path, content, **options):
    path = tmp_path / "data.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return to_panel(path, **options)


def assert_clean(panel):
    (series,) = panel.series
    assert series.values.tolist() == SALES
    assert series.index.equals(MONTHS)
    assert not panel.refused


HEADER, *LINES = table().splitlines(keepends=True)
GRID = pd.DataFrame(
    [SALES[:12], SALES[12:]], pd.Index([2022, 2023], name="Year"), MONTHS[:12].strftime("%b")
)
SAME_AS_CLEAN = {
    "clean": table(),
    "windows": table().replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": table().replace("\n", "\r"),
    "unicode text": table(separator="\t").encode("utf-16"),
    "pipes": table(separator=" | "),
    "spaces": table(separator="   "),
    "german": ("sep=;\n" + table("%d.%m.%Y", european, ";", ("Datum", "Erlös"))).encode("cp1252"),
    "decimal comma after a time": table("%Y-%m-%d %H:%M:%S", european, ";"),
    "dollars": table("%m/%d/%Y", '"${:,.2f}"'.format),
    "day first": table("%d/%m/%y"),
    "month names": table("%b-%y"),
    "compact": table("%Y%m"),
    "year and month": table("%Y,%B", header=("Year", "Month", "sales")),
    "year and month number": table("%Y,%m", header=("Year", "Month", "sales")),
    "year beside the date": table("%Y-%m-%d,%Y", header=("date", "year", "sales")),
    "compact, under any name": table("%Y%m%d", header=("when", "sales")),
    "no header": table(header=()),
    "title and no header": "Sales\n" + table(header=()),
    "unnamed dates": table(header=("", "sales")),
    "row numbers": "," + HEADER + "".join(f"{row},{line}" for row, line in enumerate(LINES)),
    "newest first": HEADER + "".join(reversed(LINES)),
    "shuffled": HEADER + "".join(LINES[1::2] + LINES[::2]),
    "preamble": "Sales, monthly\nFrom,2022-01-01\nRows,16\n\n" + table(),
    "dated preamble": "2023-05-02 09:14\n\n" + table(),
    "units": HEADER + ",EUR\n" + "".join(LINES),
    "footer": table() + "Total,16790\n,\nSource: the till, 2023\n",
    "footnote with a year": table() + "\nCopyright 2023,\n",
    "unlabelled total": table() + ",16790\n",
    "subtotal": HEADER + "".join(LINES[:12]) + "Total 2022,12274.5\n" + "".join(LINES[12:]),
    "joined exports": HEADER + "".join(LINES[:9]) + HEADER + "".join(LINES[7:]),
    "empty rows and columns": "".join(f",{line.strip()},,\n,,,\n" for line in [HEADER, *LINES]),
    "months still to come": table() + "2023-05-01,\n2023-06-01,\n",
    "sideways": FRAME.astype(str).T.to_csv(header=False),
    "years by months": GRID.assign(Total=GRID.sum(axis=1)).to_csv(),
    "years by months in alphabetical order": GRID.sort_index(axis=1).to_csv(),
    "years by months, as R prints them": GRID.rename_axis(None).to_csv(),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_text_as_people_save_it(tmp_path, name):
    assert_clean(read(tmp_path, SAME_AS_CLEAN[name]))


def test_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="openpyxl") as writer:
        pd.DataFrame({"About": ["Sales by month"]}).to_excel(writer, sheet_name="Cover")
        FRAME.to_excel(writer, sheet_name="Data", startrow=3, startcol=1, index=False)
        writer.sheets["Data"]["A1"] = "Sales"
    assert_clean(to_panel(tmp_path / "book.xlsx"))
    assert_clean(to_panel(tmp_path / "book.xlsx", sheet="Data"))


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.set_index("month"),
        FRAME.assign(month=MONTHS.date),
        FRAME.set_index("month").to_period("M").rename_axis(None),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.astype("string").iloc[::-1],
        FRAME.set_axis(["ds", "y"], axis=1).assign(unique_id=7, price=range(16)),
    ],
)
def test_frames_and_parquet(tmp_path, frame):
    before = frame.copy()
    frame.to_parquet(tmp_path / "data.parquet")
    assert_clean(to_panel(frame))
    assert_clean(to_panel(tmp_path / "data.parquet"))
    pd.testing.assert_frame_equal(frame, before)


QUESTIONS = [
    ("d,v\n01/02/2024,1\n01/03/2024,2\n01/04/2024,3\n", {"date_order": "dmy"}, [1, 2, 3]),
    ("d;v\n2024-01;1.200\n2024-02;950\n", {"decimal": ","}, [1200, 950]),
    ("d,v\n2024-01,1\n2024-02,2\n2024-02,5\n", {"duplicates": "sum"}, [1, 7]),
    ("a,b,v\n2024-01,2024-03,1\n2024-02,2024-04,2\n", {"time_col": "b"}, [1, 2]),
    (
        "d,k,u,v\n2024-01,a,1,5\n2024-02,a,2,6\n2024-01,b,3,7\n2024-02,b,4,8",
        {"target": "v"},
        [5, 6],
    ),
    ("v\n1,5\n2,25\n", {"decimal": ","}, [1.5, 2.25]),
    ("d,v\n2024-01-01,1\n", {"freq": "D"}, [1]),
    (
        "time,v\n" + "".join(f"2024-10-27 0{hour}:00,{at}\n" for at, hour in enumerate("01223")),
        {"timezone": "Europe/Paris"},
        [0, 1, 2, 3, 4],
    ),
]


@pytest.mark.parametrize(("content", "answer", "values"), QUESTIONS)
def test_an_ambiguous_file_names_the_flag_that_settles_it(tmp_path, content, answer, values):
    with pytest.raises(AutoHybridError, match="--" + next(iter(answer)).replace("_", "-")):
        read(tmp_path, content)
    assert read(tmp_path, content, **answer).series[0].values.tolist() == values


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER, "no column of numbers"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "not CSV"),
        (b"PK\x03\x04 cut short", "cannot be read as a workbook"),
        (b"PAR1 cut short", "cannot be read as Parquet"),
        (table(number="{:,}".format), "Row 6 has more cells"),
        (table().replace("-01,", "-0l,", 5), "Row 2: '2022-01-0l' is not a date"),
        (table().replace(".25", "x25").replace(".75", "x75"), "Row 3: '963x25' is not a number"),
        (table().replace("963.25", '"963.25'), "unclosed quote"),
        (
            table("no. %j in %Y", header=("when", "sales")),
            "No column holds dates that can be read",
        ),
        ("t,v\n2024-01-01 00:00,1\n2024-01-01 00:01,2\n9999-12-31 00:00,3\n", "9999-12-31"),
    ],
)
def test_a_damaged_file_names_the_cause(tmp_path, content, cause):
    with pytest.raises(AutoHybridError, match=re.escape(cause)):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("cell", "damaged", "lost"),
    [
        ("2022-05-01", "2022-50-01", 4),
        ("2022-01-01", "2O22-01-01", 0),
        ("2023-04-01", "2023-04-0l", 15),
        ("2022-05-01", "2202-05-01", 4),
        ("2022-05-01", "1922-05-01", 4),
        ("963.25", "9x3.25", 1),
        ("963.25", "closed", 1),
        ("963.25", "-9999", 1),
        ("963.25", "99999.9", 1),
    ],
)
def test_one_odd_cell_is_a_gap_with_a_note(tmp_path, cell, damaged, lost):
    panel = read(tmp_path, table().replace(cell, damaged))
    (series,) = panel.series
    assert series.values[series.observed].tolist() == SALES[:lost] + SALES[lost + 1 :]
    assert series.index[series.observed].equals(MONTHS.delete(lost))
    assert any(damaged in note for note in panel.notes)
    with pytest.raises(AutoHybridError):
        read(tmp_path, table().replace(cell, damaged), missing="reject")


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7"],
        ["NA", "null"],
        ["North", "Total"],
        ["1.0", "1.00"],
        ["Reë Lötî", "摆艾苞玻 ✅"],
    ],
)
def test_ids_stay_as_written(tmp_path, ids):
    content = "unique_id,ds,y\n" + "".join(f"{name},{line}" for name in ids for line in LINES)
    assert [series.series_id for series in read(tmp_path, content).series] == ids


def test_series_are_told_apart_by_several_columns(tmp_path):
    keys = ["1,tea", "1,jam", "2,tea", "2,jam"]
    content = "store,item," + HEADER + "".join(f"{key},{line}" for key in keys for line in LINES)
    assert {s.series_id for s in read(tmp_path, content).series} == {
        key.replace(",", "/") for key in keys
    }


@pytest.mark.parametrize("clock", ["{}", "{}:00"])
def test_the_hour_may_have_its_own_column(tmp_path, clock):
    rows = [f"2024-01-0{day},{clock.format(hour)},{hour}\n" for day in (1, 2) for hour in range(24)]
    (series,) = read(tmp_path, "date,hour,load\n" + "".join(rows)).series
    assert series.index.equals(pd.date_range("2024-01-01", periods=48, freq="h"))


def test_undated_series_follow_one_another(tmp_path):
    a, b = read(tmp_path, "store,v\na,5\na,6\nb,60\nb,70\n").series
    assert (a.values.tolist(), b.values.tolist()) == ([5, 6], [60, 70])


def test_a_blank_line_among_undated_values_is_a_gap(tmp_path):
    (series,) = read(tmp_path, "sales\n3\n4\n\n6\n\n").series
    assert (series.values.tolist(), series.n_filled) == ([3, 4, 4, 6], 1)


def test_a_stated_encoding_is_used(tmp_path):
    content = table(header=("month", "Łódź")).encode("cp1250")
    assert read(tmp_path, content, encoding="cp1250").series[0].series_id == "Łódź"


@pytest.mark.parametrize(
    ("name", "n_series", "length", "filled", "last_date", "last_value"),
    [
        ("brent_ipeadata_semicolon", 1, 13_677, 2_390, "2024-10-28", 71.87),
        ("montreal_bikes_latin1", 7, 310, 0, "2012-11-05", 2247),
        ("google_trends_title_row", 3, 168, 0, "2017-12", 39),
        ("champagne_footer", 1, 105, 0, "1972-09", 5877),
        ("milk_missing_months", 1, 168, 13, "1975-12", 843),
        ("walmart_long_panel", 7, 143, 0, "2012-10-26", 27390.81),
    ],
)
def test_real_files(shared, name, n_series, length, filled, last_date, last_value):
    panel = to_panel(shared / "data" / "user_files" / f"{name}.csv")
    assert [(len(s), s.n_filled) for s in panel.series] == [(length, filled)] * n_series
    assert panel.series[0].index[-1] == pd.Timestamp(last_date)
    np.testing.assert_equal(panel.series[0].values[-1], last_value)


@pytest.mark.parametrize(
    ("header", "form", "freq"),
    [
        ("year,month,day,hour", "%Y,%m,%d,%H", "h"),
        ("year,month,day,hour,minute", "%Y,%m,%d,%H,%M", "5min"),
        ("year,month,day,time", "%Y,%m,%d,%H:%M", "30min"),
        ("date,hour,minute", "%Y-%m-%d,%H,%M", "30min"),
        ("date", "%Y%m%d%H", "h"),
        ("date", "%Y%m%d%H%M", "15min"),
        ("year_week", "%G%V", "W-MON"),
    ],
)
def test_split_and_compact_times_make_one_series(tmp_path, header, form, freq):
    stamps = pd.date_range("2024-01-01", periods=72, freq=freq)
    rows = "".join(f"{stamp:{form}},{row}\n" for row, stamp in enumerate(stamps))
    (series,) = read(tmp_path, f"{header},load\n{rows}").series
    assert series.index.equals(stamps) and series.values.tolist() == list(range(72))


def test_years_across_may_run_backwards(tmp_path):
    (series,) = read(tmp_path, "region,2023,2022,2021\nnorth,7,6,5\n").series
    assert (series.values.tolist(), series.index[0].year) == ([5, 6, 7], 2021)


def test_a_grid_of_years_and_quarters_for_each_region(tmp_path):
    text = "region,year,Q1,Q2,Q3,Q4\nn,2022,1,2,3,4\nn,2023,5,6,,\ns,2022,9,8,7,6\ns,2023,5,4,,\n"
    values = {series.series_id: series.values.tolist() for series in read(tmp_path, text).series}
    assert values == {"n": [1, 2, 3, 4, 5, 6], "s": [9, 8, 7, 6, 5, 4]}
