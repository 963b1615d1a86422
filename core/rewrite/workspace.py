"""A graph together with everything that is cached about it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager

from passlens.core.graph import Delta, Graph
from passlens.core.ops.facts import Facts
from passlens.core.ops.inference import Infer
from passlens.core.rewrite.groups import Groups
from passlens.core.rewrite.tracking import Tracker, node_key, readers_key

ALL_NODES = "all nodes"
GROWTH = "growth"
_GROWTH_STEP = 4096


class Workspace:
    """Applies deltas to the graph, and tells each cache which of its entries they affect."""

    def __init__(self, graph: Graph, custom: Mapping[str, Infer] | None = None) -> None:
        self.graph = graph
        self.tracker = Tracker()
        self.facts = Facts(graph, custom, lambda node: self.tracker.changed(node_key(node)))
        self.listeners: list[Callable[[Delta], None]] = []
        self.on_trial = False
        self._groups: dict[Hashable, Groups] = {}

    @property
    def growth(self) -> int:
        """It moves in steps, so that few edits make the rules that read it think again."""
        added = self.graph.weight_bytes - self.graph.original_weight_bytes
        return max(added, 0) // _GROWTH_STEP * _GROWTH_STEP

    def apply(self, delta: Delta) -> None:
        growth = self.growth
        self.graph.apply(delta)
        self.facts.update(delta)
        changed = self.tracker.changed
        for node in delta.touched:
            changed(node_key(node))
        for edge in (*delta.removed_edges, *delta.added_edges):
            changed(readers_key(edge.source))
        changed(ALL_NODES)
        if self.growth != growth:
            changed(GROWTH)
        if delta.info is not None:
            for each in self.graph:
                changed(node_key(each.id))
        for groups in self._groups.values():
            groups.update(delta)
        for listener in self.listeners:
            listener(delta)

    @contextmanager
    def trial(self) -> Iterator[Callable[[Delta], None]]:
        """Gives a function that applies deltas. All are taken back when the block ends."""
        applied: list[Delta] = []

        def apply(delta: Delta) -> None:
            self.apply(delta)
            applied.append(delta)

        outer, self.on_trial = self.on_trial, True
        try:
            yield apply
        finally:
            for delta in reversed(applied):
                self.apply(delta.inverse())
            self.on_trial = outer

    def groups(self, name: Hashable, key: Callable[[int], Hashable]) -> Groups:
        if name not in self._groups:
            self._groups[name] = Groups(self.graph, self.tracker, key)
        return self._groups[name]

    def settle(self) -> None:
        """Let every change work its way to the end of the graph."""
        self.facts.settle()
        for groups in list(self._groups.values()):
            groups.settle()
