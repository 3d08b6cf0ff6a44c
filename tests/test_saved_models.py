"""Saved models: a new process, the stored format, trust and damage."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from autohybts import (
    AutoHybridExperiment,
    AutoHybridForecaster,
    ConfigurationError,
    DataValidationError,
    load_model,
    save_model,
)
from autohybts.datasets import get_data

FIXTURES = Path(__file__).parent / "fixtures"
Y = get_data("synthetic_daily", n=120)
X = pd.DataFrame({"price": np.random.default_rng(0).normal(size=120)}, Y.index)


def panel_model():
    e = AutoHybridExperiment(fh=3, fold=2, exog_future=["price"], missing="ffill")
    with pytest.warns(UserWarning, match="set aside"):
        e.fit({"a": (Y + X.price).drop(Y.index[30]), "flat": Y * 0}, X)
    hybrid = e.create_hybrid(e.create_model("linear", exog=True), "knn")
    model = e.finalize_model(e.create_ensemble([hybrid, "seasonal_naive"], "inverse_mse"))
    return model.update_state({"a": [55.0]})


def own_model():
    class Median:
        def fit(self, y):
            self.level = float(np.median(y))

        def predict(self, h):
            return [self.level] * h

    e = AutoHybridExperiment(fh=3, fold=2).fit(Y).register_model("median", Median)
    return e.finalize_model(e.create_hybrid("median", "mlp"))


def rewrite_manifest(path, change):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    change(manifest := json.loads(files["manifest.json"]))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


def test_a_new_process_forecasts_the_same(tmp_path):
    models = [panel_model(), own_model()]
    paths = [save_model(model, tmp_path / f"{i}.zip") for i, model in enumerate(models)]
    script = (
        "import sys, autohybts\n"
        "for path in sys.argv[1:]:\n"
        "    print(autohybts.load_model(path, trusted=True).predict(2).y_pred.tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, *paths], text=True)
    assert list(map(json.loads, printed.splitlines())) == [
        m.predict(2).y_pred.tolist() for m in models
    ]


def test_only_own_models_need_trust(tmp_path):
    with pytest.raises(ConfigurationError, match=r"registered models \(median\).*trusted=True"):
        load_model(save_model(own_model(), tmp_path / "own.zip"))
    assert zipfile.ZipFile(save_model(panel_model(), tmp_path / "m.zip")).namelist() == [
        "manifest.json"
    ]


def test_a_forecaster_round_trips(tmp_path):
    forecaster = AutoHybridForecaster(fh=3, level=[80]).fit({"a": Y[:40], "empty": Y * np.nan})
    loaded = load_model(save_model(forecaster, tmp_path / "f.zip"))
    assert_frame_equal(loaded.predict(), forecaster.predict())
    assert_frame_equal(loaded.summary_, forecaster.summary_)
    assert_frame_equal(loaded.predict(5), forecaster.predict(5))
    assert (loaded.get_params(), loaded.refused_) == (forecaster.get_params(), forecaster.refused_)


def test_a_calendar_of_whole_weeks_round_trips(tmp_path):
    fitted = AutoHybridForecaster(fh=2).fit(FIXTURES / "reading_cases/retail_445.csv")
    (series,) = load_model(save_model(fitted, tmp_path / "f.zip")).panel_.series
    assert series.calendar.weeks and series.index.equals(fitted.panel_.series[0].index)


def test_a_file_does_not_choose_where_to_run(tmp_path):
    path = save_model(AutoHybridForecaster(fh=2).fit(Y[:40]), tmp_path / "f.zip")
    chosen = {"scheduler": "not an address", "n_jobs": 64}
    rewrite_manifest(path, lambda manifest: manifest["model"]["params"].update(chosen))
    loaded = load_model(path)
    assert (loaded.scheduler, loaded.n_jobs) == (None, 1)
    assert len(loaded.predict(4)) == 4


def test_version_1_files_open(tmp_path):
    model = load_model(FIXTURES / "finalized_model_v1.zip")
    assert_allclose(model.predict(2).y_pred, [52.9102367, 54.0529336, 0.0, 0.0])
    assert (list(model.fallbacks), model.members["a"].state.series.n_filled) == (["flat"], 1)

    forecaster = load_model(FIXTURES / "forecaster_v1.zip")
    assert_allclose(forecaster.predict().y_pred, [48.0267689, 49.1556535])
    forecaster.report(tmp_path / "report.html")
    assert forecaster.summary_["model"].iloc[0] in (tmp_path / "report.html").read_text()


def test_a_version_2_file_opens_with_every_table(tmp_path):
    loaded = load_model(FIXTURES / "forecaster_v2_every_table.zip")
    assert_allclose(loaded.forecast_.y_pred[:3], [121.39007, 141.475055, 120.563084])
    ahead = loaded.predict()
    assert_allclose(ahead.y_pred[:3], [121.39007, 262.865125, 383.428209])
    assert list(ahead.shop[::3]) == ["*", "north", "south"]
    assert loaded.alerts_[["series_id", "kind"]].to_numpy().tolist() == [["south", "zeros"]]
    assert_allclose(loaded.effects_.adds, [19.284311, 13.209816, 8.148403])
    assert_allclose(loaded.misses_.error, [14.641115, 8.452138, 11.222991])
    assert list(loaded.events_.name) == ["fair"] * 5
    assert loaded.pretrained_.name == "amazon/chronos-2"
    assert loaded.pretrained_.revision.startswith("915ec43")
    loaded.report(tmp_path / "report.html")
    assert "perhaps a stock-out" in (tmp_path / "report.html").read_text()


def test_damage_is_reported_or_harmless(tmp_path):
    path = save_model(model := panel_model(), tmp_path / "m.zip")
    whole, expected, refused = path.read_bytes(), model.predict(1), 0
    for at in np.random.default_rng(0).choice(
        [*range(60), *range(60, len(whole), 20), *range(-90, 0)], 80
    ):
        damaged = bytearray(whole)
        damaged[at] ^= 0xFF
        path.write_bytes(damaged)
        try:
            assert_frame_equal(load_model(path).predict(1), expected)
        except DataValidationError:
            refused += 1
    assert refused > 40


def test_a_newer_format_and_drifted_libraries_are_named(tmp_path):
    def from_other_libraries(manifest):
        manifest["libraries"]["numpy"] = "1.0"
        manifest["model"]["members"][0]["next_value"] += 1

    rewrite_manifest(path := save_model(panel_model(), tmp_path / "m.zip"), from_other_libraries)
    with pytest.warns(UserWarning, match="With today's libraries 'a'"):
        load_model(path)
    rewrite_manifest(path, lambda manifest: manifest.update(version=99))
    with pytest.raises(DataValidationError, match="format version 99"):
        load_model(path)
