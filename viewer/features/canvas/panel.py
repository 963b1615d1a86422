"""The buttons that move the camera and change how the graph is drawn."""

from __future__ import annotations

from dash import html

from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, button


def render_camera(session: Session) -> html.Div:
    zoom = [button("zoom-out", "−"), button("zoom-in", "+"), button("fit"), button("centre")]
    views = [
        button("tidy"),
        button("focus", pressed=session.scene.is_close_up),
        button("op-counts"),
    ]
    return html.Div([html.Div(zoom, className="group"), *views], id="camera")


PANELS = (Panel("camera", Slot.OVER_GRAPH, render_camera),)
