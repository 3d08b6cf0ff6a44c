"""The export step that refreshes the README of each area of `airas_eval.tasks`."""

from pathlib import Path

from nbdev.process import Processor


class WriteTaskReadmes(Processor):
    """Runs when export reaches `index.ipynb`, by when every module has been written."""

    def end(self) -> None:
        if Path(self.nb.path_).name == "index.ipynb":
            from airas_eval.tasks.listing import area_readmes

            for path, text in area_readmes().items():
                path.write_text(text, encoding="utf-8", newline="\n")
