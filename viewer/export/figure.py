"""A sheet and what is drawn over it, in the coordinates of a picture."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from passlens.viewer.scene.diagram import Link
from passlens.viewer.scene.geometry import ROW_GAP
from passlens.viewer.scene.labels import Label
from passlens.viewer.scene.sheet import Route, Sheet


class Area(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def centred(cls, x: float, y: float, width: float, height: float) -> Area:
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @classmethod
    def around(cls, areas: Iterable[Area]) -> Area:
        lefts, tops, rights, bottoms = zip(*(list(areas) or [cls(0, 0, 0, 0)]), strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    def grown(self, by: float) -> Area:
        return Area(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def touches(self, other: Area) -> bool:
        across = self.left <= other.right and other.left <= self.right
        return across and self.top <= other.bottom and other.top <= self.bottom


class Shape(NamedTuple):
    """Some markup, and the room that it takes."""

    markup: str
    area: Area


@dataclass(frozen=True)
class Figure:
    """`label` is asked only about the links that are drawn, since it may wait for inference."""

    sheet: Sheet
    label: Callable[[Link], Label]
    states: Mapping[int, Sequence[str]] = field(default_factory=dict)
    tags: Mapping[int, Sequence[str]] = field(default_factory=dict)
    extra_links: Mapping[Link, Route] = field(default_factory=dict)
    added_links: Collection[tuple[int, ...]] = ()
    removed_links: Collection[tuple[int, ...]] = ()

    @cached_property
    def rows(self) -> dict[float, Area]:
        """The band that each row takes, with no width. As in the page, row 0 starts at y = 0."""
        rows = {}
        top = -sum(self.sheet.height(key) + ROW_GAP for key in self.sheet.keys if key < 0)
        for key in self.sheet.keys:
            height = self.sheet.height(key)
            rows[key] = Area(0, top, 0, top + height)
            top += height + ROW_GAP
        return rows

    @cached_property
    def links(self) -> dict[Link, Route]:
        placed, routes = self.sheet.placed, self.sheet.routes
        own = (k for each in placed.values() for k in each.box.links if k.source in placed)
        return dict(sorted(({link: routes[link] for link in own} | dict(self.extra_links)).items()))

    def area_of(self, box: int) -> Area:
        drawn, spot, width = self.sheet.placed[box]
        return Area.centred(spot.x, self.rows[spot.row].y, width, drawn.height)
