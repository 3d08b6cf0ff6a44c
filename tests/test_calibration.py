"""The calibration study, and the policy that came of it."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from autohybts import AutoHybridExperiment, ConfigurationError, ModelError, Policy
from autohybts.benchmarks import (
    ControlCase,
    calibration_markdown,
    calibration_protocol,
    control_cases,
    read_checkpoint,
    run_calibration,
)
from autohybts.benchmarks.calibration import claims
from autohybts.benchmarks.calibration.__main__ import main
from autohybts.benchmarks.calibration.claim_tables import claims_markdown, read_claims


def test_an_interrupted_study_resumes_from_the_command_line(tmp_path):
    def interrupt(line):
        raise KeyboardInterrupt

    cases, checkpoint = control_cases(2, "confirmation"), tmp_path / "cal.sqlite"
    with pytest.raises(KeyboardInterrupt):
        run_calibration(cases, checkpoint=checkpoint, progress=interrupt)
    flags = "--series 2 --folds 2 3 5 --split confirmation --out cal.csv --checkpoint cal.sqlite"
    command = [sys.executable, "-m", "autohybts.benchmarks.calibration", *flags.split()]
    subprocess.run([*command, "--resume", "--jobs", "2"], cwd=tmp_path, check=True)

    resumed = read_checkpoint(checkpoint)
    pd.testing.assert_frame_equal(resumed, run_calibration(cases))
    assert len(pd.read_csv(tmp_path / "cal.csv")) == len(resumed) == 4 * 3 * 3
    assert pd.read_csv(tmp_path / "cal.csv.report.csv")["n_series"].tolist() == [2] * 18
    protocol = json.loads((tmp_path / "cal.csv.protocol.json").read_text())
    assert (protocol["split"], protocol["coverage"]["n_attempts"]) == ("confirmation", 4)


def test_a_replayed_policy_decides_as_the_experiment_does():
    cases = control_cases(4)[1::2]
    models = {"base_models": ["naive", "seasonal_naive"], "correctors": ["linear"]}
    options = {"fh": 7, "fold": 5, "budget": "smoke", "residual_windows": [7], "alphas": [1.0]}
    direct = [
        AutoHybridExperiment(**options, **models, policy=policy)
        .fit(case.values)
        .compare_models()
        .best.name
        for case in cases
        for policy in (None, Policy(), Policy(significance_alpha=0.05))
    ]
    assert run_calibration(cases, folds=[5])["champion"].tolist() == direct
    assert direct[1::3] != direct[2::3]


def test_the_external_test_is_never_read():
    case = control_cases(1)[1]
    spoilt = case.values.copy()
    spoilt.iloc[-7:] = 1e6
    tables = [
        run_calibration([c], [3]) for c in (case, ControlCase(case.series_id, case.control, spoilt))
    ]
    first, second = (table.attrs["cases"][0]["attempts"][0]["snapshots"] for table in tables)
    assert first and first == second and tables[0].equals(tables[1])


def test_every_hybrid_family_is_a_comparison():
    include = ("standalone", "residual", "decomposition")
    table = run_calibration(control_cases(1), [2], include=include)
    assert table["hybrid_comparisons"].eq(2).all()


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"policies": {"mine": {"gain": 0.1}}}, "Unknown policy setting 'gain'"),
        ({"policies": {}}, "policies must not be empty"),
        ({"folds": [0]}, "number of origins"),
        ({"budget": "huge"}, "Unknown budget"),
        ({"include": ["residual"]}, "must hold 'standalone'"),
        ({"window": 0}, "residual window"),
    ],
)
def test_a_wrong_design_is_refused_before_any_work(design, message):
    with pytest.raises(ConfigurationError, match=message):
        calibration_protocol(1, **design)


def test_too_many_origins_get_a_message(capsys):
    assert main(["--series", "1", "--folds", "30", "--quiet"]) == 1
    assert "has 293 values before the test set and needs 434" in capsys.readouterr().err


def test_a_summary_of_format_2_still_opens():
    table = calibration_markdown(Path(__file__).parent / "fixtures/calibration_summary_v2.json")
    assert "False accepts: random walk" in table and "94.0% (188 of 200" in table


def test_the_default_refuses_noise_that_the_plain_rule_accepts_on_few_origins():
    table = run_calibration(control_cases(30, controls=["white_noise"]), folds=[3])
    accepted = table.groupby("policy")["champion_is_hybrid"].sum()
    assert accepted["default"] <= 1 < accepted["rule"]


def test_the_study_of_claims_resumes(tmp_path):
    def interrupt(line):
        raise KeyboardInterrupt

    design = {"panels": {1: 2, 3: 1}, "controls": ["+2 on 10 holidays"], "checked": 0}
    checkpoint, ran = tmp_path / "claims.sqlite", []
    with pytest.raises(KeyboardInterrupt):
        claims.run_claims(**design, checkpoint=checkpoint, progress=interrupt)
    resumed = claims.run_claims(**design, checkpoint=checkpoint, resume=True, progress=ran.append)
    assert len(ran) == 2 and resumed["holiday"].iloc[-1] == 3
    pd.testing.assert_frame_equal(resumed, claims.run_claims(**design))


def test_the_study_stops_if_the_forecaster_claims_more_than_its_first_stage(monkeypatch):
    monkeypatch.setattr(claims, "_first_stage", lambda forecaster, panel: [set()])
    with pytest.raises(ModelError, match="other claims"):
        claims.run_claims({1: 1}, controls=["+2 on a weekday, 10 weeks"])


def test_claims_of_format_1_still_open():
    fixtures = Path(__file__).parent / "fixtures"
    rates, losses = read_claims(fixtures / "claims_summary_v1.json")
    assert "93.5% (89.1% to 96.5%)" in claims_markdown(rates, ["control", "claim"])
    assert losses["count"].tolist() == [20] * 4
    rows = read_checkpoint(fixtures / "claims_checkpoint_v1.sqlite")
    assert rows["schema"].eq("claims/1").all()
    assert claims.claim_rates(rows)["rate"].tolist() == [1.0]
