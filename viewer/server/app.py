"""The Dash application: the page's frame, the route for events, and those for files."""

from __future__ import annotations

import json
import mimetypes
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import flask
from dash import Dash, html
from plotly.io.json import to_json_plotly

from passlens.core.errors import PasslensError
from passlens.viewer.examples import ASSETS
from passlens.viewer.features.commands.table import commands
from passlens.viewer.features.files.file_store import FileStore
from passlens.viewer.features.layout import PANELS
from passlens.viewer.features.registry import ACTIONS
from passlens.viewer.scene import Scene
from passlens.viewer.scripts import modules_from
from passlens.viewer.server import canvas
from passlens.viewer.server.events import Exchange, Request
from passlens.viewer.server.pictures import add_picture_routes
from passlens.viewer.server.updates import Tree, plain
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Slot

_ENTRY = "scripts/main.js"
_CONNECT = f"""(layout) => import("./assets/{_ENTRY}")
    .then((page) => page.connect(layout.props["data-tab"]))"""
_UNUSED_SCRIPT = re.compile(r"/dash/(dcc/|dash_table/|deps/polyfill)")


class App(Dash):
    def interpolate_index(self, *parts: str, **named: str) -> str:
        """Leave out the components that the page has none of, and ask for all its modules at once.

        A browser would otherwise find the modules one level of imports at a time.
        """
        scripts = [tag for tag in named["scripts"].splitlines() if not _UNUSED_SCRIPT.search(tag)]
        modules = (name for name in modules_from(_ENTRY) if name.endswith(".js"))
        preloads = [f'<link rel="modulepreload" href="assets/{name}">' for name in modules]
        named["scripts"] = "\n".join(scripts + preloads)
        return str(super().interpolate_index(*parts, **named))  # type: ignore[no-untyped-call]


def render(session: Session) -> list[Tree]:
    return [plain(panel.draw(session)) for panel in PANELS]


def build_app(get_exchange: Callable[[], Exchange], prefix: str) -> flask.Flask:
    """`prefix` is the path, as the browser sees it, under which the application is mounted.

    `get_exchange` gives the exchange of whoever sent the request that is being served.
    """
    # Windows's registry may call a script plain text, which a browser refuses as a module.
    mimetypes.add_type("text/javascript", ".js")
    app = App(
        __name__,
        title="passlens",
        update_title=None,
        index_string=(ASSETS / "page.html").read_text(encoding="utf-8"),
        assets_folder=str(ASSETS),
        assets_path_ignore=["scripts", "replay"],
        hooks={"layout_post": _CONNECT},
        routes_pathname_prefix="/",
        requests_pathname_prefix=prefix,
        suppress_callback_exceptions=True,
        add_log_handler=False,
    )
    server: flask.Flask = app.server

    def layout() -> html.Div:
        # Dash also looks at the layout on its first request, which may be from nobody yet.
        asked = flask.has_request_context() and flask.request.path == "/_dash-layout"
        return _frame(get_exchange()) if asked else html.Div()

    @contextmanager
    def held_scene() -> Iterator[Scene]:
        session = get_exchange().session
        with session.lock:
            yield session.scene

    app.layout = layout
    canvas.add_canvas_routes(server, held_scene)
    _add_file_routes(server, lambda: get_exchange().session.file_store)
    add_picture_routes(server, lambda: get_exchange().session)
    _add_event_route(server, get_exchange)
    return server


def _frame(exchange: Exchange) -> html.Div:
    with exchange.session.lock:
        rendered = [panel.draw(exchange.session) for panel in PANELS]
    tab = exchange.greet(plain(rendered))

    def slot(wanted: Slot) -> list[Any]:
        return [part for panel, part in zip(PANELS, rendered, strict=True) if panel.slot is wanted]

    gutter = html.Div([canvas.minimap(), *slot(Slot.BESIDE_GRAPH)], className="gutter")
    stage = html.Div([canvas.component(), gutter], className="stage")
    dock = html.Div(slot(Slot.BELOW_GRAPH), className="dock", disable_n_clicks=True)
    keys = {key: action.name for action in ACTIONS.values() for key in action.keys}
    data: dict[str, Any] = {"data-keys": json.dumps(keys), "data-tab": tab}
    boxes = {action.name: action.text_box for action in ACTIONS.values() if action.text_box}
    data["data-text-boxes"] = json.dumps(boxes)
    data["data-commands"] = json.dumps([asdict(command) for command in commands()])
    return html.Div(
        [
            html.Header(slot(Slot.TOP), className="top"),
            html.Nav([*slot(Slot.LEFT), _divider("left")], className="left"),
            html.Main([*slot(Slot.ABOVE_GRAPH), stage, dock], className="middle"),
            html.Aside(
                [*slot(Slot.RIGHT), _divider("upper"), _divider("right")], className="right"
            ),
            html.Footer(slot(Slot.BOTTOM), className="bottom"),
            *slot(Slot.OVER_PAGE),
        ],
        className="page",
        **data,
    )


def _divider(name: str) -> html.Div:
    """scripts/page/dividers.js moves it."""
    data: dict[str, Any] = {
        "data-divider": name,
        "aria-label": f"Resize the {name} panel",
        "aria-orientation": "horizontal" if name == "upper" else "vertical",
    }
    return html.Div(role="separator", tabIndex=0, disable_n_clicks=True, **data)


def _add_event_route(server: flask.Flask, get_exchange: Callable[[], Exchange]) -> None:
    # As a callback, this would wait longer in Dash's scheduler than a step takes.
    @server.post("/events")
    def answer() -> flask.Response:
        try:
            request = Request.of(flask.request.get_json())
        except (KeyError, TypeError):
            flask.abort(400, "send the tab, the last reply shown and a list of events")
        lines = (f"{to_json_plotly(vars(part))}\n" for part in get_exchange().answer(request))
        return flask.Response(lines, mimetype="application/x-ndjson")


def _add_file_routes(server: flask.Flask, get_store: Callable[[], FileStore]) -> None:
    @server.put("/upload")
    def upload() -> flask.Response:
        batch, name = flask.request.args["batch"], flask.request.args["name"]
        try:
            get_store().receive(batch, name, flask.request.stream)
        except PasslensError as error:
            return flask.Response(str(error), 400, mimetype="text/plain")
        except OSError as error:
            return flask.Response(
                f"cannot store {name}: {error.strerror}", 400, mimetype="text/plain"
            )
        return flask.Response(status=204)

    @server.get("/download/<key>")
    def download(key: str) -> flask.Response:
        path = get_store().download(key) or flask.abort(404)
        return flask.send_file(path, "application/octet-stream", as_attachment=True)
