"""What a measurement finds. Names are those of the original model.

A ratio is signal to noise, in decibels. It is `inf` if nothing differs, `-inf` if numbers became
infinite or NaN or there is noise with no signal, and None if it was not measured.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from passlens.core.graph import Array


@dataclass(frozen=True, slots=True)
class WeightError:
    """`outlier` is how many times the largest value exceeds the bulk of the rest, and `outliers`
    how many values stand out with it. `peak` and `stored_peak` are the largest size on each side.
    If an outlier makes its own `channel` noisier than the rest, `channel_db` is the ratio of the
    other weights there. If a few outweigh all the rest, `rest_db` is the ratio of what they spoil.
    """

    name: str
    db: float
    outlier: float
    outliers: int
    peak: float
    stored_peak: float
    rest_db: float | None = None
    channel: int | None = None
    channel_db: float | None = None


@dataclass(frozen=True, slots=True)
class NodeAccuracy:
    """One op of the original. `id` is its id there, and `counterpart` holds ids of the other model.

    `local_db` is the noise that it adds by itself, and `total_db` all that its result has gathered.
    `clipped` and `underflow` are shares of its values. An op that is `merged_into` another, such
    as a Relu that became a quantiser's range, leaves its local figures to that one.
    """

    id: int
    name: str
    op: str
    scope: tuple[str, ...]
    depth: int
    counterpart: tuple[int, ...]
    local_db: float | None = None
    total_db: float | None = None
    clipped: float = 0.0
    overflow: bool = False
    underflow: float = 0.0
    weights: tuple[WeightError, ...] = ()
    cause: str = ""
    merged_into: str | None = None

    @property
    def rank_db(self) -> float | None:
        """`local_db`, unless an outlier weight flatters it.

        Such a weight makes one channel huge, which hides what its scale does to other weights.
        """
        rests = (each.rest_db for each in self.weights if each.rest_db is not None)
        return None if self.local_db is None else min([self.local_db, *rests])

    def as_json(self) -> dict[str, Any]:
        return {
            "node": self.name,
            "op": self.op,
            "local_db": json_db(self.local_db),
            "total_db": json_db(self.total_db),
            "rank_db": json_db(self.rank_db),
            "exact": self.local_db == math.inf,
            "overflow": self.overflow,
            "underflow": self.underflow,
            "clipped": self.clipped,
            "weights": [{"name": each.name, "db": json_db(each.db)} for each in self.weights],
            "cause": self.cause,
            "merged_into": self.merged_into,
        }


@dataclass(frozen=True, slots=True)
class OutputAccuracy:
    """An output of integers has no ratio, but the share of its values that `changed`."""

    name: str
    db: float | None
    changed: float | None = None

    def __str__(self) -> str:
        if self.changed is not None:
            return f"{self.changed:.1%} of the values changed"
        return db_text(self.db, " dB")


@dataclass(frozen=True)
class Report:
    """`nodes` are in the order in which they run. `unpaired` names the ops of the original that
    have no counterpart, and `unpaired_after` those of the other model that stand for nothing.
    """

    nodes: tuple[NodeAccuracy, ...]
    outputs: tuple[OutputAccuracy, ...]
    unpaired: tuple[str, ...] = ()
    unpaired_after: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    batches: int = 1

    @cached_property
    def ranked(self) -> tuple[NodeAccuracy, ...]:
        """The nodes that add noise, worst first. Overflows lead, in the order that they happen."""
        noisy = [(db, node) for node in self.nodes if (db := node.rank_db) is not None]
        noisy.sort(key=lambda each: (each[0], not each[1].overflow))
        return tuple(node for db, node in noisy if db < math.inf or node.overflow)

    @property
    def worst(self) -> NodeAccuracy | None:
        return self.ranked[0] if self.ranked else None

    @property
    def first_overflow(self) -> NodeAccuracy | None:
        return next((node for node in self.nodes if node.overflow), None)

    @property
    def output_db(self) -> float | None:
        """The ratio of the noisiest output."""
        return min((each.db for each in self.outputs if each.db is not None), default=None)

    def as_json(self) -> dict[str, Any]:
        return {
            "worst": self.worst and self.worst.name,
            "first_overflow": self.first_overflow and self.first_overflow.name,
            "nodes": [node.as_json() for node in self.nodes],
            "outputs": [
                {
                    "name": each.name,
                    "db": json_db(each.db),
                    "exact": each.db == math.inf or each.changed == 0,
                    "changed": each.changed,
                }
                for each in self.outputs
            ],
            "unpaired": list(self.unpaired),
            "unpaired_after": list(self.unpaired_after),
            "warnings": list(self.warnings),
            "batches": self.batches,
        }


@dataclass(frozen=True, eq=False)
class Histograms:
    """A tensor's finite, unmasked values in both models, counted between the same `edges`."""

    tensor: str
    edges: Array
    before: Array
    after: Array
    range: tuple[float, float] | None  # of its quantiser, or of a narrow float type


def json_db(db: float | None) -> float | None:
    """JSON has no infinity."""
    return round(db, 3) if db is not None and math.isfinite(db) else None


def db_text(db: float | None, unit: str = "") -> str:
    if db is None:
        return "not measured"
    return f"{db:.1f}{unit}" if math.isfinite(db) else "exact" if db > 0 else "all noise"
