"""Colours boxes by a measure of their nodes, in place of their categories."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

HEAT_LEVELS = 5


class Heat(NamedTuple):
    """`level` is from 1 to `HEAT_LEVELS`, the hottest. Rank 0 is the hottest node of all."""

    rank: int
    level: int
    text: str


def heat_of_boxes(
    heat: Mapping[int, Heat], home: Callable[[int], int], drawn: Container[int]
) -> list[tuple[int, int, str]]:
    """Each box with its level and text. A folded box has those of its hottest node."""
    hottest: dict[int, Heat] = {}
    for node, own in heat.items():
        if (box := home(node)) in drawn:
            hottest[box] = min(own, hottest.get(box, own))
    return [(box, own.level, own.text) for box, own in hottest.items()]
