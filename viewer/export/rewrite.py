"""One rewrite as an SVG document, with before and after side by side."""

from __future__ import annotations

import textwrap

from passlens.core.debugger import Debugger, Step, internals
from passlens.core.errors import UsageError
from passlens.core.graph import Delta
from passlens.core.rewrite.outcome import Outcome
from passlens.viewer.export.excerpt import Excerpt
from passlens.viewer.export.figure import Area, Shape
from passlens.viewer.export.markup import document, element, number, rectangle, text
from passlens.viewer.export.painting import paint
from passlens.viewer.export.palette import Palette, Theme, read_palette

_MARGIN = 16
_HEADING_HEIGHT = 26
_GUTTER = 44
_LEAST_SIDE_WIDTH = 180
_CAPTION_LINE_HEIGHT = 19
_CAPTION_CHARACTER_WIDTH = 8


def rewrite_svg(
    debugger: Debugger,
    change: int | Outcome,
    *,
    caption: str | None = None,
    theme: Theme = Theme.LIGHT,
) -> str:
    """Draw a step, by number, or a match: what changes, and its immediate neighbours.

    The caption names the pass and the place unless one is given. The debugger is left as it is.
    """
    approach, delta, place = _locate(debugger, change)
    name = f"{place.pass_name} at {place.names[0]}" if place.names else place.pass_name
    if not delta.touched:
        raise UsageError(f"{name} changes no node, so there is nothing to draw")
    palette, graph = read_palette(theme), debugger.graph
    with internals(debugger).finders.space.trial() as apply:
        for each in approach:
            apply(each)
        excerpt = Excerpt(graph, delta, place.anchor)
        before = paint(excerpt.side(graph, internals(debugger).facts, after=False), palette)
        apply(delta)
        after = paint(excerpt.side(graph, internals(debugger).facts, after=True), palette)

    caption = name if caption is None else caption
    widths = [max(side.area.width + 2 * _MARGIN, _LEAST_SIDE_WIDTH) for side in (before, after)]
    bottom = _HEADING_HEIGHT + max(before.area.height, after.area.height) + _MARGIN
    left = Area(0, 0, widths[0], bottom)
    right = Area(left.right + _GUTTER, 0, left.right + _GUTTER + widths[1], bottom)
    arrow = f"M{number(left.right + 10)} {number(left.y - 3)}h13v-6l12 9-12 9v-6h-13z"
    parts = [
        *_panel("Before", before, left, palette),
        element("path", d=arrow, fill=palette["quiet"]),
        *_panel("After", after, right, palette),
    ]
    lines = textwrap.wrap(caption, int(right.right / _CAPTION_CHARACTER_WIDTH))
    if excerpt.left_out:
        lines.append(f"Neighbours not shown: {excerpt.left_out:,}")
    for line in lines:
        bottom += _CAPTION_LINE_HEIGHT
        parts.append(text(line, right.right / 2, bottom + 5, palette["text"], font_size=14))
    area = Area(0, 0, right.right, bottom + 4 * bool(lines)).grown(12)
    return document(caption or name, area, parts, palette)


def _locate(debugger: Debugger, change: int | Outcome) -> tuple[list[Delta], Delta, Step | Outcome]:
    """The deltas that lead to just before the change, its own, and the change itself."""
    if isinstance(change, Outcome):
        return [], debugger.preview(change) or Delta(), change
    steps, position = internals(debugger).history.steps, internals(debugger).history.position
    if not 1 <= change <= len(steps):
        raise UsageError(f"there is no step {change}; there are {len(steps)}")
    back = [step.delta.inverse() for step in reversed(steps[change - 1 : position])]
    onward = [step.delta for step in steps[position : change - 1]]
    return back + onward, steps[change - 1].delta, steps[change - 1]


def _panel(heading: str, side: Shape, area: Area, palette: Palette) -> list[str]:
    middle = area.y + (_HEADING_HEIGHT - _MARGIN) / 2
    shift = number(area.x - side.area.x), number(middle - side.area.y)
    return [
        rectangle(area, "none", rx=8, stroke=palette["outline"], stroke_opacity=".3"),
        text(heading, area.x, area.top + 18, palette["quiet"], font_size=12, font_weight="bold"),
        element("g", side.markup, transform=f"translate({' '.join(shift)})"),
    ]
