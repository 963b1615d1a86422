"""The Cytoscape component, and the routes and stores through which it follows a scene.

Put `component()` in a parent that has a size, and call `register` once. Send each result of
`Scene.show` to `Output(MESSAGE, "data")`, on page load too. Listen on `Input(TAP, "data")` and
read the data with `Tap.of`.

Scripts can call `passlens.zoomIn()`, `zoomOut()`, `fit()` and `centre()` (on the selection, else
the current match). Colours come from the `--canvas-*` variables in canvas.css, which follow
`data-theme="dark"` or `"light"` on the root element, and the system's choice without it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import dash_cytoscape
from dash import Dash, dcc, html

from passlens.viewer.scene import Scene

MESSAGE = "canvas-message"
TAP = "canvas-tap"


@dataclass(frozen=True, slots=True)
class Tap:
    """A click on a node, on an edge (its producer and `port`), or on the background (no node)."""

    node: int | None
    port: int | None

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> Tap:
        return cls(data.get("node"), data.get("port"))


def component() -> html.Div:
    """The graph, which fills its parent."""
    graph = dash_cytoscape.Cytoscape(id="graph", elements=[])
    return html.Div([graph, dcc.Store(id=MESSAGE), dcc.Store(id=TAP)], className="canvas")


def register(
    app: Dash, get_scene: Callable[[], Scene | None], lock: AbstractContextManager[object]
) -> None:
    """Add the scene's routes and callback. The routes hold `lock` while they use the scene.

    `get_scene` is called with the lock held, and gives None while no model is open.
    """
