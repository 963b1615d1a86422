"""Stops a run of text rules early, since a visitor's rule must not take the server's memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from passlens.core.graph import Delta, Graph, Node
from passlens.core.limits import (
    MAX_EXPANDED_BYTES,
    MAX_RULE_GROWTH,
    MAX_RULE_MODEL_OPS,
    MAX_RULE_STEPS,
)
from passlens.core.rewrite.passes import Pass
from passlens.core.rule_text.rule import TextRule

if TYPE_CHECKING:
    from passlens.core.debugger.history import Step

_SPARE_NODES = 1000


class Budget:
    """What text rules may do in one run.

    A place is a node that the run began with, and all that is made from it. A pass takes the
    earliest first, so one that feeds on its own result ends there, however large the model is.
    """

    def __init__(self, graph: Graph, passes: Iterable[Pass], first: Step | None) -> None:
        """`first` is the first of the steps in force."""
        original = first.op_count - first.delta.ops_gained if first else graph.op_count
        self._graph, self._most_ops = graph, max(MAX_RULE_MODEL_OPS, MAX_RULE_GROWTH * original)
        self.diagnosis = ""
        self._names = {each.name for each in passes if isinstance(each, TextRule)}
        self._steps_at: Counter[tuple[str, int]] = Counter()
        self._origins: dict[int, int] = {}
        self._nodes = _SPARE_NODES + MAX_RULE_GROWTH * len(graph)
        self._bytes = MAX_EXPANDED_BYTES + MAX_RULE_GROWTH // 2 * graph.original_weight_bytes

    def see(self, pass_name: str, anchor: int, delta: Delta) -> None:
        if pass_name not in self._names or not delta.added:
            return
        self._nodes -= len(delta.added)
        self._bytes -= sum(map(_bytes, delta.added))
        origin = self._origins.get(anchor, anchor)
        self._origins.update((node.id, origin) for node in delta.added)
        place = pass_name, origin
        self._steps_at[place] += delta.ops_gained >= 0
        if self._steps_at[place] >= MAX_RULE_STEPS:
            ending = "would grow the graph for ever" if delta.ops_gained else "would never end"
            self.diagnosis = (
                f"{pass_name} matches its own result, and {ending}: "
                f"it took {MAX_RULE_STEPS} steps at one place"
            )
        elif self._nodes < 0 or self._bytes < 0:
            what = "nodes" if self._nodes < 0 else "constants"
            self.diagnosis = f"{pass_name} has made more {what} than text rules may in one run"
        elif delta.ops_gained > 0 and self._graph.op_count > self._most_ops:
            self.diagnosis = f"{pass_name} has grown the model past {self._most_ops:,} nodes"


def _bytes(node: Node) -> int:
    return 0 if node.data is None else node.data.nbytes
