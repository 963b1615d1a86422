"""Finds the steps of a recorded program that leave the graph broken."""

from __future__ import annotations

from passlens.core.debugger.batches import wiring_faults
from passlens.core.debugger.history import History
from passlens.core.graph import Fault, Graph


def breaking_steps(graph: Graph, history: History) -> dict[int, list[Fault]]:
    """The dangling inputs and cycles that each step adds, by its number. Nothing is changed."""
    graph = graph.fork()
    for step in reversed(history.done):
        graph.apply(step.delta.inverse())
    found, old = {}, {node for fault in wiring_faults(graph) for node in fault.nodes}
    for number, step in enumerate(history.steps, start=1):
        graph.apply(step.delta)
        faults = wiring_faults(graph)
        if new := [fault for fault in faults if fault.nodes[0] not in old]:
            found[number] = new
        old = {node for fault in faults for node in fault.nodes}
    return found
