"""Edits that change what reads what."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.editing.hand import HandEdit
from passlens.core.editing.literals import OpCall, array_of
from passlens.core.editing.targets import find_tensor
from passlens.core.errors import EditError
from passlens.core.graph import CONTROL, Delta, Fact, Graph, Kind, Node, Value
from passlens.core.graph.bodies import with_bodies
from passlens.core.graph.ends import model_ends
from passlens.core.rewrite import ValueView
from passlens.core.rewrite.workspace import Workspace


def delete(space: Workspace, nodes: Sequence[Node]) -> Delta:
    graph, going = space.graph, {node.id for node in nodes}
    edit = HandEdit(space, nodes[0].id)
    edit.keep_unread_ops()
    for node in nodes:
        if node.scope and node.kind in (Kind.INPUT, Kind.OUTPUT) and node.scope.owner not in going:
            raise EditError(f"{node.label} is an {node.kind.value} of a body, which needs it")
        callers = set(space.facts.calls.of(node)) if node.kind is Kind.FUNCTION else None
        if callers and (callers := callers.difference(with_bodies(graph, going))):
            raise EditError(
                f"{node.label} cannot go, as {graph[min(callers)].label} still calls it"
            )
        if readers := graph.in_order(set(graph.successors(node.id)) - going):
            reader = f"{'the output ' * (readers[0].kind is Kind.OUTPUT)}{readers[0].label}"
            ways = "delete both, or bypass it" if node.kind is Kind.OP else "reconnect that first"
            raise EditError(f"{node.label} cannot go, as {reader} still reads it; {ways}")
        edit.remove(edit.node(node.id))
    require_an_output(graph, going)
    return edit.delta()


def require_an_output(graph: Graph, going: set[int]) -> None:
    if (ends := model_ends(graph)) and all(end.id in going for end in ends):
        raise EditError("the model would have no output; mark another tensor first")


def bypass(space: Workspace, node: Node, port: int | None) -> Delta:
    graph = space.graph
    inputs = {at: value for at, value in enumerate(graph.inputs(node.id)) if value}
    if node.kind is not Kind.OP or not inputs:
        raise EditError(f"{node.label} is no operation with an input, so it cannot be bypassed")
    if port is None:
        port = min(inputs, key=lambda at: space.facts(inputs[at]).data is not None)
    if port not in inputs:
        raise EditError(f"{node.label} has no input {port}")
    edit = HandEdit(space, node.id)
    for edge in graph.out_edges(node.id):
        if edge.source_port > 0:
            reader = graph[edge.target].label
            raise EditError(f"{reader} reads output {edge.source_port} of {node.label}")
        edit.move(edge, inputs[port] if edge.carries_data else Value(inputs[port].node, CONTROL))
    edit.remove(edit.node(node.id))
    return edit.delta()


def reconnect(space: Workspace, node: Node, port: int, source: Value | None) -> Delta:
    count = len(space.graph.inputs(node.id))
    spare = definition_of(node.dialect).catalogue.spare_inputs if node.kind is Kind.OP else 0
    if not 0 <= port < count + spare:
        raise EditError(f"{node.label} has no input {port}")
    if source is None and node.kind is Kind.OUTPUT:
        raise EditError(f"the output {node.label} must read something")
    edit = HandEdit(space, node.id)
    edit.keep_unread_ops()
    edit.set_input(edit.node(node.id), port, source and edit.tensor(source))
    return edit.delta()


def insert(
    space: Workspace, value: Value, call: OpCall, reader: Node | None, port: int | None
) -> Delta:
    """Put an op between a tensor and all its readers, or one, or one port of one."""
    graph = space.graph
    edges = [
        edge
        for edge in graph.readers(value)
        if (reader is None or edge.target == reader.id) and port in (None, edge.target_port)
    ]
    if not edges:
        who = f"{reader.label} does not read" if reader else "nothing reads"
        raise EditError(f"{who} {graph.tensor_name(value)}, so there is no edge to insert on")
    catalogue = definition_of(graph.info.format).catalogue
    signature = catalogue.signature(graph, call.op)
    call = catalogue.with_literals_named(graph, call)
    given = {n: catalogue.attribute(signature, call.op, n, v) for n, v in call.attrs.items()}
    edit = HandEdit(space, value.node)
    inputs = _operands(graph, edit, call, value)
    new = edit.add(call.op, *inputs, outputs=signature.outputs, opset=signature.version)
    fact = space.facts(value)
    attrs = {**signature.defaults, **catalogue.type_attrs(signature, call.op, fact), **given}
    edit.change(new.id, attrs=attrs, scope=(reader or graph[value.node]).scope)
    if stated := catalogue.stated(attrs, Fact(fact.dtype)):
        edit.change_output(Value(new.id), stated=stated)
    for edge in edges:
        edit.move(edge, Value(new.id))
    return edit.delta()


def _operands(graph: Graph, edit: HandEdit, call: OpCall, value: Value) -> list[ValueView | None]:
    placed = any(operand is Ellipsis for operand in call.operands)
    operands = [value if o is Ellipsis else o for o in call.operands]
    operands = operands if placed else [value, *operands]
    inputs = [
        edit.tensor(find_tensor(graph, operand)) if isinstance(operand, str | Value) else None
        for operand in operands
    ]
    catalogue = definition_of(graph.info.format).catalogue
    types = [tensor.dtype if tensor else None for tensor in inputs]
    for port, operand in enumerate(operands):
        if inputs[port] is None and operand is not None:
            if not isinstance(operand, np.ndarray | np.generic):
                whole = array_of(operand, None).dtype.kind != "f"
                dtype = catalogue.operand_type(graph, call.op, port, types, whole)
                operand = array_of(operand, dtype)
            inputs[port] = edit.constant(operand)
    return inputs
