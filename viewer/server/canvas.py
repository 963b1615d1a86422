"""The Cytoscape component, and the routes through which it follows a scene.

Put `component()` and `minimap()` in the page, and call `add_canvas_routes` once. Hand each result
of `Scene.show` to `receive` in scripts/canvas/view.js, on page load too. A click raises the event
`passlens:tap`. In its detail, `node` is the node clicked, the producer of the edge or tensor
clicked, or null. For an edge or a tensor, `port` is the producer's output.

Colours come from the `--canvas-*` variables in canvas.css, which follow `data-theme="dark"`
or `"light"` on the root element.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import dash_cytoscape
import flask
from dash import html

from passlens.core.graph import Value
from passlens.viewer.scene import Scene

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
    aria: dict[str, Any] = {"aria-label": "Graph. The arrow keys walk its nodes."}
    layers = [graph, html.Canvas(className="canvas-distant")]
    return html.Div(layers, className="canvas", role="application", tabIndex=0, **aria)


def minimap() -> html.Canvas:
    return html.Canvas(className="canvas-minimap", title="The whole graph: click or drag to move")


def add_canvas_routes(
    server: flask.Flask, held_scene: Callable[[], AbstractContextManager[Scene]]
) -> None:
    """`held_scene` gives the scene with its lock held."""

    @server.get("/canvas/scene")
    def whole_scene() -> flask.Response:
        with held_scene() as scene:
            return _json(scene.whole())

    @server.post("/canvas/shapes")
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


def _json(data: object) -> flask.Response:
    text = json.dumps(data, separators=(",", ":"))
    return flask.Response(text, mimetype="application/json", headers={"Cache-Control": "no-store"})
