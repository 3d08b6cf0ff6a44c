"""The stored results behind notebooks 09 and 11, and the sentences that are made of them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from autohybts.benchmarks import read_checkpoint
from autohybts.errors import DataValidationError
from nbs import _ablation, _calibration

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_factorial_checkpoint_of_format_1_still_opens():
    rows = read_checkpoint(FIXTURES / "factorial_checkpoint_v1.sqlite")
    assert rows.attrs["protocol"]["schema"] == "factorial/1"
    assert set(_ablation.RULES) <= set(rows["rule"])
    chosen = rows.set_index(["bases", "origins", "rule"]).loc["simple", "many", "lowest_error"]
    assert (chosen["champion"], chosen["n_origins"]) == ("naive-knn", 7)
    assert_allclose(chosen["test_score"], 1.436329, rtol=1e-6)


def test_a_ladder_checkpoint_of_format_1_still_opens():
    rows = read_checkpoint(FIXTURES / "ladder_checkpoint_v1.sqlite")
    assert rows.attrs["protocol"]["schema"] == "ladder/1"
    steps = _ablation.ladder_differences(rows.assign(group="daily"))
    assert_allclose(np.exp(steps[_ablation.EFFECTS]), [0.059685 / 0.719836], rtol=1e-4)


def test_an_ablation_summary_of_format_2_still_opens():
    parts = _ablation.summary(FIXTURES / "ablation_summary_v2.json")
    assert list(parts) == ["factorial", "default", "ladder_competitions", "ladder_working"]
    assert parts["factorial"]["coverage"]["n_planned_cases"] == 288
    with pytest.raises(DataValidationError, match="ablation-summary/2"):
        _ablation.summary(FIXTURES / "calibration_summary_v2.json")


@pytest.mark.parametrize(
    ("ratios", "words"),
    [
        ([0.79, 0.8, 0.81], "lowers the error by 20%"),
        ([1.09, 1.1, 1.11], "raises the error by 10%"),
        ([0.996, 0.996, 0.996], "lowers the error by 0.4%"),
        ([0.5, 0.9, 1.5], "makes no measurable difference"),
    ],
)
def test_the_ablations_words_follow_its_figures(ratios, words):
    assert _ablation.effect(pd.Series(np.log(ratios)), interval=False) == words


def test_the_calibrations_answer_follows_its_figures(tmp_path, monkeypatch):
    summary = json.loads((FIXTURES / "claims_summary_v1.json").read_bytes())
    for row in summary["rates"]:
        row["rate"] = 0.25 if row["outcome"] == "false" else 0.5
    monkeypatch.setattr(_calibration, "CLAIMS", tmp_path / "claims.json")
    _calibration.CLAIMS.write_text(json.dumps(summary))
    answer = _calibration.calibration_answer()
    assert "not there in 25.0% of cases" in answer and "at least 50.0% of cases" in answer
