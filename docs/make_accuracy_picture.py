"""Takes pictures/accuracy.png, given MiniLM, its QDQ form and feeds. Else it shows the lesson."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from passlens import accuracy, load
from passlens.viewer.examples import LESSONS
from passlens.viewer.server.server import Server


def main(before: str = "", after: str = "", feeds: str | None = None) -> None:
    lesson = LESSONS["outlier"].path
    debugger = accuracy(before, after, feeds=feeds).debugger if before else load(lesson)
    with Server(debugger, port=0) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(server.url)
        page.locator("#noise .histogram").wait_for(timeout=300_000)
        page.wait_for_timeout(1000)  # for the canvas to draw
        page.screenshot(path=Path(__file__).parent / "pictures/accuracy.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
