"""Edits that change what a node holds."""

from __future__ import annotations

from typing import Any

from passlens.core.dialects import definition_of
from passlens.core.editing.hand import HandEdit
from passlens.core.editing.literals import array_of, parse_value
from passlens.core.errors import EditError
from passlens.core.graph import NOTHING_KNOWN, Delta, Fact, Kind, Node, Tensor, Value
from passlens.core.rewrite.workspace import Workspace


def set_attribute(space: Workspace, node: Node, name: str, value: Any) -> Delta:
    if node.kind is not Kind.OP:
        raise EditError(f"{node.label} is no operation, so it has no attributes to set")
    attrs, catalogue = dict(node.attrs), definition_of(node.dialect).catalogue
    if value is not None:
        signature = catalogue.signature(space.graph, node.full_op, node)
        attrs[name] = catalogue.attribute(signature, node.full_op, name, value)
    elif attrs.pop(name, None) is None:
        raise EditError(f'{node.label} has no attribute "{name}" to remove')
    edit = HandEdit(space, node.id)
    edit.change(node.id, attrs=attrs)
    was = (node.outputs[0].stated if node.outputs else None) or NOTHING_KNOWN
    if (stated := catalogue.stated(attrs, was)) and stated is not was:
        edit.change_output(Value(node.id), stated=stated)
    return edit.delta()


def set_constant(space: Workspace, node: Node, values: Any, only_for: Node | None) -> Delta:
    graph, old = space.graph, node.data
    if old is None or old.dtype is None:
        raise EditError(f"{node.label} is not a stored constant")
    array = array_of(parse_value(values) if isinstance(values, str) else values, old.dtype)
    data = Tensor.of(array.reshape(old.shape) if array.ndim == 0 and old.size == 1 else array)
    readers = graph.successors(node.id)
    if only_for is not None and only_for.id not in readers:
        raise EditError(f"{only_for.label} does not read {node.label}")
    if data == old:
        return Delta()
    edit = HandEdit(space, node.id)
    if only_for is not None and len(readers) > 1:
        copy = edit.constant(data, name=node.label)
        for edge in graph.in_edges(only_for.id):
            if edge.value == Value(node.id):
                edit.move(edge, copy.value)
        return edit.delta()
    edit.change(
        node.id, data=data, attrs=definition_of(node.dialect).builder.constant_attrs(node, data)
    )
    if node.outputs[0].stated is not None and data.shape != old.shape:
        edit.change_output(Value(node.id), stated=Fact.of(data.dtype, data.shape))
    return edit.delta()
