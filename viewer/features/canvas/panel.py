"""The buttons that move the camera, under the minimap."""

from __future__ import annotations

from dash import html

from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, button


def render_camera(_: Session) -> html.Div:
    zoom = [button("zoom-in", "+", "quiet"), button("zoom-out", "−", "quiet")]
    return html.Div([*zoom, button("fit", style="quiet")], id="camera")


PANELS = (Panel("camera", Slot.BESIDE_GRAPH, render_camera),)
