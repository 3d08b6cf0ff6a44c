"""The M4 Daily development pilot, by its two commands."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from interface import assert_same_form

from autohybts.benchmarks import audit, read_checkpoint
from autohybts.benchmarks.ablation import __main__ as command
from autohybts.datasets import synthetic_daily

ROOT = Path(__file__).resolve().parents[1]
PILOT = ROOT / "tools/protocols/m4_daily_development_pilot.json"
FILES = ("M4-info.csv", "Train/Daily-train.csv")


@pytest.fixture
def source(tmp_path, monkeypatch):
    """An M4 folder that will never hold a test file."""
    (tmp_path / "m4/Train").mkdir(parents=True)
    monkeypatch.setenv("AUTOHYBTS_M4_SOURCE", str(tmp_path / "m4"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "m4"


def make_up(source, **series):
    rows = [",".join([name, *map(str, values)]) for name, values in series.items()]
    (source / FILES[1]).write_text("\n".join(rows))
    (source / FILES[0]).write_text(
        "M4id,category,SP\n" + "".join(f"{s},Other,Daily\n" for s in series)
    )


def python(*arguments):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_the_pilot_runs_on_m4_without_the_official_test(shared, source):
    for name in FILES:
        shutil.copy(shared / "data/m4" / name, source / name)
    done = python(
        *("-m", "autohybts.benchmarks.ablation", "--config", PILOT),
        *("--out", "pilot.csv", "--checkpoint", "pilot.sqlite"),
    )
    assert "warning: D3: The data has room for only 3 of" in done.stderr
    rows, audited = pd.read_csv("pilot.csv"), pd.read_csv("pilot.csv.audit.csv")
    assert len(rows) == 12 and np.isfinite(rows["test_score"]).all()
    assert rows["origins"][::4].tolist() == audited["main_origins"].tolist() == [7, 7, 3]

    oldest_inner = [
        case["attempts"][0]["snapshots"]["nested"]["folds"][0]["snapshot"]["origins_per_layer"]
        for case in read_checkpoint("pilot.sqlite").attrs["cases"]
    ]
    assert oldest_inner == audited["inner_origins"].tolist() == [7, 7, 2]

    cases = json.loads(Path("pilot.csv.protocol.json").read_text())["series"]
    assert [case["length"] for case in cases] == [730, 730, 130]
    assert [case["source"]["original_length"] for case in cases] == [1006, 1006, 130]
    hashes = {name: hashlib.sha256((source / name).read_bytes()).hexdigest() for name in FILES}
    for provenance in (case["source"] for case in cases):
        assert provenance["source_hashes"] == hashes and provenance["audit"]["passed"]
        assert (provenance["split"], provenance["tail_limit"]) == ("development_tail", 730)


def test_the_audit_tool(source):
    make_up(source, D1=synthetic_daily(1006), D2=synthetic_daily(1006), D3=synthetic_daily(130))
    tool = ROOT / "tools/audit_development_pilot.py"
    done = python(tool, "--config", PILOT, "--outdir", "audit", "--plot")
    assert "does not certify the calendar" in done.stdout
    assert pd.read_csv("audit/audit.csv")["main_origins"].tolist() == [7, 7, 3]
    assert Path("audit/audit.png").read_bytes().startswith(b"\x89PNG")
    cases = json.loads(Path("audit/audit.json").read_text())["cases"]
    assert [case["source"]["audit"]["inner_origins"] for case in cases] == [7, 7, 2]
    assert_same_form(ROOT / "tests/fixtures/audit_v1", Path("audit"))


@pytest.mark.filterwarnings("default")
def test_a_failed_audit_is_written_before_anything_trains(source, monkeypatch, capsys):
    def refuse(*arguments, **options):
        raise AssertionError("A model was trained.")

    monkeypatch.setattr("autohybts.guarded.search.evaluator.run_unit", refuse)
    make_up(source, D1=[1, "NaN", *range(200)], D2=synthetic_daily(200), D3=range(10))
    assert audit.main(["--config", str(PILOT), "--outdir", "audit"]) == 1
    assert "D1: Failed checks: finite_values" in capsys.readouterr().err
    assert command.main(["--config", str(PILOT), "--out", "pilot.csv"]) == 1
    for path in ("audit/audit.csv", "pilot.csv.audit.csv"):
        assert pd.read_csv(path)["passed"].tolist() == [False, True, False]


def test_the_audit_refuses_a_design_that_opens_the_test(source, capsys):
    Path("study.json").write_text('{"dataset": "m4-daily"}')
    assert audit.main(["--config", "study.json", "--outdir", "audit"]) == 1
    assert "Set development_only to true" in capsys.readouterr().err
