"""Takes docs/screenshot.png: the tour, with a rewrite in preview."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from passlens.viewer.server import Server


def main() -> None:
    with Server(load(TOUR), port=0) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800}, device_scale_factor=1.5)
        page.goto(server.url)
        while True:
            page.locator("html[data-state=idle]").wait_for()
            if server.session.pass_name in ("interpolate-transpose", None):
                break
            page.keyboard.press("s")
        page.keyboard.press("p")
        page.locator("html[data-state=idle]").wait_for()
        page.wait_for_timeout(1000)  # for the camera to come to rest
        page.screenshot(path=Path(__file__).with_name("screenshot.png"))


if __name__ == "__main__":
    main()
