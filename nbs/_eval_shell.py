"""The tutorials' terminal: runs `airas-eval` in a scratch folder, without starting a process."""

import shlex
import sys
from contextlib import chdir, redirect_stderr
from pathlib import Path
from tempfile import TemporaryDirectory

from airas_eval.cli import main


class Terminal:
    def __init__(self) -> None:
        self._scratch = TemporaryDirectory()
        self.folder = Path(self._scratch.name)

    def run(self, line: str, exit_code: int = 0) -> None:
        with chdir(self.folder), redirect_stderr(sys.stdout):
            found = main(shlex.split(line.removeprefix("airas-eval ")))
        assert found == exit_code, f"{line} exited with {found}"
