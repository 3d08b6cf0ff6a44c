"""The accuracy command, and the formats that it stores."""

import json
from pathlib import Path

import pandas as pd

from autohybts.benchmarks.accuracy import ensemble
from autohybts.benchmarks.accuracy import run as accuracy
from autohybts.benchmarks.accuracy.tables import accuracy_markdown

FIXTURES = Path(__file__).parent / "fixtures"


def test_an_interrupted_study_resumes_and_the_ensemble_is_reused(tmp_path, monkeypatch, capsys):
    fitted = []

    def last_value(history, horizon, season):
        fitted.append(len(history))
        if len(fitted) == 2:
            raise KeyboardInterrupt
        names = ("mean", "lo-80", "hi-80", "lo-95", "hi-95")
        columns = dict.fromkeys(names, [history[-1]] * horizon)
        return ensemble.EnsembleForecast(columns=columns, members=[], cpu_seconds=2.0)

    monkeypatch.setattr(ensemble, "_fit_ensemble", last_value)
    monkeypatch.chdir(tmp_path)
    command = (
        "--groups m3-other --series 4 --compared 3 --development --quiet --ensemble-cache cache "
        "--checkpoint study.sqlite --out rows.csv --summary result.json"
    )
    assert accuracy.main(command.split()) == 130
    assert accuracy.main([*command.split(), "--resume"]) == 0
    assert len(fitted) == 3 + 1

    result = json.loads(Path("result.json").read_text("utf-8"))
    assert capsys.readouterr().out.startswith(accuracy_markdown(result) + "\n\nRelative figures")
    mase = pd.read_csv("rows.csv").dropna(subset="series_id").groupby("arm")["mase"].mean()
    ratio = result["overall"]["whole group"]["ratio"]
    assert abs(ratio - mase["whole group"] / mase["ensemble"]) < 1e-9


def test_the_first_stored_formats_still_open():
    stored = ensemble.EnsembleForecast.model_validate_json(
        (FIXTURES / "ensemble_forecast_v1.json").read_bytes()
    )
    assert stored.members == list(ensemble.MEMBERS) and len(stored.columns["hi-95"]) == 4
    result = json.loads((FIXTURES / "accuracy_v1.json").read_text("utf-8"))
    assert "| M3 other | 2 of 12 |" in accuracy_markdown(result)
