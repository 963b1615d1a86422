"""Draws a box as the page does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from passlens.viewer.export.figure import Area, Figure, Shape
from passlens.viewer.export.markup import MONO, element, number, rectangle, text
from passlens.viewer.export.palette import Palette
from passlens.viewer.scene.captions import shorten
from passlens.viewer.scene.categories import Category
from passlens.viewer.scene.diagram import LINE_HEIGHT, TITLE_HEIGHT, Box

_CHARACTER_WIDTH = 6.1
_SIGNS = {"fits": "✓ ", "misfit": "✗ ", "error": "! ", "fault": "! "}


class _Ring(NamedTuple):
    colour: str
    width: float
    dashes: str | None = None
    halo: str = ""
    double: bool = False


_PLAIN_RINGS = {
    Category.INPUT: _Ring("outline", 1.5),
    Category.OUTPUT: _Ring("outline", 4, double=True),
    Category.MISSING: _Ring("removed", 2.5, "2 2"),
    Category.TENSOR: _Ring("link", 1),
}
# Of a box's states, the last one here decides.
_STATE_RINGS = {
    "match": _Ring("match", 2, halo="glow"),
    "current": _Ring("match", 3, halo="glow"),
    **dict.fromkeys(("marked", "changed"), _Ring("match", 4, double=True)),
    "fits": _Ring("added", 2.5),
    "inferring": _Ring("selected", 3, halo="selected"),
    **dict.fromkeys(("fault", "error", "misfit"), _Ring("removed", 5, double=True)),
    "removed": _Ring("removed", 2, "6 3", "removed"),
    "added": _Ring("added", 3, halo="added"),
}


def box_shapes(figure: Figure, box_id: int, palette: Palette) -> Iterator[Shape]:
    box, area = figure.sheet.placed[box_id].box, figure.area_of(box_id)
    states = figure.states.get(box_id, ())
    rings = [ring for state, ring in _STATE_RINGS.items() if state in states]
    ring = rings[-1] if rings else _PLAIN_RINGS.get(box.category, _Ring("outline", 1))
    fill, ink = (palette[name] for name in _colours(box, states))
    corner = 0 if box.category in (Category.CONSTANT, Category.TENSOR) else 6
    parts = []
    if halo := ring.halo or ("control" if box.in_body else ""):
        opacity = ".14" if halo == "removed" else ".28"
        parts.append(rectangle(area.grown(6), palette[halo], rx=10, fill_opacity=opacity))
    if "selected" in states:
        blue = palette["selected"]
        parts.append(rectangle(area.grown(6), "none", rx=10, stroke=blue, stroke_width=3))
    parts.append(rectangle(area, fill, rx=corner))
    if box.category is Category.TENSOR:
        lines = (box.title, *figure.label(box.links[0]).lines)
        top = area.y - 6.25 * len(lines) + 9.5
        written = (text(line, area.x, top + 12.5 * at, ink) for at, line in enumerate(lines))
        parts.append(element("g", "".join(written), font_family=MONO))
    else:
        parts += [_title(box, area, states, ink), *_lines(box, area, palette)]
    edge = {"stroke": palette[ring.colour], "stroke_dasharray": ring.dashes}
    parts.append(rectangle(area, "none", rx=corner, stroke_width=ring.width, **edge))
    if ring.double:
        parts.append(rectangle(area, "none", rx=corner, stroke=palette["panel"], stroke_width=1.4))
    yield Shape(element("g", "".join(parts)), area.grown(8))
    if tags := figure.tags.get(box_id):
        tint = ring.colour if ring.colour in ("added", "removed", "selected") else "match"
        yield _tag(tags, area, palette["match" if "removed" in states else tint], palette)


def _colours(box: Box, states: Sequence[str]) -> tuple[str, str]:
    if "removed" in states or box.category is Category.MISSING:
        return "panel", "removed"
    if box.category in (Category.CONSTANT, Category.TENSOR):
        return "panel", "text"
    if box.category in (Category.INPUT, Category.OUTPUT):
        return "terminal", "text"
    return box.category.value, "title"


def _title(box: Box, area: Area, states: Sequence[str], ink: str) -> str:
    sign = "− " if "removed" in states else "+ " if "added" in states else ""
    title = shorten(box.title, int(area.width / 7.6))
    look: dict[str, str | float] = {"font_size": 12}
    if box.category is Category.CONSTANT:
        look = {"font_size": 11, "font_family": MONO}
    return text(sign + title, area.x, area.top + 17, ink, **look)


def _lines(box: Box, area: Area, palette: Palette) -> Iterator[str]:
    if not box.lines:
        return
    top, room = area.top + TITLE_HEIGHT, int((area.width - 14) / _CHARACTER_WIDTH)
    outline = (
        f"M{number(area.left)} {number(top)}h{number(area.width)}V{number(area.bottom - 6)}"
        f"q0 6-6 6H{number(area.left + 6)}q-6 0-6-6z"
    )
    yield element("path", d=outline, fill=palette["panel"])
    written = (
        text(shorten(line, room), area.left + 8, top + LINE_HEIGHT * at - 1, palette["text"])
        for at, line in enumerate(box.lines, 1)
    )
    yield element("g", "".join(written), font_family=MONO, text_anchor="start")


def _tag(tags: Sequence[str], box: Area, fill: str, palette: Palette) -> Shape:
    words = shorten(" · ".join(_SIGNS.get(tag, "") + tag for tag in tags), 32)
    width = len(words) * _CHARACTER_WIDTH + 10
    left = max(box.x + 12, box.right + 8 - width)
    area = Area.centred(left + width / 2, box.top - 6, width, 15)
    written = text(
        words, area.x, area.y + 3.5, palette["on-accent"], font_family=MONO, font_weight="bold"
    )
    return Shape(rectangle(area, fill, rx=4) + written, area)
