"""Lays out boxes afresh, in layers from top to bottom."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from passlens.viewer.scene.diagram import Box, Link
from passlens.viewer.scene.geometry import MAX_SPAN, STUB_WIDTH
from passlens.viewer.scene.ranking import rank_boxes
from passlens.viewer.scene.routing import find_route
from passlens.viewer.scene.sheet import Route, Sheet, Spot
from passlens.viewer.scene.spreading import Item, spread, tie
from passlens.viewer.scene.straightening import straighten

_BOX_MARGIN = 16
_LEAST_REACH = 56  # leaves room for the shape that is written under a narrow box
_LANE_REACH = 8
_LANE_PULL = 0.1
_STUB_PULL = 0.001
_LEAST_ROW_HEIGHT = 26


def lay_out(boxes: Mapping[int, Box]) -> Sheet:
    layers = _Layers(boxes)
    spread(layers.rows)
    straighten(layers.rows)
    return layers.sheet()


class _Layers:
    """The boxes in rows, with an item in each row that a link passes."""

    def __init__(self, boxes: Mapping[int, Box]) -> None:
        ranking = rank_boxes(boxes)
        self._boxes, self._rank, self._depth = boxes, ranking.rank, ranking.depth
        self.rows: list[list[Item]] = [[] for _ in range(max(self._rank.values(), default=0) + 1)]
        self._items: dict[int, Item] = {}
        self._lanes: defaultdict[tuple[int, int], list[Item]] = defaultdict(list)
        self._leaving: dict[int, Item] = {}
        self._arriving: dict[Link, Item] = {}
        for box, rank in self._rank.items():
            reach = max(boxes[box].width / 2 + _BOX_MARGIN, _LEAST_REACH)
            self._items[box] = self._add(rank, reach)
            for link in boxes[box].links:
                if link.source in self._items and self._passes(link) >= 0:
                    self._join(link)

    def sheet(self) -> Sheet:
        sheet = Sheet()
        heights = [_LEAST_ROW_HEIGHT] * len(self.rows)
        for box, rank in self._rank.items():
            heights[rank] = max(heights[rank], self._boxes[box].height)
        for rank, height in enumerate(heights):
            sheet.add_row(rank, height)
        for box, item in self._items.items():
            drawn = self._boxes[box]
            sheet.put(drawn, Spot(self._rank[box], round(item.x)), drawn.width)

        def reserve(rank: int, item: Item, width: int) -> Spot:
            sheet.rows[rank].reserved.add(round(item.x), width)
            return Spot(rank, round(item.x))

        lanes = {
            value: tuple(reserve(at, i, 0) for at, i in enumerate(lane, self._rank[value[0]] + 1))
            for value, lane in self._lanes.items()
        }
        for link, item in self._arriving.items():
            leaving = reserve(self._rank[link.source] + 1, self._leaving[link.source], STUB_WIDTH)
            arriving = reserve(self._rank[link.target] - 1, item, STUB_WIDTH)
            sheet.routes[link] = Route((leaving, arriving), far=True)
        for drawn in self._boxes.values():
            for link in drawn.links:
                if (passes := self._passes(link)) < 0:
                    sheet.routes[link] = find_route(sheet, link)
                elif passes <= MAX_SPAN:
                    sheet.routes[link] = Route(lanes.get(link[:2], ())[:passes])
        return sheet

    def _passes(self, link: Link) -> int:
        return self._rank[link.target] - self._rank[link.source] - 1

    def _add(self, rank: int, reach: float) -> Item:
        self.rows[rank].append(Item(reach))
        return self.rows[rank][-1]

    def _join(self, link: Link) -> None:
        source, target = self._items[link.source], self._items[link.target]
        top, passes = self._rank[link.source], self._passes(link)
        if passes > MAX_SPAN:
            reach = STUB_WIDTH / 2 + _LANE_REACH
            if link.source not in self._leaving:
                self._leaving[link.source] = self._add(top + 1, reach)
                tie(source, self._leaving[link.source], _STUB_PULL)
            self._arriving[link] = self._add(top + passes, reach)
            tie(self._arriving[link], target, _STUB_PULL)
            return
        # The longest path pulls hardest, so the trunk of a model runs straight down.
        slack = max(self._depth[link.target] - self._depth[link.source] - 1, 0)
        pull = 1 / (1 + slack) ** 2
        if not passes:
            tie(source, target, pull)
            return
        lane = self._lanes[link.source, link.port]
        while len(lane) < passes:
            lane.append(self._add(top + len(lane) + 1, _LANE_REACH))
            tie(lane[-2] if len(lane) > 1 else source, lane[-1], _LANE_PULL)
        tie(lane[passes - 1], target, min(pull, _LANE_PULL))
