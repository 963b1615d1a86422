"""The JSON forms in which the browser gets a sheet. Lists of records go as columns."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from passlens.viewer.scene.diagram import Link
from passlens.viewer.scene.overlay import Overlay
from passlens.viewer.scene.sheet import Route, Sheet


def encode_part(sheet: Sheet, boxes: Collection[int], rows: Collection[float]) -> dict[str, Any]:
    """These boxes, with the links into them, and these rows. Those not on the sheet are `gone`.

    A link into any other box takes the place of the one into the same port.
    """
    placed = [sheet.placed[box] for box in boxes if box in sheet.placed]
    links = [k for each in placed for k in each.box.links if k.source in sheet.placed]
    links += (k for k in sheet.changed_links.values() if k.target not in boxes)
    kept_rows = [row for row in rows if row in sheet.rows]
    return {
        "boxes": {
            "id": [each.box.id for each in placed],
            "row": [each.spot.row for each in placed],
            "x": [each.spot.x for each in placed],
            "width": [each.width for each in placed],
            "height": [each.box.height for each in placed],
            "name": [each.box.name for each in placed],
            "op": [each.box.op for each in placed],
            "title": [each.box.title for each in placed],
            "category": [each.box.category.value for each in placed],
            "lines": [each.box.lines for each in placed],
            "inBody": [int(each.box.in_body) for each in placed],
        },
        "links": _encode_links((link, sheet.routes[link]) for link in links),
        "rows": {"key": kept_rows, "height": [sheet.height(row) for row in kept_rows]},
        "goneBoxes": [box for box in boxes if box not in sheet.placed],
        "goneRows": [row for row in rows if row not in sheet.rows],
    }


def encode_overlay(overlay: Overlay) -> dict[str, Any]:
    return {
        "classes": list(overlay.classes.items()),
        "tags": list(overlay.tags.items()),
        "links": _encode_links(overlay.links.items()),
        "addedLinks": [link[:4] for link in overlay.added_links],
        "removedLinks": [link[:4] for link in overlay.removed_links],
    }


def _encode_links(routed: Iterable[tuple[Link, Route]]) -> dict[str, Any]:
    pairs = list(routed)
    return {
        "source": [link.source for link, _ in pairs],
        "port": [link.port for link, _ in pairs],
        "target": [link.target for link, _ in pairs],
        "targetPort": [link.target_port for link, _ in pairs],
        "stroke": [link.stroke.value for link, _ in pairs],
        "spots": [route.spots for _, route in pairs],
        "far": [int(route.far) for _, route in pairs],
    }
