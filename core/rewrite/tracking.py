"""Remembers what each result was worked out from, so that a step redoes only what it affects.

As a key, a node's id stands for the node, its inputs and its inferred facts.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from passlens.core.graph import Graph

T = TypeVar("T")

_FEW_READS = 64
_FORGOTTEN_AT_ONCE = 32


def readers_key(node: int) -> int:
    """Stands for a node's readers, which change far more often than the node does."""
    return ~node


class Worklist:
    """Nodes that wait to be looked at, in file order."""

    def __init__(self, graph: Graph, nodes: Iterable[int] = ()) -> None:
        self._graph = graph
        self._ids = graph.ids
        self._members = set(nodes)
        # Most nodes are there from the start, and a sorted stack is cheaper than a heap.
        self._stack = sorted(graph.places(self._members), reverse=True)
        self._heap: list[tuple[int, int]] = []

    def add(self, node: int) -> None:
        if node not in self._members and node in self._ids:
            self._members.add(node)
            heapq.heappush(self._heap, self._graph[node].place)

    def discard(self, node: int) -> None:
        self._members.discard(node)

    def first(self) -> tuple[int, int] | None:
        """The place of the earliest node; its second item is the node's id."""
        stack, heap, members = self._stack, self._heap, self._members
        while members:
            stacked = stack and not (heap and heap[0] < stack[-1])
            place = stack[-1] if stacked else heap[0]
            if place[1] in members and place[1] in self._ids:
                return place
            members.discard(place[1])
            if stacked:
                stack.pop()
            else:
                heapq.heappop(heap)
        stack.clear()
        heap.clear()
        return None


class Tracker:
    """Records what a computation reads, and puts its node back on a worklist when that changes."""

    def __init__(self) -> None:
        self.reads: set[Hashable] = set()
        self._dependents: defaultdict[Hashable, list[tuple[Worklist, int]]] = defaultdict(list)
        self._forgotten: set[Worklist] = set()

    def track(self, worklist: Worklist, node: int, compute: Callable[[int], T]) -> T:
        outer, self.reads = self.reads, {node}
        try:
            return compute(node)
        finally:
            dependent, dependents = (worklist, node), self._dependents
            # Repeats do no harm and are quicker to keep, except for those of a very wide node.
            few = len(self.reads) <= _FEW_READS
            for key in self.reads:
                if few or dependent not in dependents[key][-_FEW_READS:]:
                    dependents[key].append(dependent)
            self.reads = outer

    def forget(self, worklist: Worklist) -> None:
        """Several go at once, since that costs as much as all the reads of every pass."""
        self._forgotten.add(worklist)
        if len(self._forgotten) >= _FORGOTTEN_AT_ONCE:
            for dependents in self._dependents.values():
                dependents[:] = [each for each in dependents if each[0] not in self._forgotten]
            self._forgotten.clear()

    def changed(self, key: Hashable) -> None:
        for worklist, node in self._dependents.pop(key, ()):
            worklist.add(node)
