"""A wheel and a Git URL, each installed into a clean environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).resolve().parents[1]
UV = Path(sys.executable).with_name("uv")


def run(*command, cwd):
    clean = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(command, cwd=cwd, env=clean, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_works(source, tmp_path):
    bin = tmp_path / "env/bin"
    install = [
        UV,
        "pip",
        "install",
        "--python",
        bin / "python",
        "--constraint",
        ROOT / "requirements.lock",
    ]
    run(UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    if source == "wheel":
        run(UV, "build", "--out-dir", "dist", ROOT, cwd=tmp_path)
        run(*install, *tmp_path.glob("dist/*.whl"), cwd=tmp_path)
    else:
        # uv fetches the dependencies much faster; pip itself builds and installs the package.
        run(*install, "--requirement", ROOT / "pyproject.toml", "pip", cwd=tmp_path)
        run(bin / "pip", "install", f"git+{ROOT.as_uri()}", cwd=tmp_path)
    for example in ("air_passengers.csv", "nas_pre_training.json"):
        shutil.copy(ROOT / "examples" / example, tmp_path)

    forecast = "forecast air_passengers.csv --horizon 3 --out f.csv --report r.html"
    run(bin / "autohybts", *forecast.split(), cwd=tmp_path)
    assert pd.read_csv(tmp_path / "f.csv").y_pred.between(350, 550).tolist() == [True] * 3
    assert "<svg" in (tmp_path / "r.html").read_text()

    ablation = "-m autohybts.benchmarks.ablation --dataset m3-monthly --series 1 --out a.csv"
    run(bin / "python", *ablation.split(), cwd=tmp_path)
    assert pd.read_csv(tmp_path / "a.csv").test_score.notna().tolist() == [True] * 4

    score = "score nas_pre_training --inputs nas_pre_training.json"
    report = json.loads(run(bin / "airas-eval", *score.split(), cwd=tmp_path))
    scores = json.loads((tmp_path / "nas_pre_training.json").read_text())["evaluated_scores"]
    assert report["metrics"]["best_score"] == max(scores)

    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    assert all((packages / name / "py.typed").is_file() for name in ("autohybts", "airas_eval"))
    assert list(packages.glob("autohybts-*.dist-info/licenses/LICENSE"))
    assert not any((packages / tool).exists() for tool in ("nbdev", "jupyter_core", "IPython"))
