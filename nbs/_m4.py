"""Where the notebooks get M4 from. Readers download it; the tests never do."""

import os
from pathlib import Path

from nbs._local_data import LOCAL_DATA, leave_out_the_rest

LOCAL_COPY = LOCAL_DATA / "m4"


def find_m4(shell, notebook: str) -> None:
    """Use a local copy if there is one. A test that has none skips the remaining cells, and says so."""
    if LOCAL_COPY.is_dir():
        os.environ.setdefault("AUTOHYBTS_M4_SOURCE", str(LOCAL_COPY))
    source = os.environ.get("AUTOHYBTS_M4_SOURCE")
    testing = "IN_TEST" in os.environ and os.environ.get("AUTOHYBTS_PROFILE") != "full"
    if testing and not (source and Path(source).expanduser().is_dir()):
        leave_out_the_rest(shell, f"the M4 part of {notebook} needs ../shared/data/m4")
