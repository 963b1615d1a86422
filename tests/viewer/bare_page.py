"""A page that holds nothing but the picture, driven from the test's own thread."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dash import Dash, html
from playwright.sync_api import Browser, Page
from werkzeug.serving import make_server

import passlens.assets
from passlens.core.debugger import Debugger
from passlens.viewer.scene import Focus, Scene
from passlens.viewer.server import canvas

CY = "document.getElementById('graph')._cyreg.cy"


class BarePage:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.scene: Scene | None = None
        self.lock = threading.Lock()
        self.problems: list[str] = []
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("console", self._note)

    def _note(self, message: Any) -> None:
        # dash-cytoscape always sets the wheel's sensitivity, and Cytoscape always warns of it.
        if message.type in ("error", "warning") and "wheel sensitivity" not in message.text:
            self.problems.append(message.text)

    def app(self) -> Dash:
        app = Dash(
            assets_folder=str(Path(passlens.assets.__file__).parent),
            assets_ignore=r"^(?!canvas\.css)",
        )
        parts = [canvas.component(), html.Div(canvas.minimap(), className="gutter")]
        app.layout = html.Div(parts, className="stage", style={"position": "fixed", "inset": 0})
        canvas.add_canvas_routes(app.server, self._held_scene)
        return app

    def open(self, debugger: Debugger, focus: Focus | None = None) -> None:
        self.scene = Scene(debugger)
        self.page.evaluate("delete document.querySelector('.canvas').dataset.message")
        self.show(focus)

    def message(self, focus: Focus | None = None) -> dict[str, Any]:
        with self.lock:
            return self.scene.show(focus or Focus())

    def send(self, message: dict[str, Any]) -> None:
        self.page.evaluate(
            """async (text) => {
                const { receive, view } = await import("/assets/scripts/canvas/view.js");
                const { serverScenes } = await import("/assets/scripts/page/requests.js");
                window.passlens = view;
                await receive(JSON.parse(text), serverScenes);
            }""",
            json.dumps(message),
        )

    def tap(self, x: float, y: float) -> int | None:
        """Click, and give the node that the picture reports."""
        self.page.evaluate(
            """() => void (window.tapped = new Promise((resolve) => {
                document.addEventListener("passlens:tap", ({ detail }) => resolve(detail.node));
                setTimeout(resolve, 10_000, "no tap");
            }))"""
        )
        self.page.mouse.click(x, y)
        return self.page.evaluate("tapped")

    @contextmanager
    def _held_scene(self) -> Iterator[Scene]:
        with self.lock:
            yield self.scene

    def show(self, focus: Focus | None = None) -> None:
        message = self.message(focus)
        self.send(message)
        self.page.wait_for_selector(f".canvas[data-message='{message['number']}']")
        self.settle()

    def settle(self) -> None:
        self.page.evaluate(
            "async () => { for (const _ of 'abc') await new Promise(requestAnimationFrame); }"
        )

    def cy(self, expression: str) -> Any:
        return self.page.evaluate(f"() => {{ const cy = {CY}; return {expression}; }}")

    def wait(self, expression: str) -> None:
        self.page.wait_for_function(f"() => {{ const cy = {CY}; return {expression}; }}")


@contextmanager
def bare_page(browser: Browser) -> Iterator[BarePage]:
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
        bare = BarePage(page)
        server = make_server("127.0.0.1", 0, bare.app().server, threaded=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            page.goto(f"http://127.0.0.1:{server.port}/")
            page.wait_for_selector("#graph canvas")
            yield bare
        finally:
            server.shutdown()
