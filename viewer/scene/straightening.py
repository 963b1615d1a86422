"""Takes the wobble and the slant out of rows that have been spread, keeping their order."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from passlens.viewer.scene.spreading import Item

_ROUNDS = 3  # one strand's move makes room for another's
_MAX_JOG = 160
_FIRM = 0.5  # lanes and side links weigh less, and may bend
_ROUNDING = 0.01
_PULL = itemgetter(1)


class _Strand(NamedTuple):
    """A run of items from row `top` down, in which each is the other's strongest tie."""

    top: int
    items: list[Item]


def straighten(rows: Sequence[list[Item]]) -> None:
    strands = sorted(_strands(rows), key=lambda strand: -len(strand.items))
    _stand_upright(rows, strands)
    for row in rows:
        for left, right in pairwise(row):
            left.right, right.left = right, left
    length = {item: len(items) for _, items in strands for item in items}
    # A side branch belongs next to the longer strand that it hangs from.
    hanging = [
        (items, [tie for tie in items[0].above + items[-1].below if length[tie[0]] > len(items)])
        for _, items in strands
    ]
    for items, held in hanging * _ROUNDS:
        moment = total = 0.0
        for other, pull in held:
            moment += other.x * pull
            total += pull
        for stretch, low, high in _stretches(items):
            x = moment / total if held else sorted(item.x for item in stretch)[len(stretch) // 2]
            x = min(max(x, low), high)
            for item in stretch:
                item.x = x


def _strands(rows: Sequence[list[Item]]) -> Iterator[_Strand]:
    parent = {item: _strongest(item.above) for row in rows for item in row}
    taken: set[Item] = set()
    for top, row in enumerate(rows):
        for item in row:
            if item in taken:
                continue
            items = [item]
            while (lower := _strongest(items[-1].below)) and parent[lower] is items[-1]:
                items.append(lower)
            taken.update(items)
            yield _Strand(top, items)


def _strongest(tied: list[tuple[Item, float]]) -> Item | None:
    if len(tied) < 2:
        return tied[0][0] if tied else None
    second, first = sorted(tied, key=_PULL)[-2:]
    return first[0] if first[1] > second[1] else None


def _stand_upright(rows: Sequence[list[Item]], longest_first: Sequence[_Strand]) -> None:
    """Shift whole rows, so that lopsided blocks do not add up to a slant.

    The longest firm strand across each gap becomes vertical. Where none crosses, links bend
    anyway, so the rows below move back towards the middle.
    """
    leaning: dict[int, float] = {}
    for top, items in longest_first:
        for at, (upper, lower) in enumerate(pairwise(items), top + 1):
            if min(upper.weight, lower.weight) >= _FIRM:
                leaning.setdefault(at, lower.x - upper.x)
    shift = 0.0
    for at, row in enumerate(rows):
        if at in leaning:
            shift -= leaning[at]
        elif row:
            astray = (row[0].x + row[-1].x) / 2 + shift
            shift -= min(max(astray, -_MAX_JOG), _MAX_JOG) if at else astray
        for item in row:
            item.x += shift


def _stretches(items: list[Item]) -> list[tuple[list[Item], float, float]]:
    """Cut a strand into pieces that each have room to share one x, between a low and a high."""
    pieces = []
    start, low, high = 0, -math.inf, math.inf
    for at, item in enumerate(items):
        left, right = item.left, item.right
        own_low = left.x + left.reach + item.reach if left else -math.inf
        own_high = right.x - right.reach - item.reach if right else math.inf
        if own_low > high + _ROUNDING or own_high < low - _ROUNDING:
            pieces.append((items[start:at], low, high))
            start, low, high = at, own_low, own_high
        if own_low > low:
            low = own_low
        if own_high < high:
            high = own_high
    return [*pieces, (items[start:], low, high)]
