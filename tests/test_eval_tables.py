"""Long tables, from the data to the score."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_equal

from airas_eval import evaluate, make_reference
from airas_eval.tasks.fields import InputError
from autohybts.cli import main as autohybts

TASK = "quantile_forecasting"
SPLIT = "--horizon 3 --season 2"
MONTHS = pd.date_range("2023-01-01", periods=14, freq="MS")


def panel(times=MONTHS, ids=("007", "=1+1", "café, north")):
    rng = np.random.default_rng(0)
    frames = [
        pd.DataFrame({"unique_id": name, "ds": times, "y": rng.integers(40, 90, len(times)) / 4})
        for name in ids
    ]
    return pd.concat(frames, ignore_index=True)


def forecast_of(data):
    """Deciles around a median that is 1 too high."""
    last = data.groupby("unique_id").tail(3)
    deciles = {f"q_0.{n}": last.y + 1 + (n - 5) / 2 for n in range(1, 10)}
    return pd.DataFrame({"series_id": last.unique_id, "timestamp": last.ds, **deciles})


def expected_mase(data):
    scales = data.groupby("unique_id").y.agg(lambda y: y.iloc[:-3].diff(2).abs().mean())
    return pytest.approx((1 / scales).mean())


@pytest.mark.parametrize(
    "times",
    [
        MONTHS,
        MONTHS.strftime("%Y-%m"),
        pd.date_range("2023-01-31", periods=14, freq="ME"),
        pd.period_range("2020Q1", periods=14, freq="Q").astype(str),
        pd.date_range("2023-01-01", periods=20, freq="B"),
        pd.date_range("2023-03-15", periods=14, freq="D", tz="Europe/Paris"),
        pd.date_range("2023-10-28 14:00", periods=16, freq="h", tz="Europe/Paris"),
        range(1990, 2004),
        range(14),
    ],
    ids=lambda times: str(times[1]),
)
def test_the_forecasters_own_file_scores_as_it_stands(run, times):
    panel(times).to_csv("data.csv", index=False)
    assert run(f"reference forecasting data.csv {SPLIT} --output held/ref.json")[0] == 0
    assert len(pd.read_csv("held/ref.public.csv")) == 3 * (len(times) - 3)
    assert '\n"\'=1+1"' in Path("held/ref.public.csv").read_text(encoding="utf-8")
    assert autohybts(["forecast", "held/ref.public.csv", "--horizon", "3", "--out", "f.csv"]) == 0
    code, out, _ = run("score forecasting --inputs f.csv --reference held/ref.json")
    made = pd.read_csv("f.csv", dtype={"series_id": str}).groupby("series_id").y_pred
    errors = [
        np.abs(made.get_group(name.replace("=", "'=")).to_numpy() - y.iloc[-3:]).mean()
        / y.iloc[:-3].diff(2).abs().mean()
        for name, y in panel(times).groupby("unique_id").y
    ]
    assert code == 0 and json.loads(out)["metrics"]["mase"] == pytest.approx(np.mean(errors))
    assert "msis" in json.loads(out)["metrics"]


SAVED = {
    "plain.csv": lambda frame, path: frame.to_csv(path, index=False),
    "indexed.csv": lambda frame, path: frame.to_csv(path),
    "german.csv": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y", encoding="utf-8-sig"
    ),
    "windows.tsv": lambda frame, path: frame.to_csv(
        path, index=False, sep="\t", encoding="utf-16", lineterminator="\r\n"
    ),
    "zipped.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "book.xlsx": lambda frame, path: frame.replace("=1+1", "'=1+1").to_excel(path, index=False),
    "typed.parquet": lambda frame, path: frame.astype({frame.columns[0]: "category"}).to_parquet(
        path
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_how_a_table_is_saved_and_ordered_changes_nothing(run, name):
    data = panel()
    clean = evaluate(TASK, forecast_of(data), make_reference(TASK, data, horizon=3, season=2))
    SAVED[name](data.sample(frac=1, random_state=0), f"data_{name}")
    SAVED[name](forecast_of(data).sample(frac=1, random_state=0), name)
    assert run(f"reference {TASK} data_{name} {SPLIT} --output ref.json")[0] == 0
    files = f"--inputs {name} --reference ref.json"
    assert run(f"score {TASK} {files} --output report.json") == (0, "", "")
    report = json.loads(Path("report.json").read_text())
    assert report["metrics"]["mase"] == expected_mase(data)
    assert report["provenance"]["inputs_sha256"] == clean.provenance["inputs_sha256"]
    assert run(f"validate {TASK} {files}")[0] == run(f"verify --report report.json {files}")[0] == 0
    assert run(f"compare {TASK} --a {name} --b {name} --reference ref.json")[0] == 0


def test_an_absent_row_is_a_gap_like_an_empty_value():
    data, holes = panel(), [4, 12, 20]
    emptied = data.assign(y=data.y.mask(data.index.isin(holes)))
    references = [
        make_reference(TASK, one, horizon=3, season=2) for one in (emptied, data.drop(holes))
    ]
    assert_equal(references[0].fields, references[1].fields)
    for reference in references:
        report = evaluate(TASK, forecast_of(data), reference)
        assert report.metrics["mase"] == expected_mase(emptied)
        assert report.inputs_summary["n_forecast_points"] == 8


def test_a_lone_series_is_named_after_its_values(run):
    data = panel(ids=["sold"])
    data[["ds", "y"]].set_axis(["Month", "sold"], axis=1).to_csv("data.csv", index=False)
    forecast_of(data).to_csv("f.csv", index=False)
    told = run(f"reference {TASK} data.csv {SPLIT} --output ref.json")[2]
    assert "1 series of 14 periods in all, ending at 2024-02-01, and no missing values" in told
    report = json.loads(run(f"score {TASK} --inputs f.csv --reference ref.json")[1])
    assert report["metrics"]["mase"] == expected_mase(data)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: f[f.series_id != "007"], "omits '007'"),
        (lambda f: f.iloc[1:], "series '007' omits 2023-12-01"),
        (lambda f: pd.concat([f, f.iloc[:1]]), "series '007' repeats 2023-12-01"),
        (lambda f: pd.concat([f, f.iloc[:1].assign(series_id="new")]), "adds 'new'"),
        (lambda f: f.assign(timestamp=f.timestamp + pd.DateOffset(months=1)), "adds 2024-03-01"),
        (lambda f: f.assign(**{"q_0.2": 99}), r"series\['007'\]: quantiles cross at step 1"),
        (lambda f: f.assign(**{"q_0.9": None}), "should be a finite number"),
        (lambda f: f.drop(columns="q_0.3"), "needs a column 'q_0.3'"),
        (lambda f: f.assign(y=f["q_0.5"]), r"series\['007'\].actual: differs"),
    ],
)
def test_a_bent_forecast_table_is_refused_by_name(change, cause):
    reference = make_reference(TASK, panel(), horizon=3, season=2)
    with pytest.raises(InputError, match=cause):
        evaluate(TASK, change(forecast_of(panel())), reference)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d.drop(columns="unique_id"), "--id-col"),
        (lambda d: pd.concat([d, d[:1]]), "series '007' repeats 2023-01-01"),
        (lambda d: d.iloc[11:], "'007' has 3 periods, which leaves no history"),
        (lambda d: d.assign(ds=d.ds.dt.strftime("%d/%m/%Y")), "day or the month first"),
        (lambda d: d.assign(ds=d.ds.mask(d.index == 5, "2023-05-15")), "whole number of periods"),
        (lambda d: d.assign(ds=d.ds.mask(d.index == 5)), "row 6 has no ds"),
        (lambda d: d.assign(y=d.y.mask(d.ds > "2023-11-15")), "window 1 has no value to score"),
        (lambda d: d.assign(y=np.inf), "row 1 has 'inf' as y"),
        (lambda d: d.assign(ds=(d.index % 14).where(d.index != 13, 10**12)), "more than the limit"),
        (lambda d: d.rename(columns={"y": "sales"}), "--target"),
    ],
)
def test_data_that_could_be_misread_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        make_reference(TASK, change(panel()), horizon=3, season=2)


def test_columns_can_be_named():
    data = panel().set_axis(["shop", "month", "sales"], axis=1).assign(y=0)
    names = {"id_col": "shop", "time_col": "month", "target": "sales"}
    reference = make_reference(TASK, data, horizon=3, season=2, **names)
    assert evaluate(TASK, forecast_of(panel()), reference).metrics["mase"] == expected_mase(panel())


@pytest.mark.parametrize("as_index", [False, True])
def test_pandas_periods_in_parquet_keep_their_dates(run, as_index):
    data = panel(MONTHS.to_period())
    (data.set_index("ds") if as_index else data).to_parquet("data.parquet")
    forecast_of(data).to_parquet("f.parquet")
    assert (
        "ending at 2024-02-01" in run(f"reference {TASK} data.parquet {SPLIT} --output r.json")[2]
    )
    assert pd.read_parquet("r.public.parquet").ds[0] == "2023-01-01"
    report = json.loads(run(f"score {TASK} --inputs f.parquet --reference r.json")[1])
    assert report["metrics"]["mase"] == expected_mase(data)


def test_64_bit_ids_never_merge(tmp_path):
    def reference(ids):
        columns = {"unique_id": pa.array(ids), "ds": [1, 2, 3, 4, 5, 6], "y": [1.0] * 6}
        pq.write_table(pa.table(columns), tmp_path / "data.parquet")
        return make_reference(TASK, tmp_path / "data.parquet", horizon=1, season=1)

    ids = [2**62] * 3 + [2**62 + 1] * 3  # one float
    assert [one["id"] for one in reference(ids).fields["series"]] == [str(ids[0]), str(ids[-1])]
    with pytest.raises(InputError, match="row 6 has no unique_id"):
        reference([*ids[:-1], None])
    with pytest.raises(InputError, match="too large to be exact ids"):
        reference(list(map(float, ids)))


def test_a_gap_among_the_held_back_values_is_explained():
    days = pd.date_range("2024-01-01", periods=6)
    data = pd.DataFrame({"ds": days, "y": [1, None, 3, 4, 5, None]})
    with pytest.raises(ValueError, match="no value in 1 of the last 2 periods"):
        make_reference("forecasting", data, horizon=2, season=1)
    held = make_reference("quantile_forecasting", data, horizon=2, season=1)
    assert held.summary().endswith("2 missing values")
    held = make_reference("forecasting", data[:5], horizon=2, season=1)
    assert held.fields["series"][0]["actual"].tolist() == [4, 5]
