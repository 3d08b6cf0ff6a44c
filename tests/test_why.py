"""Components, lifts, the forecasts of the past, and sample paths."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from autohybts import AutoHybridForecaster, load_model, save_model
from autohybts.cli import main
from autohybts.errors import ConfigurationError

DAYS = pd.date_range("2023-01-02", periods=514, name="date")
WEEK = np.array([-20, -10, -10, 0, 10, 40, -10])[DAYS.dayofweek]
KNOWN = ["ads", "price"]


def _shop():
    """Advertising adds 0.3 for each unit. The plan spends less than ever on average."""
    rng = np.random.default_rng(0)
    for item, level in {"bun": 300, "tea": 500}.items():
        ads = rng.choice([0, 100, 400, 600], 514) * 1.0
        price = rng.choice([2.5, 2.5, 2.5, 2.0], 514)
        ads[500:], price[500:] = 100, np.repeat([2.5, 2.0], 7)
        units = (level + WEEK) + 0.3 * ads + 200 * (2.5 - price) + rng.normal(0, 8, 514)
        units[500:] = np.nan
        yield pd.DataFrame({"item": item, "ads": ads, "price": price, "units": units}, DAYS)


SHOP = pd.concat(_shop()).reset_index()


@pytest.fixture(scope="module")
def model():
    return AutoHybridForecaster(14, known=KNOWN, holidays="US").fit(SHOP)


def assert_adds_up(made):
    assert_allclose(made.filter(regex="^(baseline|effect_)").sum(axis=1), made["mean"], atol=1e-9)


def test_effects_are_measured_against_doing_nothing(model):
    made = model.predict(components=True)
    assert_adds_up(made)
    assert_allclose(made["effect_ads"].sum(), 0.3 * 100 * 28, rtol=0.2)
    assert_allclose(made["effect_price"], np.tile(np.repeat([0, 100], 7), 2), atol=15)
    assert_allclose(made["effect_day_of_the_week"], np.tile(WEEK[500:], 2), atol=8)
    assert_allclose(made["baseline"], np.repeat([300, 500], 14), rtol=0.04)
    assert not made["effect_holidays"].any()
    idle = model.predict(future=pd.DataFrame({"ads": 0, "price": 2.5}, DAYS[500:]))
    planned = made["effect_ads"] + made["effect_price"]
    assert_allclose(made["mean"] - planned, idle["y_pred"], rtol=0.02)
    adds = model.effects_.groupby("cause")["adds"].sum()
    assert adds["ads"] == pytest.approx(made["effect_ads"].sum())


def test_components_add_up_across_totals_and_time(tmp_path):
    SHOP.to_csv(tmp_path / "shop.csv", index=False)
    flags = "--horizon 14 --known ads --known price --totals --cumulative --max 600 --components"
    assert (
        main(["forecast", str(tmp_path / "shop.csv"), *flags.split(), "--out", f"{tmp_path}/f.csv"])
        == 0
    )
    made = pd.read_csv(tmp_path / "f.csv")
    assert_adds_up(made)
    total, *parts = made.filter(regex="^(baseline|effect_)").to_numpy().reshape(3, 14, -1)
    assert_allclose(total, sum(parts))
    assert made["effect_ads"][:14].is_monotonic_increasing


@pytest.mark.parametrize(
    "values",
    [
        np.zeros(60),
        np.array([3.0, 4]),
        np.random.default_rng(0).poisson(0.3, 200),
        np.random.default_rng(0).normal(0, 1, 200),
        np.r_[np.full(150, 20.0) + WEEK[:150] / 10, np.zeros(80)],
        (50 + WEEK[:200]) * (DAYS[:200].dayofweek < 6),
    ],
)
def test_every_kind_of_series_has_every_view(values):
    rows = pd.DataFrame({"y": pd.Series(values), "flag": 1.0 * (pd.Series(range(300)) % 9 == 0)})
    model = AutoHybridForecaster(5, known="flag", holidays="US").fit(rows.set_axis(DAYS[:300]))
    assert_adds_up(made := model.predict(components=True))
    assert values.min() < 0 or (made["baseline"] >= 0).all() and (model.sample(9)["y"] >= 0).all()
    assert np.isfinite(model.fitted_["error"]).all() and len(model.lifts()) <= 1


def test_lifts_hold_the_truth_and_the_report_calls_them_associations(model, tmp_path):
    lifts = model.lifts("tea").set_index("cause")
    ads = SHOP.query("item == 'tea'")["ads"][:500]
    assert lifts.loc["price", ["value", "against"]].tolist() == [2.0, 2.5]
    elasticity = np.log(1 + 100 / (500 + 0.3 * ads.mean())) / np.log(0.8)
    assert lifts["elasticity"]["price"] == pytest.approx(elasticity, rel=0.1)
    assert lifts["lift"]["ads"] == pytest.approx(0.3 * ads[ads > 0].mean() / 525, rel=0.1)
    assert lifts["lift"].between(lifts["lift_lo"], lifts["lift_hi"]).all()
    assert lifts["elasticity_lo"]["price"] < elasticity < lifts["elasticity_hi"]["price"]
    model.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (
        "Elasticity: −0." in page and "associations" in page and "100 on average, against 0" in page
    )


def test_columns_that_move_together_get_wide_intervals():
    rows = SHOP.assign(leaflet=1 * (SHOP["price"] < 2.5))
    lifts = AutoHybridForecaster(14, known=[*KNOWN, "leaflet"]).fit(rows).lifts("tea")
    widths = (lifts["lift_hi"] - lifts["lift_lo"]).set_axis(lifts["cause"])
    assert widths["ads"] < 0.05 and widths["leaflet"] > 1


def test_a_saved_model_has_the_same_views(model, tmp_path):
    loaded = load_model(save_model(model, tmp_path / "model.zip"))
    for view in (
        lambda one: one.predict(components=True),
        lambda one: one.sample(3),
        lambda one: one.lifts(),
        lambda one: one.fitted_,
    ):
        pd.testing.assert_frame_equal(view(loaded), view(model))


def test_past_forecasts_did_not_see_what_they_forecast():
    walk = pd.Series(500 + np.random.default_rng(0).normal(0, 5, 300).cumsum(), DAYS[:300])
    model = AutoHybridForecaster(9).fit(walk[:-7])
    fitted = model.fitted_
    assert_allclose(fitted["y"], walk[fitted["timestamp"]])
    errors = fitted["error"].abs().groupby(fitted["step"]).mean()
    assert errors[1] > 3 and errors[9] > 2 * errors[1]  # as no forecast of a random walk can avoid
    assert model.update(walk[-7:]).fitted_.merge(fitted).equals(fitted)
    guarded = AutoHybridForecaster(3, base_models=["naive"], include="standalone").fit(walk)
    assert_allclose(guarded.fitted_["y_pred"], walk[guarded.fitted_["origin"]])
    with pytest.raises(ConfigurationError, match="guarded"):
        guarded.predict(components=True)


def test_a_price_between_two_that_were_seen_has_an_effect_between_theirs(model):
    plans = {price: pd.DataFrame({"price": price}, DAYS[500:]) for price in (2.1, 2.25, 2.4)}
    made = model.predict(future=plans, components=True)
    assert_allclose(made.groupby("scenario")["effect_price"].mean(), [80, 50, 20], atol=12)


def test_a_totals_error_is_that_of_its_reconciled_forecasts(tmp_path):
    """Each item has its own promotions, which the total's own forecast cannot see."""
    rng, rows = np.random.default_rng(0), []
    for item, level in enumerate([100, 110, 90]):
        promo = 1 * (rng.random(514) < 0.2)
        units = level + [150, 0, -60][item] * promo + rng.normal(0, 5, 514)
        rows.append(pd.DataFrame({"item": f"i{item}", "promo": promo, "units": units}, DAYS))
    model = AutoHybridForecaster(7, known="promo", target="units", totals=True)
    rows = pd.concat(rows).reset_index()
    model.fit(rows.assign(units=rows["units"].mask(rows["date"] >= DAYS[507])))
    quoted, direct = model.misses_["error"]["*"], model.summary_["validation_error"]["*"]
    parts = model.fitted_.query("series_id != '*'")
    summed = parts.groupby(["origin", "timestamp"])["error"].sum().abs().mean()
    assert 1.1 * summed < quoted < direct / 1.2
    loaded = load_model(save_model(model, tmp_path / "model.zip"))
    assert loaded.update(rows[rows["date"] == DAYS[0]]).misses_["error"]["*"] == pytest.approx(
        quoted
    )


def test_a_backtest_bears_out_a_totals_error():
    rng = np.random.default_rng(0)
    days = WEEK[:200, None] + rng.normal(0, 6, (200, 1))
    shops = pd.DataFrame(100 + days + rng.normal(0, 8, (200, 4)), DAYS[:200], list("abcd"))
    model = AutoHybridForecaster(7, totals=True).fit(shops)
    real = (
        model.backtest(shops, 7, refit_every=7).scores("series_id").loc[("*", "autohybts"), "mae"]
    )
    assert model.misses_["error"]["*"] == pytest.approx(real, rel=0.15)


@pytest.mark.parametrize("cumulative", [False, True])
def test_paths_agree_with_the_quantiles_and_add_up(cumulative):
    rng = np.random.default_rng(0)
    keys = pd.MultiIndex.from_product(
        [list("NS"), list("abc"), DAYS[:200]], names=["store", "item", "date"]
    )
    busy = np.tile(1 + 0.1 * rng.normal(size=200), 6)  # every series feels it
    rows = pd.DataFrame(
        {"units": rng.poisson(np.repeat([80, 30, 2, 60, 50, 0.4], 200) * busy)}, keys
    )
    asked = {"quantiles": [0.1, 0.5, 0.9], "totals": True, "cumulative": cumulative}
    model = AutoHybridForecaster(6, id_col=["store", "item"], **asked).fit(rows)
    made, table = model.predict(), model.sample(3000)
    paths = table["y"].to_numpy().reshape(-1, 3000, 6)
    assert_allclose(paths[0], paths[-6:].sum(0))
    assert_allclose(paths[1], paths[-6:-3].sum(0))
    wanted = made.filter(regex="^q_").to_numpy().T.reshape(3, -1, 6)
    found, width = np.quantile(paths, asked["quantiles"], 1), wanted[2] - wanted[0]
    assert (np.abs(found - wanted) <= 0.15 * width + 1).all()
    assert model.sample(5).equals(model.sample(5)) and not model.sample(5).equals(
        model.sample(5, 1)
    )
    with pytest.raises(ConfigurationError, match="limit"):
        model.sample(10**8)


def test_the_intervals_of_lifts_hold_in_most_series():
    """Promotions last a week, and the noise wanders."""
    rng = np.random.default_rng(0)
    promo = 1 * (rng.random((40, 31)) < 0.2).repeat(7, 1)
    wander, lifts = (
        lfilter([1], [1, -0.8], rng.normal(0, 0.08, promo.shape)),
        rng.uniform(0, 0.6, 40),
    )
    units = rng.poisson(80 * (1 + lifts[:, None] * promo) * np.exp(wander))
    keys = pd.MultiIndex.from_product([range(40), DAYS[:217]], names=["item", "date"])
    rows = pd.DataFrame(
        {"promo": promo.ravel(), "units": np.where(np.arange(217) < 210, units, np.nan).ravel()},
        keys,
    )
    found = AutoHybridForecaster(7, known="promo", id_col="item").fit(rows).lifts()
    assert np.mean((found["lift_lo"] < lifts) & (lifts < found["lift_hi"])) >= 0.85
    assert (found["lift_hi"] - found["lift_lo"]).median() < 0.4


def test_a_new_product_has_the_effects_that_it_borrowed():
    established = pd.concat([SHOP, SHOP.assign(item=SHOP["item"] + " too")])
    new = SHOP.query("item == 'bun' and units.isna()").assign(item="pie")
    model = AutoHybridForecaster(14, known=KNOWN).fit(pd.concat([established, new]))
    made = model.predict(components=True).query("item == 'pie'")
    assert_adds_up(made)
    assert (made["effect_price"] / made["baseline"])[7:].between(0.15, 0.4).all()
    assert made["baseline"].std() < 0.03 * made["baseline"].mean()
