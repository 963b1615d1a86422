"""A report, arranged for the page: by the nodes that are drawn, by colour and by column."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from passlens.core.accuracy.report import NodeAccuracy, Report, WeightError, db_text
from passlens.viewer.scene.heat import HEAT_LEVELS, Heat

if TYPE_CHECKING:
    from passlens.core.accuracy.pairing import Pairing
    from passlens.core.graph import Node

_BIT_DB = 6
"""What one more bit gains, and so the width of a colour."""


class Column(StrEnum):
    NODE = "Node"
    LOCAL = "Local"
    TOTAL = "Total"
    CLIPPED = "Clipped"
    OVERFLOW = "Overflow"
    WEIGHT = "Weight"
    STORED = "Stored"
    OUTLIER = "Outlier"


NODE_COLUMNS = Column.NODE, Column.LOCAL, Column.TOTAL, Column.CLIPPED, Column.OVERFLOW
WEIGHT_COLUMNS = Column.WEIGHT, Column.STORED, Column.OUTLIER


@dataclass(frozen=True, slots=True)
class Order:
    """Unless `reverse`, the worst come first, or names in the order in which they run."""

    column: Column = Column.LOCAL
    reverse: bool = False


@dataclass(frozen=True, slots=True)
class Row:
    node: NodeAccuracy
    weight: WeightError | None = None


class Measurement:
    """`edges` are the ratios at which one colour ends, starting from the noisiest node's."""

    def __init__(self, pairing: Pairing, report: Report, kept: Sequence[Node]) -> None:
        self.pairing, self.report, self.kept = pairing, report, kept
        self.nodes = {node.id: node for node in report.nodes}
        leads = [node for node in report.nodes if node.merged_into is None]
        self._leads = {drawn: node for node in reversed(leads) for drawn in node.counterpart}
        self._leads |= {self.head(node): node for node in leads}
        self._ranks = {node.id: rank for rank, node in enumerate(report.ranked)}
        ratios = (node.rank_db for node in report.ranked)
        worst = next((db for db in ratios if db is not None and math.isfinite(db)), 0)
        first = math.floor(worst) + _BIT_DB // 2
        self.edges = [first + _BIT_DB * at for at in range(HEAT_LEVELS - 1)]
        self.heat: Mapping[int, Heat] = {
            self.head(node): Heat(
                rank, self.level(node), local_text(node) + " · worst" * (not rank)
            )
            for rank, node in enumerate(report.ranked)
        }
        self._rows: dict[Order, list[Row]] = {}

    def head(self, node: NodeAccuracy) -> int:
        """The node of the graph on show that does this one's work."""
        return self.pairing.of_op[node.id].head

    def lead(self, drawn: int) -> NodeAccuracy | None:
        """The node of the original that a node on show stands for."""
        return self._leads.get(drawn)

    def level(self, node: NodeAccuracy) -> int:
        """Zero for a node that adds no noise."""
        if node.overflow:
            return HEAT_LEVELS
        if node.rank_db is None or node.rank_db == math.inf:
            return 0
        return HEAT_LEVELS - bisect_right(self.edges, node.rank_db)

    def headed_by(self, drawn: Iterable[int]) -> list[NodeAccuracy]:
        leads = ((node, self.lead(node)) for node in drawn)
        return [lead for node, lead in leads if lead and self.head(lead) == node]

    def noisy_among(self, drawn: Iterable[int]) -> list[NodeAccuracy]:
        """Worst first."""
        ranks = sorted(self.heat[node].rank for node in drawn if node in self.heat)
        return [self.report.ranked[rank] for rank in ranks]

    def rows(self, order: Order) -> Sequence[Row]:
        if order not in self._rows:
            nodes = self.report.nodes
            if order.column in WEIGHT_COLUMNS:
                rows = [Row(node, weight) for node in nodes for weight in node.weights]
            else:
                rows = [Row(node) for node in nodes if node.merged_into is None]
            rows.sort(key=self._badness(order.column))
            self._rows[order] = rows[::-1] if order.reverse else rows
        return self._rows[order]

    def _badness(self, column: Column) -> Callable[[Row], float]:
        def key(row: Row) -> float:
            node, weight = row.node, row.weight
            match column:
                case Column.LOCAL:
                    return self._ranks.get(node.id, math.inf)
                case Column.TOTAL:
                    return math.inf if node.total_db is None else node.total_db
                case Column.CLIPPED:
                    return -node.clipped
                case Column.OVERFLOW:
                    return -2 if node.overflow else -node.underflow
                case Column.STORED if weight:
                    return weight.db
                case Column.OUTLIER if weight:
                    return -weight.outlier
            return 0

        return key


def local_text(node: NodeAccuracy) -> str:
    return "overflow" if node.overflow else db_text(node.local_db, " dB")
