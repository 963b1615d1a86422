"""Edits to a model's inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from passlens.core.dialects import definition_of
from passlens.core.editing.hand import HandEdit
from passlens.core.editing.literals import parse_value
from passlens.core.editing.renaming import check_name
from passlens.core.editing.targets import ends_reading
from passlens.core.editing.wiring import require_an_output
from passlens.core.errors import EditError
from passlens.core.graph import (
    NOTHING_KNOWN,
    UNKNOWN,
    Delta,
    Dim,
    Fact,
    Graph,
    Kind,
    Node,
    Output,
    Shape,
    Value,
)
from passlens.core.graph.dims import name_of, symbol
from passlens.core.graph.ends import input_node, model_ends, output_node
from passlens.core.graph.graph import names_of
from passlens.core.rewrite.workspace import Workspace


def set_input_shape(space: Workspace, node: Node, sizes: Sequence[int | str]) -> Delta:
    stated = node.outputs[0].stated or NOTHING_KNOWN
    if stated.container:
        raise EditError(f"the input {node.label} is not a tensor")
    was = stated.shape if stated.shape and stated.rank == len(sizes) else [UNKNOWN] * len(sizes)
    shape = Shape(size_of(size, old) for size, old in zip(sizes, was, strict=True))
    if node.data is not None and any(
        isinstance(size, int) and (size,) != node.data.shape[at : at + 1]
        for at, size in enumerate(shape)
    ):
        raise EditError(f"{node.label} has a default value of shape {Shape(node.data.shape)}")
    edit = HandEdit(space, node.id)
    edit.change_output(Value(node.id), stated=replace(stated, shape=shape))
    return edit.delta()


def add_input(space: Workspace, name: str, stated: Fact | None, old: Value | None) -> Delta:
    """An input that nothing reads yet, or that takes over the readers of a tensor."""
    graph = space.graph
    if old is None:
        if stated is None:
            raise EditError(f"give the type of {name}, as in float32[1,4]")
        check_name(graph, name)
        return Delta(added=(_input(graph, name, stated, graph.next_id),))
    source, was = graph[old.node], graph.tensor_name(old)
    if source.scope is not None:
        raise EditError(f"{was} is inside a body, which cannot be given an input of the model")
    if source.kind is Kind.INPUT:
        raise EditError(f"{was} is an input already")
    if ends := ends_reading(graph, old):
        raise EditError(f"{was} is the output {ends[0].name}, so it cannot be an input")
    check_name(graph, name, [source])
    stated = _type_of(space, old, "input", stated)
    edit = HandEdit(space, old.node)
    edit.put(node := _input(graph, name, stated, graph.next_id, graph.output(old)))
    edit.replace_uses(edit.tensor(old), edit.tensor(Value(node.id)))
    delta = edit.delta()
    if name in names_of(source) and source not in delta.removed:
        raise EditError(f'{source.label} is still needed, so the name "{name}" is taken')
    return delta


def fix_input(space: Workspace, node: Node, values: Any) -> Delta:
    edit = HandEdit(space, node.id)
    edit.freeze(edit.node(node.id), parse_value(values) if isinstance(values, str) else values)
    return edit.delta()


def mark_output(space: Workspace, value: Value, name: str) -> Delta:
    graph = space.graph
    if ends := ends_reading(graph, value):
        raise EditError(f"{graph.tensor_name(value)} is the output {ends[0].name} already")
    if name and name != graph.tensor_name(value):
        check_name(graph, name)
    edit = HandEdit(space, value.node)
    edit.put(new_output(space, value, graph.next_id, name), value)
    return edit.delta()


def unmark_output(space: Workspace, ends: Sequence[Node]) -> Delta:
    require_an_output(space.graph, {end.id for end in ends})
    edit = HandEdit(space, ends[0].id)
    for end in ends:
        edit.remove(edit.node(end.id))
    return edit.delta()


def new_output(
    space: Workspace, value: Value, at: int, name: str = "", given: Fact | None = None
) -> Node:
    graph, dialect = space.graph, space.graph.info.format
    if graph[value.node].scope is not None:
        raise EditError(f"{graph.tensor_name(value)} is inside a body, which alone can read it")
    name = name or _free_name(space, value)
    definition = definition_of(dialect)
    is_typed = definition.conventions.typed_outputs
    stated = _type_of(space, value, "output", given) if is_typed else None
    return output_node(
        at, dialect, name, definition.builder.end_output(name, Output(stated=stated))
    )


def new_input(space: Workspace, value: Value, at: int, given: Fact | None = None) -> Node:
    """An input that stands for a tensor, and has its name."""
    name, stated = _free_name(space, value), _type_of(space, value, "input", given)
    return _input(space.graph, name, stated, at, space.graph.output(value))


def lacks_type(space: Workspace, value: Value) -> bool:
    """Whether a tensor's type or rank would have to be given, for an input to stand for it."""
    found = _known_type(space, value, "input")
    return not found.container and (found.dtype is None or found.shape is None)


def _input(graph: Graph, name: str, stated: Fact, at: int, like: Output | None = None) -> Node:
    dialect = graph.info.format
    attrs = definition_of(dialect).builder.input_attrs(stated)
    return replace(input_node(at, dialect, name, stated, like), attrs=attrs, order=at)


def as_stated(fact: Fact) -> Fact:
    """What a file can say of a tensor."""
    sizes = (
        size if isinstance(size, int) else symbol(name) if (name := name_of(size)) else UNKNOWN
        for size in fact.shape or ()
    )
    return Fact(fact.dtype, None if fact.shape is None else Shape(sizes), container=fact.container)


def _free_name(space: Workspace, value: Value) -> str:
    """A tensor's name, unless an output has kept that for another tensor."""
    graph = space.graph
    name = graph.tensor_name(value)
    if graph.name_count(name) < 2:
        return name
    ends = (end for end in model_ends(graph) if end.name == name)
    if all(value in graph.inputs(end.id) for end in ends):
        return name
    name = name.replace(":", "_")
    while graph.name_count(name := f"{name}_1"):
        pass
    return name


def _type_of(space: Workspace, value: Value, end: str, given: Fact | None) -> Fact:
    found, name = _known_type(space, value, end), space.graph.tensor_name(value)
    if given is not None:
        if (proved := space.facts.proved(value)).container or proved.contradicts(given):
            raise EditError(f"{name} is {proved}, so it cannot be {given}")
        return replace(given, shape=found.shape if given.shape is None else given.shape)
    if found.dtype is None and not found.container:
        raise EditError(
            f"the type of {name} is not known, so it cannot be an {end} unless given one"
        )
    return found


def _known_type(space: Workspace, value: Value, end: str) -> Fact:
    found = as_stated(space.facts.proved(value))
    if found.shape is None and end == "input":  # it must state a shape, and a hint is the best
        found = as_stated(space.facts(value))
    stated = space.graph[value.node].outputs[value.port].stated or NOTHING_KNOWN
    dtype = stated.dtype if found.dtype is None else found.dtype
    return replace(found, dtype=dtype, shape=stated.shape if found.shape is None else found.shape)


def size_of(size: int | str, old: Dim) -> Dim:
    if isinstance(size, str):
        return symbol(size)
    if not -1 <= size < 2**63 or size != int(size):
        raise EditError(f"{size} is no size; -1 leaves one free")
    return int(size) if size >= 0 else UNKNOWN if isinstance(old, int) else old
