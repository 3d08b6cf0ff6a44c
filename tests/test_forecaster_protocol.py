"""What every `Forecaster` promises, and that a bug is never blamed on the user's series."""

import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from statsforecast.models import Naive

from autohybts import AutoHybridForecaster, DataValidationError, Forecaster
from autohybts.anchored import AnchoredForecaster, batching
from autohybts.benchmarks.accuracy.ensemble import ReferenceEnsemble
from autohybts.distributions.outside import StatsForecastModel, as_forecaster
from autohybts.files import plain
from autohybts.guarded.forecaster import GuardedForecaster
from autohybts.parallel import open_workers
from autohybts.reading.panel import to_panel

LEVELS = {"z": 10, "a": 1000, "m": 100}
NOISE = np.random.default_rng(0).normal(size=24)
DATA = {name: level * (1 + 0.01 * NOISE) for name, level in LEVELS.items()}
FORECASTERS = [
    AnchoredForecaster(),
    GuardedForecaster({"base_models": ["naive", "linear"], "include": "standalone"}),
    ReferenceEnsemble(),
    StatsForecastModel(Naive, "naive", levels=[80, 95]),
    as_forecaster(lambda history, horizon: [history.mean()] * horizon, "mean"),
]


@pytest.mark.parametrize("forecaster", FORECASTERS, ids=lambda one: one.name)
def test_each_answers_in_the_order_of_the_panel(forecaster):
    identity = json.dumps(plain(forecaster.identity()))
    results = list(forecaster.forecast(to_panel(DATA).series, 2, seed=1, workers=None))

    assert isinstance(forecaster, Forecaster)
    assert json.dumps(plain(forecaster.identity())) == identity
    assert [one.series_id for one in results] == list(LEVELS)
    for result, level in zip(results, LEVELS.values(), strict=True):
        assert result.point == pytest.approx([level] * 2, rel=0.05)
        if forecaster.name != "mean":
            assert (np.diff(result.quantiles([0.001, 0.1, 0.3, 0.5, 0.99]), axis=0) > 0).all()
            assert_array_equal(result.quantiles([0.1, 0.9]), result.interval(80))


def test_an_option_changes_the_identity_and_a_callback_does_not():
    assert AnchoredForecaster(progress=print).identity() == AnchoredForecaster().identity()
    assert AnchoredForecaster(season=4).identity() != AnchoredForecaster().identity()
    assert GuardedForecaster({"fold": 2}).identity() != GuardedForecaster({"fold": 3}).identity()


def test_a_fingerprint_is_the_same_in_another_process():
    code = """
from statsforecast.models import MSTL
from autohybts.distributions.fingerprints import method_fingerprint
import functools, logging, os
log = logging.getLogger("own")
logging.getLogger(os.environ["PYTHONHASHSEED"])
class Own:
    @functools.cache
    def say(self): log.info("called")
    words = {"a", "b", "c", "d"}
    def __call__(self, history, horizon):
        return MSTL(7).forecast(history, horizon) if "a" in {"a", "e", "i"} else super().x
print(method_fingerprint([Own(), MSTL(7)]), method_fingerprint([Own(), MSTL(8)]))
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env={"PYTHONHASHSEED": seed}).split()
        for seed in "12"
    )
    assert first == second and first[0] != first[1]


def test_a_bug_in_the_default_procedure_is_raised_and_bad_data_is_refused(monkeypatch):
    def failing_with(error):
        def profile(series, *options):
            if series.series_id == "a":
                raise error
            return real(series, *options)

        return profile

    real = batching.profile
    monkeypatch.setattr(batching, "profile", failing_with(DataValidationError("Too large.")))
    assert AutoHybridForecaster(fh=2, skip_refused=True).fit(DATA).refused_ == {"a": "Too large."}
    monkeypatch.setattr(batching, "profile", failing_with(KeyError("lags")))
    with pytest.raises(KeyError, match="lags"):
        AutoHybridForecaster(fh=2).fit(DATA)


def test_a_bug_in_an_outside_method_is_raised_from_another_process():
    buggy = as_forecaster(lambda history, horizon: {}["lags"])
    with open_workers(2) as workers, pytest.raises(KeyError, match="lags"):
        list(buggy.forecast(to_panel(DATA).series, 2, workers=workers))
