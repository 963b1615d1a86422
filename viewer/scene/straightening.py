"""Takes the wobble and the slant out of rows that have been spread, keeping their order."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from passlens.viewer.scene.spreading import Item

_ROUNDS = 3  # one strand's move makes room for another's
_MAX_JOG = 160
_FIRM = 0.5  # lanes and side links weigh less, and may bend
_ROUNDING = 0.01


class _Strand(NamedTuple):
    """A run of items from row `top` down, in which each is the other's strongest tie."""

    top: int
    items: list[Item]


def straighten(rows: Sequence[list[Item]]) -> None:
    strands = sorted(_strands(rows), key=lambda strand: -len(strand.items))
    _stand_upright(rows, strands)
    lefts = {right: left for row in rows for left, right in pairwise(row)}
    rights = {left: right for right, left in lefts.items()}
    length = {item: len(strand.items) for strand in strands for item in strand.items}
    for _, items in strands * _ROUNDS:
        # A side branch belongs next to the longer strand that it hangs from.
        ends = (*items[0].above, *items[-1].below)
        held = [(other.x, pull) for other, pull in ends if length[other] > len(items)]
        wish = sum(x * pull for x, pull in held) / sum(pull for _, pull in held) if held else None
        for stretch, low, high in list(_stretches(items, lefts, rights)):
            x = sorted(item.x for item in stretch)[len(stretch) // 2] if wish is None else wish
            for item in stretch:
                item.x = min(max(x, low), high)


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
    second, first = sorted(tied, key=lambda pair: pair[1])[-2:]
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


def _stretches(
    items: list[Item], lefts: dict[Item, Item], rights: dict[Item, Item]
) -> Iterator[tuple[list[Item], float, float]]:
    """Cut a strand into pieces that each have room to share one x, between a low and a high."""
    stretch: list[Item] = []
    low, high = -math.inf, math.inf
    for item in items:
        left, right = lefts.get(item), rights.get(item)
        own_low = left.x + left.reach + item.reach if left else -math.inf
        own_high = right.x - right.reach - item.reach if right else math.inf
        if own_low > high + _ROUNDING or own_high < low - _ROUNDING:
            yield stretch, low, high
            stretch, low, high = [], -math.inf, math.inf
        stretch.append(item)
        low, high = max(low, own_low), min(high, own_high)
    yield stretch, low, high
