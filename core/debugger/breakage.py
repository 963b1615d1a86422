"""Finds the steps of a recorded program that leave the graph broken."""

from __future__ import annotations

from passlens.core.debugger.history import History
from passlens.core.graph import Fault, Graph, Kind, find_faults


def breaking_steps(graph: Graph, history: History) -> dict[int, list[Fault]]:
    """The dangling inputs and cycles that each step adds, by its number. Nothing is changed."""
    graph = graph.fork()
    for step in reversed(history.done):
        graph.apply(step.delta.inverse())
    found, before = {}, _broken_nodes(graph)
    for number, step in enumerate(history.steps, start=1):
        graph.apply(step.delta)
        now = _broken_nodes(graph)
        if new := now - before:
            found[number] = [each for each in find_faults(graph) if not new.isdisjoint(each.nodes)]
        before = now
    return found


def _broken_nodes(graph: Graph) -> set[int]:
    missing = (node.id for node in graph.of_kind(Kind.MISSING))
    read = {node for node in missing if any(True for _ in graph.successors(node))}
    return read.union(*graph.levels.cycles)
