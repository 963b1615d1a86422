"""A graph together with everything that is cached about it."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any, TypeAlias

from passlens.core.graph import Delta, Graph
from passlens.core.inference.call import Infer
from passlens.core.inference.facts import Facts, ProvedFacts
from passlens.core.rewrite.groups import Groups
from passlens.core.rewrite.tracking import Tracker, readers_key

ALL_NODES = "all nodes"
GROWTH = "growth"
_GROWTH_STEP = 4096

Listener: TypeAlias = Callable[[Delta], None]


class Workspace:
    """Applies deltas to the graph, and tells each cache which of its entries they affect."""

    def __init__(
        self,
        graph: Graph,
        custom: Mapping[str, Infer] | None = None,
        visiting: memoryview | None = None,
    ) -> None:
        self.graph = graph
        self.custom = custom or {}
        self.visiting: list[int] | memoryview = [-1] if visiting is None else visiting
        """Its one item is the node that a pass is at, for another process to read."""
        self.companions: dict[Hashable, Any] = {}
        """What others keep about this graph, and which should last as long as it does."""
        self.tracker = Tracker()
        self.facts = Facts(graph, custom, self.tracker.changed)
        self.seen: Facts | ProvedFacts = self.facts
        """The facts that views give."""
        self.listeners: list[Listener] = []
        self.listeners_by_op: defaultdict[str, list[Listener]] = defaultdict(list)
        """These hear only of the deltas that add, change or remove a node of that op."""
        self.on_trial = False
        self._groups: dict[Hashable, Groups] = {}
        self.without_hints = copy.copy(self)
        """For views that give only what is proved. It shares the graph and every cache."""
        self.without_hints.seen = self.facts.proved
        self.without_hints.without_hints = self.without_hints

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
            changed(node)
        for edge in (*delta.removed_edges, *delta.added_edges):
            changed(readers_key(edge.source))
        changed(ALL_NODES)
        if self.growth != growth:
            changed(GROWTH)
        if delta.info is not None:
            for each in self.graph:
                changed(each.id)
        for groups in self._groups.values():
            groups.update(delta)
        ops = {node.full_op for node in chain(delta.removed, delta.added, *delta.changed)}
        concerned = {each for op in ops for each in self.listeners_by_op.get(op, ())}
        for listener in (*concerned, *self.listeners):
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
        name = name, self.seen
        if name not in self._groups:
            self._groups[name] = Groups(self.graph, self.tracker, key)
        return self._groups[name]

    def settle(self) -> None:
        """Let every change work its way to the end of the graph."""
        self.facts.settle()
        for groups in list(self._groups.values()):
            groups.settle()
