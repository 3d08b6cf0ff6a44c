"""The stored accuracy measurements, for the accuracy pages and the README."""

import json

from autohybts.benchmarks.working import working_markdown
from nbs._settings import ROOT


def scored(name: str) -> dict:
    """A study's summary, which must be of the scored periods."""
    result = json.loads((ROOT / f"results/{name}.json").read_text(encoding="utf-8"))
    assert not result["development"]
    return result


def peers_table(result: dict, *names: str) -> str:
    """Without the CPU times, since the peers' were recorded on another machine."""
    peers = {name: result["peers"][name] | {"cpu_ratio": None} for name in names}
    return working_markdown(result | {"peers": peers})
