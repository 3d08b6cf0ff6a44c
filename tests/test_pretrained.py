"""A pretrained member, with a stand-in for the model: no torch and no network."""

import subprocess
import sys
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from autohybts import AutoHybridForecaster, ConfigurationError, Refusal, load_model, save_model
from autohybts.anchored import AnchoredForecaster, PretrainedForecaster
from autohybts.anchored.combine.trust import START
from autohybts.anchored.pretrained import loading
from autohybts.benchmarks.accuracy.run import run_accuracy
from autohybts.cli import main
from autohybts.parallel import open_workers
from autohybts.reading.panel import to_panel
from nbs._stand_in import StandIn

DAYS = pd.date_range("2024-01-01", periods=140)
RANDOM = np.random.default_rng(0)
SALES = pd.DataFrame(100 + 10 * RANDOM.normal(size=(140, 12)), DAYS, list("abcdefghijkl"))


@dataclass(frozen=True)
class Recording(StandIn):
    asked: list = field(default_factory=list)

    def predict(self, batch, horizon):
        self.asked.extend(batch)
        return super().predict(batch, horizon)


def forecasts(data, model, horizon=7, **options):
    engine = AnchoredForecaster(pretrained=model)
    return list(engine.forecast(to_panel(data).series, horizon, **options))


def test_the_forecast_is_the_stated_mix_of_the_blend_and_the_model():
    alone = PretrainedForecaster(StandIn()).forecast(to_panel(SALES).series, 7)
    for both, ours, its in zip(
        forecasts(SALES, StandIn()), forecasts(SALES, None), alone, strict=True
    ):
        *_, member = both.decision.contenders
        levels, share = [0.1, 0.5, 0.9], member.weight
        assert_allclose(
            both.quantiles(levels),
            (1 - share) * ours.quantiles(levels) + share * its.quantiles(levels),
        )
        assert sum(one.weight for one in both.decision.contenders) == pytest.approx(1)
    words = AutoHybridForecaster(7, pretrained=StandIn()).fit(SALES).summary_["explanation"]
    assert words.str.contains("% to stand-in.*4 trials on the past of 4 series").all()


def test_a_bad_model_loses_its_share():
    good, bad = (forecasts(SALES, StandIn(bias=b))[0].decision.contenders[-1] for b in (0, 5))
    assert bad.weight < good.weight < START and bad.weight < 0.15


def test_a_trial_shows_the_model_nothing_after_its_origin():
    forecasts(SALES["a"], model := Recording())
    lengths = sorted(len(one["target"]) for one in model.asked)
    assert lengths == [126, 133, 140]
    for one in model.asked:
        past = SALES["a"].to_numpy()[: len(one["target"])]
        assert_allclose(one["target"], (past - past.mean()) / past.std(), atol=1e-9)


def test_closed_days_floors_and_whole_numbers_hold():
    shop = SALES["a"].where(DAYS.weekday != 6, 0)
    parts = pd.Series(np.random.default_rng(1).poisson(0.5, 140), DAYS)
    data = {"shop": shop, "parts": parts, "total": SALES["b"].cumsum()}
    for bias in (-3, 3):
        shop_, parts_, total = forecasts(data, StandIn(bias=bias))
        assert all("stand-in" in one.decision.model for one in (shop_, parts_, total))
        assert not shop_.quantiles([0.01, 0.99])[:, 6].any() and not shop_.point[6]
        counts = parts_.quantiles([0.01, 0.5, 0.99])
        assert counts.min() == 0 and not (counts % 1).any() and parts_.point.min() >= 0
        assert total.quantiles([0.01]).min() >= data["total"].iloc[-1]


def test_a_failure_of_the_model_is_not_passed_off_as_its_forecast():
    broken = StandIn(bias=np.nan)
    (both,), (ours,) = forecasts(SALES["a"], broken), forecasts(SALES["a"], None)
    assert_array_equal(both.values, ours.values)
    assert both.decision.contenders == ours.decision.contenders
    fitted = AutoHybridForecaster(7, pretrained=broken).fit(SALES["a"])
    assert "stand-in gave no finite forecast" in fitted.summary_["explanation"].item()
    (alone,) = PretrainedForecaster(broken).forecast(to_panel(SALES["a"]).series, 7)
    assert isinstance(alone, Refusal)


@pytest.mark.parametrize("horizon", [1, 30])
def test_ragged_short_and_constant_series(horizon):
    data = {f"{n}": SALES["a"][:n] for n in (3, 5, 6, 12, 40, 140)} | {"flat": 0 * SALES["a"] + 4}
    made = {one.series_id: one for one in forecasts(data, StandIn(), horizon)}
    joined = [name for name, one in made.items() if "stand-in" in one.decision.model]
    assert joined == ["5", "6", "12", "40", "140"]
    assert_array_equal(made["flat"].point, 4)


def test_workers_change_nothing():
    with open_workers(2) as workers:
        spread = forecasts(SALES, StandIn(), workers=workers)
    for one, other in zip(spread, forecasts(SALES, StandIn()), strict=True):
        assert_array_equal(one.values, other.values)


def test_the_revision_is_part_of_a_study_and_m4_is_barred():
    first, second = (AnchoredForecaster(pretrained=StandIn(revision=r)).identity() for r in "12")
    assert first["pretrained"]["revision"] == "1" and first != second
    assert "pretrained" not in AnchoredForecaster(pretrained=False).identity()
    with pytest.raises(ConfigurationError, match="trained on M4"):
        run_accuracy(["m4-hourly"], pretrained=StandIn())


def test_a_saved_file_names_the_revision_and_opens_without_the_model(tmp_path, monkeypatch):
    fitted = AutoHybridForecaster(7, pretrained=StandIn()).fit(SALES["a"])
    save_model(fitted, path := tmp_path / "model.zip")
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    loaded = load_model(path)
    assert loaded.pretrained_ == loading.Pretrained("examples/stand-in", "1")
    pd.testing.assert_frame_equal(loaded.predict(), fitted.predict())
    with pytest.raises(ConfigurationError, match="needs the extra"):
        loaded.predict(8)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "needs the extra `pretrained`"),
        (["./no/such/folder"], "neither a folder nor a model's name"),
        ([""], "takes True, a name or a folder"),
        (["--procedure", "guarded"], "guarded procedure does not take `pretrained`"),
    ],
)
def test_a_mistake_gives_one_line_and_no_fit(flags, message, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    SALES.to_csv(file := tmp_path / "sales.csv")
    assert main(["forecast", str(file), "--horizon", "7", "--pretrained", *flags]) == 1
    out, error = capsys.readouterr()
    assert not out and message in error.splitlines()[-1] and error.count("error:") == 1


def test_nothing_is_imported_unless_asked_for():
    code = """
import sys
class Watch:
    def find_spec(self, name, path, target=None):
        assert name not in ("chronos", "transformers", "huggingface_hub", "torch"), name
sys.meta_path.insert(0, Watch())
from autohybts import AutoHybridForecaster
AutoHybridForecaster(2).fit([3.0, 1, 4, 1, 5, 9, 2, 6])
"""
    subprocess.run([sys.executable, "-c", code], check=True)
