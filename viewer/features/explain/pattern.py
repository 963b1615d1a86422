"""A pattern as a small diagram that reads from top to bottom, like the graph."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import networkx as nx
from dash import html
from dash.development.base_component import Component

from passlens.core.graph import Graph
from passlens.core.rewrite.explain import Fit, Part, Refusal
from passlens.viewer.widgets import sends

_ROOM = 272
_NARROWEST, _WIDEST = 64, 150
_HEIGHT, _PITCH, _GAP, _LANE = 30, 46, 6, 6
_SIGNS = {Fit.FITS: "✓", Fit.MISFIT: "✗", Fit.UNMATCHED: "?"}
_WORDS = {Fit.FITS: "fits", Fit.MISFIT: "does not fit", Fit.UNMATCHED: "not matched"}

Slot = tuple[int, int]
"""A part and a level, counted up from the root. Below the part's own level it is a passing line."""


@dataclass(frozen=True, slots=True)
class Plan:
    levels: list[int]
    centres: dict[Slot, float]
    box_width: float
    width: float

    def top(self, level: int) -> int:
        return (max(self.levels) - level) * _PITCH


def plan(parts: Sequence[Part]) -> Plan:
    """Put each part just above its highest reader, and keep a lane free for each longer line."""
    readers: dict[int, list[tuple[int, int]]] = {at: [] for at in range(len(parts))}
    for at, part in enumerate(parts):
        for port, source in part.inputs:
            readers[source].append((at, port))
    levels = [0] * len(parts)
    rows: defaultdict[int, list[int]] = defaultdict(list)
    upwards: nx.DiGraph[int] = nx.empty_graph(len(parts), nx.DiGraph)
    upwards.add_edges_from((at, source) for source in readers for at, _ in readers[source])
    for at in nx.topological_sort(upwards):
        below = [levels[reader] + 1 for reader, _ in readers[at]] or [0]
        levels[at] = max(below)
        for level in range(min(below), levels[at] + 1):
            rows[level].append(at)

    def room_for_a_box(level: int) -> float:
        boxes = sum(levels[at] == level for at in rows[level])
        return (_ROOM + _GAP - (len(rows[level]) - boxes) * (_LANE + _GAP)) / boxes - _GAP

    box = max(_NARROWEST, min(_WIDEST, *map(room_for_a_box, rows)))
    sizes = {(at, k): box if levels[at] == k else _LANE for k, row in rows.items() for at in row}
    spans = {k: sum(sizes[at, k] + _GAP for at in row) - _GAP for k, row in rows.items()}
    width = max(_ROOM, *spans.values())
    centres: dict[Slot, float] = {}
    for level in sorted(rows):
        wishes = []
        for at in rows[level]:
            pulls = [(centres[r, level - 1], p) for r, p in readers[at] if levels[r] == level - 1]
            if (at, level - 1) in centres:
                pulls = [(centres[at, level - 1], 0)]
            pulls = pulls or [(width / 2, 0)]
            wishes.append((fmean(x for x, _ in pulls), pulls[0][1], at))
        left, needed = 0.0, spans[level]
        for wish, _, at in sorted(wishes):
            size = sizes[at, level]
            siblings = sum(sizes[o, level] + _GAP for x, _, o in wishes if x == wish) - _GAP
            left = max(left, min(wish - siblings / 2, width - needed))
            centres[at, level] = left + size / 2
            left, needed = left + size + _GAP, needed - size - _GAP
    return Plan(levels, centres, box, width)


def diagram(graph: Graph, parts: Sequence[Part]) -> html.Div:
    laid = plan(parts)
    pieces: list[Component] = []
    for (at, level), x in laid.centres.items():
        top = laid.top(level)
        if level < laid.levels[at]:
            pieces.append(_line(x, top, x, top + _HEIGHT))
            pieces.append(_line(laid.centres[at, level + 1], top - _PITCH + _HEIGHT, x, top))
            continue
        inputs = parts[at].inputs
        for nth, (port, source) in enumerate(inputs):
            end = x + laid.box_width * ((nth + 1) / (len(inputs) + 1) - 0.5)
            pieces.append(_line(laid.centres[source, level + 1], top - _PITCH + _HEIGHT, end, top))
            if port or len(inputs) > 1:
                name = "⇄" if parts[at].either_order and port < 2 else port
                pieces.append(html.Span(name, className="port", style={"left": end, "top": top}))
        place = {"left": x - laid.box_width / 2, "top": top, "width": laid.box_width}
        pieces.append(_box(graph, parts[at], {**place, "height": _HEIGHT}))
        if note := _note(parts[at]):
            corner = {"left": x + laid.box_width / 2, "top": top + _HEIGHT}
            pieces.append(html.Span(note, className="note", style=corner))
    size = {"width": laid.width, "height": laid.top(0) + _HEIGHT}
    return html.Div(pieces, className="pattern", style=size)


def refusing_code(refusal: Refusal) -> html.Div:
    pieces: list[Component] = [html.P(f"In {refusal.place}", title=refusal.file)]
    if refusal.code:
        pieces.append(html.Pre(refusal.code))
    if refusal.seen:
        rows = [html.Tr([html.Td(cell, title=cell) for cell in row]) for row in refusal.seen]
        pieces += [html.P(f"{refusal.caption}:"), html.Table(html.Tbody(rows))]
    return html.Div(pieces, id="why-refusal")


def _note(part: Part) -> str:
    notes = ["optional"] if part.optional else []
    if part.alternatives:
        notes.append(f"or {' or '.join(part.alternatives)}")
    if part.absent:
        notes.append(f"no optional {' or '.join(part.absent)}")
    return ", ".join(notes)


def _box(graph: Graph, part: Part, style: dict[str, float]) -> html.Div:
    hint = f"{part.role}: {part.wanted}" if part.role else part.wanted
    hint += f" with {part.detail}" if part.detail else ""
    small = part.role or part.detail
    wanted = part.wanted.removeprefix("a ").removeprefix("any ")
    events: dict[str, Any] = {}
    found = ""
    if part.node is not None and part.node in graph:
        events = {"role": "link", "tabIndex": 0, **sends("look-at", part.node)}
        found = f" ({graph[part.node].label})"
    return html.Div(
        [html.Span(_SIGNS[part.fit], className="sign"), html.Span(wanted), html.Small(small)],
        className=f"part {part.fit}",
        title=f"{hint}, {_WORDS[part.fit]}{found}",
        style=style,
        **events,
    )


def _line(x1: float, y1: float, x2: float, y2: float) -> html.Div:
    length, angle = math.hypot(x2 - x1, y2 - y1), math.atan2(y2 - y1, x2 - x1)
    style = {"left": x1, "top": y1, "width": round(length, 1), "rotate": f"{angle:.3f}rad"}
    return html.Div(className="line", style=style, disable_n_clicks=True)
