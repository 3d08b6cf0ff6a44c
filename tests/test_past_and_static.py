"""Past-only and static columns reach each series, and never from beyond its end."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from autohybts import AutoHybridForecaster, load_model, save_model
from autohybts.cli import main
from autohybts.errors import ConfigurationError, DataValidationError
from autohybts.forecaster.running import Keeping
from autohybts.reading.panel import to_panel

DAYS = pd.date_range("2024-01-01", periods=42)
BRANDS = {"bun": "Oven", "tea": "Leaf"}
STEP = np.arange(42.0)
SHOP = pd.concat(
    pd.DataFrame({"date": DAYS, "item": item, "brand": brand, "units": 20 + STEP * 3 % 7}).assign(
        visits=100 * at + STEP, price=2 + STEP % 2
    )
    for at, (item, brand) in enumerate(BRANDS.items())
).reset_index(drop=True)
COLUMNS = {"past": "visits", "static": "brand", "target": "units"}


def assert_carried(series, length=42):
    assert [one.series_id for one in series] == list(BRANDS)
    for at, (one, brand) in enumerate(zip(series, BRANDS.values(), strict=True)):
        assert one.static == {"brand": brand}
        assert_array_equal(one.past["visits"], 100 * at + STEP[:length])


@pytest.fixture
def asked(monkeypatch):
    """The panels that the engine was given."""
    panels, forecast = [], Keeping.forecast

    def noting(self, panel, *args, **options):
        panels.append(panel)
        return forecast(self, panel, *args, **options)

    monkeypatch.setattr(Keeping, "forecast", noting)
    return panels


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}])
def test_a_file_in_any_order(tmp_path, style):
    rows = SHOP.drop(columns="price").sample(frac=1, random_state=0)
    rows.to_csv(tmp_path / "shop.csv", index=False, **style)
    assert_carried(to_panel(tmp_path / "shop.csv", past="visits", static="brand").series)


def test_the_parts_of_an_id_are_static():
    rows = pd.concat([SHOP.assign(store=store) for store in "NS"])
    found = to_panel(rows, id_col=["store", "item"], target="units").series
    assert found[1].static == {"store": "N", "item": "tea"}
    assert to_panel(SHOP, id_col="item", target="units").series[0].static == {}
    assert len(to_panel(rows, static="store", target="units").series) == 4


def test_the_latest_label_holds_and_one_is_enough():
    rows = SHOP.assign(brand=None)
    rows.loc[[3, 20, 50], "brand"] = "Old", "Oven", "Leaf"
    panel = to_panel(rows[::-1], **COLUMNS)
    assert_carried(panel.series)
    assert any("'brand' changes within 'bun'" in note for note in panel.notes)


def test_each_shape_holds_them_or_says_why_not():
    wide = SHOP.pivot(index="date", columns="item", values="units").assign(visits=STEP)
    assert all(one.past["visits"][5] == 5 for one in to_panel(wide, past="visits").series)
    with pytest.raises(DataValidationError, match="--static needs"):
        to_panel(wide.assign(brand="Oven"), static="brand")
    dated = SHOP.assign(date=SHOP["date"].astype(str))
    across = dated.pivot(index=["item", "brand"], columns="date", values="units").reset_index()
    found = to_panel(across, static="brand").series
    assert {one.series_id: one.static["brand"] for one in found} == BRANDS
    with pytest.raises(DataValidationError, match="run across.*--past"):
        to_panel(across, past="brand")
    with pytest.raises(DataValidationError, match="past column 'brand'.*no numbers"):
        to_panel(SHOP, past="brand", target="units")
    with pytest.raises(ConfigurationError, match="past"):
        to_panel(wide["tea"], past="visits")
    with pytest.raises(ConfigurationError, match="guarded.*`static`"):
        AutoHybridForecaster(procedure="guarded", static="brand").fit(SHOP)


@pytest.mark.parametrize("known", [[], ["--known", "price"]])
def test_a_backtest_window_sees_nothing_later(tmp_path, asked, known):
    rows = SHOP.assign(brand=SHOP["brand"].mask(SHOP["date"] > DAYS[-4], "Later"))
    rows.to_csv(tmp_path / "shop.csv", index=False)
    flags = "--horizon 3 --windows 2 --target units --past visits --static brand".split()
    assert main(["backtest", str(tmp_path / "shop.csv"), *flags, *known]) == 0
    for panel, length in zip(asked, (36, 39), strict=True):
        assert_carried(panel, length)


def test_saving_and_updating_carry_them(tmp_path):
    early = SHOP["date"] < DAYS[35]
    save_model(AutoHybridForecaster(3, **COLUMNS).fit(SHOP[early]), tmp_path / "model.zip")
    model = load_model(tmp_path / "model.zip")
    assert_carried(model.panel_.series, 35)
    assert_carried(model.update(SHOP[~early].drop(columns="brand")).panel_.series)
    with pytest.raises(ConfigurationError, match="`past`"):
        model.set_params(past="price").update(SHOP)


def test_a_period_that_has_begun_keeps_its_rows():
    early = SHOP["date"] < DAYS[38]
    model = AutoHybridForecaster(2, freq="W", duplicates="sum", **COLUMNS).fit(SHOP[early])
    assert_array_equal(model.read_update(SHOP[~early]).series[0].past["visits"], STEP[3::7])


def test_late_series_and_totals_have_columns_of_their_length(asked):
    model = AutoHybridForecaster(2, totals=True, **COLUMNS).fit(SHOP[:-2])
    every = [*model.panel_.series[1:], *(one for panel in asked for one in panel)]
    assert len(every) == 5 and all(len(one.past["visits"]) == len(one) for one in every)
