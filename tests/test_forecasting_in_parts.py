"""A Parquet folder that the workers read and write themselves."""

import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from toy_study import wait_until

from autohybts import AutoHybridError, AutoHybridForecaster
from autohybts.anchored import sampling
from autohybts.cli import main
from autohybts.reading import parts

ROLES = {"id_col": ["item", "store"], "time_col": "date", "target": "sold"}
FLAGS = "--horizon 3 --id-col item --id-col store --time-col date --target sold".split()
DAYS = pd.date_range("2023-11-20", periods=45)


def sales():
    """One store ends early, one is too new for a calendar of its own, and one item is unusable."""
    rows = pd.MultiIndex.from_product(
        [["07", "10", "9", "new"], list("abc"), DAYS], names=["store", "item", "date"]
    )
    counts = np.random.default_rng(0).poisson(20 + 9 * (rows.get_level_values(2).weekday > 4))
    frame = pd.DataFrame({"sold": counts.astype(float)}, rows).reset_index()
    frame.loc[frame.eval("store == '9' and item == 'b'"), "sold"] = np.nan
    early = frame.eval("store == '10'") & (frame["date"] > DAYS[-4])
    return frame[~early & ((frame["store"] != "new") | frame["date"].isin(DAYS[[-3, -1]]))]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_PART_SERIES", 1)
    monkeypatch.setattr(sampling, "_SAMPLE", (2, 4))  # so that workers forecast most series
    for half in (sales()[::2], sales()[1::2]):  # each series lies in two files
        half.to_parquet(tmp_path / "sales", partition_cols=["store"])
    return tmp_path / "sales"


def assert_same(out, fitted):
    order = ["series_id", "timestamp"]
    made, expected = (
        table.sort_values(order, ignore_index=True)
        for table in (pd.read_parquet(out), fitted.predict())
    )
    assert_frame_equal(made, expected, check_exact=True)


@pytest.mark.parametrize(
    ("size", "count", "options"),
    [
        (1, 4, {}),
        (4, 2, {"missing": "zero", "holidays": "DE", "events": {"fair": ["2023-12-02"]}}),
        (1, 4, {"quantiles": 0.9, "mean": True, "maximum": 25, "cumulative": True}),
        (99, 1, {"session_id": 1, "seasonal_period": 3}),
    ],
)
def test_any_parts_give_the_whole_panels_forecasts(folder, monkeypatch, size, count, options):
    monkeypatch.setattr(parts, "_PART_SERIES", size)
    forecaster = AutoHybridForecaster(3, **ROLES, **options)
    made = forecaster.forecast_folder(folder, out := folder.with_name("out"))
    assert_same(out, forecaster.fit(folder))
    assert (made.n_series, made.n_parts, list(made.refused)) == (11, count, [])
    assert sorted(made.alerts["message"]) == sorted(forecaster.alerts_["message"])
    summary = pd.read_parquet(out / "_summary").set_index("series_id")
    assert summary["explanation"].to_dict() == forecaster.summary_["explanation"].to_dict()


def test_several_targets_and_a_known_column(folder):
    frame = sales().query("store < '2'").assign(price=lambda f: f["date"].dt.day % 4)
    frame = frame.assign(back=frame["sold"] // 3)
    frame.loc[frame["date"] > DAYS[-8], ["sold", "back"]] = np.nan
    frame.to_parquet(both := folder.with_name("both"), partition_cols=["item"])
    forecaster = AutoHybridForecaster(3, **ROLES | {"target": ["sold", "back"]}, known="price")
    assert forecaster.forecast_folder(both, out := folder.with_name("out")).n_parts == 3
    assert_same(out, forecaster.fit(both))


def test_on_a_cluster_the_client_opens_no_file(folder, monkeypatch):
    distributed = pytest.importorskip("distributed")
    fitted = AutoHybridForecaster(3, **ROLES).fit(folder)
    monkeypatch.delattr(parts, "parquet_frame")
    monkeypatch.delattr("autohybts.forecaster.parts.forecast_table")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **local) as cluster:
        flags = ["--scheduler", cluster.scheduler_address, "--out-folder", f"{folder}_out"]
        assert main(["forecast", str(folder), *FLAGS, *flags]) == 0
    assert_same(f"{folder}_out", fitted)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({name: True}, f"not take {name}") for name in ("totals", "same_start", "pretrained")),
        ({"known": "price", "future": "prices.csv"}, "not take future"),
        ({"budget": "small"}, "not take budget"),
        ({"procedure": "guarded"}, "guarded procedure cannot"),
        ({"id_col": None}, "needs --id-col"),
        ({"target": "gone"}, "(?s)no column 'gone'.*happened on store="),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_nothing(folder, options, message):
    with pytest.raises(AutoHybridError, match=message):
        AutoHybridForecaster(**ROLES | options).forecast_folder(folder, folder.with_name("out"))
    assert list(folder.parent.iterdir()) == [folder]


def test_a_row_without_an_id_is_refused(folder):
    sales().assign(item=[np.nan, 1] * (len(sales()) // 2)).to_parquet(folder / "more.parquet")
    with pytest.raises(AutoHybridError, match="in each id column"):
        AutoHybridForecaster(**ROLES | {"id_col": "item"}).forecast_folder(folder, f"{folder}_out")


def test_the_command_overwrites_nothing(folder, capsys):
    for flags, message in [
        ([folder.parent], "exists already"),
        ([folder / "out"], "outside the folder"),
        ([f"{folder}_out", "--report", f"{folder}.html"], "cannot be used with --report"),
    ]:
        assert main(["forecast", str(folder), *FLAGS, "--out-folder", *map(str, flags)]) == 1
        assert message in capsys.readouterr().err


HALTING = """
import signal, sys, time, pandas
from autohybts.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
write = pandas.DataFrame.to_parquet
pandas.DataFrame.to_parquet = lambda *a, **k: (write(*a, **k), open("begun", "w"), time.sleep(600))
sys.exit(main())
"""


@pytest.mark.parametrize("flag", ["--out", "--out-folder"])
def test_a_run_interrupted_while_it_writes_leaves_nothing(tmp_path, flag):
    sales().query("store == 'new'").to_parquet(tmp_path / "sales", partition_cols=["item"])
    command = [sys.executable, "-c", HALTING, "forecast", "sales", *FLAGS, flag, "out.parquet"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            wait_until((tmp_path / "begun").exists)
            assert not (tmp_path / "out.parquet").exists()  # so a kill leaves none either
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["begun", "sales"]
