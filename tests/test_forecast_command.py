"""`autohybts forecast`, as a person runs it."""

import csv
import gzip
import io
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

from autohybts.cli import main

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "air_passengers.csv"
COLUMNS = ["series_id", "timestamp", "y_pred", "lo_80", "hi_80", "lo_95", "hi_95", "model"]


def forecast(*flags, file=EXAMPLE):
    return main(["forecast", str(file), "--horizon", "3", *map(str, flags)])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "autohybts.cli", "forecast", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--horizon" in done.stdout and "argparse" in imported
    assert not imported & {"statsforecast", "sklearn", "matplotlib", "pandas"}


def test_only_the_forecast_goes_to_stdout(capsys):
    assert forecast() == 0
    out, err = capsys.readouterr()
    table = pd.read_csv(io.StringIO(out))
    assert table.columns.tolist() == COLUMNS
    assert table["timestamp"].tolist() == ["1961-01-01", "1961-02-01", "1961-03-01"]
    assert table["y_pred"].between(400, 520).all()
    assert "1 series, 144 periods, 1949-01-01 to 1960-12-01, monthly, season 12, 0 gaps" in err


def test_flags_reach_the_forecaster(tmp_path, capsys):
    out = tmp_path / "new" / "forecast.parquet"
    assert forecast("--out", out, "--level", 50, 99.5, "--freq", "YS", "--duplicates", "sum") == 0
    table = pd.read_parquet(out)
    assert table.columns.tolist()[3:7] == ["lo_50", "hi_50", "lo_99.5", "hi_99.5"]
    assert table["timestamp"].dt.year.tolist() == [1961, 1962, 1963]
    assert capsys.readouterr().out == ""


def test_names_stay_text_in_the_page_and_the_spreadsheet(tmp_path):
    names = ["=1+1", "<i>North</i> & {{ south }}", 'say "hi"', "<i>empty</i>"]
    months = pd.date_range("2024-01-01", periods=5, freq="MS", name="month")
    frame = pd.DataFrame(dict.fromkeys(names[:3], [3, 1, None, 1, 5]) | {names[3]: None}, months)
    file, out, report = (tmp_path / name for name in ["a&b.csv", "out.csv", "report.html"])
    frame.to_csv(file)
    assert forecast("--out", out, "--report", report, file=file) == 0

    with out.open(newline="") as written:
        assert {row["series_id"] for row in csv.DictReader(written)} == {"'=1+1", *names[1:3]}
    page = Page(report)
    assert {*names[:3], "Forecast of a&b.csv"} <= set(page.texts) and names[3] in str(page.texts)
    assert page.tags.count("figure") == 3 and not {"link", "img"} & set(page.tags)
    assert "North" not in page.texts


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--out", "data.csv"], "different files"),
        (["--out", "same", "--report", "same"], "different files"),
        (["--out", "forecast.xls"], ".csv, .parquet or .xlsx"),
        (["--out", "forecast.csv.zip"], "not .zip"),
        (["--out", "data.csv/f.csv"], "data.csv/f.csv: Not a directory"),
        (["--report", "."], "is a folder"),
        (["--sheet", "Sales"], "needs a workbook"),
        (["--freq", "fortnightly"], "Unknown frequency"),
        (["--season", "0"], "season"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(tmp_path, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_bytes(EXAMPLE.read_bytes())
    assert forecast(*flags, file="data.csv") == 1
    out, err = capsys.readouterr()
    assert out == "" and cause in err and err.count("\n") == 1
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [EXAMPLE.read_bytes()]


def test_overwriting_keeps_permissions_and_compresses_by_name(tmp_path):
    (out := tmp_path / "f.csv.gz").touch(mode=0o600)
    assert forecast("--out", out) == 0
    assert gzip.decompress(out.read_bytes()).startswith(b"series_id,")
    assert out.stat().st_mode & 0o777 == 0o600


def test_an_unwritable_output_is_found_before_the_fit(tmp_path, monkeypatch, capsys):
    def refuse(path, *arguments, **options):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(Path, "touch", refuse)  # a read-only folder would not stop root
    assert forecast("--report", tmp_path / "r.html") == 1
    assert capsys.readouterr().err == f"error: {tmp_path / 'r.html'}: Permission denied\n"


def test_a_failed_report_leaves_the_forecast(tmp_path, monkeypatch, capsys):
    def run_out(*arguments, **options):
        raise MemoryError

    monkeypatch.setattr("autohybts.reporting.page.report_page", run_out)
    assert forecast("--out", tmp_path / "f.csv", "--report", tmp_path / "r.html") == 1
    assert len(pd.read_csv(tmp_path / "f.csv")) == 3
    assert "out of memory" in capsys.readouterr().err


def test_a_missing_file_is_named(capsys):
    assert forecast(file="nowhere.csv") == 1
    assert "nowhere.csv: No such file" in capsys.readouterr().err
    assert forecast(file=EXAMPLE.parent) == 1
    assert "in the folder" in capsys.readouterr().err
