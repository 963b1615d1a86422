"""How a rule says what it would change."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from passlens.core.dialects import definition_of
from passlens.core.dialects.conventions import TensorNames
from passlens.core.editing.literals import OpCall, array_of
from passlens.core.errors import EditError
from passlens.core.graph import (
    CONTROL,
    NOTHING_KNOWN,
    UNKNOWN,
    Delta,
    Dialect,
    Dim,
    Edge,
    Fact,
    Graph,
    Kind,
    Node,
    Output,
    Tensor,
)
from passlens.core.graph.dims import symbol
from passlens.core.graph.ends import input_node
from passlens.core.limits import MAX_FILE_BYTES, require_within
from passlens.core.rewrite.calls import Calls
from passlens.core.rewrite.draft import Draft
from passlens.core.rewrite.splice import splice
from passlens.core.rewrite.views import NodeView, ValueView
from passlens.core.rewrite.workspace import Workspace

Source = ValueView | NodeView
"""A tensor, or a node standing for its first output."""


class Edit:
    """Records changes and makes none, so views go on showing the graph as it was.

    A node that the edit leaves unread goes with it, and the graph's outputs keep their names.
    New nodes are put beside the anchor, and named after it.
    """

    def __init__(self, space: Workspace, anchor: NodeView) -> None:
        self._space = space
        self._anchor = anchor.record
        self._next_id = space.graph.next_id
        self._names: set[str] = set()
        self.rewired: dict[int, NodeView] = {}
        """The old nodes whose inputs were set one by one, which makes them part of the rewrite."""

    @cached_property
    def _draft(self) -> Draft:
        """Made late, since most rules decline before they record anything."""
        return Draft(self._space.graph)

    @cached_property
    def _calls(self) -> Calls:
        return Calls(self, self._space, self._draft, NodeView(self._space, self._anchor))

    def add(
        self,
        op: str,
        /,
        *inputs: Source | None,
        name: str = "",
        outputs: int = 1,
        dialect: Dialect | None = None,
        opset: str = "",
        **attrs: Any,
    ) -> NodeView:
        """Add an operation. `opset` is for OpenVINO, where each node names its own: "opset4".

        Without one, it gets the first opset that has the op.
        """
        if not isinstance(op, str):
            raise TypeError(f"expected an op's name, not {op!r}; edit.replace_uses takes tensors")
        domain, _, bare = op.rpartition(".")
        node = self._new(bare, Kind.OP, name, outputs, dialect)
        node = replace(node, domain=domain, version=opset, attrs=_attributes(attrs))
        node, self._draft.info = definition_of(node.dialect).builder.new_op(node, self._draft.info)
        self._draft.nodes[node.id] = node
        for port, source in enumerate(inputs):
            if source is not None:
                self._draft.join(Edge(*_tensor(source).value, node.id, port))
        return NodeView(self._space, node)

    def call(
        self,
        op: str,
        /,
        *inputs: Source | ArrayLike | None,
        like: NodeView | None = None,
        outputs: int | None = None,
        **attrs: Any,
    ) -> NodeView:
        """Like `add`, but refuses an op that could not run on these inputs and attributes.

        Numbers become constants of the type that the op needs. `like` is a node of the same op,
        whose other attributes are kept.
        """
        return self._calls.call(OpCall(op, inputs, attrs), like, outputs)

    def swap(self, old: Source, new: Source | ArrayLike) -> None:
        """Put a tensor or a constant in the place of a tensor, or of a whole node.

        Refuses if the type or shape differs, or if the node has another output that is read.
        """
        self._calls.swap(old if isinstance(old, NodeView) else _tensor(old), new)

    def constant(
        self, values: ArrayLike | Tensor, dtype: DTypeLike | None = None, *, name: str = ""
    ) -> ValueView:
        """Add a constant. Python floats become float32 unless a dtype is given."""
        if not isinstance(values, Tensor):
            array = np.asarray(values, dtype)
            typed = dtype is not None or isinstance(values, np.ndarray | np.generic)
            values = Tensor.of(array if typed or array.dtype != float else array.astype("f4"))
        dialect = self._space.graph.info.format
        name = name or f"{self._anchor.label}/const"
        node = replace(
            self._new(
                definition_of(dialect).conventions.constant_op, Kind.CONSTANT, name, 1, dialect
            ),
            data=values,
        )
        self._draft.nodes[node.id] = node
        return NodeView(self._space, node).output

    def input(self, name: str, dtype: DTypeLike, shape: Iterable[Dim | str] | None) -> ValueView:
        """Add an input to the model, after the others. A size may be a name, or -1 for any."""
        at, dialect = self._next_id, self._space.graph.info.format
        stated = Fact.of(np.dtype(dtype), None if shape is None else map(_size, shape))
        attrs = definition_of(dialect).builder.input_attrs(stated)
        node = replace(input_node(at, dialect, self._unique(name), stated), attrs=attrs, order=at)
        self._next_id += 1
        self._draft.nodes[at] = node
        return NodeView(self._space, node).output

    def replace_uses(self, old: Source, new: Source) -> None:
        """Make everything that read `old` before this edit read `new`."""
        old, new = _tensor(old), _tensor(new)
        for edge in list(self._draft.out_edges(old.producer.id)):
            if edge.source_port == old.port and edge.target in self._space.graph:
                self._draft.cut(edge)
                self._draft.join(Edge(*new.value, edge.target, edge.target_port))

    def replace(
        self, old: NodeView, op: str, /, *inputs: Source | None, **options: Any
    ) -> NodeView:
        """Add an operation, as `add` does, that takes over a node's name and all its readers."""
        options.setdefault("outputs", len(_node(old).outputs))
        new = self.add(op, *inputs, **options)
        self.substitute(old, new)
        return NodeView(self._space, self._draft[new.id])

    def substitute(self, old: NodeView, new: Source) -> None:
        """Let a node that this edit added take over a node's name and all its readers."""
        node = _tensor(new).producer
        for before, after in zip(_node(old).outputs, node.outputs, strict=False):
            self.replace_uses(before, after)
        for edge in list(self._draft.out_edges(old.id)):
            if edge.source_port == CONTROL:
                self._draft.cut(edge)
                self._draft.join(edge._replace(source=node.id))
        if node.id in self._space.graph or next(self._draft.out_edges(old.id), None):
            return  # the old node stays for somebody, and so does its name
        record, was = self._draft[node.id], old.record
        outputs = [*was.outputs[: len(record.outputs)], *record.outputs[len(was.outputs) :]]
        name = was.name if record.kind is Kind.OP else outputs[0].name or was.name
        self._change(node, name=name, outputs=tuple(outputs), scope=was.scope, order=was.order)

    def splice(self, old: NodeView, fragment: Graph) -> None:
        """Replace a node by a graph, bodies and all. Inputs and outputs are paired by position."""
        splice(self._draft, self._draft[_node(old).id], fragment, self._next_id, self._unique)
        self._next_id += fragment.next_id

    def set_input(self, node: NodeView, port: int, source: Source | None) -> None:
        """Connect one input to another tensor, or with None leave it out."""
        if _node(node).id in self._space.graph:
            self.rewired[node.id] = node
        for edge in list(self._draft.in_edges(node.id)):
            if edge.target_port == port:
                self._draft.cut(edge)
        if source is not None:
            self._draft.join(Edge(*_tensor(source).value, node.id, port))

    def set_control(self, first: NodeView, then: NodeView, waits: bool) -> None:
        """Add or remove the control edge on which `then` waits for `first`."""
        edge = Edge(_node(first).id, CONTROL, _node(then).id, CONTROL)
        if waits:
            self._draft.join(edge)
        elif edge in self._draft.in_edges(then.id):
            self._draft.cut(edge)

    def set_attrs(self, node: NodeView, /, **attrs: Any) -> None:
        """Set attributes. None removes one."""
        merged = {**self._draft[_node(node).id].attrs, **_attributes(attrs)}
        removed = {name for name, value in attrs.items() if value is None}
        self._change(node, attrs={k: v for k, v in merged.items() if k not in removed})

    def rename(self, node: NodeView, name: str) -> None:
        """Give a node another name, with a number if that is taken. Its tensors keep theirs."""
        self._change(_node(node), name=self._unique(name))

    def remove(self, node: NodeView) -> None:
        """Remove a node. The edit is rejected if anything still reads it at the end."""
        self._draft.doomed.append(_node(node).id)

    def freeze(self, node: NodeView, values: ArrayLike | None = None) -> None:
        """Make an input of the model a constant, with these values or else its default.

        One number fills an input whose shape is known.
        """
        if values is not None:
            self._fix(node, values)
            return
        if _node(node).kind is not Kind.INPUT or node.record.data is None:
            raise EditError(f"{node.name} is no input with a default value")
        self._change(
            node, op=definition_of(node.dialect).conventions.constant_op, kind=Kind.CONSTANT
        )

    def hoist(self, node: NodeView) -> None:
        """Move a node out of its body, to beside the anchor."""
        record, graph = self._draft[_node(node).id], self._space.graph

        def own(name: str) -> str:
            # Sibling bodies may use one name, which is a clash outside them.
            return self._unique(name) if graph.name_count(name) > 1 else name

        outputs = tuple(replace(output, name=own(output.name)) for output in record.outputs)
        self._change(node, scope=self._anchor.scope, name=own(record.name), outputs=outputs)

    def set_model(self, **fields: Any) -> None:
        """Change the model's `layout` or `opsets`."""
        self._draft.info = replace(self._draft.info, **fields)

    def delta(self) -> Delta:
        """The recorded changes. Raises EditError if they would break the graph."""
        draft = self._draft
        for at in dict.fromkeys((*draft.nodes, *self.rewired)):
            if draft[at].kind is Kind.OP:
                definition_of(draft[at].dialect).builder.complete(draft, at)
        return definition_of(draft.info.format).builder.finished(draft.finish(), draft.graph)

    def _fix(self, node: NodeView, values: ArrayLike) -> None:
        record = _node(node).record
        if record.kind is not Kind.INPUT or record.scope is not None:
            raise EditError(f"{node.name} is no input of the model")
        stated = record.outputs[0].stated or NOTHING_KNOWN
        if stated.container:
            raise EditError(f"the input {node.name} is not a tensor")
        array = array_of(values, stated.dtype)
        if array.ndim == 0 and stated.shape and (sizes := stated.shape.static):
            require_within(node.name, math.prod(sizes) * array.itemsize, MAX_FILE_BYTES, "bytes")
            array = np.full(sizes, array)
        if stated.contradicts(given := Fact.of(array.dtype, array.shape)):
            raise EditError(f"{node.name} is {stated}, so it cannot be {given}")
        constant = self.constant(array).producer
        self.substitute(node, constant)
        kept = replace(self._draft[constant.id].outputs[0], stated=given)
        self._change(constant, outputs=(kept,))
        self.remove(node)

    def _change(self, node: NodeView, **fields: Any) -> None:
        self._draft.nodes[node.id] = replace(self._draft[node.id], **fields)

    def _new(self, op: str, kind: Kind, name: str, outputs: int, dialect: Dialect | None) -> Node:
        anchor = self._anchor
        dialect = dialect or anchor.dialect
        name = self._unique(name or f"{anchor.label}/{op}")
        tensors = [""] * outputs
        if definition_of(dialect).conventions.tensor_names is TensorNames.REQUIRED:
            numbered = (self._unique(f"{name}_output_{port}") for port in range(outputs))
            tensors = [name] if kind is Kind.CONSTANT else list(numbered)
        self._next_id += 1
        return Node(
            self._next_id - 1,
            op,
            dialect,
            name,
            kind,
            outputs=tuple(map(Output, tensors)),
            scope=anchor.scope,
            order=anchor.order,
        )

    def _unique(self, wish: str) -> str:
        name, tries = wish, 0
        while name in self._names or self._space.graph.name_count(name):
            tries += 1
            # Counting up one by one would be quadratic where thousands of nodes share a name.
            name = f"{wish}_{tries if tries < 10 else self._next_id + tries}"
        self._names.add(name)
        return name


def _size(size: Dim | str) -> Dim:
    if isinstance(size, str):
        return symbol(size)
    return UNKNOWN if isinstance(size, int) and size < 0 else size


def _node(node: object) -> NodeView:
    if isinstance(node, ValueView):
        raise TypeError(f"expected a node, but {node} is a tensor; its node is .producer")
    if not isinstance(node, NodeView):
        raise TypeError(f"expected a node, not {node!r}")
    return node


def _tensor(source: Source) -> ValueView:
    if isinstance(source, NodeView):
        return source.output
    if isinstance(source, list | tuple) and any(isinstance(each, Source) for each in source):
        raise TypeError(f"expected a tensor or a node, not the list {source!r}; unpack it with *")
    if not isinstance(source, ValueView):
        raise TypeError(f"expected a tensor or a node, not {source!r}; edit.constant makes one")
    return source


def _attributes(attrs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _frozen(value) for name, value in attrs.items() if value is not None}


def _frozen(value: Any) -> Any:
    if isinstance(value, Source):
        raise TypeError(f"{value} cannot be an attribute; inputs are given by position")
    if isinstance(value, dict | set):
        raise TypeError(f"{value!r} cannot be an attribute; give each as a keyword, as in axis=1")
    if isinstance(value, type) and issubclass(value, np.generic):
        return np.dtype(value)
    if isinstance(value, np.ndarray):
        return Tensor.of(value)
    if type(value) in (list, tuple, range):
        return tuple(map(_frozen, value))
    return value.item() if isinstance(value, np.generic) else value
