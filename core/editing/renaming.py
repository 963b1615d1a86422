"""New names that the saved file will have."""

from __future__ import annotations

import re
from collections.abc import Collection

from passlens.core.editing.hand import HandEdit
from passlens.core.editing.targets import ends_reading
from passlens.core.errors import EditError
from passlens.core.graph import Delta, Dialect, Graph, Kind, Node, Output, Value
from passlens.core.graph.graph import names_of
from passlens.core.rewrite.workspace import Workspace


def check_name(graph: Graph, name: str, own: Collection[Node] = ()) -> None:
    """`own` are the nodes that may have the name already."""
    if not name.strip() or not name.isprintable():
        raise EditError("a name cannot be empty, nor hold line breaks or control characters")
    is_graphdef = graph.info.format is Dialect.TENSORFLOW
    if is_graphdef and not re.fullmatch(r"[A-Za-z0-9.][A-Za-z0-9_./>-]*", name):
        allowed = "letters, digits and _ . / - >, and starts with a letter or a digit"
        raise EditError(f'"{name}" is no name in TensorFlow, where one holds {allowed}')
    if graph.name_count(name) > sum(name in names_of(node) for node in own):
        raise EditError(f'the name "{name}" is taken')


def end_naming(dialect: Dialect, name: str, output: Output) -> Output:
    """What an output node holds, in order to be fetched by this name."""
    if dialect is Dialect.OPENVINO:
        from passlens.core.dialects.openvino.files.spelling import spell_names

        return Output("", output.stated, spell_names([name]).encode())
    return Output(name if dialect is Dialect.ONNX else "", output.stated, output.native)


def rename_node(space: Workspace, node: Node, name: str) -> Delta:
    """An input, an output or a stored weight is known by its tensor's name, so that follows."""
    graph, edit = space.graph, HandEdit(space, node.id)
    if node.kind is Kind.MISSING:
        raise EditError(f"nothing produces {node.label}; reconnect its readers instead")
    if node.kind is Kind.OUTPUT:
        return _rename_end(space, node, name)
    is_graphdef = graph.info.format is Dialect.TENSORFLOW
    if not is_graphdef and (node.kind is Kind.INPUT or node.op == "Initializer"):
        return rename_tensor(space, Value(node.id), name)
    if name == node.name:
        return Delta()
    check_name(graph, name, [node])
    edit.change(node.id, name=name)
    for end in graph.in_order(graph.successors(node.id)) if is_graphdef else ():
        base, colon, port = end.name.partition(":")
        if end.kind is Kind.OUTPUT and base == node.name:
            edit.change(end.id, name=f"{name}{colon}{port}")
    return edit.delta()


def rename_tensor(space: Workspace, value: Value, name: str) -> Delta:
    graph, edit = space.graph, HandEdit(space, value.node)
    node, old = graph[value.node], graph.tensor_name(value)
    if graph.info.format is Dialect.TENSORFLOW:  # where a tensor goes by its node's name
        return rename_node(space, node, name)
    if name == old:
        return Delta()
    readers = graph.in_order(edge.target for edge in graph.readers(value))
    ends = [end for end in readers if end.kind is Kind.OUTPUT and end.scope == node.scope]
    if ends and node.kind is not Kind.INPUT and all(end.name != old for end in ends):
        return _rename_end(space, ends[0], name)  # it is saved under that output's name
    check_name(graph, name, [] if name in (o.name for o in node.outputs) else [node])
    edit.change_output(value, name=name)
    if node.kind is Kind.INPUT or node.op == "Initializer":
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
        alone = len(source.outputs) == 1 or end.dialect is not Dialect.TENSORFLOW
        if source.kind is Kind.OP and source.scope == end.scope and alone:
            return rename_tensor(space, value, name)
    is_free = value and graph.tensor_name(value) == name and len(ends_reading(graph, value)) == 1
    check_name(graph, name, [graph[value.node]] if value and is_free else [])
    edit = HandEdit(space, end.id)
    _name_end(edit, end, name)
    return edit.delta()


def _name_end(edit: HandEdit, end: Node, name: str) -> None:
    # An IR Result's own record may list its old names.
    edit.change(
        end.id, name=name, outputs=(end_naming(end.dialect, name, end.outputs[0]),), native=b""
    )
