"""Fits new boxes into a sheet without moving those that are there."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from passlens.viewer.scene.diagram import Box, Link, Stroke
from passlens.viewer.scene.ranking import sources_first
from passlens.viewer.scene.sheet import ELBOW_ROOM, Placed, Sheet, Spot


def fit_boxes(
    sheet: Sheet, boxes: Mapping[int, Box], onward: Iterable[Link], leaving: Sequence[Placed]
) -> list[float]:
    """Place each box below its sources and above its readers, and return the rows this added.

    `onward` holds the links from the new boxes to old ones. A box takes the place of one that is
    `leaving` if it can, or stands beside it if that one is still drawn.
    """
    sources = sources_first(boxes)
    readers: defaultdict[int, list[int]] = defaultdict(list)
    for link in (*onward, *(link for box in boxes.values() for link in box.links)):
        if link.stroke is not Stroke.LOOP:
            readers[link.source].append(link.target)
    ceiling: dict[int, Spot] = {}  # the lowest old box that each new one depends on
    depth: dict[int, int] = {}
    for box, new in sources.items():
        links = (link for link in boxes[box].links if link.stroke is not Stroke.LOOP)
        old = [sheet.placed[link.source].spot for link in links if link.source in sheet.placed]
        ceiling[box] = max([*old, *(ceiling[each] for each in new), Spot(-math.inf, 0)])
        depth[box] = max((depth[each] + 1 for each in new), default=0)

    vacant, added = list(leaving), []
    for box in reversed(sources):
        drawn, upper = boxes[box], ceiling[box]
        below = (sheet.placed[each].spot for each in readers[box] if each in sheet.placed)
        lower = min(below, default=Spot(math.inf, upper.x))
        usable = [
            each
            for each in vacant
            if upper.row < each.spot.row < lower.row
            and len(sheet.between(upper.row, each.spot.row)) >= depth[box]
        ]
        if usable:
            heir = min(usable, key=lambda each: _unlikeness(each, drawn, lower))
            vacant.remove(heir)
            if heir.box.id in sheet.placed:
                spot = sheet.free_spot(heir.spot, drawn.width + ELBOW_ROOM)
            else:
                spot = sheet.free_spot(heir.spot, drawn.width, over_lanes=True)
        else:
            row = _row_between(sheet, upper.row, lower.row)
            if row not in sheet.rows:
                sheet.add_row(row, drawn.height)
                added.append(row)
            spot = sheet.free_spot(Spot(row, lower.x), drawn.width + ELBOW_ROOM)
        sheet.put(drawn, spot, drawn.width)
    return added


def _unlikeness(old: Placed, new: Box, reader: Spot) -> tuple[bool, bool, float, int]:
    other_sort = type(old.box) is not type(new)  # a tensor often has its producer's name
    return other_sort, old.box.name != new.name, -old.spot.row, abs(old.spot.x - reader.x)


def _row_between(sheet: Sheet, upper: float, lower: float) -> float:
    """The key of a row just above `lower`, which is new if no row is there."""
    if lower == math.inf:
        return sheet.row_below(upper) if upper < sheet.keys[-1] else upper + 1
    if lower == sheet.keys[0]:
        return lower - 1
    above = sheet.row_above(lower)
    return (above + lower) / 2 if above == upper else above
