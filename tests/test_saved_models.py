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
from autohybts.guarded.experiment.finalized import FinalizedForecaster
from autohybts.guarded.experiment.state import SeriesState
from autohybts.guarded.models.assembly import Assembler, Conditions
from autohybts.guarded.models.catalogue import BUILT_IN, Catalogue
from autohybts.reading.panel import to_panel

FIXTURES = Path(__file__).parent / "fixtures"
Y = get_data("synthetic_daily", n=120)
X = pd.DataFrame({"price": np.random.default_rng(0).normal(size=120)}, Y.index)


def panel_model():
    e = AutoHybridExperiment(fh=3, fold=2, exog_future=["price"], missing="ffill")
    with pytest.warns(UserWarning, match="cannot be validated"):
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
    path = save_model(panel_model(), tmp_path / "m.zip")
    assert {Path(name).suffix for name in zipfile.ZipFile(path).namelist()} == {".json", ".npy"}


def test_a_pickle_is_not_opened_behind_the_manifests_back(tmp_path):
    path = save_model(own_model(), tmp_path / "own.zip")
    rewrite_manifest(path, lambda manifest: manifest.update(own_models=[]))
    with pytest.raises(DataValidationError, match="pickle"):
        load_model(path)


def assert_loads_without_fitting(model, path, monkeypatch, **options):
    save_model(model, path)
    monkeypatch.delattr(Assembler, "fit")
    loaded = load_model(save_model(load_model(path, **options), path), **options)
    for _ in range(2):
        assert_allclose(loaded.predict().y_pred, model.predict().y_pred, rtol=1e-12)
        for each in model, loaded:
            each.update_state([50.0, 52.0])


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *((name, {}) for name in BUILT_IN),
        ("linear", {"positive": True}),
        ("knn", {"weights": "distance"}),
        ("svm", {"epsilon": 100}),
        ("random_forest", {"min_samples_leaf": 3, "n_estimators": 10}),
        ("mlp", {"hidden_layer_sizes": (4, 3), "activation": "logistic", "max_iter": 20}),
    ],
)
def test_every_model_is_stored_as_it_was_fitted(name, params, tmp_path, monkeypatch):
    if name == "catboost_regressor":
        pytest.importorskip("catboost")
    catalogue = Catalogue()
    spec = catalogue.spec(name, params, BUILT_IN[name].kinds[0])
    states = {"y": SeriesState(to_panel(Y[:70]).series[0])}
    model = FinalizedForecaster.of(spec, states, catalogue, Conditions(3, 7), {})
    assert_loads_without_fitting(model, tmp_path / "m.zip", monkeypatch)


def test_a_registered_class_is_stored_as_it_was_fitted(tmp_path, monkeypatch):
    assert_loads_without_fitting(own_model(), tmp_path / "m.zip", monkeypatch, trusted=True)


def test_a_fit_that_the_file_cannot_hold_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr("autohybts.saving.fitted.MAX_BYTES", 100)
    with pytest.warns(UserWarning, match="fitted again when loaded, such as 'a'.*too large"):
        path = save_model(model := panel_model(), tmp_path / "m.zip")
    assert_frame_equal(load_model(path).predict(1), model.predict(1))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("finalized_model_v3", [53.173005302, 52.348522978, 49.907815701]),
        ("finalized_model_v3_every_part", [53.961720068]),
    ],
)
def test_version_3_files_give_their_numbers_without_fitting(name, expected, monkeypatch):
    monkeypatch.delattr(Assembler, "fit")
    assert_allclose(load_model(FIXTURES / f"{name}.zip").predict().y_pred, expected, rtol=1e-9)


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
    with pytest.warns(UserWarning, match="fitted again, and 'a' is forecast as"):
        load_model(path)
    rewrite_manifest(path, lambda manifest: manifest.update(version=99))
    with pytest.raises(DataValidationError, match="format version 99"):
        load_model(path)
