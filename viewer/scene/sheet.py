"""Where everything lies: rows from top to bottom, and boxes along them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from passlens.viewer.scene.diagram import Box, Link

ELBOW_ROOM = 28
"""The extra width that a box asks for when it goes beside others, for its outline and theirs."""
_CLEARANCE = 10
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


@dataclass(slots=True)
class Row:
    """`reserved` maps the x of each lane and stub to its width."""

    least_height: int
    boxes: set[int] = field(default_factory=set)
    reserved: dict[int, int] = field(default_factory=dict)


class Sheet:
    """It notes which boxes and rows change, so that only those need be sent."""

    def __init__(self) -> None:
        self.placed: dict[int, Placed] = {}
        self.routes: dict[Link, Route] = {}
        self.rows: dict[float, Row] = {}
        self.keys: list[float] = []
        self.changed_boxes: set[int] = set()
        self.changed_rows: set[float] = set()

    def put(self, box: Box, spot: Spot, width: int) -> None:
        self.placed[box.id] = Placed(box, spot, width)
        self.rows[spot.row].boxes.add(box.id)
        self.changed_boxes.add(box.id)
        self.changed_rows.add(spot.row)

    def take(self, box: int) -> Placed:
        placed = self.placed.pop(box)
        self.rows[placed.spot.row].boxes.remove(box)
        self.changed_boxes.add(box)
        self.changed_rows.add(placed.spot.row)
        return placed

    def add_row(self, key: float, least_height: int) -> None:
        self.rows[key] = Row(least_height)
        insort(self.keys, key)
        self.changed_rows.add(key)

    def drop_row(self, key: float) -> None:
        del self.rows[key], self.keys[bisect_left(self.keys, key)]
        self.changed_rows.add(key)

    def height(self, key: float) -> int:
        row = self.rows[key]
        needed = (self.placed[box].box.height - _SPARE_HEIGHT for box in row.boxes)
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
        taken = self._boxes_in(spot.row)
        return min(
            (2 * (abs(x - spot.x) - _CLEARANCE) - width for x, width in taken), default=10**6
        )

    def free_spot(self, wish: Spot, width: int, *, over_lanes: bool = False) -> Spot:
        """The nearest spot in the same row where something this wide touches nothing."""
        taken = list(self._boxes_in(wish.row))
        if not over_lanes:
            taken += self.rows[wish.row].reserved.items()
        reaches = ((x, (other + width) // 2 + _CLEARANCE) for x, other in taken)
        barred = [(x - reach, x + reach) for x, reach in reaches]
        left = right = wish.x
        for low, high in sorted(barred):
            if low < right < high:
                right = high
        for low, high in sorted(barred, key=lambda span: -span[1]):
            if low < left < high:
                left = low
        return Spot(wish.row, right if right - wish.x <= wish.x - left else left)

    def _boxes_in(self, key: float) -> Iterable[tuple[int, int]]:
        return ((self.placed[box].spot.x, self.placed[box].width) for box in self.rows[key].boxes)
