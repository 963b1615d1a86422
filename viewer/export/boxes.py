"""Draws a box as the page does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from passlens.viewer.export.figure import Area, Figure, Shape
from passlens.viewer.export.markup import element, number, rectangle, stroke, text
from passlens.viewer.export.palette import Palette
from passlens.viewer.scene import geometry
from passlens.viewer.scene.captions import shorten
from passlens.viewer.scene.categories import Category
from passlens.viewer.scene.diagram import Box
from passlens.viewer.scene.geometry import LINE_HEIGHT, MONO, TITLE_HEIGHT


def box_shapes(figure: Figure, box_id: int, palette: Palette) -> Iterator[Shape]:
    box, area = figure.sheet.placed[box_id].box, figure.area_of(box_id)
    states = figure.states.get(box_id, ())
    classes = {"box", box.category.value, *["in-body"] * box.in_body, *states}
    ring = [pen for name, pen in geometry.RINGS.items() if name in classes][-1]
    halos = [halo for name, halo in geometry.HALOS.items() if name in classes]
    fill, ink = (palette[name] for name in _colours(box, states))
    corner = 0 if box.category in (Category.CONSTANT, Category.TENSOR) else 6
    parts = []
    for colour, opacity, padding in halos[-1:]:
        glow = area.grown(padding)
        parts.append(rectangle(glow, palette[colour], rx=10, fill_opacity=str(opacity)))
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
    parts.append(rectangle(area, "none", rx=corner, **stroke(ring, palette)))
    if ring.style == "double":
        parts.append(rectangle(area, "none", rx=corner, stroke=palette["panel"], stroke_width=1.4))
    yield Shape(element("g", "".join(parts)), area.grown(10))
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
    top = area.top + TITLE_HEIGHT
    room = int((area.width - geometry.TEXT_MARGIN) / geometry.CHARACTER_WIDTH)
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
    signs = geometry.TAG_SIGNS
    signed = (f"{signs[tag]} {tag}" if tag in signs else tag for tag in tags)
    words = shorten(" · ".join(signed), geometry.TAG_CHARACTERS)
    width = len(words) * geometry.CHARACTER_WIDTH + geometry.TAG_PADDING
    left = max(box.x + geometry.TAG_CLEARANCE, box.right + geometry.TAG_OVERHANG - width)
    area = Area.centred(left + width / 2, box.top - geometry.TAG_LIFT, width, geometry.TAG_HEIGHT)
    written = text(
        words, area.x, area.y + 3.5, palette["on-accent"], font_family=MONO, font_weight="bold"
    )
    return Shape(rectangle(area, fill, rx=4) + written, area)
