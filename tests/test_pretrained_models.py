"""The real Chronos-2, and a tiny Chronos-3 with random weights. Run by `make test-pretrained`."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from autohybts import AutoHybridForecaster, ConfigurationError, load_model, save_model
from autohybts.anchored import PretrainedForecaster
from autohybts.anchored.pretrained.loading import Pretrained, _pipeline, find_model
from autohybts.reading.panel import to_panel

pytestmark = pytest.mark.pretrained
DECILES = np.arange(1, 10) / 10
WAVE = 100 + 20 * np.sin(np.arange(200) * np.pi / 6)


@pytest.fixture(scope="module")
def chronos_2():
    return replace(find_model(), bfloat16=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    import torch
    from chronos import Chronos3Config, Chronos3Model

    patches = dict.fromkeys(["input_patch_size", "input_patch_stride", "output_patch_size"], 8)
    settings = {"context_length": 512, "quantiles": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]}
    settings |= patches | {"max_output_patches": 8}
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
    network = Chronos3Model(Chronos3Config(**sizes, chronos_config=settings))
    torch.manual_seed(0)
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    network.save_pretrained(path := tmp_path_factory.mktemp("models") / "tiny-3")
    return path


@pytest.fixture(scope="module")
def chronos_3(folder):
    return replace(find_model(folder), bfloat16=False)


def deciles(model, panel, horizon=12):
    return [one.quantiles(DECILES) for one in PretrainedForecaster(model).forecast(panel, horizon)]


@pytest.mark.parametrize("which", ["chronos_2", "chronos_3"])
def test_series_inform_each_other_in_any_order(which, request):
    model, random = request.getfixturevalue(which), np.random.default_rng(0)
    panel = to_panel({f"{n}": WAVE[:n] + 5 * random.normal(size=n) for n in (30, 75, 76, 200)})
    kinds = [random.choice(list(letters), 212).astype(object) for letters in ("ab", "bcd") * 2]
    known = [replace(s, known={"kind": k}) for s, k in zip(panel.series, kinds, strict=True)]
    series = [*panel.series, *known]
    together = deciles(model, series)
    assert_allclose(deciles(model, series[::-1])[::-1], together, atol=0.01)
    assert not np.allclose([deciles(model, [one])[0] for one in series], together, atol=0.01)


def test_it_gives_what_the_library_gives(chronos_2):
    from chronos import BaseChronosPipeline

    y = WAVE + np.random.default_rng(0).normal(size=200)
    (theirs,), _ = BaseChronosPipeline.from_pretrained(chronos_2.name).predict_quantiles([y], 12)
    (ours,) = PretrainedForecaster(chronos_2).forecast(to_panel(y).series, 12)
    assert_allclose(ours.quantiles(DECILES), theirs[0].numpy().T, atol=0.01)
    assert (np.diff(ours.quantiles([0.001, 0.01, 0.99, 0.999]), axis=0) > 0).all()
    assert not np.array_equal(ours.mean, ours.point)


def test_few_digits_suffice_for_a_large_level(chronos_2):
    y = np.resize(WAVE[:12], 520) + np.random.default_rng(0).normal(size=520)
    (small,) = deciles(chronos_2, to_panel(y).series)
    for model, tolerance in ((chronos_2, 0.01), (replace(chronos_2, bfloat16=True), 1)):
        assert_allclose(deciles(model, to_panel(y + 1e10).series)[0] - 1e10, small, atol=tolerance)


def test_it_uses_a_known_column(chronos_2):
    random = np.random.default_rng(0)
    promotion = (random.random(212) < 0.3).astype(float)
    (series,) = to_panel(100 + 50 * promotion[:200] + random.normal(size=200)).series
    (found,) = deciles(chronos_2, [replace(series, known={"promotion": promotion})])
    assert_allclose(found[4], 100 + 50 * promotion[200:], atol=8)


def test_the_default_model_joins_the_forecaster_and_is_saved_by_revision(tmp_path):
    fitted = AutoHybridForecaster(12, pretrained=True).fit("examples/air_passengers.csv")
    assert "pretrained model chronos-2" in fitted.summary_["explanation"].iloc[0]
    loaded = load_model(save_model(fitted, tmp_path / "model.zip"))
    assert loaded.pretrained_ == fitted.pretrained_ and len(loaded.pretrained_.revision) == 40
    assert len(loaded.predict(13)) == 13
    loaded.pretrained_ = Pretrained("amazon/chronos-2", "0" * 40)
    with pytest.raises(ConfigurationError, match="is not on this machine"):
        loaded.predict(13)


def test_a_chronos_3_folder_joins_and_a_changed_one_is_noticed(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    fitted = AutoHybridForecaster(6, pretrained=copy).fit(pd.Series(WAVE))
    assert "pretrained model copy" in fitted.summary_["explanation"].iloc[0]
    assert load_model(save_model(fitted, tmp_path / "model.zip")).pretrained == str(copy)
    config = json.loads((copy / "config.json").read_text())
    for change, message in [
        ({"num_layers": 3}, "weights are missing"),
        ({"chronos_pipeline_class": "ChronosBoltPipeline"}, "neither a Chronos-2 nor"),
    ]:
        (copy / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(ConfigurationError, match=message):
            find_model(copy)
    _pipeline.cache_clear()  # as in a new process
    with pytest.raises(ConfigurationError, match="no longer holds"):
        find_model(fitted.pretrained_)
    with pytest.raises(ConfigurationError, match="no config.json"):
        find_model(tmp_path)


@pytest.mark.parametrize(
    ("status", "message"),
    [(404, "no such model"), (403, "no such model"), (None, "Check the network")],
)
def test_a_wrong_name_or_no_network_gives_one_line(status, message, tmp_path):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            if status:  # otherwise the connection drops
                self.send_error(status)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        command = "forecast examples/air_passengers.csv --horizon 3 --pretrained some/model"
        done = subprocess.run(
            [sys.executable, "-m", "autohybts.cli", *command.split()],
            env=os.environ | own | {"no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
        hub.shutdown()
    read, error = done.stderr.splitlines()
    assert done.returncode == 1 and not done.stdout
    assert read.startswith("Read") and error.startswith("error: Cannot use") and message in error
