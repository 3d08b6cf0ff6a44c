"""The rooms and what each may import, light start-up, and notebooks as the only source."""

import ast
import json
import re
import runpy
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
MODULES = sorted(
    path
    for package in ("autohybts", "airas_eval")
    for path in (ROOT / package).rglob("*.py")
    if not path.is_symlink()
)
FOUNDATION = set("errors arrays files console installation parallel progress".split())
SHARED = {"data", "distributions"}
FRONTS = {"forecaster", "reporting", "saving", "cli"}
BELOW_FRONTS = SHARED | {"reading", "anchored", "guarded", "planning"}
MAY_IMPORT = {
    **dict.fromkeys(FOUNDATION | {"data"}, set()),
    **dict.fromkeys(["reading", "distributions", "datasets"], {"data"}),
    "anchored": SHARED,
    "guarded": SHARED | {"reading", "reporting"},
    "planning": BELOW_FRONTS - {"guarded"} | FRONTS,
    **dict.fromkeys(FRONTS | {"__init__"}, BELOW_FRONTS | FRONTS),
    "benchmarks": BELOW_FRONTS | FRONTS | {"datasets", "__init__"},
}


def imports(path):
    """The dotted names that a module imports anywhere, functions included."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def place(name):
    package, room, *_ = [*name.split("."), "__init__"]
    exists = (ROOT / package / room).is_dir() or (ROOT / package / f"{room}.py").is_file()
    return package, room if exists else "__init__"


def allowed(source, target):
    if (
        target[0] not in ("autohybts", "airas_eval")
        or source == target
        or source[1] == "installation"
    ):
        return True
    if source[0] == "airas_eval":
        below = {"reading": set(), "metrics": set(), "tasks": {"metrics"}}
        return (
            target[0] == "airas_eval"
            and target[1] != "cli"
            and target[1] in below.get(source[1], {target[1]})
        )
    if target[0] == "airas_eval":
        reads = target[1] == "reading" and "reading" in MAY_IMPORT[source[1]] | {source[1]}
        return reads or target[1] == "metrics" or source[1] == "benchmarks"
    return target[1] in MAY_IMPORT[source[1]] | FOUNDATION


def test_each_room_imports_only_what_it_may():
    wrong = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in MODULES
        for name in imports(path)
        if not allowed(place(".".join(path.relative_to(ROOT).with_suffix("").parts)), place(name))
    ]
    assert not wrong
    assert not allowed(("autohybts", "guarded"), ("autohybts", "anchored"))
    assert not allowed(("autohybts", "anchored"), ("autohybts", "guarded"))
    assert not allowed(("airas_eval", "tasks"), ("autohybts", "errors"))


STAGES = [
    *(f"airas_eval/reading/{name}" for name in "terms cells files __init__".split()),
    *(f"autohybts/reading/{name}" for name in "flags options sources layout inputs".split()),
    *(f"autohybts/reading/{name}" for name in "series panel updates cuts parts".split()),
]


def stage(name):
    path = "/".join([*name.split("."), "__init__"])
    if found := [at for at, one in enumerate(STAGES) if path.startswith(one + "/")]:
        return found[0]
    return STAGES.index("airas_eval/reading/__init__") if "airas_eval.reading" in name else None


def test_each_stage_of_reading_imports_only_those_before_it():
    readers = [path for path in MODULES if "reading" in path.relative_to(ROOT).parts]
    assert len(readers) > len(STAGES)
    for path in readers:
        own = stage(".".join(path.relative_to(ROOT).with_suffix("").parts))
        assert own is not None, path
        assert not [name for name in imports(path) if (stage(name) or 0) > own], path


def test_no_modules_import_each_other_in_a_circle():
    modules = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in MODULES}
    graph = {
        module: {part for name in imports(path) for part in (name, name.rpartition(".")[0])}
        for module, path in modules.items()
    }
    assert set(modules) <= set(TopologicalSorter(graph).static_order())


def test_no_notebook_number_is_used_twice():
    for folder in {path.parent for path in ROOT.glob("nbs/**/*.ipynb")}:
        numbers = [path.name[:2] for path in folder.glob("[0-9][0-9]_*")]
        assert len(numbers) == len(set(numbers)), folder


@pytest.mark.parametrize(
    "code", ["import autohybts", "from autohybts.cli import main; main(['--help'])"]
)
def test_start_up_imports_nothing_heavy(code):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", code], capture_output=True, text=True, check=True
    )
    loaded = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
    assert "autohybts" in loaded
    assert not loaded & {"statsforecast", "sklearn", "matplotlib", "autohybts.benchmarks"}


def test_every_module_comes_from_a_notebook():
    for path in MODULES:
        if text := path.read_text():
            source = re.search(r"File to edit: (.*\.ipynb)", text)
            assert source and (path.parent / source[1]).is_file(), path


def test_the_sidebar_lists_every_page_in_the_order_of_their_numbers():
    listed = re.findall(r"- (\w+\.ipynb)", (ROOT / "nbs/sidebar.yml").read_text())
    *numbered, index = sorted(path.name for path in ROOT.glob("nbs/*.ipynb"))
    assert listed == [index, *numbered]


def test_the_notebooks_links_lead_to_files():
    links = [
        (path, link)
        for path in ROOT.glob("nbs/**/*.ipynb")
        if ".ipynb_checkpoints" not in path.parts
        for link in re.findall(r"\]\(([\w./]+\.ipynb)", path.read_text("utf-8"))
    ]
    assert len(links) > 100
    assert not [(path.name, link) for path, link in links if not (path.parent / link).is_file()]


def test_the_readmes_links_lead_to_files():
    links = re.findall(r"\]\((?!\w+:)([^)#]+)", (ROOT / "README.md").read_text("utf-8"))
    assert len(links) > 10 and not [link for link in links if not (ROOT / link).exists()]


def test_the_link_check_finds_broken_links(tmp_path):
    (tmp_path / "a.html").write_text(
        '<h1 id="top"></h1><a href="#top"></a><a href="/a.html#gone"></a><img src="lost.png">'
    )
    broken_links = runpy.run_path(str(ROOT / "tools/check_links.py"))["broken_links"]
    assert broken_links(tmp_path) == ["a.html: /a.html#gone", "a.html: lost.png"]


def test_title_cells_hold_nothing_that_the_site_would_drop():
    for path in ROOT.glob("nbs/**/*.ipynb"):
        lines = json.loads(path.read_bytes())["cells"][0]["source"]
        assert all(line.startswith(("# ", "> ", "\n")) for line in lines), path
