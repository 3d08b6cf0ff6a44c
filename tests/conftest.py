import os
import shutil
from pathlib import Path

import pytest

from airas_eval.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference values beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs real data and reference values in ../shared")
    return SHARED


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium: the program that CHROMIUM names, or one on the PATH."""
    names = [os.environ.get("CHROMIUM", "chromium"), "google-chrome"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs chromium or google-chrome on the PATH, or its path in CHROMIUM")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def open_page(browser):
    """Opens an HTML file at a width. A script error, or a request for anything else, fails the test."""
    pages, faults = [], []

    def open_page(path, width=1100, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        pages.append(page)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs an `airas-eval` command line in an empty folder, and returns its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(line, *paths):
        try:
            code = main([*line.split(), *map(str, paths)])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run
