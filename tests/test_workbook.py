"""`--out forecast.xlsx`, as another library reads it back."""

from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from openpyxl import load_workbook

from autohybts import AutoHybridForecaster, load_model
from autohybts.cli import main

NAMES = ["=1+1", "+49 30", "-A1", "@SUM(A1)", "{=A1}", "007", "https://example.org", "Zürich"]
MONTHS = pd.date_range("2022-01-01", periods=30, freq="MS", name="month")


def sales(names=NAMES):
    values = np.random.default_rng(0).poisson(2000, (30, len(names)))
    return pd.DataFrame(values, MONTHS, names)


def forecast(rows, folder, *flags):
    rows.to_csv(folder / "sales.csv")
    files = [folder / "sales.csv", "--out", folder / "forecast.xlsx"]
    return main(["forecast", *map(str, [*files, *flags])])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("workbook"), sales()
    rows.iloc[-2:, 0] = 0
    assert (
        forecast(
            rows.assign(**{"=none": 1e305}), folder, "--horizon", 3, "--mean", "--skip-refused"
        )
        == 0
    )
    return folder / "forecast.xlsx"


def test_dates_formats_and_frozen_headers(path):
    book = load_workbook(path)
    assert book.sheetnames == ["Forecasts", "Summary", "Alerts", "Plan", "Notes", "Original"]
    assert all(sheet.freeze_panes == "B2" and sheet["A1"].font.b for sheet in book)
    forecasts, summary = (
        {head.value: cell for head, cell in zip(book[name][1], book[name][2], strict=True)}
        for name in ("Forecasts", "Summary")
    )
    assert forecasts["timestamp"].value == datetime(2024, 7, 1)
    assert forecasts["timestamp"].number_format == "yyyy-mm-dd"
    assert forecasts["y_pred"].number_format.startswith("#,##0")
    assert summary["tested_to"].value == datetime(2024, 6, 1)
    assert summary["change"].number_format == summary["usual_error"].number_format == "0.0%"
    assert [row[:3] for row in book["Alerts"].values][1:] == [
        ("=none", None, "no forecast"),
        ("=1+1", datetime(2024, 5, 1), "zeros"),
    ]


def test_text_never_becomes_a_formula_a_number_or_a_link(path):
    cells = load_workbook(path)["Summary"]["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in NAMES]
    with ZipFile(path) as parts:
        xml = b"".join(map(parts.read, parts.namelist()))
    assert b"<f>" not in xml and b"<f " not in xml and b"<hyperlink" not in xml


def test_the_summary_follows_from_the_data_and_the_forecasts(path):
    sheets = pd.read_excel(path, sheet_name=["Forecasts", "Summary"])
    totals = sheets["Forecasts"]["mean"].to_numpy().reshape(-1, 3).sum(axis=1)
    last_year = sales()["2023-07":"2023-09"].sum()
    found = sheets["Summary"][["total", "last_year", "change"]]
    assert_allclose(found, np.c_[totals, last_year, totals / last_year - 1])


def test_running_totals_and_totals_are_written_as_predicted(tmp_path):
    model = AutoHybridForecaster(3, totals=True, cumulative=True).fit(sales(["a", "b"]))
    model.to_excel(tmp_path / "f.xlsx")
    sheets = pd.read_excel(tmp_path / "f.xlsx", sheet_name=None)
    pd.testing.assert_frame_equal(sheets["Forecasts"], model.predict(), check_dtype=False)
    assert sheets["Summary"]["level"].tolist() == ["total", "parts", "parts"]
    assert_allclose(sheets["Summary"]["total"], model.predict()["y_pred"][2::3])


def test_what_a_cause_adds_to_a_total_is_what_it_adds_to_the_parts(tmp_path):
    rows = sales(["a", "b"]).melt(var_name="shop", ignore_index=False).reset_index()
    rows["deal"] = 1 * (rows.index % 30 % 4 == 1)
    rows["value"] = (rows["value"] + 1000 * rows["deal"]).where(rows["month"] < MONTHS[-1])
    AutoHybridForecaster(1, totals=True, known="deal").fit(rows).to_excel(tmp_path / "f.xlsx")
    sheets = pd.read_excel(tmp_path / "f.xlsx", sheet_name=None)
    total, *parts = sheets["Summary"]["added_by_deal"]
    assert total == pytest.approx(sum(parts)) and total == pytest.approx(2000, rel=0.15)
    assert sheets["Notes"]["note"][0].startswith("Read 2 series")


def test_steps_stay_numbers_and_an_old_model_has_a_workbook(tmp_path):
    AutoHybridForecaster(2).fit(np.r_[np.full(30, 50.0), 0, 0]).to_excel(tmp_path / "f.xlsx")
    book = load_workbook(tmp_path / "f.xlsx")
    assert (book["Forecasts"]["B2"].value, book["Alerts"]["B2"].value) == (32, 30)
    old = load_model(Path(__file__).parent / "fixtures" / "forecaster_v1.zip")
    old.to_excel(tmp_path / "f.xlsx")
    total = pd.read_excel(tmp_path / "f.xlsx", "Summary")["total"]
    assert_allclose(total, old.predict()["y_pred"].sum())


@pytest.mark.parametrize(("series", "flags"), [(105, []), (104, ["--totals"])])
def test_too_many_rows_are_refused_before_the_fit(tmp_path, capsys, monkeypatch, series, flags):
    monkeypatch.delattr(AutoHybridForecaster, "fit")
    rows = sales([f"item {n}" for n in range(series)])
    assert forecast(rows, tmp_path, "--horizon", 10_000, *flags) == 1
    assert "1,050,000 rows are more than the 1,048,575" in capsys.readouterr().err
    assert not (tmp_path / "forecast.xlsx").exists()
