"""The report of a forecast: its figures, and the page in a real browser."""

import html
import re

import holidays
import numpy as np
import pandas as pd
import pytest

from autohybts import AutoHybridForecaster, load_model, save_model
from autohybts.reporting.words import show_number, show_percent

HOSTILE = '</noscript></script><img src=x onerror=alert(1)><details class="series">' + "long" * 20
DAYS = pd.date_range("2023-01-01", "2024-06-25")
MONTHS = pd.date_range("2022-01-01", periods=30, freq="MS", name="month")
GUARDED = {"base_models": ["naive", "linear"], "include": "standalone", "fold": 2}


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.fixture
def written(tmp_path):
    def written(model):
        model.report(tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return written


def cards(page, kind):
    return re.findall(rf'<b class="{kind}">(.*?)</b>', page)


def words(page):
    text = re.sub(r"<(style|script)>.*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)
    return " ".join(html.unescape(text).split())


@pytest.fixture(scope="module")
def shop():
    """A promotion adds 30, a holiday takes 40, and one day was a fluke."""
    days = DAYS.append(pd.date_range("2024-06-26", periods=14)).rename("day")
    promotion = 1 * (np.arange(len(days)) % 13 == 0)
    closed = pd.DatetimeIndex(list(holidays.US(years=[2023, 2024])))
    sold = 100 + 30 * promotion - 40 * days.isin(closed) + 3 * noise(len(days))
    sold[days == "2024-06-12"] = 900
    rows = pd.DataFrame(
        {"sold": np.where(days.isin(DAYS), sold, np.nan), "promotion": promotion}, days
    )
    return rows, AutoHybridForecaster(14, known="promotion", holidays="US").fit(rows)


@pytest.mark.parametrize("width", [1100, 390])
def test_the_first_screen_answers_a_manager(shop, open_page, tmp_path, width):
    rows, model = shop
    model.report(tmp_path / "report.html")
    page, total = open_page(tmp_path / "report.html", width), model.forecast_["mean"].sum()
    last_year = rows["sold"]["2023-06-28":"2023-07-11"].sum()  # the same weekdays
    assert page.inner_text(".total") == show_number(total)
    assert page.inner_text(".change") == show_percent(total / last_year - 1, signed=True)
    assert page.inner_text(".error") == show_percent(model.summary_["usual_error"].item())
    assert re.search(r"measured over \d+ \w+ 202. to 25 Jun 2024", page.inner_text(".cards"))
    alert = page.locator("#first-alerts li")
    assert alert.inner_text().startswith("spike 12 Jun 2024") and alert.bounding_box()["y"] < 700
    assert "starting point" in page.content() and "starting point" not in page.inner_text("body")
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_chart_marks_holidays_and_shows_last_year(shop, open_page, tmp_path):
    shop[1].report(tmp_path / "report.html")
    page = open_page(tmp_path / "report.html", 390)
    ahead, then = (page.locator(f"path.{k}").bounding_box() for k in ("forecast", "last-year"))
    mark = page.locator(".mark", has_text="Independence Day").locator("circle").last.bounding_box()
    assert (mark["x"] + 4 - ahead["x"]) / ahead["width"] == pytest.approx(9 / 14, abs=0.05)
    assert then["x"] < ahead["x"] and then["x"] + then["width"] > mark["x"]
    assert page.inner_text(".days") == "Ahead: Independence Day, 4 Jul 2024."


def test_it_says_what_holidays_and_known_columns_add(shop, written):
    rows, model = shop
    found = re.findall(r"<td>(promotion|holidays) .*?<td>([+−][\d.]+)", written(model))
    added = {cause: float(amount.replace("−", "-")) for cause, amount in found}
    planned = rows["promotion"].iloc[-14:].sum()
    assert added == pytest.approx({"promotion": 30 * planned, "holidays": -40}, rel=0.2)


def test_a_week_is_not_given_as_the_date_of_its_holiday(written):
    weeks = pd.Series(50 + noise(60), pd.date_range(end="2024-11-18", periods=60, freq="W-MON"))
    page = written(AutoHybridForecaster(2, holidays="US").fit(weeks))
    assert "Ahead: Thanksgiving Day, the week dated 25 Nov 2024." in page


def test_a_loaded_model_writes_the_same_page(shop, written, tmp_path):
    assert written(load_model(save_model(shop[1], tmp_path / "model.zip"))) == written(shop[1])


def test_a_backtest_bears_out_the_error_though_spikes_were_set_aside(written):
    views = 100 + 3 * noise(400) + 500 * np.isin(np.arange(400), [305, 343, 370, 388])
    views = pd.Series(views, DAYS[:400])
    model = AutoHybridForecaster(28).fit(views)
    windows = (views.index >= model.misses_["first"].item()).sum() // 28
    real = model.backtest(views, windows).scores().loc["autohybts", "wape"]
    (quoted,) = cards(written(model), "error")
    assert float(quoted[:-1]) / 100 == pytest.approx(real, rel=0.3)
    assert model.summary_["validation_error"].item() / 100 < real / 3


def trade(**measures):
    keys = pd.MultiIndex.from_product([["NSW", "VIC"], ["Food", "Books"], MONTHS])
    rows = {name: size * (1 + 0.05 * noise(len(keys))) for name, size in measures.items()}
    return pd.DataFrame(rows, keys).reset_index(names=["state", "trade", "month"])


@pytest.mark.parametrize("cumulative", [False, True])
@pytest.mark.parametrize("totals", [False, True])
def test_nothing_is_counted_twice(written, totals, cumulative):
    asked = {"totals": totals, "cumulative": cumulative, "quantiles": 0.95}
    model = AutoHybridForecaster(3, id_col=["state", "trade"], **asked).fit(trade(units=100))
    page = written(model)
    assert float(cards(page, "total")[0].replace(",", "")) == pytest.approx(1200, rel=0.05)
    assert abs(float(cards(page, "change")[0].strip("−%"))) < 5 and "4 series added up" in page
    assert page.count('<details class="series"') == 1 + (9 if totals else 4)  # one is the script's
    stock = show_number(model.predict()["q_0.95"][2])
    assert (f"a chance of 95% not to exceed {stock}" in words(page)) == cumulative


@pytest.mark.parametrize("totals", [False, True])
def test_units_are_not_added_to_money(written, totals):
    asked = {"id_col": ["state", "trade"], "target": ["units", "money"], "totals": totals}
    page = written(AutoHybridForecaster(1, **asked).fit(trade(units=1, money=100)))
    assert re.findall("<h2>(units|money)</h2>", page) == ["units", "money"]
    assert list(map(float, cards(page, "total"))) == pytest.approx([4, 400], rel=0.1)


def long(shops):
    return pd.DataFrame(shops, MONTHS).melt(var_name="shop", ignore_index=False).reset_index()


def test_columns_are_added_up_only_when_asked_and_then_by_name(written, tmp_path):
    rows = pd.DataFrame({"rides": 10.0, "euros": 200.0}, MONTHS)
    apart, added = (AutoHybridForecaster(2, totals=flag).fit(rows) for flag in (False, True))
    assert cards(page := written(apart), "total") == ["20", "400"] and "420" not in words(page)
    assert re.findall("<h2>(rides|euros)</h2>", page) == ["rides", "euros"]
    assert cards(page := written(added), "total") == ["420"]
    assert "the columns rides, euros added up" in page
    assert "The total '*' adds up the columns 'rides', 'euros'" in added.panel_.notes[0]
    for model in apart, added:
        page = written(model.backtest(rows, windows=1))
        assert ("All series added up" in page) == model.totals


def test_many_columns_have_no_headline(written):
    page = written(
        AutoHybridForecaster(2).fit(pd.DataFrame(np.ones((30, 9)), MONTHS, [*"abcdefghi"]))
    )
    assert not cards(page, "total") and 'id="alerts"' in page
    assert "The 9 columns are not added up" in page and "These totals leave out" not in page


def test_a_total_in_the_file_is_not_added_again(written):
    page = written(AutoHybridForecaster(2).fit(long({"North": 10.0, "South": 20.0, "Total": 30.0})))
    assert cards(page, "total") == ["60"] and "not added again: Total." in page
    states = dict(zip(["NSW", "VIC"], 100 + 10 * noise(2, 30), strict=True))
    page = written(AutoHybridForecaster(2).fit(long(states | {"Australia": sum(states.values())})))
    assert float(cards(page, "total")[0]) == pytest.approx(400, rel=0.1)


def test_forecasts_of_other_dates_are_left_out_until_they_are_aligned(written):
    shops = long({"north": 10.0, "south": 20.0, "late": [5.0] * 28 + [None] * 2})
    apart, aligned = (
        written(AutoHybridForecaster(2, same_start=flag).fit(shops)) for flag in (False, True)
    )
    assert cards(apart, "total") == ["60"] and "These totals leave out late." in apart
    assert cards(aligned, "total") == ["70"] and "These totals leave out" not in aligned


@pytest.mark.parametrize(
    ("data", "horizon", "says"),
    [
        (pd.Series(10.0, MONTHS), 18, "the forecast is 120, against 120 then"),
        (pd.Series(10.0, MONTHS).drop(MONTHS[-11]), 3, "the forecast is 20, against 20 then"),
        (long({"old": 10.0, "new": [None] * 27 + [9] * 3}), 3, "30, against 30"),
        (
            pd.Series(10.0, DAYS[:60]),
            10,
            "Change on 14 days before 0.0% 14 days before, it was 100",
        ),
        (np.full(20, 10.0), 4, "Change on 4 periods before 0.0% 4 periods before, it was 40"),
    ],
    ids=["a second year", "a gap", "a new product", "under a year", "no dates"],
)
def test_a_change_is_like_for_like(written, data, horizon, says):
    page = written(AutoHybridForecaster(horizon).fit(data))
    assert cards(page, "change") == ["0.0%"] and says in words(page)


def zoned(freq, zone, n=60):
    return pd.Series(50 + noise(n), pd.date_range(end="2024-10-26", periods=n, freq=freq, tz=zone))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (np.zeros(30), {"fh": 1}),
        (np.array([7.0]), {"level": None}),
        (pd.Series(-5 + noise(30), MONTHS), {"cumulative": True, "level": None}),
        (pd.Series(50 + noise(30), MONTHS), GUARDED),
        (pd.DataFrame({"a": 1e200, "b": 1e-200}, MONTHS), {}),
        ({"long": np.arange(30.0), "short": np.arange(20.0)}, {}),
        ({"dated": zoned("D", None), "undated": np.arange(20.0)}, {}),
        ({"a": zoned("D", None), "b": zoned("D", "Asia/Tokyo"), "c": zoned("W", "UTC")}, {}),
        (zoned("h", "Europe/Paris"), {"fh": 150, "holidays": "FR", "events": ["2024-10-25"]}),
    ],
)
def test_odd_forecasts_have_a_report(written, data, options):
    page = written(AutoHybridForecaster(**{"fh": 4} | options).fit(data))
    assert '<path class="forecast"' in page and not re.search(
        r"\b(nan|NaT|None|inf)\b", words(page)
    )


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """120 series, of which 20 get charts. The smallest has stopped selling."""
    names = [HOSTILE, *(f"item {n}" for n in range(1, 120))]
    sales = pd.DataFrame(np.full((30, 120), 10.0) + np.arange(120), MONTHS, names)
    sales.iloc[-2:, 0] = 0
    path = tmp_path_factory.mktemp("many") / "report.html"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("autohybts.reporting.page.MAX_CHARTS", 20)
        AutoHybridForecaster(2).fit(sales).report(path)
    return path


def test_a_large_panel_builds_only_what_is_shown(many, open_page):
    page = open_page(many, 390)
    names = page.locator(".series > summary > b")
    assert (names.count(), names.first.inner_text()) == (50, "item 119")
    assert page.locator(".series figure").count() == 19
    page.click("#more")
    page.click("#more")
    assert names.count() == 120 and page.is_hidden("#more")
    page.select_option("#order", "Largest fall first")
    assert names.first.inner_text() == f"{HOSTILE} ⚠"
    page.fill("#find", "ITEM 3")
    assert sorted(names.all_inner_texts()) == ["item 3", *(f"item {n}" for n in range(30, 40))]


def test_an_alert_leads_to_its_chart(many, open_page):
    page = open_page(many, 390)
    page.click("#first-alerts a")
    assert page.get_attribute(".series[open] svg", "aria-label") == f"Forecast of {HOSTILE}"
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_without_scripts_every_series_shows(many, open_page):
    assert open_page(many, java_script_enabled=False).locator(".series:visible").count() == 120
