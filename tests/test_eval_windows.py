"""Rolling windows and extra columns, from the data to the leaderboard."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_eval_cli import FIXTURES, load

from airas_eval import (
    aggregate_reports,
    compare,
    evaluate,
    make_leaderboard,
    make_reference,
    verify_report,
)
from airas_eval.tasks.fields import InputError
from autohybts.cli import main as autohybts

TASK, DAYS = "forecasting", pd.date_range("2024-01-01", periods=60)
SPLIT = {"horizon": 4, "season": 7}
MAKE = f"reference {TASK} data.csv --horizon 4 --season 7 --windows 3 --output ref.json"


def shops(seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"unique_id": np.repeat(["a", "b"], 60), "ds": np.tile(DAYS, 2)})
    return data.assign(
        y=rng.normal(50, 5, 120).round(2),
        price=rng.choice([1.5, 2], 120),
        promo=rng.choice(["", "=flyer"], 120),
        visits=rng.integers(100, 200, 120),
        region=np.repeat(["007", "north"], 60),
        revenue=0,
    )


def forecasts(data, error=1, windows=3):
    """A table for each window, off by `error` times the window's number."""
    parts = [data[data.ds.isin(days)] for days in np.split(DAYS[-4 * windows :].values, windows)]
    return [p[["unique_id", "ds"]].assign(y_pred=p.y + k * error) for k, p in enumerate(parts, 1)]


def test_each_window_scores_like_a_reference_cut_there():
    data, parts = shops(), forecasts(shops())
    held = make_reference(TASK, data, **SPLIT, windows=3)
    report = evaluate(TASK, parts, held)
    for window, part in zip(report.windows, parts, strict=True):
        alone = evaluate(TASK, part, make_reference(TASK, data[data.ds <= part.ds.max()], **SPLIT))
        assert window.metrics == alone.metrics and window.inputs_summary == alone.inputs_summary
    for name, mean in report.metrics.items():
        assert mean == pytest.approx(np.mean([window.metrics[name] for window in report.windows]))
    whole = evaluate(TASK, pd.concat(parts), held)
    assert whole.windows == report.windows
    assert whole.provenance["inputs_sha256"] == report.provenance["inputs_sha256"]

    edited = report.to_dict()
    edited["windows"][1]["metrics"]["mase"] = 0.0
    assert verify_report(report, parts, held).ok
    assert verify_report(edited, parts, held).values[0].startswith("window 2: metrics.mase")
    one_long = evaluate(TASK, pd.concat(parts), make_reference(TASK, data, horizon=12, season=7))
    with pytest.raises(InputError, match="differ in series"):
        aggregate_reports([report, one_long])


def test_a_metric_that_one_window_lacks_has_no_mean():
    shop = {"id": "a", "history": [5, 5], "actual": [7, 9]}
    held = {"season_length": 1, "series": [shop], "windows": 2}
    report = evaluate(TASK, {"series": [{"id": "a", "forecast": [6, 9]}]}, held)
    assert "mase" in report.windows[1].metrics and "mase" not in report.metrics
    assert report.skipped["undefined_on_data"]["mase"].startswith("window 1: ")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: p[:2], "2 inputs were given.*the reference has 3 windows"),
        (lambda p: p[0], "omits 2024-02-22.*has 3 windows"),
        (lambda p: p[::-1], "window 1: .* omits 2024-02-18"),
        (lambda p: [*p[:2], p[2].assign(lo_95=0, hi_95=99)], "intervals for every window"),
    ],
)
def test_no_window_can_be_left_out_or_moved(change, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(
            TASK, change(forecasts(shops())), make_reference(TASK, shops(), **SPLIT, windows=3)
        )


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_public_file_holds_the_future_of_the_known_columns_only(run, suffix):
    data = shops()
    data.sample(frac=1, random_state=0).to_csv("data.csv", index=False, sep=";", decimal=",")
    roles = "--known price promo --past visits --static region"
    assert run(f"{MAKE} {roles} --public out.{suffix}")[0] == 0
    assert load("ref.json")["columns"]["past"] == ["visits"]
    for k in (1, 2, 3):
        file = f"out.{k}.{suffix}"
        public = pd.read_parquet(file) if suffix == "parquet" else pd.read_csv(file)
        public = public.sort_values(["unique_id", "ds"], ignore_index=True).fillna({"promo": ""})
        expected = data[data.ds < DAYS[48] + pd.Timedelta(days=4 * k)].drop(columns="revenue")
        expected = expected.astype({"visits": float, "ds": str}).reset_index(drop=True)
        expected.loc[expected.ds >= str(DAYS[44 + 4 * k].date()), ["y", "visits"]] = np.nan
        if suffix == "csv":
            expected = expected.replace("=flyer", "'=flyer")
        pd.testing.assert_frame_equal(public, expected, check_dtype=False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--known y", "'y' cannot play two roles"),
        ("--known price --past price", "'price' cannot play two roles"),
        ("--known copy", "would reveal the true values"),
        ("--static visits", "visits is not static: it changes in series 'a'"),
        ("--past absent", "needs a column 'absent'"),
        ("--target copy --past y", "has a column 'y' of its own"),
        ("--known price --public p.json", "need a public .csv or .parquet"),
        ("--windows 15", "leaves no history before the last 60"),
        ("--windows 0", "at least 1"),
        ("--cost-col price", "is for a table of candidates"),
    ],
)
def test_a_reference_that_would_mislead_is_not_written(run, options, cause):
    shops().assign(copy=shops().y).to_csv("data.csv", index=False)
    code, _, err = run(f"{MAKE} {options}")
    assert code == 1 and cause in err and list(Path().iterdir()) == [Path("data.csv")]


def test_the_forecaster_takes_the_windows_in_order(run):
    shops().to_csv("data.csv", index=False)
    assert "after handing in the forecast of window 2" in run(f"{MAKE} --known price")[2]
    for k in (1, 2, 3):
        line = f"forecast ref.public.{k}.csv --horizon 4 --known price --out {k}.csv"
        assert autohybts(line.split()) == 0
        assert run(f"validate {TASK} --inputs {k}.csv --reference ref.json --window {k}")[0] == 0
    assert run(f"validate {TASK} --inputs 1.csv --reference ref.json --window 2")[0] == 1
    files = "--inputs 1.csv 2.csv 3.csv --reference ref.json"
    assert run(f"score {TASK} {files} --output report.json") == (0, "", "")
    assert len(load("report.json")["windows"]) == 3
    assert run(f"verify --report report.json {files}")[0] == 0


def test_a_window_copied_from_a_later_public_file_is_told(run):
    shops().to_csv("data.csv", index=False)
    run(MAKE)
    pd.concat([*forecasts(shops(), 0)[:2], forecasts(shops())[2]]).to_csv("f.csv", index=False)
    told = run(f"score {TASK} --inputs f.csv --reference ref.json")[2].splitlines()
    assert [line[:45] for line in told] == [
        f"WARNING: window {k}: the predictions equal the " for k in (1, 2)
    ]


@pytest.mark.parametrize("cut_by_hand", [False, True])
def test_windows_are_no_independent_evidence(cut_by_hand):
    """Twelve wins would be significant, but they are on two data sets."""
    reports = {"naive": [], "mine": []}
    for data in (shops(0), shops(1)):
        for system, error in {"naive": 2, "mine": 1}.items():
            parts = forecasts(data, error, windows=6)
            cases = [(parts, make_reference(TASK, data, **SPLIT, windows=6))]
            if cut_by_hand:
                cases = [
                    (p, make_reference(TASK, data[data.ds <= p.ds.max()], **SPLIT)) for p in parts
                ]
            reports[system] += [evaluate(TASK, *case) for case in cases]
    board = make_leaderboard(reports=reports, metric="mase", baseline="naive")
    assert len(board.data_sets) == 2 and board.standings[0]["skill"] == pytest.approx(0.5)
    assert board.standings[0]["significantly_better_than"] == []
    assert ("12 references count as 2" in board.warnings[0]) == cut_by_hand


def test_compare_pairs_series_not_windows():
    held = make_reference(TASK, shops(), **SPLIT, windows=3)
    a, b = forecasts(shops()), forecasts(shops(), 2)
    paired = compare(TASK, a, b, held).comparisons["mase"]
    assert paired["n_examples"] == 2
    assert paired["mean_a"] == pytest.approx(evaluate(TASK, a, held).metrics["mase"])


def test_the_stored_public_part_of_a_window_is_written_alike(tmp_path):
    make_reference(TASK, FIXTURES / "reference_2_windows.json").save_public(tmp_path / "p.json")
    assert json.loads((tmp_path / "p.2.json").read_text()) == load(FIXTURES / "public_2.json")
