"""The strip at the bottom: where the history stands, the slider, and the breakpoints.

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
from passlens.viewer.widgets import Panel, Slot, button, link, sends, toggle

_LEGEND = (("✕", "error"), ("○", "skip"), ("◆", "by hand"))
_MOST_LEVELS = 3


def render(session: Session) -> html.Div:
    parts = [_place(session), _slider(session), _breakpoints(session)]
    levels = min(session.state(Recording).outline.depth, _MOST_LEVELS)
    data: dict[str, Any] = {"data-levels": str(levels)}
    return html.Div(parts, id="timeline", **data)


def _place(session: Session) -> html.Div:
    history = session.history
    at_start, at_end = history.position == 0, history.position == len(history.steps)
    moves = [
        button("to-start", "⇤", disabled=at_start),
        button("pass-back", "«", disabled=at_start),
        button("pass-forward", "»", disabled=at_end),
        button("to-end", "⇥", disabled=at_end),
    ]
    count = html.Strong(f"{history.position:,} of {len(history.steps):,}", id="timeline-place")
    legend = [html.Span(f"{sign} {meaning}") for sign, meaning in _LEGEND]
    compare = button("compare", disabled=not history.steps, pressed=bool(session.view.comparison))
    rows = [[count, html.Div(moves, className="group")], [html.Small(legend), compare]]
    return html.Div([html.Div(row) for row in rows], className="place")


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
    on_error = "Whether a run stops after a step that fails"
    on_difference = "Whether a run waits for each check, and stops at the first difference"
    stops = session.checks.switches.stop_on_difference
    head = [
        toggle("stop-on-error", "Stop on error", on_error, on=points.on_error),
        toggle("stop-on-difference", "Stop on difference", on_difference, on=stops),
    ]
    clear = link("Clear all", "clear-breakpoints")
    kinds = "a pass, a node or a line" if session.record.program else "a pass or a node"
    listed = [*chips, clear] if chips else html.Small(f"No breakpoint on {kinds}")
    return html.Div([html.Div(head), html.Div(listed, id="breakpoint-list")], id="breakpoints")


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


PANELS = (Panel("timeline", Slot.BOTTOM, render),)
