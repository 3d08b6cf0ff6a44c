"""What a release's pages showed, and the files that it wrote, keep working."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from interface import assert_same_form, describe, flags
from numpy.testing import assert_allclose

from autohybts import AutoHybridExperiment, load_model
from autohybts.benchmarks import (
    calibration_markdown,
    calibration_report,
    control_cases,
    read_checkpoint,
    run_calibration,
)
from autohybts.datasets import get_data

FIXTURES = Path(__file__).parent / "fixtures"
RELEASES = {p.stem: json.loads(p.read_text()) for p in sorted(FIXTURES.glob("interface_*.json"))}


def released(part):
    """Run a test on each entry of this part of every release's interface."""
    cases = [
        pytest.param(name, offered, id=f"{release}-{name}")
        for release, interface in RELEASES.items()
        for name, offered in interface.get(part, {}).items()
    ]
    assert cases
    return pytest.mark.parametrize(("where", "offered"), cases)


CHANGED_DEFAULTS = {
    ("AutoHybridForecaster", ""): ["missing"]
}  # each with its step in the changelog


def breaks(then, now):
    """The arguments through which a call that was valid then would now fail or mean another thing."""
    was, present = {name: rest for name, *rest in then}, {name: rest for name, *rest in now}
    positional = [name for name, kind, _ in then if kind.startswith("POSITIONAL")]
    moved = [name for name, at in zip(positional, present, strict=False) if name != at]
    changed = [
        name
        for name, (kind, default) in was.items()
        if name not in present
        or present[name][0] not in (kind, "POSITIONAL_OR_KEYWORD")
        or default not in ("required", present[name][1])
    ]
    demanded = [
        name
        for name, (kind, default) in present.items()
        if name not in was and default == "required" and not kind.startswith("VAR")
    ]
    return sorted({*moved, *changed, *demanded})


def test_a_break_is_noticed():
    def signature(function):
        return describe(function)[""]

    then = signature(lambda a, b=1, *, c=2: None)
    assert not breaks(then, signature(lambda a, b=1, c=2, *, d=3: None))
    assert breaks(then, signature(lambda a, x=0, b=1, *, c=3, d: None)) == ["b", "c", "d"]


@released("names")
def test_released_names_keep_their_members_and_arguments(where, offered):
    module, broken = import_module(where), {}
    for name, members in offered.items():
        assert name in module.__all__
        now = describe(getattr(module, name))
        for member, then in members.items():
            if member not in now:
                broken[name, member] = "gone"
            elif then and (found := breaks(then, now[member])) not in (
                [],
                CHANGED_DEFAULTS.get((name, member)),
            ):
                broken[name, member] = found
    assert not broken


@released("paths")
def test_import_paths_that_the_pages_showed(where, offered):
    assert not [name for name in offered if not hasattr(import_module(where), name)]


@pytest.mark.parametrize("release", RELEASES)
def test_imports_that_the_pages_code_needed(release):
    listed = json.loads((FIXTURES / f"{release.replace('interface', 'imports')}.json").read_text())
    lines = [f"from {where} import {', '.join(names)}" for where, names in listed.items()]
    assert lines
    subprocess.run([sys.executable, "-c", "\n".join(lines)], check=True)


@released("commands")
def test_commands_keep_their_flags(where, offered):
    assert set(offered) <= set(flags(where))


def test_a_saved_model_with_registered_classes():
    model = load_model(FIXTURES / "registered_model_v1.zip", trusted=True)
    assert_allclose(model.predict(2).y_pred, [51.6046975, 51.7026135])


def test_a_calibration_checkpoint_and_summary():
    stored = read_checkpoint(FIXTURES / "calibration_checkpoint_v1.sqlite")
    assert stored.attrs["protocol"]["schema"] == "calibration/1"
    assert stored["series_id"].tolist() == ["wn10000"] * 2 + ["ar10000"] * 2
    assert calibration_report(stored)["n_series"].tolist() == [1] * 4
    assert set(stored) <= set(run_calibration(control_cases(1), [2]))
    assert "82.5% (165 of 200" in calibration_markdown(FIXTURES / "calibration_summary_v1.json")


def test_evidence_is_written_in_its_released_form(tmp_path):
    models = {"base_models": ["naive", "seasonal_naive"], "correctors": ["linear"]}
    experiment = AutoHybridExperiment(fh=3, fold=2, budget="smoke", **models)
    experiment.fit(get_data("synthetic_daily", n=120)).compare_models()
    assert_same_form(FIXTURES / "evidence_v1", experiment.export_evidence(tmp_path))
