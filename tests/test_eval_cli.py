"""The airas-eval command, as a user runs it."""

import gzip
import hashlib
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest

from airas_eval import AggregateReport, ComparisonReport, files
from airas_eval.tasks import TASKS

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = sorted((ROOT / "examples").glob("*.json"))
FIXTURES = ROOT / "tests/fixtures/airas_eval"
LABELS = {"predicted_labels": [0, 1, 1, 0], "reference_labels": [0, 1, 1, 1]}


def save(name, content):
    Path(name).write_text(json.dumps(content))


def load(name):
    return json.loads(Path(name).read_text())


def test_version_is_that_of_the_project(run):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert run("--version") == (0, project["version"] + "\n", "")


def test_list(run):
    index = json.loads(run("list --json")[1])
    assert list(index) == list(TASKS) and index["binary_classification"]["n_metrics"] == 11
    assert list(json.loads(run("list search --json")[1])) == ["search"]
    assert all("input_schema" in task for task in json.loads(run("list --all --json")[1]).values())
    assert f"11 metrics  {index['binary_classification']['signature']}" in run("list")[1]
    assert "mean_anytime_regret" in run("list --all")[1]


@pytest.mark.parametrize(
    ("task", "metric", "value"),
    [
        ("nas_pre_training", "cost_to_best", 1060),
        ("nas_post_training", "hypervolume_2d", 1.8),
        ("forecasting", "interval_coverage", 1),
    ],
)
def test_examples_validate_score_and_verify(run, task, metric, value):
    example = ROOT / f"examples/{task}.json"
    assert run(f"validate {task} --inputs", example)[1].startswith(f"OK: {task} inputs valid; ")
    assert run(f"score {task} --output report.json --inputs", example) == (0, "", "")
    report, text = load("report.json"), Path("report.json").read_text()
    assert report["metrics"][metric] == pytest.approx(value)
    assert report["provenance"]["file_sha256"] == hashlib.sha256(example.read_bytes()).hexdigest()
    assert text == json.dumps(report, indent=2, sort_keys=True) + "\n"
    assert run(f"score {task} --inputs", example)[1] == text
    agreed = "input: match\nsignature: match\nvalues: match\n"
    assert run("verify --report report.json --inputs", example) == (0, agreed, "")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_the_schema_accepts_the_example_and_no_unknown_field(run, example):
    schema = json.loads(run(f"schema {example.stem}")[1])
    validator = jsonschema.Draft202012Validator(schema)
    assert validator.is_valid(load(example)) and not validator.is_valid(load(example) | {"x": 1})


def test_every_verb_reads_and_writes_gzip(run):
    for system, inputs in {"a": LABELS | {"predicted_labels": [0, 0, 0, 0]}, "b": LABELS}.items():
        Path(f"{system}.json.gz").write_bytes(gzip.compress(json.dumps(inputs).encode()))
    held, reports = "--reference ref.json.gz", "--reports set/a.json.gz set/b.json.gz"
    for line in [
        "reference classification a.json.gz --output ref.json.gz",
        f"validate classification --inputs a.json.gz {held}",
        f"score classification --inputs a.json.gz {held} --output set/a.json.gz",
        f"score classification --inputs b.json.gz {held} --output set/b.json.gz",
        f"verify --report set/a.json.gz --inputs a.json.gz {held}",
        f"compare classification --a a.json.gz --b b.json.gz {held}",
        f"aggregate {reports}",
    ]:
        assert run(line)[0] == 0, line
    assert "| 1 | b | 0.667 " in run(f"leaderboard --metric accuracy --baseline a {reports}")[1]
    assert (
        json.loads(gzip.decompress(Path("set/b.json.gz").read_bytes()))["metrics"]["accuracy"]
        == 0.75
    )
    assert load("ref.public.json")["n_reference_labels"] == 4


@pytest.mark.parametrize(("jitter", "flagged"), [(1e-6, [[1, 2, 3]]), (0.02, [[1, 2, 3]]), (1, [])])
def test_copies_of_one_forecast_are_flagged_and_seeds_are_not(run, jitter, flagged):
    rng = np.random.default_rng(0)
    y = 1000 + rng.normal(size=(5, 30))
    for seed in range(3):
        forecasts = 1000 + jitter * rng.normal(size=(5, 10))
        series = [
            {"id": i, "history": list(y[i, :20]), "actual": list(y[i, 20:]), "forecast": list(f)}
            for i, f in enumerate(forecasts)
        ]
        save("in.json", {"season_length": 1, "series": series})
        run(f"score forecasting --inputs in.json --output {seed}.json")
    _, out, err = run("aggregate --reports 0.json 1.json 2.json")
    assert json.loads(out).get("nearly_identical", []) == flagged
    assert ("nearly identical" in err) == bool(flagged) and "cannot show" in out


def test_output_makes_missing_folders(run):
    save("in.json", LABELS)
    assert run("score classification --inputs in.json --output new/er/report.json") == (0, "", "")
    assert load("new/er/report.json")["metrics"]["accuracy"] == 0.75


def test_undefined_items_and_exact_predictions_are_told(run):
    flat = {"id": "flat", "history": [5, 5], "actual": [6], "forecast": [5]}
    save("in.json", {"season_length": 1, "series": [flat, flat | {"id": "up", "history": [4, 5]}]})
    code, _, err = run("score forecasting --inputs in.json")
    told = "WARNING: 1 of 2 series are left out of mase, rmsse, because the value is undefined for 'flat'\n"
    assert (code, err) == (0, told)
    save("in.json", LABELS | {"predicted_labels": LABELS["reference_labels"]})
    assert "equal the truth exactly" in run("score classification --inputs in.json")[2]
    assert "inputs b: the predictions" in run("compare classification --a in.json --b in.json")[2]


def test_verify_tells_an_edited_report_from_a_resaved_file(run):
    save("in.json", LABELS)
    run("score classification --inputs in.json --output report.json")
    Path("in.json").write_text(json.dumps(LABELS, indent=4), encoding="utf-8-sig")
    code, out, _ = run("verify --report report.json --inputs in.json")
    assert code == 0 and "file's bytes are not those" in out
    report = load("report.json")
    report["metrics"]["accuracy"] = 0.95
    save("report.json", report)
    code, out, _ = run("verify --report report.json --inputs in.json")
    assert (
        code == 1 and "values: MISMATCH\n  metrics.accuracy: reported 0.95, recomputed 0.75" in out
    )


def test_aggregate_and_compare(run):
    save("a.json", LABELS | {"predicted_labels": [0, 1, 1, 1]})
    save("b.json", LABELS)
    for name in "ab":
        run(f"score classification --inputs {name}.json --output {name}.report")
    assert run("aggregate --label demo --reports a.report b.report --output all.json") == (
        0,
        "",
        "",
    )
    assert (load("all.json")["label"], load("all.json")["metrics"]["accuracy"]["mean"]) == (
        "demo",
        0.875,
    )
    assert (
        "WARNING: reports 1, 2 have the same inputs"
        in run("aggregate --reports a.report a.report")[2]
    )
    compared = json.loads(run("compare classification --a a.json --b b.json")[1])
    assert compared["comparisons"]["correct"]["mean_diff"] == 0.25


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"evaluated_scores": [1, NaN]}', "evaluated_scores[1]: should be a finite number"),
        ('{"evaluated_scores": [1e999]}', "evaluated_scores[0]: should be a finite number"),
        (
            '{"evaluated_scores": [1], "evaluated_scores": [2]}',
            "'evaluated_scores' appears 2 times",
        ),
        ('{"evaluated_scores": [1], "a\\nb": 1}', "unknown field"),
        ('{"evaluated_scores": [1], "\\ud800": 1}', "INVALID"),
        (
            '{"evaluated_scores": ' + "[" * 300 + "]" * 300 + "}",
            "evaluated_scores[0]: should be a valid number",
        ),
        ("[" * 100_000, "nested too deeply"),
        ("[1, 2]", "expected a JSON object"),
        ("", "not valid JSON"),
    ],
    ids=lambda value: value[:40],
)
@pytest.mark.parametrize("verb", ["validate search", "score search --output report.json"])
def test_bad_input_is_one_line_and_keeps_the_old_report(run, verb, text, cause):
    Path("in.json").write_text(text)
    Path("report.json").write_text("old")
    code, out, err = run(f"{verb} --inputs in.json")
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert err.startswith("INVALID: ") and cause in err
    assert Path("report.json").read_text() == "old"


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("score poetry --inputs absent.json", 2, "unknown task 'poetry'; choose from"),
        ("list poetry", 2, "unknown task"),
        ("score classification --inputs in.json --metric accuracy", 2, "unrecognized arguments"),
        ("score classification --inputs absent.json", 1, "absent.json: No such file"),
        ("score classification --inputs .", 1, "Is a directory"),
        ("score classification --inputs in.json --output .", 1, "is a folder"),
        ("score classification --inputs in.csv", 1, "tables are for the forecasting tasks"),
        ("score forecasting --inputs in.csv", 1, "needs --reference"),
        ("score search --inputs x.json --reference in.json --output in.json", 1, "would overwrite"),
        ("reference classification in.json --output in.json", 1, "would overwrite an input"),
        ("reference classification in.json --output r.json --public r.json", 1, "different files"),
        (
            "reference classification in.json --output r.json --public p.csv",
            1,
            "public file must be JSON",
        ),
        (
            "reference classification in.json --output r.json --horizon 3",
            1,
            "is for a table of series",
        ),
        ("reference forecasting in.csv --output r.json", 1, "needs --horizon and --season"),
        ("leaderboard --errors e.csv --metric a --baseline b --output b.pdf", 1, "must end in"),
        ("score classification --inputs in.json --output ./in.json", 1, "would overwrite an input"),
        ("aggregate --reports in.json", 1, "in.json is not a report"),
        ("verify --report in.json --inputs in.json", 1, "in.json is not a report"),
        ("compare search --a in.json in.json --b in.json", 1, "inputs a, run 1: predicted_labels"),
        ("score classification --inputs in.json in.json", 1, "2 inputs were given"),
        ("schema poetry", 2, "unknown task"),
    ],
)
def test_wrong_commands(run, line, code, cause):
    save("in.json", LABELS)
    found, out, err = run(line)
    assert (found, out) == (code, "") and cause in err
    assert [path.name for path in Path().iterdir()] == ["in.json"] and load("in.json") == LABELS


def test_a_file_past_the_limit_is_refused(run):
    with Path("huge.json").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)  # sparse: it takes no space
    assert run("validate search --inputs huge.json") == (
        1,
        "",
        "INVALID: huge.json: the file is larger than the limit of 4,294,967,296 bytes\n",
    )


def test_a_stored_report_still_verifies_and_aggregates(run):
    stored = FIXTURES / "report_1.json"
    assert run("verify --report", stored, "--inputs", FIXTURES / "inputs.json")[0] == 0
    assert json.loads(run("aggregate --reports", stored)[1])["metrics"]["best_score"]["mean"] == 0.3


@pytest.mark.parametrize(
    ("report", "inputs", "reference"),
    [
        ("report_1_labels", "labels.json", None),
        ("report_1_search", "search.json", "reference_1_search"),  # a score outside the space
        ("report_2_windows", "windows.json", "reference_2_windows"),
        ("report_2_search", "search_ids.json", "reference_2_search"),
    ],
)
def test_stored_reports_of_each_format_verify(run, report, inputs, reference):
    held = ["--reference", FIXTURES / f"{reference}.json"] if reference else []
    code, out, _ = run(
        "verify --report", FIXTURES / f"{report}.json", "--inputs", FIXTURES / inputs, *held
    )
    assert code == 0 and ("come from the submitter" in out) == (report == "report_1_search")


def test_a_report_of_the_earlier_package_opens_with_only_its_signature_differing(run):
    stored = FIXTURES / "report_0.11.1.json"
    code, out, _ = run("verify --report", stored, "--inputs", FIXTURES / "inputs.json")
    assert code == 1 and "input: match\nsignature: MISMATCH" in out and "values: match" in out
    code, _, err = run("aggregate --reports", stored)
    assert code == 0 and "no hash of their reference data" in err


def test_signatures_change_only_on_purpose():
    """A new signature means that stored reports no longer verify, or aggregate with new ones."""
    assert {name: task.signature for name, task in TASKS.items()} == load(
        FIXTURES / "signatures.json"
    )


def test_scoring_loads_no_forecasting_stack(tmp_path):
    script = f"""
import sys
from pathlib import Path
from airas_eval.cli import main

assert not {{"numpy", "pydantic"}} & set(sys.modules)
for path in {list(map(str, EXAMPLES))}:
    assert main(["score", Path(path).stem, "--inputs", path, "--output", "report.json"]) == 0
assert main(["aggregate", "--reports", "report.json", "report.json"]) == 0
loaded = {{"statsforecast", "autohybts", "airas_eval.reading"}} & set(sys.modules)
assert not loaded, loaded
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("name", "result", "line"),
    [
        ("aggregate_1", AggregateReport, "aggregate --label demo --reports a.report b.report"),
        ("aggregate_2", AggregateReport, "aggregate --label demo --reports a.report b.report"),
        ("comparison_2", ComparisonReport, "compare classification --a a.json --b b.json"),
        ("comparison_1", ComparisonReport, "compare classification --a a.json --b b.json"),
    ],
)
def test_stored_summaries_still_open_and_are_written_alike(run, name, result, line):
    stored = load(FIXTURES / f"{name}.json")
    assert result.model_validate(stored).to_dict() == stored
    for side, inputs in {"a": LABELS | {"predicted_labels": [0, 1, 1, 1]}, "b": LABELS}.items():
        save(f"{side}.json", inputs)
        run(f"score classification --inputs {side}.json --output {side}.report")
    fresh = json.loads(run(line)[1])
    del stored["provenance"]["versions"], stored["provenance"]["format"]
    stored["provenance"].pop("commit", None)
    expected, found = (pd.json_normalize(one).iloc[0] for one in (stored, fresh))
    for key, value in expected.items():
        if key in ("notes", "warnings"):  # sentences, whose wording is no part of the format
            assert len(found[key]) == len(value), key
        else:
            assert found[key] == pytest.approx(value), key
