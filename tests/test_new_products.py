"""Products with a few values or only a plan, and effects as a planner knows them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from autohybts import AutoHybridForecaster
from autohybts.benchmarks.calibration.claims import run_claims

WEEKS = pd.date_range("2023-01-02", periods=64, freq="W-MON")
SIZES = {"bread": 400, "cake": 40}


def bakery(known=60):
    """Ten items, whose promotions double their sales."""
    rng, tables = np.random.default_rng(0), []
    for number in range(10):
        category, promo = list(SIZES)[number % 2], 1 * (rng.random(64) < 0.2)
        units = SIZES[category] * (1 + promo) * np.exp(0.05 * rng.normal(size=64))
        units[known:] = np.nan
        row = {"category": category, "item": f"i{number}", "week": WEEKS}
        tables.append(pd.DataFrame(row | {"units": units, "promo": promo}))
    return pd.concat(tables)


def launch(first=60, units=np.nan):
    rows = {"category": "cake", "item": "new", "week": WEEKS[first:], "units": units}
    return pd.DataFrame(rows | {"promo": 1 * (WEEKS[first:] == WEEKS[62])})


def fitted(*tables, **options):
    columns = {"id_col": ["category", "item"], "target": "units", "known": "promo"}
    return AutoHybridForecaster(**{"fh": 4} | columns | options).fit(pd.concat(tables))


def of(forecaster, name="cake/new"):
    return forecaster.predict().query("series_id == @name")


def test_a_product_with_only_a_plan_gets_its_categorys_level_and_its_own_promotion():
    made = of(fitted(bakery(), launch()))
    assert_allclose(made.y_pred, [40, 40, 80, 40], rtol=0.15)
    assert (made.hi_80 > 1.15 * made.y_pred).all()


def test_it_sells_nothing_before_its_plan_begins():
    assert_allclose(of(fitted(bakery(), launch(62))).y_pred, [0, 0, 80, 40], rtol=0.15)


def test_it_counts_in_its_totals():
    table = fitted(bakery(), launch(), totals=True).predict()
    parts = table[table.series_id.str.fullmatch(r"cake/(i\d|new)")]
    assert parts.series_id.nunique() == 6
    sums = table.groupby("series_id")["mean" if "mean" in table else "y_pred"].sum()
    assert np.isclose(sums, sums[parts.series_id.unique()].sum(), rtol=1e-6).sum() == 1


def test_it_can_join_a_kept_model_and_then_follows_its_first_sales():
    kept = fitted(bakery(), fh=2).update(launch())
    assert_allclose(of(kept).y_pred, [40, 40], rtol=0.15)
    kept.update(pd.concat([bakery(62), launch(units=[120, 120, np.nan, np.nan])]))
    assert_allclose(of(kept).y_pred, [240, 120], rtol=0.2)


def test_a_series_with_no_plan_and_no_values_is_only_noted():
    made = fitted(bakery(), launch(10).iloc[:5])
    assert of(made).empty and any("no values" in note for note in made.panel_.notes)


def daily(values, horizon, **columns):
    days = pd.date_range("2021-06-01", periods=len(values))
    table = pd.DataFrame({"day": days, "y": values, **columns})
    table.loc[len(table) - horizon :, "y"] = np.nan
    table = table if columns else table.dropna()
    return (
        AutoHybridForecaster(fh=horizon, target="y", known=list(columns) or None)
        .fit(table)
        .predict()
    )


@pytest.mark.parametrize("sightings", [1, 2, 3])
def test_a_december_peak_is_allowed_for_after_one_year_and_expected_after_two(sightings):
    days = pd.date_range("2021-06-01", f"{2021 + sightings}-12-31")
    noise = 1 + 0.08 * np.random.default_rng(sightings).normal(size=len(days))
    made = daily(np.where(days.month == 12, 300, 100) * noise, 31)[2:-2]
    assert made.hi_80.mean() > 280
    assert (90 if sightings == 1 else 270) < made.y_pred.mean() < 330


@pytest.mark.parametrize("seed", range(3))
def test_a_promotion_and_its_price_cut_get_no_wild_opposite_effects(seed):
    rng = np.random.default_rng(seed)
    promo = 1.0 * (rng.random(204) < 0.15)
    price = 5 - promo + 0.02 * rng.normal(size=204)
    promo[-4:], price[-4:] = [0, 1, 1, 0], [5, 4, 5, 4]
    y = 100 * (1 + 0.5 * promo) * (1 + 0.1 * rng.normal(size=204))
    plain, both, *alone = daily(y, 4, promo=promo, price=price).y_pred
    assert_allclose([plain, both], [100, 150], rtol=0.1)
    assert 0.9 * plain < min(alone) and max(alone) < 1.1 * both


@pytest.mark.parametrize("seed", range(3))
def test_a_falling_line_keeps_its_slope(seed):
    line = 300.0 - 2 * np.arange(72)
    months = pd.date_range("2019-01-01", periods=60, freq="MS")
    y = pd.Series(line[:60] + np.random.default_rng(seed).normal(size=60), months)
    made = AutoHybridForecaster(fh=12).fit(y).predict().y_pred
    assert_allclose(made.diff().mean(), -2, rtol=0.08)


def test_a_column_that_only_shares_a_trend_gets_no_delayed_effect():
    panels = run_claims({10: 15}, "calibration", ["shared trend"], checked=0, scored=0)
    assert np.count_nonzero(panels["column"]) <= 1


def test_the_level_of_steady_daily_counts_hardly_follows_their_noise():
    made = pd.concat(daily(1.0 * np.random.default_rng(n).poisson(40, 107), 7) for n in range(8))
    assert (made.y_pred - 40).abs().mean() < np.sqrt(40) / 4


def plan_of(*tables):
    return pd.concat(tables).query("week >= @WEEKS[60]").drop(columns="units")


@pytest.mark.parametrize("kind", [object, "category"])
def test_a_product_may_be_in_the_plan_alone(kind):
    sold = bakery().dropna().astype({"item": kind})
    made = fitted(sold, future=plan_of(bakery(), launch()))
    assert_allclose(of(made).y_pred, [40, 40, 80, 40], rtol=0.15)
    assert_allclose(made.predict().y_pred, fitted(bakery(), launch()).predict().y_pred)
    assert set(of(made)["item"]) == {"new"}


@pytest.mark.parametrize("as_panel", [False, True])
def test_the_plan_of_an_update_brings_a_product_with_its_static_labels(as_panel):
    sold = bakery().dropna().assign(visits=1.0)
    options = {"id_col": "item", "static": "category", "past": "visits"}
    kept = fitted(sold, future=plan_of(bakery()), **options)
    kept.update(kept.panel_ if as_panel else sold[-1:], plan_of(launch()))
    assert_allclose(of(kept, "new").y_pred, [40, 40, 80, 40], rtol=0.15)


def test_rows_of_a_plan_that_make_no_product_are_named():
    plan = plan_of(launch()).drop(columns="item").assign(category="pie")
    made = fitted(bakery(), future=plan)
    assert len(made.summary_) == 10 and "rows of 'pie' were not used" in str(made.panel_.notes)


@pytest.mark.parametrize("missing", ["ffill", "zero"])
def test_a_product_waits_for_its_launch_through_updates(missing):
    kept = fitted(bakery().dropna(), fh=1, missing=missing, future=plan_of(bakery(), launch()))
    assert_allclose(of(kept.update(bakery(62).dropna())).y_pred, 80, rtol=0.15)
    kept.update(pd.concat([bakery(63), launch(62, units=[80, np.nan])]).dropna())
    new = kept.panel_.series[-1]
    assert (new.index[0], list(new.values), list(new.known["promo"])) == (WEEKS[62], [80], [1, 0])
