"""A researcher's own data and own methods in an ablation."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from autohybts import AutoHybridForecaster, ConfigurationError, Forecast, Refusal
from autohybts.benchmarks import (
    PROCEDURES,
    CheckpointError,
    ablation_report,
    compare_procedures,
    run_ablation,
)
from autohybts.benchmarks.ablation.__main__ import main

CHEAP = {"base_models": ["naive", "seasonal_naive"], "correctors": ["linear"]}
MONTHS = pd.date_range("2015-01-01", periods=48, freq="MS", name="month")
METHODS = """
WINDOW = 3

def recent_mean(history, horizon):
    return [history[-WINDOW:].mean()] * horizon
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shops(n=3):
    rng, wave = np.random.default_rng(0), 10 * np.sin(np.arange(48) * np.pi / 6)
    columns = {f"shop {i}": 100 * (i + 1) + wave + rng.normal(size=48).cumsum() for i in range(n)}
    return pd.DataFrame(columns, MONTHS).round(2)


def last(history, horizon):
    return [history.iloc[-1]] * horizon


def alone(data, procedures, **options):
    return run_ablation(data, horizon=4, procedures=procedures, searches=False, **options)


def untimed(table):
    return table.filter(regex="^(?!seconds)").reset_index(drop=True)


class Spy:
    """Keeps every number that it can reach, and spoils what it is given."""

    name = "spy"

    def __init__(self):
        self.panels, self.seen = [], []

    def identity(self):
        return {}

    def look(self, values):
        while isinstance(values.base, np.ndarray):
            values = values.base
        self.seen += values.ravel().tolist()
        values[...] = 0

    def function(self, history, horizon):
        self.look(history.to_numpy())
        return [1.0] * horizon

    def forecast(self, panel, horizon, *, seed, workers):
        self.panels.append(len(panel))
        for series in panel:
            self.look(series.values)
            yield Forecast(series.series_id, np.ones(horizon), np.ones(horizon))


def test_a_path_a_frame_and_a_dict_give_the_same_rows():
    frame = shops(2)
    frame.to_csv("wide.csv")
    long = frame.reset_index().melt("month", var_name="shop", value_name="sales").assign(staff=2)
    long.to_csv("long.csv", sep=";", decimal=",", index=False)
    expected = untimed(run_ablation("wide.csv", horizon=4, space=CHEAP))

    assert expected.procedure.tolist() == list(PROCEDURES) * 2
    y = frame["shop 0"].to_numpy()
    scale = np.abs(y[12:44] - y[:32]).mean()
    assert_allclose(expected.naive_test[0], np.abs(y[44:] - y[43]).mean() / scale)
    for data, reading in [(frame, {}), (dict(frame), {}), (Path("long.csv"), {"target": "sales"})]:
        table = run_ablation(data, horizon=4, space=CHEAP, **reading)
        pd.testing.assert_frame_equal(untimed(table), expected)


def test_a_gap_in_the_test_is_not_scored_and_an_unreadable_series_is_named():
    frame = shops(1).assign(odd=lambda frame: np.resize(["5", "6", "7-8"], len(frame)))
    frame.iloc[45, 0] = np.nan
    with pytest.warns(UserWarning, match="leaves out 'odd'"):
        table = run_ablation(
            dict(frame), horizon=4, space=CHEAP | {"metrics": ["MAE"]}, procedures={"last": last}
        )
    y = frame["shop 0"].to_numpy()
    assert_allclose([*table.naive_test, table.test_score[4]], np.nanmean(np.abs(y[44:] - y[43])))


def test_other_procedures_see_no_test_value_and_change_no_other_row():
    frame, spy = shops(), Spy()
    frame.iloc[-4:] += 10_000
    procedures = {"panel": spy, "function": spy.function, "last": last}
    table = run_ablation(frame, horizon=4, space=CHEAP, procedures=procedures)

    assert spy.panels == [3] and len(spy.seen) == 2 * 3 * 44 and min(spy.seen) > 0
    assert max(spy.seen) < 1000
    assert table.query("procedure == 'last'").eval("test_score == naive_test").all()
    four = untimed(table[table.procedure.isin(PROCEDURES)])
    plain = untimed(run_ablation(frame, horizon=4, space=CHEAP))
    pd.testing.assert_frame_equal(four, plain, check_dtype=False)


def test_the_anchored_row_is_what_the_forecaster_gives_for_the_whole_panel():
    frame = shops(12).assign(flat=5.0)
    table = alone(frame, {}, anchored=True, seeds=[7], space={"metrics": ["MAE"]})

    made = AutoHybridForecaster(fh=4, session_id=7).fit(frame[:-4]).predict()
    errors = made.pivot(index="timestamp", columns="series_id", values="y_pred") - frame[-4:]
    rows = table.set_index("series_id")
    assert_allclose(rows.test_score, errors.abs().mean()[rows.index])
    assert rows.is_hybrid.any() and not rows.is_hybrid["flat"]


def test_failures_count_against_that_procedure_alone():
    def picky(history, horizon):
        if history.name == "shop 1":
            raise ValueError("no fit")
        return last(history, horizon)

    class Refusing(Spy):
        def forecast(self, panel, horizon, *, seed, workers):
            return (Refusal(series.series_id, "too short") for series in panel)

    procedures = {"last": last, "picky": picky, "nan": lambda y, h: [np.nan] * h, "no": Refusing}
    table = alone(shops(), procedures)

    coverage = table.attrs["coverage"]["procedures"]
    assert [counts["n_metric_valid"] for counts in coverage.values()] == [3, 2, 0, 0]
    assert {"ValueError: no fit", "too short"} < set(table.test_failure)
    assert compare_procedures(table).errors.n_unscored.to_dict() == {
        "last": 0,
        "picky": 1,
        "nan": 3,
        "no": 3,
    }
    table.to_csv("rows.csv")
    assert ablation_report(pd.read_csv("rows.csv")).n_rows.tolist() == [3] * 4


def test_a_bug_is_raised_unless_errors_are_recorded():
    procedures = {"last": last, "buggy": lambda history, horizon: history.attrs["lags"]}
    with pytest.raises(KeyError, match="procedure 'buggy'"):
        alone(shops(), procedures)
    table = alone(shops(), procedures, on_error="record")
    assert table.test_failure.tolist() == ["none", "KeyError: 'lags'"] * 3


def test_answers_out_of_order_are_refused():
    class Reversed(Spy):
        def forecast(self, panel, horizon, **options):
            return super().forecast(panel[::-1], horizon, **options)

    with pytest.raises(ConfigurationError, match="in the panel's order"):
        alone(shops(), {"reversed": Reversed()}, on_error="record")


def test_a_resumed_study_on_two_processes_gives_the_unbroken_rows():
    def interrupt(line):
        raise KeyboardInterrupt

    options = {"anchored": True, "seeds": [0, 1]}
    with pytest.raises(KeyboardInterrupt):
        alone(shops(), {"last": last}, checkpoint="s.sqlite", progress=interrupt, **options)
    options_now = options | {"checkpoint": "s.sqlite", "resume": True}
    resumed = alone(shops(), {"last": last}, n_jobs=2, **options_now)

    pd.testing.assert_frame_equal(
        untimed(resumed), untimed(alone(shops(), {"last": last}, **options))
    )
    with pytest.raises(CheckpointError, match="other_procedures.last"):
        alone(shops(), {"last": lambda y, h: [y.iloc[-2]] * h}, **options_now)
    with pytest.raises(CheckpointError, match="the values of case series_id=shop 0"):
        alone(shops() + 1, {"last": last}, **options_now)


def test_the_command_with_a_file_and_a_module_of_methods():
    def run(flags):
        command = [sys.executable, "-B", "-m", "autohybts.benchmarks.ablation", *flags.split()]
        return subprocess.run(command, capture_output=True, text=True)

    shops(8).to_csv("sales.csv")
    Path("methods.py").write_text(METHODS)
    study = (
        "--dataset sales.csv --horizon 4 --no-searches --checkpoint s.sqlite --procedure "
        "methods:recent_mean --procedure statsforecast.models:SeasonalNaive"
    )
    done = run(f"{study} --out a.csv --tables a.md --tables a.tex --diagram a.svg")

    assert done.returncode == 0, done.stderr
    rows = pd.read_csv("a.csv")
    assert rows.procedure.tolist() == ["recent_mean", "SeasonalNaive"] * 8
    assert_allclose(rows.test_score[1::2], rows.seasonal_naive_test[1::2])
    found = compare_procedures(rows, metric="MASE")
    assert done.stdout.endswith(f"{found}\n") and Path("a.md").read_text() == found.to_markdown()
    assert r"recent\_mean &" in Path("a.tex").read_text() and Path("a.svg").stat().st_size
    Path("methods.py").write_text(METHODS.replace("3", "4"))
    assert "other_procedures.recent_mean" in run(f"{study} --resume").stderr


def test_a_configuration_says_what_the_flags_say():
    Path("study").mkdir()
    shops(2).to_csv("study/sales.csv", date_format="%d/%m/%Y")
    design = {"dataset": "sales.csv", "horizon": 4, "target": "shop 1", "date_order": "dmy"}
    Path("study/design.json").write_text(json.dumps(design | {"seasonal_period": 6}))
    flags = "--dataset study/sales.csv --horizon 4 --date-order dmy --season 6 --out b.csv"

    assert main(["--config", "study/design.json", "--out", "a.csv"]) == 0
    assert main([*flags.split(), "--target", "shop 1"]) == 0
    rows, y = pd.read_csv("a.csv"), shops(2)["shop 1"].to_numpy()
    pd.testing.assert_frame_equal(untimed(rows), untimed(pd.read_csv("b.csv")))
    scale = np.abs(y[6:44] - y[:38]).mean()
    assert_allclose(rows.seasonal_naive_test, np.abs(y[44:] - y[38:42]).mean() / scale)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--dataset sales.csv", "needs a horizon"),
        ("--dataset absent.csv --horizon 4", "absent.csv"),
        ("--dataset sales.csv --horizon 48", "the test set alone needs 48"),
        ("--dataset sales.csv --horizon 4 --out sales.csv", "would overwrite"),
        ("--dataset sales.csv --horizon 4 --target price", "price"),
        ("--dataset sales.csv --horizon 4 --series 4", "has 3 series"),
        ("--dataset m3-other --horizon 4", "horizon applies to a file"),
        ("--procedure absent:method", "Cannot import absent:method"),
        ("--procedure math:pi", "not a function"),
        ("--procedure math:pow --procedure operator:pow", "same name"),
        ("--no-searches", "at least one procedure"),
        ("--no-searches --anchored --fold 3", "fold has no effect"),
        ("--tables a.xlsx", "Unknown kind of table file"),
        ("--plot a.png --diagram a.png", "would overwrite"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(flags, cause, capsys):
    shops().to_csv("sales.csv")
    assert main(flags.split()) == 1
    assert cause in capsys.readouterr().err and [*Path().iterdir()] == [Path("sales.csv")]


def test_known_columns_reach_a_forecaster_and_need_one():
    class Priced(Spy):
        def forecast(self, panel, horizon, *, seed, workers):
            for series in panel:
                path = 2 * series.known["price"][len(series) :][:horizon]
                yield Forecast(series.series_id, path, path)

    frame = pd.DataFrame({"price": shops(1)["shop 0"]}).eval("sales = 2 * price")
    reading = {"target": "sales", "known": ["price"]}
    assert alone(frame, {"priced": Priced}, **reading).test_score.tolist() == [0]
    with pytest.raises(ConfigurationError, match="can use known columns"):
        alone(frame, {"last": last}, **reading)
