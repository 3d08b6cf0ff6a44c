"""The M4 packs on the official data, against the competition's published figures."""

import numpy as np
import pandas as pd
import pytest

from airas_eval import evaluate, make_reference
from airas_eval.metrics.forecast_sets import naive2

METHODS = {
    "naive": lambda history, horizon, season: np.full(horizon, history[-1]),
    "seasonal_naive": lambda history, horizon, season: np.resize(history[-season:], horizon),
    "naive2": lambda history, horizon, season: naive2(
        history, horizon=horizon, season_length=season
    ),
}
SEASONS = {"Hourly": 24, "Weekly": 1}
BEST_OWA = {"Hourly": 0.410, "Weekly": 0.739}


def official_series(shared, frequency, method):
    train, test = (
        pd.read_csv(shared / f"data/m4/{part}/{frequency}-{part.lower()}.csv", index_col=0)
        for part in ("Train", "Test")
    )
    series = []
    for name, row, actual in zip(train.index, train.to_numpy(), test.to_numpy(), strict=True):
        history = row[~np.isnan(row)]
        forecast = METHODS[method](history, len(actual), SEASONS[frequency])
        series.append({"id": name, "history": history, "actual": actual, "forecast": forecast})
    return series


@pytest.mark.parametrize(
    ("frequency", "method", "published"),
    [
        ("Hourly", "seasonal_naive", [13.912, 1.193, 0.627]),
        ("Hourly", "naive2", [18.383, 2.395, 1.000]),
        ("Hourly", "naive", [43.003, 11.608, 3.593]),
        ("Weekly", "naive2", [9.161, 2.777, 1.000]),
    ],
)
def test_benchmarks_score_as_published(shared, frequency, method, published):
    series = official_series(shared, frequency, method)
    metrics = evaluate(f"m4_{frequency.lower()}", {"series": series[::-1]}).metrics
    assert [metrics["smape"], metrics["mase"]] == pytest.approx(published[:2], abs=5e-4)
    # Seasonal naive gives 0.62750; the published 0.627 follows from errors rounded beforehand.
    assert metrics["owa"] == pytest.approx(published[2], abs=6e-4)
    assert metrics["owa_vs_best_published"] == pytest.approx(metrics["owa"] - BEST_OWA[frequency])


def test_one_changed_test_value_is_refused(shared):
    series = official_series(shared, "Hourly", "naive")
    series[200]["actual"] = series[200]["actual"] + np.eye(48)[7] * 0.1
    with pytest.raises(ValueError, match="not the official"):
        evaluate("m4_hourly", {"series": series})


def test_a_pack_takes_forecasts_alone_and_still_checks_its_reference(shared):
    series = official_series(shared, "Weekly", "naive2")
    alone = {"series": [{"id": one["id"], "forecast": one["forecast"]} for one in series]}
    reference = make_reference("m4_weekly", {"series": series})
    assert evaluate("m4_weekly", alone, reference).metrics["owa"] == pytest.approx(1)
    with pytest.raises(ValueError, match="omits 'W1'"):
        evaluate("m4_weekly", {"series": alone["series"][1:]}, reference)
    series[0]["history"] = series[0]["history"][1:]
    with pytest.raises(ValueError, match="not the official"):
        evaluate("m4_weekly", alone, make_reference("m4_weekly", {"series": series}))
