"""Records docs/fold_norms.py, and takes pictures/recording.png at the step that is to blame."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from make_screenshot import DOCS, HEIGHT, WIDTH, press, settle
from playwright.sync_api import sync_playwright

from passlens.core.debugger import load
from passlens.viewer.server.server import Server


def photograph(trace: Path) -> None:
    with Server(load(trace), port=0) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(server.url)
        settle(page)
        press(page, "#do-bisect")
        press(page, "#do-zoom-in")
        press(page, "#do-zoom-in")
        page.keyboard.press("c")
        settle(page)
        page.screenshot(path=DOCS / "pictures/recording.png")


def main() -> None:
    with TemporaryDirectory() as folder:
        trace = Path(folder, "recording.passlens")
        record = ["passlens", "record", "-o", str(trace), "--"]
        subprocess.run([*record, sys.executable, "fold_norms.py"], cwd=DOCS, check=True)
        photograph(trace)


if __name__ == "__main__":
    main()
