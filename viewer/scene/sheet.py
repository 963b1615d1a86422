"""Where everything lies: rows from top to bottom, and boxes along them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from passlens.viewer.scene.diagram import Box, Link

ELBOW_ROOM = 28
"""The extra width that a box asks for when it goes beside others, for its outline and theirs."""
_CLEARANCE = 10
_MOST_PASSED = 100
"""A search for room that has passed this many boxes goes straight to the end of the row."""
_SPARE_HEIGHT = 34  # what a box may take of the gaps around its row before the row must grow


class Spot(NamedTuple):
    """A row's key, and the x of a centre. Keys only order rows, so one fits between any two."""

    row: float
    x: int


class Route(NamedTuple):
    """The spots that a link passes, or if it is `far` those of its two stubs."""

    spots: tuple[Spot, ...] = ()
    far: bool = False


class Placed(NamedTuple):
    box: Box
    spot: Spot
    width: int


class Spans:
    """What lies along a row, as pairs of a centre and a width, so that a search stays local."""

    def __init__(self) -> None:
        self._spans: list[tuple[int, int]] = []
        self._widest = 0

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return iter(self._spans)

    def add(self, x: int, width: int) -> None:
        insort(self._spans, (x, width))
        self._widest = max(self._widest, width)

    def remove(self, x: int, width: int) -> None:
        del self._spans[bisect_left(self._spans, (x, width))]

    def in_the_way(self, x: int, width: int) -> Iterator[tuple[int, int]]:
        """For each that something this wide would touch at x, the nearest free centres."""
        spans, farthest = self._spans, _reach(self._widest, width)
        first, end = (bisect_left(spans, (x + side * farthest,)) for side in (-1, 1))
        for centre, other in spans[first:end]:
            if abs(centre - x) < (reach := _reach(other, width)):
                yield centre - reach, centre + reach

    def beyond_the_ends(self, width: int) -> list[int]:
        reach = _reach(self._widest, width)
        return [self._spans[0][0] - reach, self._spans[-1][0] + reach] if self._spans else []


def _reach(width: int, other: int) -> int:
    return (width + other) // 2 + _CLEARANCE


@dataclass(slots=True)
class Row:
    """`spans` and `heights` are those of its boxes. `reserved` holds its lanes and stubs."""

    least_height: int
    boxes: set[int] = field(default_factory=set)
    spans: Spans = field(default_factory=Spans)
    heights: Counter[int] = field(default_factory=Counter)
    reserved: Spans = field(default_factory=Spans)


class Sheet:
    """It notes which boxes and rows change, so that only those need be sent."""

    def __init__(self) -> None:
        self.placed: dict[int, Placed] = {}
        self.routes: dict[Link, Route] = {}
        self.rows: dict[float, Row] = {}
        self.keys: list[float] = []
        self.changed_boxes: set[int] = set()
        self.changed_rows: set[float] = set()
        self.changed_links: dict[tuple[int, int], Link] = {}
        """The new links into boxes that are otherwise the same, by box and port."""

    def put(self, box: Box, spot: Spot, width: int) -> None:
        self.placed[box.id] = Placed(box, spot, width)
        row = self.rows[spot.row]
        row.boxes.add(box.id)
        row.spans.add(spot.x, width)
        row.heights[box.height] += 1
        self.changed_boxes.add(box.id)
        self.changed_rows.add(spot.row)

    def take(self, box: int) -> Placed:
        placed = self.placed.pop(box)
        row = self.rows[placed.spot.row]
        row.boxes.remove(box)
        row.spans.remove(placed.spot.x, placed.width)
        row.heights[placed.box.height] -= 1
        self.changed_boxes.add(box)
        self.changed_rows.add(placed.spot.row)
        return placed

    def relink(self, link: Link, route: Route) -> None:
        """Put a link in the place of the one that leads into the same port."""
        placed = self.placed[link.target]
        self.placed[link.target] = placed._replace(box=placed.box.with_link(link))
        self.routes[link] = route
        self.changed_links[link.target, link.target_port] = link

    def add_row(self, key: float, least_height: int) -> None:
        self.rows[key] = Row(least_height)
        insort(self.keys, key)
        self.changed_rows.add(key)

    def drop_row(self, key: float) -> None:
        del self.rows[key], self.keys[bisect_left(self.keys, key)]
        self.changed_rows.add(key)

    def height(self, key: float) -> int:
        row = self.rows[key]
        needed = (height - _SPARE_HEIGHT for height in +row.heights)
        return max([row.least_height, *needed])

    def row_above(self, key: float) -> float:
        """The next row up, or the top row itself."""
        return self.keys[max(bisect_left(self.keys, key) - 1, 0)]

    def row_below(self, key: float) -> float:
        """The next row down, or the bottom row itself."""
        return self.keys[min(bisect_right(self.keys, key), len(self.keys) - 1)]

    def between(self, upper: float, lower: float) -> range:
        """The indices in `keys` of the rows that lie strictly between two."""
        return range(bisect_right(self.keys, upper), bisect_left(self.keys, lower))

    def room_at(self, spot: Spot) -> int:
        """The width of the widest box that could be centred on the spot."""
        taken = self.rows[spot.row].spans
        return min(
            (2 * (abs(x - spot.x) - _CLEARANCE) - width for x, width in taken), default=10**6
        )

    def free_spot(self, wish: Spot, width: int, *, over_lanes: bool = False) -> Spot:
        """The nearest spot in the same row where something this wide touches nothing."""
        row, left, right = self.rows[wish.row], wish.x, wish.x
        taken = (row.spans,) if over_lanes else (row.spans, row.reserved)
        for _ in range(_MOST_PASSED):
            rightwards = right - wish.x <= wish.x - left
            x = right if rightwards else left
            if not (barred := [span for each in taken for span in each.in_the_way(x, width)]):
                return Spot(wish.row, x)
            if rightwards:
                right = max(high for _, high in barred)
            else:
                left = min(low for low, _ in barred)
        ends = [x for each in taken for x in each.beyond_the_ends(width)]
        return Spot(wish.row, min(max(ends), min(ends), key=lambda x: abs(x - wish.x)))
