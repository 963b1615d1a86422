"""Loops that are cycles in the graph, as TensorFlow 1's are."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import TopologicalSorter

from passlens.core.graph import Graph


@dataclass(frozen=True, slots=True)
class Loop:
    """Nodes that all lead to each other, sources first. The `ends` lead back to the top."""

    nodes: tuple[int, ...]
    ends: tuple[int, ...]
    sources: tuple[int, ...]
    """What the nodes read from outside."""


def loop_through(graph: Graph, end: int) -> Loop:
    later = graph.descendants([end])
    members, waiting = {end}, [end]
    for node in waiting:
        fresh = [n for n in graph.predecessors(node) if n in later and n not in members]
        members.update(fresh)
        waiting += fresh
    sources = {n for node in members for n in graph.predecessors(node) if n not in members}
    ends = sorted(node for node in members if graph[node].closes_loop)
    return Loop(
        _sorted(graph, members - graph.levels.on_cycle), tuple(ends), tuple(sorted(sources))
    )


def _sorted(graph: Graph, nodes: Iterable[int]) -> tuple[int, ...]:
    """Levels would not do, since a node may share one with what it reads."""
    order: TopologicalSorter[int] = TopologicalSorter()
    members = set(nodes)
    for node in sorted(members):
        sources = members.intersection(graph.predecessors(node))
        order.add(node, *(n for n in sources if not graph[n].closes_loop))
    return tuple(order.static_order())
