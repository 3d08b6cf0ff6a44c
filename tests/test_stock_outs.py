"""A period in which an item could not be sold is unknown demand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from autohybts import AutoHybridForecaster, load_model, save_model, score
from autohybts.errors import DataValidationError
from autohybts.forecaster.totals import with_totals
from autohybts.reading.panel import to_panel

DAYS = pd.date_range("2024-01-01", periods=140)
DEMAND = np.random.default_rng(0).poisson(60, (2, 140))
COLUMNS = {"target": "units", "available": "stock"}


def shop(out: slice, sold=0.0) -> pd.DataFrame:
    """Buns, and tea that ran out."""
    stock = np.ones((2, 140), int)
    stock[1, out] = 0
    rows = {"date": np.tile(DAYS, 2), "item": np.repeat(["bun", "tea"], 140)}
    return pd.DataFrame(rows | {"units": np.where(stock, DEMAND, sold).ravel()}).assign(
        stock=stock.ravel()
    )


def week_of_tea(model):
    made = model.predict().query("series_id == 'tea'")
    assert made["timestamp"].iloc[0] == DAYS[-1] + DAYS.freq
    return made["y_pred"].sum()


@pytest.mark.parametrize(
    ("out", "sold", "options"),
    [
        (slice(120, 138), 0, {}),
        (slice(130, None), np.nan, {"missing": "zero"}),
        (slice(100, None), 0, {"totals": True}),
        (slice(100, None), 3, {"same_start": True}),
        (slice(0, 90), 0, {}),
    ],
)
def test_the_forecast_is_of_demand(out, sold, options):
    model = AutoHybridForecaster(7, **COLUMNS, **options).fit(shop(out, sold))
    assert_allclose(week_of_tea(model), 420, rtol=0.07)
    assert not model.alerts_["kind"].isin(["zeros", "discontinued", "ends early"]).any()


def test_without_the_flag_an_alert_points_to_it():
    model = AutoHybridForecaster(7, target="units").fit(shop(slice(130, None)))
    assert week_of_tea(model) < 300
    assert "--available" in model.alerts_.query("kind == 'zeros'")["message"].item()


@pytest.mark.parametrize("marks", [("no", "yes"), (False, True), (0, 250), ("0", None)])
def test_ways_to_write_it(tmp_path, marks):
    rows = shop(slice(50, 53))
    rows.assign(stock=rows["stock"].map(dict(enumerate(marks)))).to_csv(tmp_path / "shop.csv")
    bun, tea = to_panel(tmp_path / "shop.csv", available="stock").series
    assert bun.observed.all() and list(np.flatnonzero(~tea.observed)) == [50, 51, 52]


def test_a_day_spoils_a_week_and_not_a_month():
    for freq, gaps in ("W", 1), ("MS", 0):
        panel = to_panel(shop(slice(50, 51)), freq=freq, duplicates="sum", **COLUMNS)
        assert panel.series[1].n_filled == gaps


def test_the_zeros_of_a_stock_out_do_not_hide_that_a_till_omits_its_own():
    rows = shop(slice(100, 130)).assign(units=lambda t: t["stock"] * (DEMAND.ravel() % 3))
    tea = to_panel(rows.query("units > 0 or stock == 0"), **COLUMNS).series[1]
    assert tea.n_filled == 30


def test_what_cannot_be_read_is_named():
    with pytest.raises(DataValidationError, match="'stock' holds 'soon'"):
        to_panel(shop(slice(0)).assign(stock="soon"), **COLUMNS)
    never = to_panel(shop(slice(None)), **COLUMNS)
    assert len(never.series) == 1 and any("never any stock" in note for note in never.notes)


@pytest.mark.parametrize("missing", ["zero", "ffill"])
def test_a_saved_and_updated_model_remembers_them(tmp_path, missing):
    rows = shop(slice(120, 135))
    early, options = rows["date"] < DAYS[126], COLUMNS | {"missing": missing}
    save_model(AutoHybridForecaster(7, **options).fit(rows[early]), tmp_path / "model.zip")
    model = load_model(tmp_path / "model.zip").update(rows[~early])
    kept, whole = model.panel_.series[1], to_panel(rows, **options).series[1]
    for name in ("values", "observed", "unavailable"):
        assert_array_equal(getattr(kept, name), getattr(whole, name))
    corrected = model.read_update(shop(slice(121, 135))[-21:]).series[1]
    assert corrected.values[120] == DEMAND[1, 120] and corrected.n_filled == 14


def test_they_are_not_scored():
    rows = shop(slice(135, 138))
    made = AutoHybridForecaster(7, **COLUMNS).backtest(rows, 1).forecasts
    assert made["y"].isna().sum() == 3
    assert len(score(made.drop(columns="y"), rows, **COLUMNS).rows) == 11


@pytest.mark.parametrize(("others", "unknown"), [(1, 3), (20, 0)])
def test_a_small_part_does_not_hide_its_total(others, unknown):
    rows = shop(slice(50, 53))
    rows.loc[rows["item"] == "bun", "units"] *= others
    assert with_totals(to_panel(rows, **COLUMNS)).series[0].n_filled == unknown
