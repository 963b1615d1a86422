"""The plot of noise along the depth, the legend, and a tensor's two histograms."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from passlens.core.accuracy.report import Histograms, NodeAccuracy
from passlens.viewer.features.accuracy.measurement import Measurement, local_text
from passlens.viewer.scene.heat import HEAT_LEVELS
from passlens.viewer.widgets import sends

_COLUMNS = 120
_MOST_DB_SHOWN = 50
_MOST_WIDENING = 20
"""A range this many times wider than the values would squeeze them out of sight."""


class DepthPlot:
    """Noisier is higher. Each column of depth has a point for its worst node."""

    def __init__(self, shown: Measurement) -> None:
        nodes = shown.report.nodes
        self._deepest = max([1, *(node.depth for node in nodes)])
        totals: dict[int, float] = {}
        for node in nodes:
            if node.total_db is not None:
                at = self._column(node)
                totals[at] = min(node.total_db, totals.get(at, math.inf))
        worst = {self._column(node): node for node in reversed(shown.report.ranked)}
        ratios = (*totals.values(), *(node.local_db for node in worst.values()))
        finite = [db for db in ratios if db is not None and math.isfinite(db)] or [0]
        self._top = 5 * math.floor(min(finite) / 5)
        self._bottom = min(5 * math.floor(max(finite) / 5) + 5, self._top + _MOST_DB_SHOWN)
        line = [(at / _COLUMNS, self._height(db)) for at, db in sorted(totals.items())]
        hottest_last = sorted(worst.values(), key=shown.level)
        self._marks: list[Component] = [
            html.Div(className="total", style=_area(line)),
            *(self._point(node, shown.level(node)) for node in hottest_last),
        ]

    def draw(self, selected: NodeAccuracy | None) -> html.Div:
        ring = html.Span(id="depth-ring", style=self._place(selected) if selected else {})
        scale = [html.Small(f"{db} dB") for db in (self._top, self._bottom)]
        aria: dict[str, Any] = {"aria-label": "Noise along the depth, from inputs to outputs"}
        marks = html.Div([*self._marks, ring], className="marks", role="group", **aria)
        return html.Div([html.Div(scale, className="scale"), marks], className="plot")

    def _column(self, node: NodeAccuracy) -> int:
        return round(_COLUMNS * node.depth / self._deepest)

    def _height(self, db: float) -> float:
        return min(max((self._bottom - db) / (self._bottom - self._top), 0), 1)

    def _place(self, node: NodeAccuracy) -> dict[str, str]:
        db = -math.inf if node.overflow else math.inf if node.local_db is None else node.local_db
        return {"left": f"{self._column(node) / _COLUMNS:.1%}", "bottom": f"{self._height(db):.1%}"}

    def _point(self, node: NodeAccuracy, level: int) -> html.Span:
        about = f"{node.name}: {local_text(node)}"
        return html.Span(
            className=f"point heat-{level}",
            style=self._place(node),
            title=about,
            role="button",
            **sends("show-noise", node.id, label=about),
        )


depth_plot = lru_cache(maxsize=1)(DepthPlot)


def legend(shown: Measurement) -> html.Div:
    """The colours from quiet to noisy, with the ratios at which they meet."""
    scale: list[Component] = [html.Span(className="swatch heat-1")]
    for level, edge in zip(range(2, HEAT_LEVELS + 1), reversed(shown.edges), strict=True):
        scale += [html.Small(str(edge)), html.Span(className=f"swatch heat-{level}")]
    parts = [
        html.Small("Local dB"),
        html.Div(scale, className="colours", title="The noise that a node adds; lower is worse"),
        html.Span(className="swatch heat-0"),
        html.Small("none"),
        html.Span(className="swatch total"),
        html.Small("total", title="All the noise that has gathered by this depth"),
        html.Small("depth →", className="end"),
    ]
    return html.Div(parts, id="noise-legend")


def histograms(found: Histograms) -> html.Div:
    """The original's above the axis and the other's below, on one logarithmic scale of counts."""
    low, high = float(found.edges[0]), float(found.edges[-1])
    limits = found.range
    if limits and limits[1] - limits[0] <= _MOST_WIDENING * (high - low):
        low, high = min(low, limits[0]), max(high, limits[1])
    across = (found.edges - low) / (high - low)
    most = np.log1p(max(found.before.max(), found.after.max(), 1))
    parts: list[Component] = []
    if limits:
        left, right = (min(max((end - low) / (high - low), 0), 1) for end in limits)
        look = "range" + " open-left" * (limits[0] < low) + " open-right" * (limits[1] > high)
        band = {"left": f"{left:.1%}", "right": f"{1 - right:.1%}"}
        parts.append(html.Div(className=look, style=band))
    for side, counts in (("before", found.before), ("after", found.after)):
        heights = np.repeat(np.log1p(counts) / most, 2)
        steps = zip(np.repeat(across, 2)[1:-1], heights, strict=True)
        parts.append(html.Div(className=side, style=_area(steps)))
    parts += [html.Small("original"), html.Small("this model")]
    span = f"range {limits[0]:.3g} to {limits[1]:.3g}" if limits else "no quantiser"
    axis = [html.Small(text) for text in (f"{low:.3g}", span, f"{high:.3g}")]
    about = f"The values of {found.tensor} in both models; counts are on a log scale"
    aria: dict[str, Any] = {"aria-label": about}
    drawing = html.Div(parts, className="sides", role="img", title=about, **aria)
    return html.Div([drawing, html.Div(axis, className="axis")], className="histogram")


def _area(line: Iterable[tuple[float, float]]) -> dict[str, str]:
    """A style that cuts an element to what lies under a line, whose points are shares of it."""
    points: Sequence[tuple[float, float]] = list(line) or [(0, 0)]
    corners = [(points[0][0], 0), *points, (points[-1][0], 0)]
    return {"clipPath": f"polygon({', '.join(f'{x:.1%} {1 - y:.1%}' for x, y in corners)})"}
