"""The stored speed measurements, as the tables of the speed page and the README."""

import json

from airas_eval.tasks.listing import markdown_table
from nbs._settings import ROOT

SPEED = json.loads((ROOT / "results/speed.json").read_text(encoding="utf-8"))
WORK = {
    "ablation": "The ablation on 3 synthetic series",
    "compare_models": "`compare_models()` on 730 days",
    "import": "`import autohybts`",
}


def peer_table(work: tuple[str, ...] = tuple(WORK)) -> str:
    """Whole-process CPU time and peak memory, beside the existing tool's."""
    cost, rows = "{cpu_seconds:.3g} s, {peak_mb} MB".format, []
    for name in work:
        ours, peer = SPEED["peer"][name]["ours"], SPEED["peer"][name]["peer"]
        ratio = peer["cpu_seconds"] / ours["cpu_seconds"]
        rows.append([WORK[name], cost(**ours), cost(**peer), f"{ratio:.0f}×"])
    return markdown_table(["Work", "This package", "autohybts 1.0.0rc4", "Faster by"], rows)
