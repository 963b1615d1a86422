"""Sizes and outlines, read from assets/geometry.json, which the page's scripts import too."""

from __future__ import annotations

import json
from importlib.resources import files
from typing import Any, NamedTuple


class Pen(NamedTuple):
    """`colour` is a name in the palette. A link with no `style` keeps the one that it had."""

    colour: str
    width: float
    style: str | None = None


class Halo(NamedTuple):
    colour: str
    opacity: float
    padding: float


_DATA: dict[str, Any] = json.loads((files("passlens.assets") / "geometry.json").read_bytes())
_BOX, _STUB, _TAG, _LINK = (_DATA[name] for name in ("box", "stub", "tag", "link"))

ROW_GAP: int = _DATA["rowGap"]
CHARACTER_WIDTH: float = _DATA["characterWidth"]
SANS: str = _DATA["fonts"]["sans"]
MONO: str = _DATA["fonts"]["mono"]

FIRST_NEST: int = _DATA["ids"]["firstNest"]
"""Nests take ids from here up, which no node reaches."""
PORTS_PER_NODE: int = _DATA["ids"]["portsPerNode"]

TITLE_HEIGHT: int = _BOX["titleHeight"]
LINE_HEIGHT: int = _BOX["lineHeight"]
TEXT_MARGIN: int = _BOX["textMargin"]

MAX_SPAN: int = _LINK["mostRowsPassed"]
"""A link that would pass more rows than this is drawn as a stub at each end."""
STUB_WIDTH: int = _STUB["width"]
STUB_HEIGHT: int = _STUB["height"]
STUB_CHARACTERS: int = _STUB["characters"]
STUB_RING = Pen(**_STUB["ring"])

TAG_HEIGHT: int = _TAG["height"]
TAG_PADDING: int = _TAG["padding"]
TAG_CHARACTERS: int = _TAG["characters"]
TAG_CLEARANCE: int = _TAG["clearance"]
"""From the middle of a box's top edge, where an arrow arrives."""
TAG_OVERHANG: int = _TAG["overhang"]
TAG_LIFT: int = _TAG["lift"]
TAG_SIGNS: dict[str, str] = _TAG["signs"]

LEAD: int = _LINK["lead"]
"""How far a link runs straight before it may bend."""
CLIMBING_LEAD: int = _LINK["climbingLead"]
ARROW_ROOM: int = _LINK["arrowRoom"]
LANE_OVERHANG: int = _LINK["laneOverhang"]
CORNER_ROOM: int = _LINK["cornerRoom"]
"""No link arrives nearer than this to a box's corner."""
SPREAD_DISTANCE: int = _LINK["spreadDistance"]
"""The further to one side a link starts, on this scale, the nearer to that corner it arrives."""
TWIN_GAP: int = _LINK["twinGap"]
"""Between links from one box to another, if that has at most `MAX_SPREAD_LINKS` in all."""
MAX_SPREAD_LINKS: int = _LINK["mostSpread"]

# These go by the classes of a box or link. As in a stylesheet, the last that applies decides.
_LOOKS = _DATA["outlines"] | _DATA["states"]
RINGS = {name: Pen(**look["ring"]) for name, look in _LOOKS.items() if "ring" in look}
HALOS = {name: Halo(**look["halo"]) for name, look in _LOOKS.items() if "halo" in look}
LINES = {name: Pen(**look) for name, look in _DATA["lines"].items()}
