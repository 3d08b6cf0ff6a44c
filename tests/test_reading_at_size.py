"""However a source is cut into blocks and batches, it gives the same panel."""

import csv
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from airas_eval.reading import read_table
from autohybts import AutoHybridError, AutoHybridForecaster, score
from autohybts.files import write_csv
from autohybts.reading.panel import to_panel

pytestmark = pytest.mark.filterwarnings("error")


def outcome(data, **options):
    """All that a user can see of a reading."""
    try:
        panel = to_panel(data, **options)
    except AutoHybridError as error:
        return str(error)
    series = [
        (s.series_id, s.values.tolist(), s.observed.tolist(), list(s.index), s.calendar)
        + tuple((name, str(cells.tolist())) for name, cells in s.known.items())
        for s in panel.series
    ]
    return series, panel.refused, panel.notes, panel.keys


def as_if_large(monkeypatch):
    for name, value in {
        "text._BLOCK": 1000,
        "text._BLOCK_ROWS": 20,
        "tables._MANY": 5,
        "grid._MOST_SHARED": 200,
        "arrow._BATCH": 50,
    }.items():
        monkeypatch.setattr(f"airas_eval.reading.files.{name}", value)


VALUES = [
    lambda x: str(int(x)),
    lambda x: str(int(x) % 3),
    lambda x: f"{x - 20:.2f}",
    lambda x: f"{x + 1:.3f}",
    lambda x: f"{x:.1f}".replace(".", ","),
    lambda x: repr(x * 1e-7),
    lambda x: f"{int(x * 40):,}",
]
ODD = ["", "", "NA", "n/a", "-", "-999", "12*", " 7 ", "007", "closed", "1e3", "+4", "$5", "1,5"]
NAMES = [["007", "08", "9"], ["1", "2", "10"], ["NA", "Köln ", 'a "b", c'], ["1.10", "1.1", "2"]]
DAMAGE = [["Subtotal", "", "5"], ["a\nb"], ["x"] * 200]


def made_up_rows(chance):
    """A long, wide or sideways table, and the options that go with it."""
    shape, value = chance.choice(["long", "long", "wide", "sideways"]), chance.choice(VALUES)
    odd, form = chance.choice([0, 0, 0.002, 0.05]), chance.choice(["%F", "%d.%m.%Y", "%Y%m%d"])
    days = list(pd.date_range("2023-01-01", periods=chance.choice([30, 110])).strftime(form))
    names = chance.choice(NAMES)
    options = chance.choice([{}, {}, {}, {"missing": "zero"}, {"na": "closed"}, {"decimal": "."}])

    def cell():
        return chance.choice(ODD) if chance.random() < odd else value(50 * chance.random())

    if shape == "wide":
        header = ["date", *(f"item_{at}" for at in range(chance.choice([3, 105])))]
        return [header] + [[day, *(cell() for _ in header[1:])] for day in days[:90]], options
    if shape == "sideways":
        header = chance.choice([days, [f"d_{at + 1}" for at in range(len(days))]])
        labels = [[f"item {at}", name] for at in range(chance.choice([2, 30])) for name in names]
        return [["item", "shop", *header]] + [x + [cell() for _ in days] for x in labels], options
    rows = [[name, day, cell(), cell()] for name in names for day in days]
    rows = chance.choice([rows, sorted(rows, key=lambda row: row[1]), rows[::-1], rows[::2]])
    roles = [{"target": "sold"}, {"target": "sold", "known": "price"}, {"duplicates": "count"}]
    options = options | chance.choice([*roles, {"target": "sold", "id_col": "shop"}])
    return [["shop", "date", "sold", "price"], *rows], options


@pytest.mark.parametrize("seed", range(2))
def test_text_in_many_blocks_is_read_as_in_one(tmp_path, monkeypatch, seed):
    chance, path, read = random.Random(seed), tmp_path / "sales.csv", 0
    for _ in range(20):
        rows, options = made_up_rows(chance)
        if chance.random() < 0.2:
            rows.insert(len(rows) // 2, chance.choice(DAMAGE))
        for _ in range(chance.choice([0, 0, 3])):
            rows.insert(chance.randrange(len(rows)), chance.choice([[], [""] * len(rows[0])]))
        rows = chance.choice([[], [], [["Sales of 2023"], []]]) + rows
        rows += chance.choice([[], [], [[], []], [["Total", "", "99"]], [["Source: the tills"]]])
        with path.open("w", encoding=chance.choice(["utf-8", "utf-8-sig"]), newline="") as file:
            dialect = {"delimiter": chance.choice(",;\t"), "quoting": chance.choice([0, 0, 1])}
            csv.writer(file, lineterminator=chance.choice(["\n", "\r\n"]), **dialect).writerows(
                rows
            )
        expected = outcome(path, **options)
        with monkeypatch.context() as patch:
            as_if_large(patch)
            assert outcome(path, **options) == expected
        read += not isinstance(expected, str)
    assert read >= 8  # or only refusals would be compared


def sales(stores=("007", "12"), items=("a", "b"), days=40):
    index = pd.MultiIndex.from_product(
        [stores, items, pd.date_range("2024-01-01", periods=days)], names=["store", "item", "date"]
    )
    counts = np.random.default_rng(0).poisson(100, len(index)) * (1 + np.arange(len(index)))
    return pd.DataFrame({"sales": counts}, index).reset_index()


FRAMES = {
    "plain": lambda f: f,
    "shuffled": lambda f: f.sample(frac=1, random_state=0),
    "days": lambda f: f.assign(date=f["date"].dt.date),
    "zoned": lambda f: f.assign(date=f["date"].dt.tz_localize("Europe/Paris")),
    "periods": lambda f: f.assign(date=f["date"].dt.to_period("D")),
    "split": lambda f: f.assign(year=2024, month=f.date.dt.month, day=f.date.dt.day).drop(
        columns="date"
    ),
    "indexed": lambda f: f.set_index(["store", "item", "date"]),
    "unnamed index": lambda f: f.set_index("date").rename_axis(None),
    "categories": lambda f: f.astype({"store": "category", "item": "string", "sales": "Int64"}),
    "gaps": lambda f: f.assign(date=f["date"].mask(f.index == 90), sales=f["sales"].drop(120)),
    "lists": lambda f: f.assign(tags=[["x"]] * len(f), raw=b"x"),
}


@pytest.mark.parametrize("change", FRAMES.values(), ids=FRAMES)
def test_large_parquet_is_read_as_the_frame_that_it_stores(tmp_path, monkeypatch, change):
    (frame := change(sales())).to_parquet(tmp_path / "a.parquet", row_group_size=70)
    expected = outcome(tmp_path / "a.parquet")
    assert len(expected[0]) >= 4 and expected[0] == outcome(frame)[0]
    as_if_large(monkeypatch)
    assert outcome(tmp_path / "a.parquet") == outcome(pa.table(frame)) == expected


@pytest.mark.parametrize("keys", [["store"], ["store", "item"], ["date"]])
@pytest.mark.parametrize("large", [False, True])
def test_the_keys_of_a_folder_are_columns(tmp_path, monkeypatch, keys, large):
    frame = sales(items=("a/b", "ü c"))
    frame.assign(date=frame["date"].astype(str)).to_parquet(tmp_path, partition_cols=keys)
    if large:
        as_if_large(monkeypatch)
    assert outcome(tmp_path) == outcome(frame)


def test_the_files_of_a_folder_may_differ_in_type(tmp_path):
    frame = sales().assign(sales=lambda f: f["sales"] + 0.5 * (f["store"] == "12"))
    frame[:80].astype({"sales": int}).to_parquet(tmp_path / "1.parquet")
    frame[80:].to_parquet(tmp_path / "2.parquet")
    assert outcome(tmp_path) == outcome(frame)
    frame[80:].astype({"sales": str}).to_parquet(tmp_path / "2.parquet")
    assert "cannot be read as Parquet" in outcome(tmp_path) and "sales" in outcome(tmp_path)


@pytest.mark.parametrize("large", [False, True])
def test_polars_frames_are_tables(monkeypatch, large):
    polars = pytest.importorskip("polars")
    frame = polars.from_pandas(sales()).with_columns(polars.col("item").cast(polars.Categorical))
    if large:
        as_if_large(monkeypatch)
    assert outcome(frame) == outcome(sales())


def test_any_table_with_an_arrow_stream_is_read():
    class Foreign:
        columns = list(sales())

        def __arrow_c_stream__(self, requested_schema=None):
            return pa.table(sales()).__arrow_c_stream__(requested_schema)

    assert outcome(Foreign()) == outcome(sales())


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz"])
def test_compressed_text_is_read_and_bounded(tmp_path, monkeypatch, suffix):
    write_csv(path := tmp_path / f"a.csv{suffix}", sales())
    assert outcome(path) == outcome(sales())
    path.with_stem("cut").write_bytes(path.read_bytes()[:-20])
    assert "cannot be unpacked" in outcome(path.with_stem("cut"))
    monkeypatch.setattr("airas_eval.reading.files.text.MAX_BYTES", 3000)
    assert "more than 3,000 bytes" in outcome(path)


def test_limits_are_checked_before_the_table_is_built(tmp_path, monkeypatch):
    sales().to_csv(tmp_path / "long.csv", index=False)
    sales().to_parquet(tmp_path / "long.parquet")
    wide = sales(stores=["s"], items=range(200)).pivot(index="date", columns="item", values="sales")
    wide.add_prefix("item_").to_csv(tmp_path / "wide.csv")
    as_if_large(monkeypatch)
    monkeypatch.setattr("airas_eval.reading.terms.MAX_ROWS", 100)
    for parser in ("tables._frame", "arrow._compact"):
        monkeypatch.delattr(f"airas_eval.reading.files.{parser}")
    for name, what in [("long.csv", "rows"), ("long.parquet", "rows"), ("wide.csv", "values")]:
        assert f"more than 100 {what}, which is the limit" in outcome(tmp_path / name)


@pytest.mark.parametrize("row", ["Sum,,,5", "Sum,5", '"Checked\nby Ann"'])
def test_a_remark_deep_in_a_large_file_is_skipped(tmp_path, monkeypatch, row):
    lines = sales().to_csv(index=False).splitlines()
    (tmp_path / "a.csv").write_text("\n".join([*lines[:100], row, *lines[100:]]))
    as_if_large(monkeypatch)
    series, _, notes, _ = outcome(tmp_path / "a.csv")
    assert series == outcome(sales())[0] and "101 (" in notes[0]


def test_a_block_may_end_inside_quotes(tmp_path, monkeypatch):
    sales(items=["a" + "\n" * 30 + "b"]).to_csv(tmp_path / "a.csv", index=False)
    as_if_large(monkeypatch)
    assert outcome(tmp_path / "a.csv") == outcome(sales(items=["a b"]))


def test_series_share_their_dates_but_not_the_callers_values():
    frame = sales().astype({"sales": float})
    first, *others = to_panel(frame).series
    assert all(one.index is first.index for one in others)
    assert not any(np.shares_memory(one.values, frame["sales"].to_numpy()) for one in others)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_series_with_the_same_dates_are_laid_out_once(unit):
    first, *others = to_panel(sales().astype({"date": f"datetime64[{unit}]"})).series
    assert len(others) == 3 and all(one.observed is first.observed for one in others)


def test_rows_keep_their_numbers_past_empty_ones(tmp_path, monkeypatch):
    lines = sales().to_csv(index=False).splitlines()
    lines[100:100], lines[5:5] = [""] * 1500, [",,,"]
    (path := tmp_path / "a.csv").write_text("\n".join(lines))
    as_if_large(monkeypatch)
    assert read_table(path).frame.index[[3, 4, -1]].tolist() == [5, 7, 1662]
    assert outcome(path) == outcome(sales())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_first_letter_outside_ascii_may_come_late(tmp_path, monkeypatch, encoding):
    frame = sales(stores=("Bonn", "Köln 하남"))
    frame.to_csv(path := tmp_path / "a.csv", index=False, encoding=encoding)
    as_if_large(monkeypatch)
    assert outcome(path)[0] == outcome(frame)[0]


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_foreign_tables_serve_wherever_a_frame_does(library):
    module = pytest.importorskip(library)
    frame = sales(items=["a"]).assign(price=lambda f: f["date"].dt.day % 3)
    ahead, past = frame[frame["date"] > "2024-02-07"], frame[frame["date"] <= "2024-02-07"]
    events = pd.DataFrame({"name": "fair", "date": ["2024-01-10", "2024-01-20"]})

    def results(table):
        tables = {"events": table(events), "future": table(ahead.drop(columns="sales"))}
        forecaster = AutoHybridForecaster(2, known="price", target="sales", **tables)
        made = forecaster.fit(table(past)).predict()
        tested = forecaster.backtest(table(past), 1).forecasts
        assert type(made) is type(tested) is type(table(past))
        tables = (one if table is pd.DataFrame else one.to_pandas() for one in (made, tested))
        return *tables, score(made, table(frame), target="sales").scores()

    foreign = module.from_pandas if library == "polars" else module.table
    for found, expected in zip(results(foreign), results(pd.DataFrame), strict=True):
        pd.testing.assert_frame_equal(found, expected)
