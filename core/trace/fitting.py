"""Checks a stranger's delta for everything that `Graph.apply` takes on trust."""

from __future__ import annotations

from collections import Counter
from itertools import islice

from passlens.core.graph import Delta, Graph
from passlens.core.trace.fields import DamageError

_MAX_NESTING = 100
_MAX_GAP = 256
"""How many of a node's inputs may be left out."""


def apply_checked(graph: Graph, delta: Delta) -> None:
    ids = [node.id for node in (*delta.removed, *delta.added, *(n for n, _ in delta.changed))]
    cut = set(delta.removed_edges)
    if len(set(ids)) < len(ids) or len(cut) < len(delta.removed_edges):
        raise DamageError("it lists a node or an edge twice")
    if not graph.fits(delta):
        raise DamageError("its nodes and edges do not fit the graph")
    _check_ports(graph, delta)
    _apply_watching_for_cycles(graph, delta)
    if any(graph.owned_by(node.id) for node in delta.removed):
        raise DamageError("it removes a node but not its body")
    for node in (*delta.added, *(node for _, node in delta.changed)):
        if node.scope is not None and node.scope.owner not in graph:
            raise DamageError(f"the body that holds node {node.id} belongs to no node")
    for node in (*delta.added, *(node for _, node in delta.changed)):
        if any(islice(graph.enclosing(node.scope), _MAX_NESTING, _MAX_NESTING + 1)):
            raise DamageError("its bodies are nested too deeply")


def _apply_watching_for_cycles(graph: Graph, delta: Delta) -> None:
    """A diff may lead into a cycle. Only a history that does goes on paying for the search."""
    levels = graph.levels
    suspected, graph.may_have_cycles = graph.may_have_cycles, True
    graph.apply(delta)
    graph.may_have_cycles = suspected or bool(levels.cycles)


def _check_ports(graph: Graph, delta: Delta) -> None:
    cut = set(delta.removed_edges)
    freed = {(edge.target, edge.target_port) for edge in cut}
    gained = Counter(edge.target for edge in delta.added_edges)
    if len(set(delta.added_edges)) < len(delta.added_edges):
        raise DamageError("it lists an edge twice")
    filled: set[tuple[int, int]] = set()
    for edge in delta.added_edges:
        place = node, port = edge.target, edge.target_port
        if not edge.carries_data:
            if graph.has_edge(edge) and edge not in cut:
                raise DamageError("it adds an edge that is there already")
            continue
        inputs = graph.inputs(node) if node in graph else ()
        taken = port < len(inputs) and inputs[port] is not None and place not in freed
        if taken or place in filled or port > len(inputs) + gained[node] + _MAX_GAP:
            raise DamageError(f"input {port} of node {node} is connected twice, or does not exist")
        filled.add(place)
