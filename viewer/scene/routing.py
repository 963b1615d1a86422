"""Finds a way for one link among boxes that are already placed."""

from passlens.viewer.scene.diagram import Link
from passlens.viewer.scene.geometry import MAX_SPAN, STUB_WIDTH
from passlens.viewer.scene.sheet import Route, Sheet, Spot


def find_route(sheet: Sheet, link: Link, former: Route | None = None) -> Route:
    """`former` is the route of the link that this one replaces, which it follows where it can."""
    start, end = sheet.placed[link.source].spot, sheet.placed[link.target].spot
    passed = sheet.between(min(start.row, end.row), max(start.row, end.row))
    if len(passed) > MAX_SPAN:
        leaving = sheet.free_spot(Spot(sheet.row_below(start.row), start.x), STUB_WIDTH)
        if former is not None and former.far and former.spots[1].row in sheet.rows:
            return Route((leaving, former.spots[1]), far=True)
        arriving = sheet.free_spot(Spot(sheet.row_above(end.row), end.x), STUB_WIDTH)
        return Route((leaving, arriving), far=True)
    rows = [sheet.keys[at] for at in passed]
    if start.row >= end.row:
        # It leaves downwards and arrives from above, so it climbs past both its own rows.
        rows = list(dict.fromkeys([start.row, *reversed(rows), end.row]))
    known = dict(former.spots) if former is not None and not former.far else {}
    spots, x = [], start.x
    for row in rows:
        spots.append(sheet.free_spot(Spot(row, known.get(row, x)), 8, over_lanes=True))
        x = spots[-1].x
    return Route(tuple(spots))
