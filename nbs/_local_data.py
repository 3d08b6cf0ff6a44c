"""Real data beside the checkout, and how a notebook's test goes on without it."""

import sys

from nbs._settings import ROOT

LOCAL_DATA = ROOT.parent / "shared/data"


def leave_out_the_rest(shell, why: str) -> None:
    """Skip the notebook's remaining cells, and say so."""
    # The test runner swallows a cell's own output.
    print(f"LEFT OUT: {why}", file=sys.__stderr__)
    shell.input_transformers_cleanup.append(lambda lines: ["pass\n"])
