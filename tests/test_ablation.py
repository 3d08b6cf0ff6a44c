"""The ablation's procedures, its short series, and its commands as the documentation gives them."""

import gc
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from autohybts.benchmarks import (
    PROCEDURES,
    AblationCase,
    ablation_report,
    benchmark_cases,
    run_ablation,
    run_case,
    synthetic_cases,
)
from autohybts.benchmarks.ablation.__main__ import main
from autohybts.benchmarks.ablation.design import fitting_step
from autohybts.data.layout import Layout
from autohybts.errors import InsufficientHistoryError
from autohybts.guarded.search.cache import UnitCache

DEMO = Path(__file__).parents[1] / "tools/protocols/ablation_demo.json"
CHEAP = {"base_models": ["naive", "seasonal_naive"], "correctors": ["linear"]}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words(flags):
    return [str(DEMO) if word == "DEMO" else word for word in flags.split()]


def test_each_pick_follows_from_the_snapshots():
    table = run_ablation(synthetic_cases(9, n=160, horizon=7), budget="small", space=CHEAP)

    for case in table.attrs["cases"]:
        full, simple, nested = case["attempts"][0]["snapshots"].values()
        rows = table[table.series_id == case["series_id"]].set_index("procedure")
        finalists = sorted(full["finalists"], key=lambda finalist: finalist["select_error"])
        base = next(f["candidate_id"] for f in finalists if f["spec"]["kind"] == "ModelSpec")
        ours, theirs = (
            np.mean([fold["errors"][entrant]["MASE"] for fold in nested["folds"]])
            for entrant in ("autohybts", "best_standalone")
        )
        assert rows.champion_id.to_dict() == {
            "lowest_error": finalists[0]["candidate_id"],
            "incremental": full["champion_id"],
            "incremental_simple": simple["champion_id"],
            "guarded_nested": full["champion_id"] if ours < theirs else base,
        }
        assert set(rows.best_base_id) == {base} and rows.complexity["incremental_simple"] <= 2
        inner_units = sum(fold["cost"]["units"] for fold in nested["folds"])
        assert rows.units["guarded_nested"] == rows.units["incremental"] + inner_units

    guarded = table[table.procedure == "guarded_nested"]
    assert set(guarded.fallback_reason) == {"none", "nested_not_better"}  # both paths were taken
    np.testing.assert_allclose(table.gain_vs_base, 1 - table.test_score / table.best_base_test)
    assert (table.seconds_nested.gt(0) == table.procedure.eq("guarded_nested")).all()


def test_a_perfect_best_base_leaves_the_gain_undefined():
    values = synthetic_cases(1, n=120, horizon=7)[0].values
    values.iloc[-7:] = values.iloc[-14:-7].to_numpy()
    table = run_ablation([AblationCase("repeats", values, 7, 7)], space=CHEAP)

    assert table.best_base_test.eq(0).all() and table.gain_vs_base.isna().all()
    counts = table.attrs["coverage"]["procedures"]["incremental"]
    assert (counts["n_metric_valid"], counts["n_paired"]) == (1, 0)


def test_no_unit_cache_outlives_its_case():
    def count_caches(_line=None):
        gc.collect()
        counts.append(sum(type(thing) is UnitCache for thing in gc.get_objects()))

    counts = []
    count_caches()
    run_ablation(synthetic_cases(2, n=80, horizon=7), space=CHEAP, progress=count_caches)
    assert counts == [counts[0]] * 3


def test_every_length_of_m3_monthly_holds_a_plan():
    layout = Layout(horizon=18, fold=2, season=12)
    for n in range(48, 127):
        assert replace(layout, origin_step=fitting_step(layout, n, 2)).origins_for(n) == 2


def test_short_series_run_and_report_their_nested_folds():
    cases = benchmark_cases("m3", "monthly", series_ids=["N1402", "N1876"])  # 50 and 123 points
    table = run_ablation(cases, space=CHEAP)

    short, long = table[table.procedure == "guarded_nested"].itertuples()
    assert (short.nested_folds, short.fallback_reason) == (0, "no_usable_fold")
    assert (short.champion_id, long.nested_folds) == (short.best_base_id, 2)
    assert ablation_report(table).n_no_nested_fold.tolist() == [0, 0, 0, 1]
    with pytest.raises(InsufficientHistoryError, match="has 50 values .* needs 108"):
        run_case(cases[0], 0, space={"origin_step": None})


def test_the_m4_command_gives_twelve_finite_rows_and_a_protocol(shared):
    flags = "--dataset m4-daily --series-ids D1 D2 D10 --out a.csv"
    command = [sys.executable, "-m", "autohybts.benchmarks.ablation", *flags.split()]
    environment = os.environ | {"AUTOHYBTS_M4_SOURCE": str(shared / "data/m4")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    table = pd.read_csv("a.csv")
    assert table.procedure.tolist() == list(PROCEDURES) * 3 and "3/3" in done.stderr
    assert np.isfinite(table.drop(columns="pruned_by").select_dtypes("number")).all(axis=None)
    protocol = json.loads(Path("a.csv.protocol.json").read_text())
    assert [series["series_id"] for series in protocol["series"]] == ["D1", "D2", "D10"]
    assert protocol["series"][0]["source"]["split"] == "official"


@pytest.mark.parametrize(
    ("flags", "n_rows"),
    [
        ("--dataset synthetic --series 1 --seeds 0 1 --plot a.png", 8),
        ("--config DEMO --checkpoint a.sqlite --on-error record", 24),
        ("--dataset tourism-yearly --series 1 --sampling-seed 3 --fold 1 --outer-folds 1", 4),
        ("--dataset m3-other --series 1 --preset research --budget smoke --origin-step 4", 4),
    ],
)
def test_commands_write_rows_and_strict_json(flags, n_rows, capsys):
    assert main([*words(flags), "--out", "new/a.csv", "--details"]) == 0
    printed = capsys.readouterr().out
    assert "Over series" in printed and printed.splitlines()[-1].startswith(
        ("No verdict", *PROCEDURES)
    )

    protocol = json.loads(Path("new/a.csv.protocol.json").read_text(), parse_constant=pytest.fail)
    assert len(pd.read_csv("new/a.csv")) == protocol["coverage"]["n_result_rows"] == n_rows
    assert {"configuration", "resolved_cases", "environment", "study_hash"} <= protocol.keys()
    assert Path("a.png").exists() == ("--plot" in flags)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--config DEMO --seeds 1", "excludes --seeds"),
        ("--config absent.json", "absent.json: No such file"),
        ("--dataset m3-other --series 2 --series-ids N2830", "not both"),
        ("--dataset m3-other --series 175", "has 174 series"),
        ("--seeds 1 1", "none twice"),
        ("--budget huge --on-error record", "Unknown budget 'huge'"),
        ("--fold 200", "has 386 values"),
        ("--plot a.doc", "Unknown kind of image file"),
        ("--out .", "is a folder"),
        ("--jobs 0", "positive integer"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(flags, cause, capsys):
    assert main(words(flags)) == 1
    assert cause in capsys.readouterr().err and not list(Path().iterdir())


def test_a_study_in_which_nothing_succeeds_still_gives_its_denominator(capsys):
    assert main(["--series", "2", "--fold", "200", "--on-error", "record", "--out", "a.csv"]) == 0
    assert "0 of 2 planned cases succeeded, 2 skipped" in capsys.readouterr().out
    assert ablation_report(pd.read_csv("a.csv")).empty
