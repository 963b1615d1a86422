"""A topological order that is cheap to keep up as the graph changes."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from typing import TYPE_CHECKING

import networkx as nx

from passlens.core.dialects import definition_of
from passlens.core.graph.delta import Delta
from passlens.core.graph.node import Edge

if TYPE_CHECKING:
    from passlens.core.graph.graph import Graph


class Levels:
    """Numbers the nodes so that no edge leads to a lower number, loop back edges apart.

    A search for a path can then stop at the target's level, so it stays near the change.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        order, stuck = _sort(graph)
        self._level = {node: level for level, node in enumerate(order)}
        self.cycles: list[list[int]] = []
        self.on_cycle: frozenset[int] = frozenset()
        if stuck:
            for level, knot in enumerate(_knots(graph, stuck), len(order)):
                self._level.update(dict.fromkeys(knot, level))  # the nodes of a cycle share a level
            self._find_cycles(stuck)
            graph.may_have_cycles |= bool(self.cycles)

    def __getitem__(self, node: int) -> int:
        return self._level[node]

    def update(self, delta: Delta) -> None:
        graph, level = self._graph, self._level
        for node in delta.removed:
            del level[node.id]
        for node in delta.added:
            level[node.id] = 0
        # Highest first, so that no node is raised twice.
        raised = [(-level[edge.source], edge.source, edge.target) for edge in delta.added_edges]
        heapq.heapify(raised)
        while raised:
            _, source, target = heapq.heappop(raised)
            if level[target] < level[source] and not graph[source].closes_loop:
                level[target] = level[source]
                for reader in graph.successors(target):
                    heapq.heappush(raised, (-level[target], target, reader))
        if graph.may_have_cycles:
            suspects = self._level_with(delta.added_edges)
            if suspects or not self.on_cycle.isdisjoint(delta.touched):
                self._find_cycles(suspects.union(node for node in self.on_cycle if node in graph))

    def reaches(self, source: int, target: int) -> bool:
        """Whether `target` depends on `source`."""
        floor, seen, stack = self._level[source], {target}, [target]
        while stack and source not in seen:
            for node in self._graph.predecessors(stack.pop()):
                if node not in seen and self._level[node] >= floor:
                    seen.add(node)
                    stack.append(node)
        return source in seen

    def _level_with(self, edges: Iterable[Edge]) -> set[int]:
        """The nodes that may be on a cycle through these edges. A cycle lies within one level."""
        level = self._level
        found = {edge.source for edge in edges if level[edge.source] == level[edge.target]}
        stack = list(found)
        while stack:
            for source in self._graph.predecessors(node := stack.pop()):
                if source not in found and level[source] == level[node]:
                    found.add(source)
                    stack.append(source)
        return found

    def _find_cycles(self, suspects: Iterable[int]) -> None:
        self.cycles = _cycles(self._graph, suspects)
        self.on_cycle = frozenset(node for cycle in self.cycles for node in cycle)


def topological(graph: Graph) -> list[int]:
    """Every node after those that it reads, otherwise in file order. Cycles come last."""
    order, stuck = _sort(graph)
    return order + stuck


def _sort(graph: Graph) -> tuple[list[int], list[int]]:
    closing = definition_of(graph.info.format).conventions.loop_ends
    loop_ends = {node for op in closing for node in graph.with_op(op) if graph[node].closes_loop}
    waiting = {node.id: len(graph.predecessors(node.id)) for node in graph}
    for node in loop_ends:
        for reader in graph.successors(node):
            waiting[reader] -= 1
    # Files are nearly sorted, so only the nodes that come before their inputs need the heap.
    order: list[int] = []
    overdue: list[tuple[int, int]] = []
    passed_over: dict[int, tuple[int, int]] = {}
    for place in sorted(graph.places(waiting)):
        if waiting[place[1]]:
            passed_over[place[1]] = place
            continue
        overdue.append(place)
        while overdue:
            _, node = heapq.heappop(overdue)
            order.append(node)
            for reader in () if node in loop_ends else graph.successors(node):
                waiting[reader] -= 1
                if reader in passed_over and not waiting[reader]:
                    heapq.heappush(overdue, passed_over.pop(reader))
    return order, list(passed_over)


def _tangle(graph: Graph, nodes: Iterable[int]) -> nx.DiGraph[int]:
    """A view of these nodes, without the back edges of loops."""
    view: nx.DiGraph[int] = nx.subgraph_view(
        graph.network.subgraph(nodes), filter_edge=lambda source, *_: not graph[source].closes_loop
    )
    return view


def _knots(graph: Graph, nodes: Iterable[int]) -> list[set[int]]:
    """The groups of nodes that lead to each other, in topological order."""
    knots = nx.condensation(_tangle(graph, nodes))
    return [knots.nodes[knot]["members"] for knot in nx.topological_sort(knots)]


def _cycles(graph: Graph, suspects: Iterable[int]) -> list[list[int]]:
    tangle = _tangle(graph, suspects)
    groups = (sorted(group) for group in nx.strongly_connected_components(tangle))
    return sorted(g for g in groups if len(g) > 1 or tangle.has_edge(g[0], g[0]))
