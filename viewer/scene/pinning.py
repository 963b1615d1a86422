"""Puts boxes where a trace says that they were."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from passlens.viewer.scene.diagram import Box
from passlens.viewer.scene.layout import lay_out
from passlens.viewer.scene.routing import find_route
from passlens.viewer.scene.sheet import Sheet, Spot

Positions: TypeAlias = Mapping[int, tuple[float, float]]


def positions_on(sheet: Sheet) -> Positions:
    return {box: (placed.spot.x, placed.spot.row) for box, placed in sheet.placed.items()}


def lay_out_as(boxes: Mapping[int, Box], positions: Positions) -> Sheet:
    """Positions that are not those of these very boxes are ignored."""
    fresh = lay_out(boxes)
    if positions.keys() != boxes.keys() or positions == positions_on(fresh):
        return fresh
    heights: dict[float, int] = {}
    for box, (_, row) in positions.items():
        heights[row] = max(heights.get(row, 0), boxes[box].height)
    sheet = Sheet()
    for row in sorted(heights):
        sheet.add_row(row, heights[row])
    for box, (x, row) in positions.items():
        sheet.put(boxes[box], Spot(row, round(x)), boxes[box].width)
    for filled in sheet.rows.values():
        _keep_apart(sheet, sorted(filled.boxes, key=lambda box: positions[box]))
    for drawn in boxes.values():
        for link in drawn.links:
            sheet.routes[link] = find_route(sheet, link)
    return sheet


def _keep_apart(sheet: Sheet, left_to_right: list[int]) -> None:
    """A box may be wider than it was, when its text had been cut to fit."""
    edge = None
    for box in left_to_right:
        drawn, spot, width = sheet.placed[box]
        if edge is not None and spot.x - width // 2 < edge:
            spot = spot._replace(x=edge + width // 2)
            sheet.take(box)
            sheet.put(drawn, spot, width)
        edge = spot.x + width // 2 + 4
