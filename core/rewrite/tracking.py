"""Remembers what each result was worked out from, so that a step redoes only what it affects."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from passlens.core.graph import Graph

T = TypeVar("T")


def node_key(node: int) -> int:
    """Stands for a node, its inputs and its inferred facts."""
    return node


def readers_key(node: int) -> int:
    """Stands for a node's readers, which change far more often than the node does."""
    return ~node


class Worklist:
    """Nodes that wait to be looked at, in file order."""

    def __init__(self, graph: Graph, nodes: Iterable[int] = ()) -> None:
        self._graph = graph
        self._members = set(nodes)
        self._heap = sorted(graph[node].place for node in self._members)

    def add(self, node: int) -> None:
        if node not in self._members and node in self._graph:
            self._members.add(node)
            heapq.heappush(self._heap, self._graph[node].place)

    def discard(self, node: int) -> None:
        self._members.discard(node)

    def first(self) -> tuple[int, int] | None:
        """The place of the earliest node; its second item is the node's id."""
        while self._heap:
            node = self._heap[0][1]
            if node in self._members and node in self._graph:
                return self._heap[0]
            self._members.discard(node)
            heapq.heappop(self._heap)
        return None


class Tracker:
    """Records what a computation reads, and puts its node back on a worklist when that changes."""

    def __init__(self) -> None:
        self.reads: set[Hashable] = set()
        self._dependents: dict[Hashable, set[tuple[Worklist, int]]] = {}

    def track(self, worklist: Worklist, node: int, compute: Callable[[int], T]) -> T:
        outer, self.reads = self.reads, {node_key(node)}
        try:
            return compute(node)
        finally:
            dependent = worklist, node
            for key in self.reads:
                self._dependents.setdefault(key, set()).add(dependent)
            self.reads = outer

    def changed(self, key: Hashable) -> None:
        for worklist, node in self._dependents.pop(key, ()):
            worklist.add(node)
