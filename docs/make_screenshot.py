"""Takes pictures/screenshot.png, and films pictures/tour.png, an animated PNG, for the README."""

import io
import shutil
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import Locator, Page, sync_playwright

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from passlens.viewer.server.server import Server

DOCS = Path(__file__).parent
WIDTH, HEIGHT = 1280, 800
CAPTION_HEIGHT = 56
INK, RING = "#1c2330", "#e8590c"


class Film:
    """Stills of the page, each with a caption and a ring around what was just used."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._frames: list[Image.Image] = []
        self._milliseconds: list[int] = []

    def shoot(self, caption: str, seconds: float, used: Locator | None = None) -> None:
        settle(self._page)
        frame = Image.new("RGB", (WIDTH, HEIGHT + CAPTION_HEIGHT), INK)
        frame.paste(Image.open(io.BytesIO(self._page.screenshot())))
        pen, font = ImageDraw.Draw(frame), ImageFont.load_default(26)
        pen.text((WIDTH / 2, HEIGHT + CAPTION_HEIGHT / 2), caption, "white", font, "mm")
        if used and (box := used.bounding_box()):
            x, y = box["x"], box["y"]
            around = x - 3, y - 3, x + box["width"] + 3, y + box["height"] + 3
            pen.rounded_rectangle(around, 8, outline=RING, width=3)
        self._frames.append(frame)
        self._milliseconds.append(round(1000 * seconds))

    def save(self, path: Path) -> None:
        first, *rest = self._frames
        first.save(path, save_all=True, append_images=rest, duration=self._milliseconds, loop=0)


def settle(page: Page) -> None:
    page.locator("html[data-state=idle][data-checks=idle]").wait_for()
    page.wait_for_timeout(500)  # for the canvas to draw


def press(page: Page, selector: str) -> Locator:
    control = page.locator(selector)
    control.click()
    page.mouse.move(0, 0)
    settle(page)
    return control


def perform(page: Page, server: Server) -> None:
    film = Film(page)
    settle(page)
    while server.session.pass_name not in ("interpolate-transpose", None):
        press(page, "#do-step")
    film.shoot("See where each pass matches", 2)
    film.shoot("Preview what goes and what comes", 2.4, press(page, "#do-preview"))
    page.screenshot(path=DOCS / "pictures/screenshot.png")
    film.shoot("Apply one rewrite at a time", 1.8, press(page, "#do-step"))

    press(page, "#pass-list [data-action=choose-pass][data-text=interpolate-transpose]")
    press(page, "[role=tab][data-text=Misses]")
    press(page, ".miss >> nth=0")
    film.shoot("Ask why a rule does not fire", 2.8, page.locator("#why-verdict"))

    press(page, "[role=tab][data-text=Matches]")
    page.keyboard.press("Escape")
    press(page, "#do-run-all")
    slider = page.locator("#timeline-slider")
    for _ in range(5):
        slider.press("ArrowLeft")
        film.shoot("Go back to any step", 0.6, slider)
    film.save(DOCS / "pictures/tour.png")


def main() -> None:
    with Server(load(TOUR), port=0) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(server.url)
        perform(page, server)


if __name__ == "__main__":
    main()
