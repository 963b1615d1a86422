"""Finds the tensor that an edit is aimed at."""

from __future__ import annotations

from typing import TypeAlias

from passlens.core.errors import EditError, unknown_name
from passlens.core.graph import Graph, Kind, Node, Value
from passlens.core.graph.ends import model_outputs

NodeRef: TypeAlias = str | int
TensorRef: TypeAlias = str | int | Value


def find_tensor(graph: Graph, tensor: TensorRef) -> Value:
    """By an output's name, its own, or its node's with an optional `:PORT`; or by a node's id."""
    if isinstance(tensor, str):
        return _named(graph, tensor)
    value = tensor if isinstance(tensor, Value) else Value(tensor)
    if value.node not in graph:
        raise EditError("that node is no longer in the graph")
    node = graph[value.node]
    if node.kind is Kind.OUTPUT and (read := next(iter(graph.inputs(node.id)), None)):
        return read
    if node.kind is Kind.OUTPUT or not 0 <= value.port < len(node.outputs):
        raise EditError(f"{node.label} has no output {value.port}")
    return value


def ends_reading(graph: Graph, value: Value) -> list[Node]:
    readers = graph.in_order(edge.target for edge in graph.readers(value))
    return [node for node in readers if node.kind is Kind.OUTPUT and node.scope is None]


def _named(graph: Graph, name: str) -> Value:
    if returned := model_outputs(graph).get(name):
        return returned
    nodes = graph.in_order(node.id for node in graph if node.kind is not Kind.OUTPUT)
    nodes.sort(key=lambda node: node.scope is not None)
    known: dict[str, Value] = {}
    for node in nodes:
        for port in range(len(node.outputs)):
            known.setdefault(node.tensor_name(port), Value(node.id, port))
    for node in nodes:
        for port in range(len(node.outputs)):
            known.setdefault(f"{node.label}:{port}", Value(node.id, port))
            known.setdefault(node.label, Value(node.id, port))
    if name not in known:
        raise unknown_name("tensor", name, known)
    return known[name]
