"""Nodes together with their bodies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from passlens.core import limits
from passlens.core.graph.delta import Delta
from passlens.core.graph.graph import Graph
from passlens.core.graph.node import Edge, Kind, Node, Scope

OPSET = "opset "
"""A function's attribute `opset DOMAIN` is the version of that domain in its body."""
DEFAULT = "default "
"""A function's attribute `default NAME` is for the calls that do not set NAME."""


def with_bodies(graph: Graph, nodes: Collection[int]) -> list[int]:
    family = list(nodes)
    for node in family:
        family += graph.owned_by(node)
    return list(dict.fromkeys(family))


def body_ends(graph: Graph, scope: Scope, kind: Kind) -> list[Node]:
    """A body's inputs or its outputs, in order."""
    members = map(graph.__getitem__, graph.owned_by(scope.owner))
    return graph.in_order(n.id for n in members if n.kind is kind and n.scope == scope)


def by_scope(graph: Graph) -> dict[Scope | None, Graph]:
    """Each scope as a graph of its own, for a format whose bodies are all isolated."""
    nodes: defaultdict[Scope | None, list[Node]] = defaultdict(list)
    for node in graph:
        if node.kind is not Kind.FUNCTION:
            nodes[node.scope].append(node)
    if len(nodes[None]) == len(graph):
        return {None: graph}
    parts = {}
    for scope, members in nodes.items():
        edges = (edge for node in members for edge in graph.in_edges(node.id))
        inner = (edge for edge in edges if graph[edge.source].scope == scope)
        parts[scope] = Graph(graph.info, members, inner)
    return parts


def scope_of(function: Node) -> Scope:
    return Scope(function.id, function.name)


def own_opsets(function: Node) -> dict[str, int]:
    attrs = function.attrs.items()
    return {key.removeprefix(OPSET): value for key, value in attrs if key.startswith(OPSET)}


def opsets_at(graph: Graph, node: Node) -> Mapping[str, int]:
    """A function may import other versions than the model does."""
    function = graph.function_around(node) if graph.functions else None
    return graph.info.opsets if function is None else {**graph.info.opsets, **own_opsets(function)}


def placed(part: Graph, first_id: int, owner: Node | None = None) -> Delta:
    """Adds node 0 and its bodies under new ids. An `owner` is there already, as node 0."""
    ids = {node.id: first_id + node.id - (owner is not None) for node in part}
    if owner is not None:
        ids[0] = owner.id
    nodes = (node for node in part if owner is None or node.id)
    added = tuple(
        replace(
            node,
            id=ids[node.id],
            order=ids[node.id] if owner is None else owner.order,
            scope=node.scope and Scope(ids[node.scope.owner], node.scope.name),
        )
        for node in sorted(nodes, key=lambda node: node.id)
    )
    edges = (Edge(ids[source], a, ids[target], b) for source, a, target, b in part.edges())
    return Delta(added=added, added_edges=tuple(edges))


def add_functions(graph: Graph, functions: Iterable[Graph], source: Path) -> None:
    """For a reader. They are numbered last, since autosaves count on the other nodes' ids."""
    for function in functions:
        limits.require_within(source, len(graph) + len(function), limits.MAX_NODES, "nodes")
        graph.apply(placed(function, graph.next_id))
    graph.revision, graph.original_weight_bytes = 0, graph.weight_bytes
