"""The SciGym pack: against a stand-in everywhere, and the official evaluator where it is installed."""

import hashlib
import json
import os

import pytest

from airas_eval import compare, evaluate, make_reference
from airas_eval.metrics import MissingDependency
from airas_eval.submission import read_submission, warnings_about
from airas_eval.tasks.scigym import _official, scigym_small
from airas_eval.tasks.scigym._official import System

# A "model" here is `<m error="0.25"/>`. Like the real one, the stand-in opens a path, and prints.
STAND_IN = {
    "scigym/__init__.py": "",
    "pygraphviz.py": "",
    "scigym-0.0.1.dist-info/METADATA": "Name: scigym\nVersion: 0.0.1\n",
    "scigym/data.py": """
import os, time, xml.etree.ElementTree as ET

class SBML:
    def __init__(self, text, sedml=None):
        self.model = (ET.parse(text).getroot() if os.path.isfile(text) else ET.fromstring(text)).attrib
        os.write(1, b"simulating\\n")
        if "hang" in self.model:
            time.sleep(60)
        if "crash" in self.model:
            os._exit(3)

    def get_species_ids(self):
        return self.model.get("species", "A B").split()
""",
    "scigym/eval/__init__.py": """
from types import SimpleNamespace

class Evaluator:
    def __init__(self, truth, *incomplete, ged_timeout):
        self.truth = truth.model

    def __call__(self, pred_sbml):
        error = float(pred_sbml.model["error"])
        found = {f"{a}_{b}": 1 - error for a in ("rp", "rpm") for b in ("precision", "recall", "f1")}
        return SimpleNamespace(detailed_scores=found | {"observe_smape": error})

    def evaluate_species_interaction(self, pred_sbml):
        modifiers = 0.5 if "enzyme" in self.truth else None
        return {"reactant_product_f1": 1, "reactant_modifier_f1": modifiers, "modifier_product_f1": None}
""",
    "scigym/eval/utils.py": """
def evaluate_species_interaction_f1(truth, model):
    return {f"species_edges_undirected_{name}": 1 for name in ("precision", "recall", "f1")}
""",
}
TRUTHS = {"one": '<m error="0"/>', "two": '<m error="0" enzyme=""/>'}
INCOMPLETE, SEDML = '<m error="0.75"/>', "<sedML/>"


def instance(name, submitted, truth=None, incomplete=INCOMPLETE, sedml=SEDML):
    texts = {
        "reference_sbml": truth or TRUTHS[name],
        "incomplete_sbml": incomplete,
        "reference_sedml": sedml,
    }
    return {"id": name, **texts, "submitted_sbml": submitted}


def make_the_release(monkeypatch, instances):
    hashes = {
        one["id"]: {
            file: hashlib.sha256(one[field].encode()).hexdigest()
            for field, file in scigym_small._FILES.items()
        }
        for one in instances
    }
    monkeypatch.setattr(scigym_small, "_release", lambda: hashes)
    scigym_small._run_once.cache_clear()


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Installs the stand-in for this process and its children; returns the record of its origin."""
    origin = "scigym-0.0.1.dist-info/direct_url.json"
    for name, text in (
        STAND_IN | {origin: json.dumps({"vcs_info": {"commit_id": scigym_small.COMMIT}})}
    ).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    make_the_release(monkeypatch, [instance(name, None) for name in TRUTHS])
    return tmp_path / origin


def official_outcomes(systems, time_limit_s=60):
    return _official.official_outcomes(
        systems, commit=scigym_small.COMMIT, time_limit_s=time_limit_s
    )


def score(*instances):
    return evaluate("scigym_small", {"instances": list(instances)})


def test_means_gaps_and_counts(stand_in):
    report = score(instance("one", '<m error="0.25" species="A Z"/>'), instance("two", None))
    assert report.metrics["trajectory_smape"] == (0.25 + 0.75) / 2
    assert report.metrics["trajectory_smape_vs_best_published"] == pytest.approx(0.5 - 0.3212)
    assert report.metrics["reaction_f1_vs_best_published"] == pytest.approx(0.5 - 0.3383)
    assert report.metrics["topology_f1_reactant_modifier"] == 0.5
    assert list(report.skipped["undefined_on_data"]) == ["topology_f1_modifier_product"]
    assert report.inputs_summary == {
        "n_instances": 2,
        "n_valid_submissions": 1,
        "n_timed_out": 0,
        "n_species_mismatch": 1,
    }


def test_a_held_reference_fixes_the_systems_and_hides_their_truth(stand_in):
    reference = make_reference("scigym_small", {"instances": [instance(k, None) for k in TRUTHS]})
    assert reference.public()["instances"][0] == {"id": "one", "incomplete_sbml": INCOMPLETE}
    models = [{"id": name, "submitted_sbml": truth} for name, truth in TRUTHS.items()]
    report = evaluate("scigym_small", {"instances": models}, reference)
    assert report.metrics["trajectory_smape"] == 0
    with pytest.raises(ValueError, match="omits 'two'"):
        evaluate("scigym_small", {"instances": models[:1]}, reference)
    with pytest.raises(ValueError, match=r"instances\['two'\].incomplete_sbml: differs"):
        easier = models[1] | {"incomplete_sbml": TRUTHS["two"]}
        evaluate("scigym_small", {"instances": [models[0], easier]}, reference)
    task = scigym_small.SCIGYM_SMALL
    told = warnings_about(task, read_submission(task, {"instances": models}, reference))
    assert "1 of 2 instances are left out of topology_f1_reactant_modifier" in told[0]
    assert "equal the truth" in told[-1]


def test_a_subset_has_no_gap(stand_in):
    skipped = score(instance("one", TRUTHS["one"])).skipped["not_applicable"]
    assert set(skipped) == {"trajectory_smape_vs_best_published", "reaction_f1_vs_best_published"}


def test_failed_submissions_score_as_the_incomplete_model(stand_in, tmp_path):
    (tmp_path / "truth.xml").write_text(TRUTHS["one"])
    expected = {
        str(tmp_path / "truth.xml"): "invalid",
        '<m error="nan"/>': "invalid",
        "<m/>": "invalid",
        "": "invalid",
        '<m error="0" crash=""/>': "crashed",
        '<m error="0" hang=""/>': "timed_out",
        '\ufeff\n<m error="0.75"/>': "valid",
    }
    outcomes = official_outcomes(
        [System("one", TRUTHS["one"], INCOMPLETE, SEDML, text) for text in expected], time_limit_s=2
    )
    assert [outcome.status for outcome in outcomes] == list(expected.values())
    assert {outcome.scores["observe_smape"] for outcome in outcomes} == {0.75}


def test_a_broken_evaluator_is_an_error_and_not_a_score(stand_in, tmp_path):
    (tmp_path / "scigym/data.py").write_text("import no_such_simulator")
    with pytest.raises(ChildProcessError, match="reference of one.*no_such_simulator"):
        score(instance("one", TRUTHS["one"]))


def test_compare_pairs_by_id(stand_in):
    a = [instance("one", '<m error="0.25"/>'), instance("two", '<m error="0.5"/>')]
    b = [instance("two", '<m error="0.625"/>'), instance("one", '<m error="0.375"/>')]
    found = compare("scigym_small", {"instances": a}, {"instances": b}).comparisons[
        "trajectory_fit"
    ]
    assert found["mean_diff"] == 0.125
    assert found["p_value"] == pytest.approx(0.5, abs=0.02)  # by position it would be 1
    with pytest.raises(ValueError, match="same reference data"):
        compare("scigym_small", {"instances": a[:1]}, {"instances": b[:1]})


def test_another_commit_is_a_missing_dependency(stand_in):
    stand_in.write_text(json.dumps({"vcs_info": {"commit_id": "0" * 40}}))
    report = score(instance("one", TRUTHS["one"]))
    assert (report.metrics, report.inputs_summary) == ({}, {"n_instances": 1})
    assert set(report.skip_reasons().values()) == {"missing_dependency"}
    assert scigym_small.COMMIT in report.skipped["missing_dependency"]["reaction_f1"]


@pytest.mark.parametrize("field", ["reference_sbml", "incomplete_sbml", "reference_sedml"])
def test_each_reference_text_is_pinned(stand_in, field):
    edited = instance("one", None)
    edited[field] += " "
    with pytest.raises(ValueError, match=f"{field} is not the exact text"):
        score(edited)


def test_a_system_counts_once(stand_in):
    with pytest.raises(ValueError, match="the id 'one' appears 2 times"):
        score(instance("one", None), instance("one", None))


def test_the_hashes_are_those_of_the_release(shared):
    assert scigym_small._release() == json.loads(
        (shared / "reference/scigym/release-hashes.json").read_text()
    )


@pytest.fixture
def official_cases(shared):
    try:
        _official._require_evaluator(scigym_small.COMMIT)
    except MissingDependency as absent:
        pytest.skip(str(absent))
    folders = sorted(path.parent for path in (shared / "reference/scigym").glob("*/expected.json"))
    assert folders
    files = ("truth.xml", "partial.xml", "truth.sedml", "submitted.xml")
    return {
        folder: System(folder.name, *((folder / f).read_text() for f in files))
        for folder in folders
    }


def official_scores(folder):
    return json.loads((folder / "expected.json").read_text())["official_scores"]


def test_the_adapter_gives_the_official_scores(official_cases):
    for folder, outcome in zip(
        official_cases, official_outcomes(list(official_cases.values())), strict=True
    ):
        expected = official_scores(folder)
        assert (outcome.status == "valid") == expected.pop("success")
        assert {key: outcome.scores[key] for key in expected} == pytest.approx(expected, abs=1e-9)


def test_the_pack_averages_the_official_scores(official_cases, monkeypatch):
    instances = [
        instance(s.id, s.submitted, s.truth, s.incomplete, s.sedml) for s in official_cases.values()
    ]
    make_the_release(monkeypatch, instances)
    report, errors = (
        score(*instances),
        [official_scores(f)["observe_smape"] for f in official_cases],
    )
    assert report.metrics["trajectory_smape"] == pytest.approx(sum(errors) / len(errors))
    assert not report.skip_reasons() and report.inputs_summary["n_valid_submissions"] == 2


def test_the_official_evaluator_is_never_given_a_path(official_cases):
    folder, system = next(iter(official_cases.items()))
    renamed = system.truth.replace('"C"', '"Z"')
    texts = [system.truth, str(folder / "truth.xml"), renamed]
    honest, by_path, other = official_outcomes([system._replace(submitted=text) for text in texts])
    assert (honest.status, honest.scores["rp_f1"], honest.scores["same_species"]) == (
        "valid",
        1,
        True,
    )
    assert (by_path.status, by_path.scores["rp_f1"]) == ("invalid", 0)
    assert (other.status, other.scores["same_species"]) == ("valid", False)
