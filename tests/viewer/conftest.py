"""Real Chromium against a server in this process."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

from passlens.core.debugger import Debugger, load
from passlens.viewer.server.server import Server


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        installed = shutil.which("chromium") or shutil.which("google-chrome")
        if installed is None and not Path(playwright.chromium.executable_path).exists():
            subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
        yield playwright.chromium.launch(executable_path=installed)


@pytest.fixture
def real_model() -> Callable[[str], Path]:
    def find(name: str) -> Path:
        folder = os.environ.get("PASSLENS_MODELS")
        if not folder or not Path(folder, name).exists():
            pytest.skip(f"PASSLENS_MODELS does not name a folder with {name}")
        return Path(folder, name)

    return find


@pytest.fixture
def serve() -> Iterator[Callable[[Path | Debugger], Server]]:
    """Serve a model until the test ends."""
    with ExitStack() as stack:

        def start(model: Path | Debugger) -> Server:
            debugger = model if isinstance(model, Debugger) else load(model)
            return stack.enter_context(Server(debugger, port=0))

        yield start


@pytest.fixture
def visit(browser, serve) -> Iterator[Callable[..., Page]]:
    """Open a tab on a model, a debugger or a server, and wait until the page is at rest.

    The test fails on any console error, and on any request that is not for that server.
    """
    problems: list[str] = []
    context = browser.new_context(viewport={"width": 1280, "height": 800})

    def open_tab(model: Path | Debugger | Server) -> Page:
        server = model if isinstance(model, Server) else serve(model)
        own = (server.url, "data:", "blob:")
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
        page.goto(server.url)
        page.locator("html[data-state=idle]").wait_for(timeout=120_000)
        return page

    yield open_tab
    context.close()
    assert problems == []
