"""Tells how alike two tensors are, whatever the order of their axes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, permutations
from typing import NamedTuple, TypeAlias

import numpy as np

from passlens.core.graph import Array, Value

Axes: TypeAlias = tuple[int, ...]
"""Transposing the other model's tensor by these gives the original's."""
Sizes: TypeAlias = tuple[int, ...]

EXACT_DB = 90.0
"""From here on, float32's roundings explain a difference. Higher ratios count as this one."""
_SAMPLED = 512
_MOST_ORDERS = 8
_HIGHEST_RANK = 6
_MASKED = -9000.0


class Likeness(NamedTuple):
    before: Value
    axes: Axes
    db: float


def usual_orders(rank: int) -> list[Axes]:
    """No transpose, and then those that move the channels."""
    moves = [(0, *range(2, rank), 1), (0, rank - 1, *range(1, rank - 1))] if rank > 2 else []
    return list(dict.fromkeys([tuple(range(rank)), *moves]))


@lru_cache(maxsize=4096)
def orders(shape: Sizes, wanted: Sizes) -> tuple[Axes, ...]:
    """The transposes from `shape` to `wanted`: the usual ones first."""
    rank = len(shape)
    if sorted(shape) != sorted(wanted):
        return ()
    others = permutations(range(rank)) if rank <= _HIGHEST_RANK else ()
    distinct: dict[Axes, Axes] = {}
    for axes in (*usual_orders(rank), *others):
        if tuple(shape[axis] for axis in axes) == wanted:
            distinct.setdefault(tuple(axis for axis in axes if shape[axis] > 1), axes)
    return tuple(islice(distinct.values(), _MOST_ORDERS))


def to_other(data: Array, axes: Axes) -> Array:
    """A tensor of the original, in the other model's layout."""
    return np.asarray(data.transpose(np.argsort(axes)), order="C") if axes else data


class Sketches:
    """A few hundred values of each tensor of the original, so that none has to be kept whole."""

    def __init__(self) -> None:
        self._rows: defaultdict[Sizes, dict[Value, Array]] = defaultdict(dict)
        self._stacked: dict[Sizes, Array] = {}

    def add(self, value: Value, data: Array) -> None:
        self._rows[data.shape][value] = _sketch(data)
        self._stacked.pop(data.shape, None)

    def like(self, data: Array) -> Iterator[Likeness]:
        """Every tensor that has these sizes, with each order of axes that gives its shape."""
        for shape, rows in self._rows.items():
            for axes in orders(data.shape, shape):
                if shape not in self._stacked:
                    self._stacked[shape] = np.stack(list(rows.values()))
                ratios = _ratios(self._stacked[shape], _sketch(data.transpose(axes)))
                for value, db in zip(rows, ratios.tolist(), strict=True):
                    yield Likeness(value, axes, db)


@lru_cache(maxsize=1024)
def _places(size: int) -> Array:
    if size <= _SAMPLED:
        return np.arange(size)
    return np.random.default_rng(0).integers(size, size=_SAMPLED)


def _sketch(data: Array) -> Array:
    """Masks count as zeros: formats spell them differently, and they would drown the rest."""
    values = data.flat[_places(data.size)].astype(np.float64)
    return np.where(np.isfinite(values) & (values > _MASKED), values, 0)


def _ratios(rows: Array, row: Array) -> Array:
    with np.errstate(all="ignore"):
        db = 10 * np.log10(np.square(rows).sum(1) / np.square(rows - row).sum(1))
    return np.where(np.isnan(db), EXACT_DB, np.minimum(db, EXACT_DB))
