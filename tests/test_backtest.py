"""Each window of a backtest is the forecast of a file that was really cut, whatever came later."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from airas_eval.metrics.forecast_error import mase
from autohybts import AutoHybridForecaster, ConfigurationError, DataValidationError
from autohybts.cli import main
from nbs._stand_in import StandIn

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
DAYS = pd.date_range("2024-01-01", periods=70)


def sales(names=("east", "north"), days=DAYS):
    rng = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([names, days], names=["shop", "date"]).to_frame(index=False)
    price = rng.choice([2.0, 2.5], len(rows))
    return rows.assign(price=price, units=rng.poisson(60 - 12 * price + 3 * rows.date.dt.weekday))


@pytest.fixture
def run(tmp_path):
    def run(command, frame, flags, **saving):
        file, out = tmp_path / "sales.csv", tmp_path / "out.parquet"
        frame.to_csv(file, index=False, **saving)
        assert main([command, str(file), "--out", str(out), *flags.split()]) == 0
        return pd.read_parquet(out)

    return run


def window(backtest, origin):
    rows = backtest[backtest["origin"] == origin]
    return rows.drop(columns=["origin", "y"]).reset_index(drop=True)


def uneven():
    """One shop opens late, one closes early, one has gaps, one begins to open at weekends."""
    rows = sales(["closes", "gaps", "opens", "weekdays"]).drop(columns="price")
    absent = {
        "closes": rows.date > DAYS[52],
        "gaps": rows.date.isin(DAYS[[20, 54, 55, 60]]),
        "opens": rows.date < DAYS[58],
        "weekdays": (rows.date.dt.weekday > 4) & (rows.date < DAYS[58]),
    }
    return rows[~np.any([(rows.shop == shop) & gone for shop, gone in absent.items()], axis=0)]


def wide():
    return uneven().pivot(index="date", columns="shop", values="units").reset_index()


def receipts():
    rows = sales(days=pd.date_range("2024-01-01", periods=143)).drop(columns="price")
    return rows.sample(400, replace=True, random_state=0).sort_values("date")


@pytest.mark.parametrize(
    ("data", "flags", "saving"),
    [
        (uneven, "--horizon 7 --quantiles 0.9 --mean --holidays US --max 55", {}),
        (uneven, "--horizon 7 --missing zero", {}),
        (
            lambda: wide().drop(columns="weekdays"),
            "--horizon 7 --same-start --totals --cumulative",
            {},
        ),
        (wide, "--horizon 7", {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}),
        (lambda: wide()[["date", "gaps"]][::-1], "--horizon 7 --procedure guarded", {}),
        (lambda: wide()[["date", "closes", "gaps"]], "--horizon 7 --one-series", {}),
        (receipts, "--horizon 2 --freq W --duplicates sum --missing zero --id-col shop", {}),
    ],
)
def test_a_window_is_the_forecast_of_the_cut_file(run, data, flags, saving):
    rows = data()
    backtest = run("backtest", rows, f"{flags} --windows 2", **saving)
    assert backtest["origin"].nunique() == 2
    for origin in backtest["origin"].unique():
        last = origin + pd.Timedelta(days=6 if "--freq W" in flags else 0)
        then = run("forecast", rows[rows["date"] <= last], flags, **saving)
        assert_frame_equal(window(backtest, origin), then, check_exact=True)


def test_dates_across_the_top(run):
    rows = uneven().pivot(index="shop", columns="date", values="units")
    rows = rows.set_axis(rows.columns.strftime("%Y-%m-%d"), axis=1).reset_index()
    backtest = run("backtest", rows, "--horizon 14 --windows 1")
    then = run("forecast", rows.iloc[:, :-14], "--horizon 14")
    assert_frame_equal(window(backtest, DAYS[-15]), then, check_exact=True)


def test_known_columns_come_from_the_file(run, capsys):
    rows, flags = sales(), "--horizon 7 --known price"
    backtest = run("backtest", rows, f"{flags} --windows 2")
    assert "actual values of 'price' from the data" in capsys.readouterr().err
    cut = rows[rows.date <= DAYS[-8]].assign(units=rows.units.mask(rows.date > DAYS[-15]))
    assert_frame_equal(window(backtest, DAYS[-15]), run("forecast", cut, flags), check_exact=True)
    cheaper = run("backtest", rows.assign(price=rows.price.mask(rows.date > DAYS[-15], 2.0)), flags)
    assert window(cheaper, DAYS[-15]).y_pred.sum() > window(backtest, DAYS[-15]).y_pred.sum()


def test_a_day_without_a_row_does_not_cost_a_window():
    rows = sales()
    forecaster = AutoHybridForecaster(7, known="price")
    backtest = forecaster.backtest(rows[rows.date != DAYS[-3]], 1)
    assert backtest.refused.empty and backtest.scores()["rows"].tolist() == [12, 12]
    assert any("repeats the value before it" in note for note in backtest.notes)


def changed(column, value, shop="north"):
    def change(rows, later):
        return rows.assign(
            **{column: rows[column].astype(object).mask(later & (rows.shop == shop), value)}
        )

    return change


LATER = {
    "a hundred times as much": changed("units", 5000),
    "zeros": changed("units", 0),
    "negative values and fractions": changed("units", -2.5),
    "garbage that refuses the series": changed("units", "1x2y3"),
    "values beside which a code is ordinary": changed("units", 900),
    "gaps": lambda rows, later: rows[~later | (rows.date.dt.day % 3 == 1)],
    "conflicting rows": lambda rows, later: pd.concat([rows, rows[later].tail(1).assign(units=1)]),
    "a new series": lambda rows, later: pd.concat([rows, rows[later].tail(9).assign(shop="new")]),
    "an end": lambda rows, later: rows[~later | (rows.shop != "north")],
}


@pytest.fixture(scope="module")
def coded():
    rows = sales().drop(columns="price")
    rows.loc[100, "units"] = 999
    return rows, AutoHybridForecaster(7).fit(rows[rows.date <= DAYS[-15]]).predict()


@pytest.mark.parametrize("change", LATER)
def test_later_values_change_nothing(coded, change):
    rows, then = coded
    changed = LATER[change](rows, rows.date > DAYS[-15])
    backtest = AutoHybridForecaster(7, skip_refused=True).backtest(changed, 2)
    assert_frame_equal(window(backtest.forecasts, DAYS[-15]), then, check_exact=True)


def test_later_cells_do_not_change_a_known_columns_type():
    rows = sales(["north"])
    words = rows.price.astype(object).mask(rows.date > DAYS[-8], [f"plan {c}" for c in "ab" * 35])
    forecaster = AutoHybridForecaster(7, known="price")
    plain, wordy = (
        forecaster.backtest(data, 2).forecasts for data in (rows, rows.assign(price=words))
    )
    assert_frame_equal(window(plain, DAYS[-15]), window(wordy, DAYS[-15]), check_exact=True)


def test_gaps_late_starts_and_early_ends():
    backtest = AutoHybridForecaster(7).backtest(uneven(), 2)
    made = backtest.forecasts
    truth = uneven().set_index(["shop", "date"])["units"]
    assert_allclose(
        made.y, truth.reindex(pd.MultiIndex.from_frame(made[["series_id", "timestamp"]]))
    )
    scored = backtest.scores("series_id").xs("autohybts", level="forecast")["rows"]
    assert scored.to_dict() == {"gaps": 11, "opens": 7, "weekdays": 14}
    assert backtest.refused.empty
    assert "for the first windows: 'opens'" in " ".join(backtest.notes)
    assert "17 of the 49 forecasts have no actual value" in " ".join(backtest.notes)


def test_a_refusal_in_one_window_is_named(run, capsys):
    rows = sales(["a"]).drop(columns="price")
    clashing = pd.DataFrame({"shop": "b", "date": DAYS[[3, 3, 60, 61]], "units": [1, 2, 3, 4]})
    run(
        "backtest",
        pd.concat([rows, clashing]),
        "--horizon 7 --windows 2 --id-col shop --skip-refused",
    )
    assert "No forecast for 'b'. At origin 2024-02-25 and 1 more: " in capsys.readouterr().err


def test_the_printed_scores_are_those_of_the_written_rows(run, capsys):
    rows = pd.read_csv(EXAMPLES / "air_passengers.csv")
    made = run("backtest", rows, "--horizon 6 --windows 3 --step 2")
    assert made.columns[:5].tolist() == ["series_id", "origin", "timestamp", "y", "y_pred"]
    assert made.origin.dt.month.unique().tolist() == [2, 4, 6]
    values, cuts = rows.passengers.to_numpy(), [134, 136, 138]
    actual = np.array([values[n : n + 6] for n in cuts])
    ours, naive = (
        made.y_pred.to_numpy().reshape(3, 6),
        np.array([values[n - 12 : n - 6] for n in cuts]),
    )
    printed = capsys.readouterr().out.splitlines()[2:]
    for line, point in zip(printed, (ours, naive), strict=True):
        scaled = [
            mase(y, f, values[:n], season_length=12)
            for y, f, n in zip(actual, point, cuts, strict=True)
        ]
        assert line.split()[-7:-4] == [
            "18",
            f"{abs(actual - point).sum() / actual.sum():.1%}",
            f"{(point - actual).sum() / actual.sum():+.1%}",
        ]
        assert line.split()[-3] == f"{np.mean(scaled):.2f}"
    assert printed[0].split()[-2] == f"{made.y.between(made.lo_80, made.hi_80).mean():.1%}"


def test_undated_series_are_cut_from_their_own_ends():
    rng = np.random.default_rng(0)
    data = {"long": rng.normal(50, 5, 40), "short": rng.normal(9, 1, 25)}
    then = AutoHybridForecaster(4).fit({name: one[:-8] for name, one in data.items()}).predict()
    text = pd.DataFrame({name: pd.Series(one) for name, one in data.items()})
    for given in (data, text):
        made = AutoHybridForecaster(4).backtest(given, 2).forecasts
        first = made.groupby("series_id").head(4).reset_index(drop=True)
        assert first.origin.unique().tolist() == [31, 16]
        assert_frame_equal(first.drop(columns=["origin", "y"]), then, check_exact=True)
        assert_allclose(made.y, np.concatenate([one[-8:] for one in data.values()]))


def test_offsets_that_change_with_the_clocks():
    hours = pd.date_range("2024-03-27", "2024-04-01 05:00", freq="h", tz="Europe/Berlin")
    text = pd.DataFrame({"time": hours, "load": np.arange(len(hours))}).to_csv(index=False)
    rows = pd.read_csv(io.StringIO(text))
    made = AutoHybridForecaster(24).backtest(rows, 2).forecasts
    assert made.y.tolist() == rows.load.tolist()[-48:]
    assert made.timestamp.tolist() == hours[-48:].tolist()


def test_a_series_a_panel_and_workers_give_the_same():
    series = sales(["north"]).set_index("date")["units"]
    forecaster = AutoHybridForecaster(7)
    made = forecaster.backtest(series).forecasts
    assert not hasattr(forecaster, "panel_") and forecaster.get_params()["events"] is None
    assert_frame_equal(forecaster.backtest(forecaster.read(series)).forecasts, made)
    assert_frame_equal(AutoHybridForecaster(7, n_jobs=2).backtest(series).forecasts, made)


@pytest.mark.parametrize(
    ("windows", "step", "error", "message"),
    [
        (10, None, DataValidationError, "spans 70 periods.*At most 9 will fit"),
        (0, None, ConfigurationError, "number of windows"),
        (2, 0, ConfigurationError, "step between windows"),
        (10**6, 1, ConfigurationError, "limit is 2,000"),
    ],
)
def test_windows_that_cannot_be(windows, step, error, message):
    with pytest.raises(error, match=message):
        AutoHybridForecaster(7, target="units").backtest(sales(), windows, step)


def test_notes_are_on_the_data_and_not_on_the_cut():
    rows = sales(["north"]).assign(stock=lambda rows: rows.units[::-1].to_numpy())
    later = pd.DataFrame({"date": pd.date_range(DAYS[-7], periods=14), "price": 9.0})
    options = {"known": "price", "target": "units"}
    plain = AutoHybridForecaster(7, **options).backtest(rows, 1)
    assert len(plain.notes) == 1 and "actual values of 'price' from the data" in plain.notes[0]
    planned = AutoHybridForecaster(7, future=later, **options).backtest(rows, 1)
    assert_frame_equal(planned.forecasts, plain.forecasts)


def test_a_flattering_or_a_weak_comparison_is_pointed_out():
    rows = sales(["north"]).drop(columns="price").drop(index=[64, 66, 67])
    gaps, zeros = (AutoHybridForecaster(7, missing=m).backtest(rows, 1) for m in ("ffill", "zero"))
    assert "--missing zero" in gaps.notes[-1] and not zeros.notes
    short = AutoHybridForecaster(7, seasonal_period=63).backtest(rows, 1)
    assert "repeats its last value" in short.notes[-1]


def test_a_pretrained_model_sees_only_the_cut():
    rows, forecaster = sales().drop(columns="price"), AutoHybridForecaster(7, pretrained=StandIn())
    made = window(forecaster.backtest(rows, 2).forecasts, DAYS[-15])
    cut = rows[rows.date <= DAYS[-15]]
    assert_frame_equal(made, forecaster.fit(cut).predict(), check_exact=True)
    assert not made.equals(AutoHybridForecaster(7).fit(cut).predict())
