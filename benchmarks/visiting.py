"""Starts a command that serves a page, and times that page in Chromium."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.measure import PASSLENS, Usage, watching

_STOPWATCH = Path(__file__).with_name("stopwatch.js")
_PATIENCE_MS = 300_000
_BETWEEN_CLICKS_MS = 300
_SWEEPS = 3


@dataclass(frozen=True)
class Viewer:
    """`is_drawn` is a JavaScript condition."""

    command: tuple[str | Path, ...]
    is_drawn: str


def passlens(*model: Path) -> Viewer:
    is_drawn = "document.getElementById('graph')?._cyreg?.cy.nodes().nonempty()"
    return Viewer((PASSLENS, *model, "--no-browser", "--port", "0"), is_drawn)


def netron(model: Path) -> Viewer:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    command = Path(sys.executable).with_name("netron"), model, "--host", "127.0.0.1", "--port", port
    return Viewer(command, "document.querySelector('body.default #origin .graph-node')")


BARE_DASH = Viewer(
    (sys.executable, Path(__file__).with_name("bare_dash.py")),
    "document.getElementById('count')?.textContent",
)


@dataclass(frozen=True)
class Visit:
    page: Page
    seconds_to_picture: float
    usage: Usage

    def rest(self) -> None:
        self.page.locator("html[data-state=idle]").wait_for()

    def steps_ms(self, count: int) -> list[float]:
        """The first steps, each taken once the matches have been counted."""
        times = []
        for number in range(1, count + 1):
            self.rest()
            times.append(self._click_ms(".canvas", {"attributeFilter": ["data-message"]}))
            self.page.wait_for_function(f"/step={number}\\b/.test(location.hash)")
        return times

    def typed_ms(self, text: str) -> float:
        """The key takes a comment sign from before the text, so all its matches are found anew."""
        box = self.page.locator("#rule-box")
        box.fill(f"#{text}")
        box.evaluate("(box) => box.setSelectionRange(0, 0)")
        self.rest()
        self.page.wait_for_timeout(_BETWEEN_CLICKS_MS)
        self.page.evaluate("stopwatch.timeKey()")
        self.page.keyboard.press("Delete")
        return float(self.page.evaluate("stopwatch.key"))

    def callbacks_ms(self, count: int) -> list[float]:
        changes = {"childList": True, "characterData": True, "subtree": True}
        return [self._click_ms("#count", changes) for _ in range(count)]

    def pan_ms(self) -> float:
        self.rest()
        sweeps = (self.page.evaluate("stopwatch.timePan(40, 15)") for _ in range(_SWEEPS))
        return float(statistics.median(sweeps))

    def _click_ms(self, selector: str, changes: object) -> float:
        button = self.page.get_by_role("button", name=re.compile(r"^Step\b")).first
        button.hover()
        self.page.wait_for_timeout(_BETWEEN_CLICKS_MS)
        self.page.evaluate("(given) => stopwatch.timeClick(...given)", [selector, changes])
        self.page.mouse.down()
        self.page.mouse.up()
        return float(self.page.evaluate("stopwatch.click"))


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    """It can reach loopback only, since Netron calls other hosts."""
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[rules, "--no-proxy-server"]
        )


@contextlib.contextmanager
def visit(browser: Browser, viewer: Viewer, *, weighed: bool = False) -> Iterator[Visit]:
    """Start the command with an empty tab at the ready, which has nothing in its cache.

    Memory is sampled only if it is `weighed`, since sampling would slow what is being timed.
    """
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(_PATIENCE_MS)
        report = f"stopwatch.reportPicture(() => {viewer.is_drawn});"
        context.add_init_script(_STOPWATCH.read_text(encoding="utf-8") + report)
        # Without this, Netron waits for an answer about cookies.
        context.add_cookies([{"name": "consent", "value": "1", "url": "http://127.0.0.1"}])
        page = context.new_page()
        page.wait_for_timeout(500)
        start = time.time()
        with (
            serving(viewer) as process,
            watching(process.pid) if weighed else contextlib.nullcontext(Usage()) as usage,
        ):
            with page.expect_console_message(lambda line: line.text.startswith("painted ")) as said:
                page.goto(address_of(process), wait_until="commit")
            yield Visit(page, int(said.value.text.split()[1]) / 1000 - start, usage)


@contextlib.contextmanager
def serving(viewer: Viewer) -> Iterator[subprocess.Popen[str]]:
    unbuffered = {**os.environ, "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        viewer.command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=unbuffered
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def address_of(process: subprocess.Popen[str]) -> str:
    printed = ""
    for line in process.stdout or ():
        if found := re.search(r"http://\S+", line):
            return found[0]
        printed += line
    raise RuntimeError(f"{process.args!r} printed no address: {printed[-800:]}")
