"""Nodes, edges and deltas, to JSON and back."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from passlens.core.dialects import definition_of
from passlens.core.graph import (
    BODY,
    Delta,
    Dialect,
    Edge,
    Graph,
    Kind,
    Layout,
    ModelInfo,
    Node,
    Output,
    Scope,
    Tensor,
)
from passlens.core.trace import fields as f
from passlens.core.trace.fields import DamageError, Fields
from passlens.core.trace.fitting import apply_checked
from passlens.core.trace.tensors import TensorTable
from passlens.core.trace.values import read_fact, read_value, spell_fact, spell_value

_MAX_PORT = 1 << 20
_MAX_ID = 1 << 40
_kind = f.member(Kind)


def spell_graph(
    info: ModelInfo, nodes: Iterable[Node], edges: Iterable[Edge], table: TensorTable
) -> dict[str, Any]:
    spelled = [_spell_node(node, table) for node in nodes]
    return {"info": _spell_info(info), "nodes": spelled, "edges": list(edges)}


def read_graph(value: object, tensors: list[Tensor]) -> Graph:
    fields = Fields(value)
    nodes = fields.need("nodes", f.each(lambda node: _read_node(node, tensors)))
    graph = Graph(fields.need("info", _read_info))
    apply_checked(graph, Delta(added=nodes, added_edges=fields.need("edges", _read_edges)))
    graph.revision, graph.original_weight_bytes = 0, graph.weight_bytes
    return graph


def spell_delta(delta: Delta, table: TensorTable) -> dict[str, Any]:
    """What was there before is left out, since the graph knows."""
    return f.present(
        removed=[node.id for node in delta.removed],
        added=[_spell_node(node, table) for node in delta.added],
        changed=[_spell_node(node, table) for _, node in delta.changed],
        removed_edges=delta.removed_edges,
        added_edges=delta.added_edges,
        info=delta.info and _spell_info(delta.info[1]),
    )


def read_delta(value: object, graph: Graph, tensors: list[Tensor]) -> Delta:
    def existing(node: object) -> Node:
        if (number := read_id(node)) not in graph:
            raise DamageError(f"the graph has no node {number}")
        return graph[number]

    fields, new = Fields(value), partial(_read_node, tensors=tensors)
    info = fields.get("info", _read_info, None)
    if info is not None and info.format is not graph.info.format:
        raise DamageError("it changes the model's format")
    return Delta(
        fields.listed("removed", existing),
        fields.listed("added", new),
        tuple((existing(node.id), node) for node in fields.listed("changed", new)),
        fields.get("removed_edges", _read_edges, ()),
        fields.get("added_edges", _read_edges, ()),
        None if info is None else (graph.info, info),
    )


def read_id(value: object) -> int:
    return f.integer(value, 0, _MAX_ID)


def _dialect(value: object) -> Dialect:
    """Raises DialectError if it is not installed, for that is no damage."""
    return Dialect(definition_of(f.text(value)).name)


def _spell_info(info: ModelInfo) -> dict[str, Any]:
    return f.present(
        format=info.format,
        layout=info.layout,
        opsets=dict(info.opsets),
        native=f.spell_binary(info.native),
        drops_uncalled_functions=info.drops_uncalled_functions,
    )


def _read_info(value: object) -> ModelInfo:
    fields = Fields(value)
    info = ModelInfo(
        fields.need("format", _dialect),
        fields.need("layout", f.member(Layout)),
        fields.by_name("opsets", f.integer),
        fields.get("native", f.binary, b""),
        fields.get("drops_uncalled_functions", f.flag, False),
    )
    definition_of(info.format).native.check_info(info)
    return info


def _spell_node(node: Node, table: TensorTable) -> dict[str, Any]:
    return f.present(
        id=node.id,
        op=node.op,
        dialect=node.dialect,
        name=node.name,
        kind=node.kind.value,
        attrs={name: spell_value(value, table) for name, value in node.attrs.items()},
        outputs=[_spell_output(output, table) for output in node.outputs],
        domain=node.domain,
        version=node.version,
        scope=node.scope,
        order=node.order,
        data=None if node.data is None else table.number(node.data),
        native=f.spell_binary(node.native),
        isolated=node.isolated,
    )


def _read_node(value: object, tensors: list[Tensor]) -> Node:
    fields = Fields(value)
    node = Node(
        fields.need("id", read_id),
        fields.get("op", f.text, ""),
        fields.need("dialect", _dialect),
        fields.get("name", f.text, ""),
        fields.need("kind", _kind),
        fields.by_name("attrs", lambda attr: read_value(attr, tensors)),
        fields.listed("outputs", lambda output: _read_output(output, tensors)),
        fields.get("domain", f.text, ""),
        fields.get("version", f.text, ""),
        fields.get("scope", _read_scope, None),
        fields.need("order", f.integer),
        fields.get("data", f.entry(tensors), None),
        fields.get("native", f.binary, b""),
        fields.get("isolated", f.flag, False),
    )
    if node.kind is Kind.FUNCTION and (node.scope or not node.isolated):
        raise DamageError(f"the function {node.id} is in a body, or is not isolated")
    if node.kind is not Kind.OP and not node.outputs:
        raise DamageError(f"node {node.id} has no output")
    definition_of(node.dialect).native.check_node(node)
    return node


def _spell_output(output: Output, table: TensorTable) -> dict[str, Any]:
    spelled = f.present(name=output.name, native=f.spell_binary(output.native))
    if output.stated is not None:
        spelled["stated"] = spell_fact(output.stated, table)
    return spelled


def _read_output(value: object, tensors: list[Tensor]) -> Output:
    fields = Fields(value)
    return Output(
        fields.get("name", f.text, ""),
        fields.get("stated", lambda fact: read_fact(fact, tensors), None),
        fields.get("native", f.binary, b""),
    )


def _read_scope(value: object) -> Scope:
    owner, name = f.items(value, 2)
    return Scope(read_id(owner), f.text(name))


def _read_edges(value: object) -> tuple[Edge, ...]:
    edges = []
    for edge in f.items(value):
        source, out, target, into = f.items(edge, 4)
        out, into = f.integer(out, BODY, _MAX_PORT), f.integer(into, BODY, _MAX_PORT)
        if min(out, into) < 0 and out != into:
            raise DamageError("an edge carries a tensor at one end only")
        edges.append(Edge(read_id(source), out, read_id(target), into))
    return tuple(edges)
