"""Orders the items of each row and spreads them out, so that links are short."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

_ORDERING_ROUNDS = 3
_SETTLING_ROUNDS = 1
_X = attrgetter("x")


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
    if pull > upper.weight:
        upper.weight = pull
    if pull > lower.weight:
        lower.weight = pull


def spread(rows: Sequence[list[Item]]) -> None:
    """Set every item's x. The order in which rows come is the first guess."""
    for row in rows:
        _pack(row)
    upwards = rows[::-1]
    _sweep(upwards, downwards=False, reorder=False)
    for round_ in range(_ORDERING_ROUNDS + _SETTLING_ROUNDS):
        reorder = round_ < _ORDERING_ROUNDS
        _sweep(rows, downwards=True, reorder=reorder)
        _sweep(upwards, downwards=False, reorder=reorder)


def _sweep(rows: Sequence[list[Item]], *, downwards: bool, reorder: bool) -> None:
    """Move each item to the barycentre of its neighbours on one side."""
    for row in rows:
        for item in row:
            tied = item.above if downwards else item.below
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
                row.sort(key=_X)
            _pack(row)


def _pack(row: list[Item]) -> None:
    """Part the items with the least weighted squared movement, by pooling adjacent violators."""
    if len(row) < 2:
        return
    if len(row) == 2:  # most rows are this short
        left, right = row
        overlap = left.x + left.reach + right.reach - right.x
        if overlap > 0:
            share = overlap / (left.weight + right.weight)
            left.x -= share * right.weight
            right.x += share * left.weight
        return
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
