"""Reduces a model to a part of itself."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import TypeAlias

from passlens.core.dialects import definition_of
from passlens.core.editing.interface import lacks_type, new_input, new_output
from passlens.core.editing.targets import ends_reading
from passlens.core.errors import EditError
from passlens.core.graph import Delta, Edge, Fact, Graph, Kind, Node, Value
from passlens.core.graph.ends import model_inputs
from passlens.core.inference.functions import callees
from passlens.core.rewrite.workspace import Workspace

Types: TypeAlias = Mapping[Value, Fact]
"""What the user says of tensors that become inputs or outputs."""


def keep_up_to(space: Workspace, values: Sequence[Value], types: Types) -> Delta:
    kept = _with_needs(space.graph, (value.node for value in values))
    return _keeping(space, kept, values, types)


def cut(space: Workspace, nodes: Sequence[Node], types: Types) -> Delta:
    return _keeping(space, *_extent(space.graph, nodes), types)


def untyped_ends(space: Workspace, nodes: Sequence[Node]) -> list[Value]:
    """The tensors around these nodes, of which too little is known to cut there."""
    graph, chosen = space.graph, {node.id for node in nodes}
    ends = [value for node in nodes for value in graph.inputs(node.id) if value]
    ends = [v for v in ends if v.node not in chosen and graph[v.node].kind is Kind.OP]
    if definition_of(graph.info.format).conventions.typed_outputs:
        edges = (edge for node in nodes for edge in graph.out_edges(node.id) if edge.carries_data)
        leaving = (edge.value for edge in edges if edge.target not in chosen)
        ends += (value for value in leaving if not ends_reading(graph, value))
    return [value for value in dict.fromkeys(ends) if lacks_type(space, value)]


def _extent(graph: Graph, nodes: Sequence[Node]) -> tuple[set[int], list[Value]]:
    """What the nodes read from outside becomes an input, unless it follows from weights alone."""
    chosen = {node.id for node in nodes}
    for node in nodes:
        if any(scope and scope.owner not in chosen for scope in graph.enclosing(node.scope)):
            raise EditError(f"{node.label} is inside a body, which cannot be cut apart")
    ops = [n for n in graph.in_order(chosen) if n.kind is Kind.OP and n.scope is None]
    if not ops:
        raise EditError("select at least one operation to cut out")
    inputs = [node.id for node in model_inputs(graph)]
    varying = graph.descendants(inputs)
    outside = {n for n in varying - chosen if graph[n].kind is Kind.OP and graph[n].scope is None}
    kept = _with_needs(graph, (node.id for node in ops), outside)
    results: list[Value] = []
    for node in ops:
        ports = [Value(node.id, port) for port in range(len(node.outputs))]
        leaving = {edge.value for edge in graph.out_edges(node.id) if edge.target not in kept}
        if not graph.successors(node.id):
            leaving.update(ports[:1])
        results += [value for value in ports if value in leaving]
    if not results:
        raise EditError("the selection gives no tensor that could be an output")
    return kept, results


def reachable(start: Iterable[int], following: Callable[[int], Iterable[int]]) -> set[int]:
    seen = set(start)
    stack = list(seen)
    while stack:
        fresh = {node for node in following(stack.pop()) if node not in seen}
        seen |= fresh
        stack += fresh
    return seen


def _with_needs(graph: Graph, nodes: Iterable[int], outside: Container[int] = ()) -> set[int]:
    def needs(node: int) -> Iterable[int]:
        called = (graph.functions[callee.name] for callee in callees(graph, graph[node]))
        needed = (*graph.predecessors(node), *graph.owned_by(node), *called)
        return (n for n in needed if n not in outside)

    return reachable(nodes, needs)


def _keeping(space: Workspace, kept: set[int], results: Sequence[Value], types: Types) -> Delta:
    graph = space.graph
    added: list[Node] = []
    joined: list[Edge] = []
    inputs: dict[Value, int] = {}
    for node in graph.in_order(kept):
        for edge in sorted(graph.in_edges(node.id), key=lambda edge: edge.target_port):
            if edge.source not in kept and edge.carries_data:
                if edge.value not in inputs:
                    inputs[edge.value] = graph.next_id + len(added)
                    added.append(
                        new_input(space, edge.value, inputs[edge.value], types.get(edge.value))
                    )
                joined.append(edge._replace(source=inputs[edge.value], source_port=0))
    for value in dict.fromkeys(results):
        if ends := ends_reading(graph, value):
            kept.update(end.id for end in ends)
        else:
            added.append(
                new_output(space, value, graph.next_id + len(added), given=types.get(value))
            )
            joined.append(Edge(*value, added[-1].id, 0))
    for value in types.keys() - {*inputs, *results}:
        raise EditError(f"{graph.tensor_name(value)} is given a type, but the cut is not there")
    severed = (edge for edge in graph.edges() if edge.source not in kept or edge.target not in kept)
    return Delta(
        removed=tuple(graph[node] for node in sorted(n.id for n in graph if n.id not in kept)),
        added=tuple(added),
        removed_edges=tuple(sorted(severed)),
        added_edges=tuple(sorted(joined)),
    )
