"""The tutorials' terminal: runs either command in a scratch folder, without starting a process."""

import shlex
import sys
from contextlib import chdir, redirect_stderr
from importlib import import_module
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

COMMANDS = {"autohybts": "autohybts.cli", "airas-eval": "airas_eval.cli"}


class Terminal:
    def __init__(self) -> None:
        self._scratch = TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        copytree(Path(__file__).resolve().parents[1] / "examples", self.folder / "examples")

    def run(self, line: str, exit_code: int = 0) -> None:
        command, *arguments = shlex.split(line)
        with chdir(self.folder), redirect_stderr(sys.stdout):
            found = import_module(COMMANDS[command]).main(arguments)
        assert found == exit_code, f"{line} exited with {found}"
