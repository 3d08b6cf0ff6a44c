"""The stored speed measurements, as the tables of the speed pages and the README."""

import json

from airas_eval.tasks.listing import markdown_table
from nbs._settings import ROOT

SPEED, RETAIL, KEPT, MEMORY = (
    json.loads((ROOT / f"results/{name}.json").read_text(encoding="utf-8"))
    for name in ("speed", "retail_speed", "kept_model", "memory")
)
WORK = {
    "ablation": "The ablation on 3 synthetic series",
    "compare_models": "`compare_models()` on 730 days",
    "import": "`import autohybts`",
}


def peer_table() -> str:
    """Whole-process CPU time and peak memory, beside the existing tool's."""
    cost, rows = "{cpu_seconds:.3g} s, {peak_mb} MB".format, []
    for name in WORK:
        ours, peer = SPEED["peer"][name]["ours"], SPEED["peer"][name]["peer"]
        ratio = peer["cpu_seconds"] / ours["cpu_seconds"]
        rows.append([WORK[name], cost(**ours), cost(**peer), f"{ratio:.0f}×"])
    return markdown_table(["Work", "This package", "autohybts 1.0.0rc4", "Faster by"], rows)


def retail_table() -> str:
    """The default forecaster's cost and accuracy, beside mlforecast's."""
    run, cells = RETAIL["peer"], "{cpu_seconds:.0f} s|{peak_mb:,} MB|{rmsse:.3f}|{mase:.3f}"
    rows = [
        ["This package, with intervals", *cells.format(**run["ours"]).split("|")],
        [f"{run['name']}, points only", *cells.format(**run["peer"]).split("|")],
    ]
    table = markdown_table(["Forecaster", "CPU time", "Peak memory", "RMSSE", "MASE"], rows)
    return f"{table}\n\nRMSSE and MASE are scaled errors. Lower is better in every column."
