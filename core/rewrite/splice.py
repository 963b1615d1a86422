"""Puts a whole graph in the place of one node."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from passlens.core.dialects import definition_of
from passlens.core.errors import EditError
from passlens.core.graph import Edge, Graph, Kind, Node, Scope, Value
from passlens.core.rewrite.draft import Draft


def splice(
    draft: Draft, old: Node, fragment: Graph, first_id: int, unique: Callable[[str], str]
) -> None:
    """The fragment's nodes get ids from `first_id` on, and names under that of `old`."""
    inputs, ends = (
        [node for node in fragment.of_kind(kind) if node.scope is None]
        for kind in (Kind.INPUT, Kind.OUTPUT)
    )
    interface = {node.id for node in (*inputs, *ends)}
    ports = {node.id: port for port, node in enumerate(inputs)}
    given = {edge.target_port: edge.value for edge in draft.in_edges(old.id)}

    def placed(value: Value) -> Value | None:
        if value.node in ports:
            return given.get(ports[value.node])
        return Value(first_id + value.node, value.port)

    results = [next(iter(fragment.inputs(end.id)), None) for end in ends]
    heirs = {v: output for v, output in zip(results, old.outputs, strict=False) if output.name}
    tensor_name = cache(lambda name: name and unique(f"{old.label}/{name}"))
    builder = definition_of(old.dialect).builder
    namesake = next((n for n in fragment.of_kind(Kind.OP) if n.name == old.label), None)
    for node in fragment:
        if node.id in interface:
            continue
        if node is namesake:
            name = old.name
        elif node.kind in (Kind.OP, Kind.CONSTANT) and not builder.goes_by_tensor(node):
            name = node.name and unique(f"{old.label}/{node.name}")
        else:
            name = tensor_name(node.name)
        outputs = tuple(
            heirs.get(Value(node.id, port)) or replace(output, name=tensor_name(output.name))
            for port, output in enumerate(node.outputs)
        )
        scope = Scope(first_id + node.scope.owner, node.scope.name) if node.scope else old.scope
        at = first_id + node.id
        draft.nodes[at] = replace(
            node, id=at, name=name, outputs=outputs, scope=scope, order=old.order
        )
    for edge in fragment.edges():
        if edge.target in interface:
            continue
        if source := placed(edge.value):
            draft.join(Edge(*source, first_id + edge.target, edge.target_port))
        elif fragment[edge.target].kind is Kind.OUTPUT:
            raise EditError(f"a body returns an input that {old.label} leaves out")
    for edge in list(draft.out_edges(old.id)):
        result = results[edge.source_port] if 0 <= edge.source_port < len(results) else None
        if not (source := result and placed(result)):
            raise EditError(f"nothing takes the place of output {edge.source_port} of {old.label}")
        draft.cut(edge)
        draft.join(Edge(*source, edge.target, edge.target_port))
    draft.doomed.append(old.id)
