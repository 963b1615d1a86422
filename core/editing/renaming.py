"""New names that the saved file will have."""

from __future__ import annotations

from collections.abc import Collection

from passlens.core.dialects import definition_of
from passlens.core.dialects.conventions import TensorNames
from passlens.core.editing.hand import HandEdit
from passlens.core.editing.targets import ends_reading
from passlens.core.errors import EditError
from passlens.core.graph import Delta, Graph, Kind, Node, Value
from passlens.core.graph.graph import names_of
from passlens.core.rewrite.workspace import Workspace


def check_name(graph: Graph, name: str, own: Collection[Node] = ()) -> None:
    """`own` are the nodes that may have the name already."""
    if not name.strip() or not name.isprintable():
        raise EditError("a name cannot be empty, nor hold line breaks or control characters")
    if fault := definition_of(graph.info.format).builder.name_fault(name):
        raise EditError(fault)
    if graph.name_count(name) > sum(name in names_of(node) for node in own):
        raise EditError(f'the name "{name}" is taken')


def tensors_go_by_node(graph: Graph) -> bool:
    return definition_of(graph.info.format).conventions.tensor_names is TensorNames.AFTER_NODE


def rename_node(space: Workspace, node: Node, name: str) -> Delta:
    """An input, an output or a stored weight is known by its tensor's name, so that follows."""
    graph, edit = space.graph, HandEdit(space, node.id)
    if node.kind is Kind.MISSING:
        raise EditError(f"nothing produces {node.label}; reconnect its readers instead")
    if node.kind is Kind.FUNCTION:
        raise EditError(f"{node.label} is a function, and its calls go by that name")
    if node.kind is Kind.OUTPUT:
        return _rename_end(space, node, name)
    if definition_of(graph.info.format).builder.goes_by_tensor(node):
        return rename_tensor(space, Value(node.id), name)
    if name == node.name:
        return Delta()
    check_name(graph, name, [node])
    edit.change(node.id, name=name)
    for end in graph.in_order(graph.successors(node.id)) if tensors_go_by_node(graph) else ():
        base, colon, port = end.name.partition(":")
        if end.kind is Kind.OUTPUT and base == node.name:
            edit.change(end.id, name=f"{name}{colon}{port}")
    return edit.delta()


def rename_tensor(space: Workspace, value: Value, name: str) -> Delta:
    graph, edit = space.graph, HandEdit(space, value.node)
    node, old = graph[value.node], graph.tensor_name(value)
    if tensors_go_by_node(graph):
        return rename_node(space, node, name)
    if name == old:
        return Delta()
    readers = graph.in_order(edge.target for edge in graph.readers(value))
    ends = [end for end in readers if end.kind is Kind.OUTPUT and end.scope == node.scope]
    if ends and node.kind is not Kind.INPUT and all(end.name != old for end in ends):
        return _rename_end(space, ends[0], name)  # it is saved under that output's name
    check_name(graph, name, [] if name in (o.name for o in node.outputs) else [node])
    edit.change_output(value, name=name)
    if definition_of(graph.info.format).builder.goes_by_tensor(node):
        edit.change(node.id, name=name)
    for end in ends:
        if end.name == old:
            _name_end(edit, end, name)
    return edit.delta()


def _rename_end(space: Workspace, end: Node, name: str) -> Delta:
    graph = space.graph
    if name == end.name:
        return Delta()
    value = next(iter(graph.inputs(end.id)), None)
    if value and graph.tensor_name(value) == end.name:
        source = graph[value.node]
        alone = len(source.outputs) == 1 or not tensors_go_by_node(graph)
        if source.kind is Kind.OP and source.scope == end.scope and alone:
            return rename_tensor(space, value, name)
    is_free = value and graph.tensor_name(value) == name and len(ends_reading(graph, value)) == 1
    check_name(graph, name, [graph[value.node]] if value and is_free else [])
    edit = HandEdit(space, end.id)
    _name_end(edit, end, name)
    return edit.delta()


def _name_end(edit: HandEdit, end: Node, name: str) -> None:
    output = definition_of(end.dialect).builder.end_output(name, end.outputs[0])
    native = definition_of(end.dialect).native.of_renamed_end(end)
    edit.change(end.id, name=name, outputs=(output,), native=native)
