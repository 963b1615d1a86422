"""Orders the items of each row and spreads them out, so that links run short and straight."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

_ORDERING_ROUNDS = 3
_SETTLING_ROUNDS = 1
_MAX_JOG = 240


@dataclass(slots=True, eq=False)
class Item:
    """Something that takes up room in a row: a box, a stub, or a link that passes through.

    `reach` is half its width with its margins. Neighbours come with the pull of their link.
    """

    reach: float
    x: float = 0.0
    weight: float = 1e-9
    above: list[tuple[Item, float]] = field(default_factory=list)
    below: list[tuple[Item, float]] = field(default_factory=list)
    left: Item | None = None
    right: Item | None = None


def tie(upper: Item, lower: Item, pull: float) -> None:
    upper.below.append((lower, pull))
    lower.above.append((upper, pull))
    upper.weight = max(upper.weight, pull)
    lower.weight = max(lower.weight, pull)


def spread(rows: Sequence[list[Item]]) -> None:
    """Set every item's x. The order in which rows come is the first guess."""
    for row in rows:
        _pack(row)
    _sweep(rows[::-1], "below", reorder=False)
    for round_ in range(_ORDERING_ROUNDS + _SETTLING_ROUNDS):
        reorder = round_ < _ORDERING_ROUNDS
        _sweep(rows, "above", reorder=reorder)
        _sweep(rows[::-1], "below", reorder=reorder)
    for row in rows:
        for left, right in pairwise(row):
            left.right, right.left = right, left
    strands = sorted(_strands(rows), key=lambda strand: (-len(strand), _detour(strand[-1])))
    for strand in strands * 2:  # one strand's move makes room for another's
        _straighten(strand)
    _recentre(rows)


def _sweep(rows: Sequence[list[Item]], side: str, *, reorder: bool) -> None:
    """Move each item to the barycentre of its neighbours on one side."""
    neighbours = attrgetter(side)
    for row in rows:
        for item in row:
            tied = neighbours(item)
            if len(tied) == 1:
                item.x = tied[0][0].x
            elif tied:
                moment = total = 0.0
                for other, pull in tied:
                    moment += other.x * pull
                    total += pull
                item.x = moment / total
        if len(row) > 1:
            if reorder:
                row.sort(key=attrgetter("x"))
            _pack(row)


def _pack(row: list[Item]) -> None:
    """Part the items with the least weighted squared movement, by pooling adjacent violators."""
    offsets, edge = [], 0.0
    pools: list[tuple[float, float, int]] = []  # shift, weight, size
    for item in row:
        offsets.append(edge + item.reach)
        edge += 2 * item.reach
        shift, weight, size = item.x - offsets[-1], item.weight, 1
        while pools and pools[-1][0] > shift:
            other_shift, other_weight, other_size = pools.pop()
            shift = (shift * weight + other_shift * other_weight) / (weight + other_weight)
            weight += other_weight
            size += other_size
        pools.append((shift, weight, size))
    start = 0
    for shift, _, size in pools:
        for at in range(start, start + size):
            row[at].x = shift + offsets[at]
        start += size


def _strands(rows: Sequence[list[Item]]) -> Iterator[list[Item]]:
    """The runs of items in which each is the other's strongest tie."""

    def strongest(tied: list[tuple[Item, float]]) -> Item | None:
        if len(tied) < 2:
            return tied[0][0] if tied else None
        second, first = sorted(tied, key=lambda pair: pair[1])[-2:]
        return first[0] if first[1] > second[1] else None

    taken = set()
    for row in rows:
        for item in row:
            if item in taken:
                continue
            strand = [item]
            while (lower := strongest(strand[-1].below)) and strongest(lower.above) is strand[-1]:
                strand.append(lower)
            taken.update(strand)
            yield strand


def _detour(item: Item) -> float:
    return abs(item.x - item.below[0][0].x) if item.below else 0.0


def _straighten(strand: list[Item]) -> None:
    """Give one x to each stretch of the strand that has room for it."""
    stretch: list[Item] = []
    # A strand that starts from nothing, such as a weight, belongs next to its reader.
    wish = strand[-1].below[0][0].x if strand[-1].below and not strand[0].above else None
    low, high = -math.inf, math.inf
    for item in strand:
        left, right = item.left, item.right
        own_low = left.x + left.reach + item.reach if left else -math.inf
        own_high = right.x - right.reach - item.reach if right else math.inf
        if stretch and (own_low > high + 0.01 or own_high < low - 0.01):
            _align(stretch, low, high, wish)
            stretch, low, high = [], -math.inf, math.inf
        stretch.append(item)
        low, high = max(low, own_low), min(high, own_high)
    _align(stretch, low, high, wish)


def _align(stretch: list[Item], low: float, high: float, wish: float | None) -> None:
    if wish is None:
        wish = sorted(item.x for item in stretch)[len(stretch) // 2]
    for item in stretch:
        item.x = min(max(wish, low), high)


def _recentre(rows: Sequence[list[Item]]) -> None:
    """Stop lopsided blocks adding up to a slant, by shifting them where links fork or merge."""
    waists = [at for at, row in enumerate(rows) if len(row) == 1]
    shift = -rows[waists[0]][0].x if waists else 0.0
    shifts = [shift] * len(rows)
    for upper, lower in pairwise([*waists, len(rows)]):
        astray = rows[lower][0].x + shift if upper + 1 < lower < len(rows) else 0.0
        jog = min(max(-astray / 2, -_MAX_JOG), _MAX_JOG)
        shifts[upper:lower] = [shift] + [shift + jog] * (lower - upper - 1)
        shift += 2 * jog
    for row, by in zip(rows, shifts, strict=True):
        for item in row:
            item.x += by
