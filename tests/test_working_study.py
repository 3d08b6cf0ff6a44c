"""The study on working data: what a forecaster sees, how it is scored, and the command."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsforecast.models import SeasonalNaive

from autohybts.benchmarks.working import main, run_working, summarise_working, working_markdown
from autohybts.distributions.forecast import Refusal
from autohybts.distributions.outside import StatsForecastModel
from autohybts.errors import AutoHybridError, DataValidationError, ModelError

FIXTURE = Path(__file__).parent / "fixtures/working_v1.json"
DAYS, HORIZON, WINDOWS = 60, 4, 2
TASK = {"freq": "D", "season": 5, "horizon": HORIZON, "windows": WINDOWS, "licence": "made up"}


def write_folder(folder, change=lambda rows: rows):
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=DAYS)
    rows = pd.concat(
        pd.DataFrame({"unique_id": name, "ds": days, "y": 50 + rng.normal(size=DAYS)})
        for name in ("007", "b")
    ).reset_index(drop=True)
    rows = change(rows.assign(offer=rng.choice(["none", "half"], len(rows)), visits=rows.y))
    shops = {"name": "shops", "known_covariates": ["offer"], "past_covariates": ["visits"]}
    tasks = [TASK | shops | {"country": "AU", "subdivision": "VIC"}, TASK | {"name": "plain"}]
    (folder / "tasks.json").write_text(json.dumps(tasks))
    for task in tasks:
        rows.sample(frac=1, random_state=0).to_parquet(folder / f"{task['name']}.parquet")
    return rows


def seasonal_naive(task):
    return StatsForecastModel(SeasonalNaive(task.season), "seasonal_naive", (20, 40, 60, 80))


@dataclass
class Spy:
    """Answers as seasonal naive does, and keeps what it was shown."""

    refuses: str = ""
    seen: list = field(default_factory=list)
    name = "spy"

    def __call__(self, task):
        self.task = task
        return self

    def identity(self):
        return {}

    def forecast(self, panel, horizon, **options):
        self.seen.append(panel)
        for one in seasonal_naive(self.task).forecast(panel, horizon, **options):
            yield Refusal(one.series_id, "Too hard.") if one.series_id == self.refuses else one


@pytest.mark.parametrize(("development", "origins"), [(False, [52, 56]), (True, [44, 48])])
def test_a_forecaster_sees_the_past_and_the_known_columns_only(tmp_path, development, origins):
    rows, spy = write_folder(tmp_path), Spy()
    run_working(tmp_path, spy, tasks=["shops"], development=development)
    assert spy.task.holidays == "AU-VIC"
    for panel, origin in zip(spy.seen, origins, strict=True):
        assert [series.series_id for series in panel] == ["007", "b"]
        assert panel[0].values.tolist() == rows.y[:origin].tolist()
        assert {k: list(v) for k, v in panel[0].known.items()} == {
            "offer": rows.offer[: origin + HORIZON].tolist()
        }
        assert panel[0].past["visits"].tolist() == rows.visits[:origin].tolist()
        assert panel[0].calendar.season == 7  # its own, not the task's


def test_development_does_not_depend_on_the_scored_periods(tmp_path):
    def study(change):
        write_folder(tmp_path, change)
        table = run_working(tmp_path, seasonal_naive, development=True)
        return table.attrs["protocol"]["study_hash"], table["sql"].tolist()

    def spoil(first):
        return lambda rows: rows.assign(y=rows.y.mask(rows.index % DAYS >= first, 0))

    assert study(spoil(DAYS)) == study(spoil(DAYS - WINDOWS * HORIZON)) != study(spoil(51))


def test_a_refusal_leaves_no_summary_unless_its_series_is_not_scored(tmp_path):
    write_folder(tmp_path)
    with pytest.raises(ModelError, match="no forecast for 'b'. Too hard."):
        run_working(tmp_path, Spy(refuses="b"))
    with pytest.raises(DataValidationError, match="no summary to trust"):
        summarise_working(run_working(tmp_path, Spy(refuses="b"), on_error="record"))
    write_folder(tmp_path, lambda rows: rows.assign(y=rows.y.mask(rows.unique_id == "b", 3)))
    refusing, answering = (run_working(tmp_path, spy) for spy in (Spy(refuses="b"), Spy()))
    assert refusing[["sql", "held_80"]].equals(answering[["sql", "held_80"]])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.drop(index=9), "'007' needs one row for each period"),
        (lambda rows: rows.drop(columns="offer"), "Cannot read .*offer"),
        (lambda rows: rows.assign(y=1.0), "No series has both a scale"),
    ],
)
def test_a_folder_that_cannot_be_scored_is_refused(tmp_path, change, cause):
    write_folder(tmp_path, change)
    with pytest.raises(AutoHybridError, match=cause):
        run_working(tmp_path, seasonal_naive)


def test_the_command_compares_with_the_peers_and_resumes(tmp_path, capsys):
    write_folder(tmp_path)
    peers = run_working(tmp_path, seasonal_naive)
    peers.to_csv(tmp_path / "peers.csv", index=False)
    out, summary = tmp_path / "out/rows.csv", tmp_path / "out/summary.json"
    line = [str(tmp_path), "--quiet", "--out", str(out), "--summary", str(summary)]
    saved = [*line, "--checkpoint", str(tmp_path / "study.sqlite")]
    assert main(saved) == 0
    rows, result = pd.read_csv(out), json.loads(summary.read_text())
    assert list(rows) == ["task", "window", "system", "sql", "mase", "held_80", "cpu_seconds"]
    ratios = rows.groupby("task").sql.mean() / peers.groupby("task").sql.mean()
    assert result["peers"]["seasonal_naive"]["sql_ratio"] == pytest.approx(ratios.prod() ** 0.5)
    assert working_markdown(result) in capsys.readouterr().out
    assert result.keys() == json.loads(FIXTURE.read_text()).keys()
    assert str(tmp_path) not in summary.read_text()

    assert main([*saved, "--resume"]) == 0
    assert pd.read_csv(out).equals(rows)  # CPU time included, so nothing ran again
    assert main([*saved, "--resume", "--development"]) != 0
    assert main([*line, "--development", "--tasks", "plain"]) == 0
    result = json.loads(summary.read_text())
    assert (list(result["tasks"]), result["peers"]) == (["plain"], {})
    assert main([*line, "--tasks", "absent"]) != 0
    assert main([str(tmp_path), "--out", str(tmp_path / "peers.csv")]) != 0


def test_the_last_windows_are_compared_with_the_same_of_the_peers(tmp_path):
    write_folder(tmp_path)
    every, last = (run_working(tmp_path, seasonal_naive, last=count) for count in (None, 1))
    assert list(last.sql) == list(every.groupby("task", sort=False).sql.last())
    assert summarise_working(last, every)["peers"]["seasonal_naive"]["sql_ratio"] == 1


def test_another_run_can_be_a_peer(tmp_path):
    write_folder(tmp_path)
    earlier, summary = tmp_path / "earlier.csv", tmp_path / "summary.json"
    line = [str(tmp_path), "--quiet", "--last", "1", "--tasks", "plain"]
    assert main([*line, "--out", str(earlier)]) == 0
    line += ["--peer", "before", str(earlier)]
    assert main([*line, "--summary", str(summary)]) == 0
    assert json.loads(summary.read_text())["peers"]["before"]["sql_ratio"] == pytest.approx(1)
    assert main([*line, "--development"]) != 0
    assert main([*line, "--out", str(earlier)]) != 0


def test_workers_give_the_same_scores(tmp_path):
    write_folder(tmp_path)

    def naive(task):  # local, so that it travels to the workers by value
        return StatsForecastModel(SeasonalNaive(1), "naive", (80,))

    serial, parallel = (run_working(tmp_path, naive, n_jobs=n)["sql"] for n in (1, 2))
    assert serial.tolist() == parallel.tolist()


def test_a_stored_summary_still_opens():
    stored = json.loads(FIXTURE.read_text())
    assert "| `seasonal_naive` | " in working_markdown(stored)
    assert "| `shops` | " in working_markdown(stored, by_task=True)


def test_seasonal_naive_scores_as_it_did_for_the_peers(shared):
    folder, tasks = shared / "data/working", ["carparts", "ilinet", "orange_juice"]
    ours = run_working(folder, seasonal_naive, tasks=tasks).set_index(["system", "task", "window"])
    theirs = pd.read_csv(folder / "peers.csv", index_col=ours.index.names).loc[ours.index]
    for score in ("sql", "mase", "held_80"):
        np.testing.assert_allclose(ours[score], theirs[score], atol=2e-6, err_msg=score)
