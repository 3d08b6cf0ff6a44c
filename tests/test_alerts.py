"""Alerts: what raises one, what does not, and where they appear."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from autohybts import AutoHybridForecaster
from autohybts.cli import main

CALENDARS = {"D": (200, 7), "W": (160, 52), "MS": (60, 12), "h": (700, 24)}


def calm(freq, count, tz=None):
    """Series with a trend, a season and noise."""
    (length, season), rng = CALENDARS[freq], np.random.default_rng(0)
    time = np.arange(length)[:, None]
    wave = np.sin(2 * np.pi * (time / season + rng.random(count)))
    values = 200 * (1 + 0.2 * time / length) * (1 + 0.2 * wave)
    dates = pd.date_range(end="2024-04-07", periods=length, freq=freq, tz=tz, name="date")
    return pd.DataFrame(values * rng.normal(1, 0.03, wave.shape), dates).add_prefix("calm ")


def troubled(freq, tz=None):
    """A calm series and one for each kind of alert; and the dates that those must name."""
    sales = calm(freq, 6, tz).set_axis(
        ["calm", "spike", "level shift", "zeros", "discontinued", "ends early"], axis=1
    )
    shift, stop = {"D": (14, 50), "W": (8, 30), "MS": (6, 14), "h": (168, 240)}[freq]
    sales.iloc[-stop // 2, 1] *= 8
    sales.iloc[-shift:, 2] *= 1.4
    sales.iloc[-2:, 3] = 0
    sales.iloc[-stop:, 4] = 0
    sales.iloc[-3:, 5] = np.nan
    places = [-stop // 2, -shift, -2, -stop, -4]
    return sales, dict(zip(sales.columns[1:], sales.index[places], strict=True))


@pytest.mark.parametrize(
    ("freq", "tz"), [("D", None), ("W", None), ("MS", None), ("h", "Europe/Paris")]
)
def test_each_trouble_gets_one_alert_with_its_date(freq, tz):
    sales, dates = troubled(freq, tz)
    alerts = AutoHybridForecaster(4).fit(sales).alerts_
    kinds = alerts["series_id"]
    if freq == "h":  # ten days are too few to call it stopped
        kinds = kinds.replace("discontinued", "zeros")
    assert alerts["kind"].tolist() == kinds.tolist()
    assert len(alerts) == 5 and dict(alerts[["series_id", "timestamp"]].to_numpy()) == dates


def test_few_clean_series_raise_one():
    rng, days = np.random.default_rng(1), pd.date_range("2023-01-01", periods=200)
    rates = np.geomspace(0.1, 30, 30)
    panels = [
        calm("MS", 30),
        pd.DataFrame(rng.poisson(rates, (200, 30)), days),
        pd.DataFrame(rng.negative_binomial(2, 2 / (2 + rates), (200, 30)), days),
        pd.DataFrame(200 + rng.normal(size=(200, 30)).cumsum(axis=0), days),
    ]
    raised = pd.concat(AutoHybridForecaster(4).fit(one).summary_["alerts"] != "" for one in panels)
    assert len(raised) == 120 and raised.mean() < 0.05


def test_closed_days_and_planned_changes_are_no_news():
    sales = calm("D", 1).set_axis(["y"], axis=1)
    sales["y"] *= sales.index.weekday < 6  # it ends on a Sunday
    assert AutoHybridForecaster(4).fit(sales).alerts_.empty
    sales = sales.assign(sale=1 * (np.arange(200) % 60 > 45) | (np.arange(200) >= 180))
    sales["y"] = (sales["y"] * (1 + 0.4 * sales["sale"])).where(np.arange(200) < 196)
    assert AutoHybridForecaster(4, known="sale").fit(sales).alerts_.empty


def test_the_end_of_a_price_cut_is_no_level_shift():
    shop = Path(__file__).parents[1] / "examples/shop"
    model = AutoHybridForecaster(14, known="price", future=shop / "prices.csv")
    model.fit(shop / "sales.csv").update(shop / "new_sales.csv", shop / "new_prices.csv")
    assert model.alerts_.empty


def test_a_spike_after_a_closure_is_compared_with_trading_days():
    sales = calm("D", 1).iloc[:, 0]
    sales.iloc[120:148], sales.iloc[152] = 0, 5000
    alerts = AutoHybridForecaster(4).fit(sales).alerts_.set_index("timestamp")
    usual = alerts.loc[sales.index[152], "message"].split("where about ")[1].split()[0]
    assert 150 < float(usual) < 280


def test_a_count_that_is_slightly_off_is_no_news():
    counts = np.random.default_rng(0).integers(34, 36, (200, 2))
    counts[180] = 42, 60
    steady = pd.DataFrame(counts, pd.date_range("2024-01-01", periods=200), ["slight", "large"])
    model = AutoHybridForecaster(4).fit(steady)
    assert model.summary_["explanation"].str.contains("Outliers were ignored").all()
    assert model.alerts_["series_id"].tolist() == ["large"]


def test_news_comes_before_an_old_spike_of_a_larger_series():
    sales = calm("D", 2) * [100, 1]
    sales.iloc[100, 0] *= 8
    sales.iloc[-2:, 1] = 0
    assert AutoHybridForecaster(4).fit(sales).alerts_["kind"].tolist() == ["zeros", "spike"]


@pytest.mark.parametrize("dated", [True, False])
def test_the_guarded_procedure_claims_nothing_that_it_did_not_do(dated):
    sales = troubled("MS")[0][["spike", "zeros"]]
    guarded = {"base_models": ["naive", "linear"], "include": "standalone", "fold": 2}
    data = sales if dated else {name: one.to_numpy() for name, one in sales.items()}
    ((name, when, kind, message),) = AutoHybridForecaster(2, **guarded).fit(data).alerts_.to_numpy()
    assert (name, when, kind) == ("zeros", sales.index[-2] if dated else 58, "zeros")
    assert "takes this as real demand" in message


def forecast(sales, tmp_path, capsys, *flags):
    sales.to_csv(tmp_path / "sales.csv")
    assert main(["forecast", str(tmp_path / "sales.csv"), "--horizon", "2", *map(str, flags)]) == 0
    return [line for line in capsys.readouterr().err.splitlines() if line.startswith("alert: ")]


def test_they_appear_in_the_terminal_the_workbook_and_the_report(tmp_path, capsys):
    (sales, dates), book, page = troubled("MS"), tmp_path / "f.xlsx", tmp_path / "r.html"
    lines = forecast(sales, tmp_path, capsys, "--out", book, "--report", page)
    sheets = pd.read_excel(book, sheet_name=["Summary", "Alerts"], index_col="series_id")
    opening = page.read_text(encoding="utf-8").split("<figure")[0]
    assert len(lines) == 5 and sheets["Alerts"]["timestamp"].to_dict() == dates
    for kind, date in dates.items():
        assert any(line.startswith(f"alert: {kind!r}, {date:%Y-%m-%d}, {kind}: ") for line in lines)
        assert sheets["Summary"]["alerts"][kind] == f"{kind} ({date:%Y-%m-%d})"
        assert f'{kind}</span> <span class="soft">{date:%b %Y}' in opening


def test_many_are_summed_up_and_same_start_aligns_the_late(tmp_path, capsys):
    sales, out = calm("MS", 13), tmp_path / "f.csv"
    sales.iloc[-1, 1:] = np.nan
    first, count = forecast(sales, tmp_path, capsys, "--out", out)
    assert "--same-start" in first and "12 alerts on 12 series: ends early (12)" in count
    assert pd.read_csv(out)["timestamp"].nunique() == 3
    first, _ = forecast(sales, tmp_path, capsys, "--out", out, "--same-start")
    assert "starts with the others" in first
    assert set(pd.read_csv(out)["timestamp"]) == {"2024-05-01", "2024-06-01"}
