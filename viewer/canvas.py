"""The Cytoscape component, and the routes and stores through which it follows a scene.

Put `component()` in a parent that has a size, and call `register` once. Send each result of
`Scene.show` to `Output(MESSAGE, "data")`, on page load too. Listen on `Input(TAP, "data")`:
its `node` is the node clicked, the producer of the edge or tensor clicked, or None.
For an edge or a tensor, `port` is the producer's output.

Scripts can call `passlens.zoomIn()`, `zoomOut()`, `fit()` and `centre()` (on the selection, else
the current match). Colours come from the `--canvas-*` variables in canvas.css, which follow
`data-theme="dark"` or `"light"` on the root element.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

import dash_cytoscape
import flask
from dash import Dash, Input, dcc, html

from passlens.core.graph import Value
from passlens.viewer.scene import Scene

MESSAGE = "canvas-message"
TAP = "canvas-tap"
_SLICE_SECONDS = 0.02  # a shape far down a huge model takes seconds, and clicks must get through
_PAUSE_SECONDS = 0.002


def component() -> html.Div:
    """The graph, which fills its parent."""
    # The scripts add the elements and the style, and own the camera.
    graph = dash_cytoscape.Cytoscape(
        id="graph",
        elements=[],
        layout={"name": "preset", "fit": False},
        autoRefreshLayout=False,
        autoungrabify=True,
        autounselectify=True,
        boxSelectionEnabled=False,
        style={"position": "absolute", "inset": 0},
    )
    layers = [
        graph,
        html.Canvas(className="canvas-distant"),
        html.Canvas(className="canvas-minimap", title="The whole graph: click or drag to move"),
    ]
    return html.Div([*layers, dcc.Store(id=MESSAGE), dcc.Store(id=TAP)], className="canvas")


def register(app: Dash, held_scene: Callable[[], AbstractContextManager[Scene]]) -> None:
    """Add the scene's routes and callback. `held_scene` gives the scene with its lock held."""
    routes = f"{app.config.routes_pathname_prefix}canvas/"

    def whole_scene() -> flask.Response:
        with held_scene() as scene:
            return _json(scene.whole())

    def shapes() -> flask.Response:
        try:
            values = [Value(int(node), abs(int(port))) for node, port in flask.request.get_json()]
        except (TypeError, ValueError):
            flask.abort(400, "send a list of [node, port] pairs")
        with held_scene() as scene:
            inferring = scene.inferring(values)
        while True:
            with held_scene() as scene:
                deadline = time.monotonic() + _SLICE_SECONDS
                if not any(time.monotonic() > deadline for _ in inferring):
                    return _json(scene.labels(values))
            time.sleep(_PAUSE_SECONDS)

    app.server.add_url_rule(f"{routes}scene", view_func=whole_scene)
    app.server.add_url_rule(f"{routes}shapes", view_func=shapes, methods=["POST"])
    settings = json.dumps({"routes": f"{app.config.requests_pathname_prefix}canvas/", "tap": TAP})
    app.clientside_callback(  # type: ignore[no-untyped-call]
        f"(message) => {{ window.passlensCanvas.receive(message, {settings}); }}",
        Input(MESSAGE, "data"),
    )


def _json(data: object) -> flask.Response:
    text = json.dumps(data, separators=(",", ":"))
    return flask.Response(text, mimetype="application/json", headers={"Cache-Control": "no-store"})
