"""The slider at the bottom with where the history stands, and the list of breakpoints.

The slider's canvas is drawn by slider.js, from what `viewer/features/timeline/track.py` sends.
"""

import json
from typing import Any

from dash import html

from passlens.core.debugger import Debugger, internals
from passlens.core.debugger.lineage import removed_nodes
from passlens.core.debugger.provenance import short_place
from passlens.viewer.features.recording.state import Recording
from passlens.viewer.session.session import Session
from passlens.viewer.widgets import Panel, Slot, link, sends

SIGNS = (
    ("✓", "The results are exactly the same"),
    ("≈", "They differ only by rounding"),
    ("≠", "They differ"),
    ("?", "The step could not be checked"),
    ("✕", "An error"),
    ("○", "A skip"),
    ("◆", "A step chosen by hand"),
    ("✎", "A note"),
    ("⚠", "A recorded step that breaks the graph"),
)
_MOST_LEVELS = 3


def render(session: Session) -> html.Div:
    parts = [_place(session), _slider(session)]
    levels = min(session.state(Recording).outline.depth, _MOST_LEVELS)
    data: dict[str, Any] = {"data-levels": str(levels)}
    return html.Div(parts, id="timeline", **data)


def _place(session: Session) -> html.Span:
    history = session.history
    look = "" if history.steps else "unused"
    text = f"{history.position:,} of {len(history.steps):,}"
    return html.Span(text, id="timeline-place", className=look)


def _slider(session: Session) -> html.Div:
    history = session.history
    last, length = history.last, len(history.steps)
    spoken = f"step {history.position} of {length}, {last}" if last else "the model as opened"
    aria: dict[str, Any] = {
        "aria-label": "Timeline",
        "aria-valuemin": "0",
        "aria-valuemax": str(length),
        "aria-valuenow": str(history.position),
        "aria-valuetext": spoken,
        "aria-busy": str(session.running is not None).lower(),
        "data-other": str(session.view.comparison.other) if session.view.comparison else "",
    }
    inside = [html.Canvas(id="timeline-canvas", disable_n_clicks=True)]
    return html.Div(
        inside, id="timeline-slider", role="slider", tabIndex=0, disable_n_clicks=True, **aria
    )


def _breakpoints(session: Session) -> html.Div:
    points = session.debugger.breakpoints
    chips = [_chip(name, "clear-pass-breakpoint", name) for name in sorted(points.passes)]
    chips += [
        _chip(session.state(_NodeLabels).of(node), "clear-node-breakpoint", node)
        for node in sorted(points.nodes)
    ]
    chips += [_chip(short_place(*at), "break-line", json.dumps(at)) for at in sorted(points.lines)]
    heading = html.Div([html.H3("Breakpoints"), link("Clear all", "clear-breakpoints")])
    parts = [heading, html.Div(chips, id="breakpoint-list")] if chips else []
    return html.Div(parts, id="breakpoints")


class _NodeLabels:
    """Keeps the names of removed nodes, since finding one takes a walk through the history."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._gone: dict[int, str] = {}

    def of(self, node: int) -> str:
        graph, history = self._debugger.graph, internals(self._debugger).history
        if node in graph:
            return graph[node].label
        if birth := history.unborn(node):
            return f"{birth.node.label} (not made yet)"
        if node not in self._gone:
            gone = removed_nodes(history.done)
            self._gone[node] = gone[node].label if node in gone else "a node"
        return f"{self._gone[node]} (removed)"


def _chip(text: str, action: str, argument: object) -> html.A:
    hint = f"Clear the breakpoint on {text}"
    return html.A(
        html.Span(text),
        className="point",
        role="link",
        tabIndex=0,
        title=hint,
        **sends(action, argument, label=hint),
    )


PANELS = (
    Panel("timeline", Slot.BOTTOM, render),
    Panel("breakpoints", Slot.LEFT, _breakpoints, rank=2),
)
