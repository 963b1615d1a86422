"""Draws links as the page does: curves along their lanes, stubs for far ones, and labels."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from passlens.viewer.export.figure import Area, Figure, Shape
from passlens.viewer.export.markup import element, number, rectangle, stroke, text
from passlens.viewer.export.palette import Palette
from passlens.viewer.scene import geometry
from passlens.viewer.scene.captions import shorten_name
from passlens.viewer.scene.categories import Category
from passlens.viewer.scene.diagram import Link
from passlens.viewer.scene.geometry import MONO, STUB_WIDTH, Pen
from passlens.viewer.scene.sheet import Route, Spot

_ARROW = 7
_CROWDED = 24  # nearer than this, two outputs' labels would cover each other


class _End(NamedTuple):
    area: Area
    row: Area


class Links:
    """The links of a figure that touch a window. Labels go above every line."""

    def __init__(self, figure: Figure, palette: Palette, window: Area | None) -> None:
        self._figure, self._palette, self._window = figure, palette, window
        self.lines: list[Shape] = []
        self.labels: list[Shape] = []
        self._labelled: set[Area] = set()
        far: defaultdict[int, list[Link]] = defaultdict(list)
        for link, route in figure.links.items():
            if route.far:
                far[link.source].append(link)
                source = figure.sheet.placed[link.source].box
                stub = self._stub(route.spots[1], "↓" if self._climbs(link) else "↑", source.name)
                self._draw(link, stub, self._end(link.target), (), self._shift(link, route))
            else:
                lanes = [spot for spot in route.spots if spot.row in figure.rows]
                ends = self._end(link.source), self._end(link.target)
                self._draw(link, *ends, lanes, self._shift(link, route))
        for links in far.values():
            self._leave(links)

    def _leave(self, links: Sequence[Link]) -> None:
        first, readers = links[0], len({link.target for link in links})
        title = self._figure.sheet.placed[first.target].box.title
        stub = self._stub(
            self._figure.links[first].spots[0],
            "↑" if self._climbs(first) else "↓",
            f"{readers} readers" if readers > 1 else title,
        )
        self._draw(first, self._end(first.source), stub, (), 0)

    def _climbs(self, link: Link) -> bool:
        placed = self._figure.sheet.placed
        return placed[link.target].spot.row <= placed[link.source].spot.row

    def _end(self, box: int) -> _End:
        figure = self._figure
        return _End(figure.area_of(box), figure.rows[figure.sheet.placed[box].spot.row])

    def _stub(self, spot: Spot, arrow: str, name: str) -> _End:
        keys, palette = self._figure.sheet.keys, self._palette
        row = self._figure.rows[keys[min(bisect_left(keys, spot.row), len(keys) - 1)]]
        area = Area.centred(spot.x, row.y, STUB_WIDTH, geometry.STUB_HEIGHT)
        frame = rectangle(area, palette["background"], rx=4, **stroke(geometry.STUB_RING, palette))
        words = f"{arrow} {shorten_name(name, geometry.STUB_CHARACTERS)}"
        written = text(words, area.x, area.y + 3.5, palette["selected"], font_family=MONO)
        self.labels.append(Shape(frame + written, area))
        return _End(area, row)

    def _shift(self, link: Link, route: Route) -> float:
        """Links arrive side by side, in the order in which they come, so that they do not cross."""
        placed = self._figure.sheet.placed
        box, spot, width = placed[link.target]
        origin = route.spots[-1] if route.spots else placed[link.source].spot
        few = box.links if len(box.links) <= geometry.MAX_SPREAD_LINKS else ()
        twins = [each for each in few if each.source == link.source]
        apart = twins.index(link) - (len(twins) - 1) / 2 if link in twins else 0
        side = math.tanh((origin.x - spot.x) / geometry.SPREAD_DISTANCE)
        return (width / 2 - geometry.CORNER_ROOM) * side + geometry.TWIN_GAP * apart

    def _draw(
        self, link: Link, start: _End, end: _End, lanes: Sequence[Spot], shift: float
    ) -> None:
        down = 1 if end.row.y > start.row.y else -1
        x, tip = end.area.x + shift, end.area.top - 1
        lead = geometry.LEAD if down > 0 else geometry.CLIMBING_LEAD
        bends = [(start.area.x, start.row.bottom + lead)]
        for lane in lanes:
            row = self._figure.rows[lane.row].grown(geometry.LANE_OVERHANG)
            bends += [(lane.x, y) for y in (row.top, row.bottom)[::down]]
        bends.append((x, end.row.top - lead - geometry.ARROW_ROOM))
        points = [(start.area.x, start.area.bottom), *bends, (x, tip - _ARROW)]
        area = Area.around(Area(*point, *point) for point in points).grown(_ARROW)
        if self._window is not None and not area.touches(self._window):
            return
        pen = self._pen(link)
        colour = self._palette[pen.colour]
        line = element("path", "", d=_curve(points), fill="none", **stroke(pen, self._palette))
        head = element("path", d=f"M{_spell(x, tip)}l-4-8h8z", fill=colour)
        self.lines.append(Shape(line + head, area))
        # All of a box's outputs leave from one point, so only the first is labelled there.
        if link.port > 0:
            self._label(link, x, tip - 17, beside=abs(x - start.area.x) < _CROWDED)
        elif link.port == 0 and start.area not in self._labelled:
            self._labelled.add(start.area)
            self._label(link, start.area.x, start.area.bottom + 17, beside=False)

    def _pen(self, link: Link) -> Pen:
        figure = self._figure
        beside = (figure.states.get(box, ()) for box in (link.source, link.target))
        has = {
            "plain": True,
            f"stroke-{link.stroke.value}": True,
            "beside-selected": any("selected" in states for states in beside),
            "removed": link[:4] in figure.removed_links,
            "added": link[:4] in figure.added_links,
        }
        pens = [pen for name, pen in geometry.LINES.items() if has.get(name)]
        return pens[-1]._replace(style=next((p.style for p in pens[::-1] if p.style), None))

    def _label(self, link: Link, x: float, y: float, *, beside: bool) -> None:
        ends = (self._figure.sheet.placed[box].box.category for box in (link.source, link.target))
        if link.port < 0 or Category.TENSOR in ends:
            return
        lines = self._figure.label(link).link.splitlines()
        for at, words in enumerate(lines):
            width, down = 6 * len(words) + 4, 12 * at - 6 * (len(lines) - 1 - beside)
            area = Area.centred(x + (width / 2 + 10) * beside, y + down, width, 12)
            ink = self._palette["selected" if words.startswith("=") else "quiet"]
            ground = rectangle(area, self._palette["background"])
            self.labels.append(Shape(ground + text(words, area.x, area.y + 3.5, ink), area))


def _curve(points: Sequence[tuple[float, float]]) -> str:
    """Quadratic pieces that bend towards each inner point and meet halfway between them."""
    first, *bends, last = points
    if all(x == first[0] for x, _ in points):
        return f"M{_spell(*first)}V{number(last[1])}"
    joints = [((x1 + x2) / 2, (y1 + y2) / 2) for (x1, y1), (x2, y2) in pairwise(bends)]
    pieces = zip(bends, [*joints, last], strict=True)
    return f"M{_spell(*first)}" + "".join(f"Q{_spell(*a)} {_spell(*b)}" for a, b in pieces)


def _spell(x: float, y: float) -> str:
    return f"{number(x)} {number(y)}"
