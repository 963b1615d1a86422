"""Which ops can be inserted by hand, and with what."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from passlens.core.editing.literals import OpCall
from passlens.core.editing.signature import Signature
from passlens.core.errors import unknown_name
from passlens.core.graph import (
    DType,
    Fact,
    Graph,
    Kind,
    Node,
)


def each_of(ops: str, inputs: int, version: str = "", **attrs: Any) -> dict[str, Signature]:
    """An op with a version must state every attribute, so its samples are also its defaults."""
    arity, defaults = range(inputs, inputs + 1), attrs if version else {}
    return dict.fromkeys(ops.split(), Signature(arity, attrs, defaults=defaults, version=version))


class Catalogue:
    """Knows the ops in `listed`, and takes any other to be like the model's own nodes of that op.

    The inputs of an op in `same_types` all have one type. The constants of the others are axes
    and sizes, of `index_type`.
    """

    index_type: DType = np.dtype(np.int64)
    spare_inputs = 0
    """How many ports past its last a node may be connected at."""
    copies_required_attrs = True
    """Whether a node needs all the attributes that the model's own have."""
    examples = "Relu, Mul(0.5), Softmax(axis=1)"
    """What a user might type."""

    def __init__(
        self, listed: Mapping[str, Signature] | None = None, same_types: Iterable[str] = ()
    ) -> None:
        self.listed = listed or {}
        self.same_types = frozenset(same_types)

    def signature(self, graph: Graph, op: str, like: Node | None = None) -> Signature:
        """`like` is the node that is being changed, if it is not a new one."""
        listed = self.listed.get(op)
        if listed and like is None:
            return listed
        peers = [like] if like else graph.in_order(graph.with_op(op))
        peers = [n for n in peers if n.kind is Kind.OP and (like or n.dialect is graph.info.format)]
        if not peers:
            raise self.unknown_op(graph, op)
        model, counts = peers[0], [len(graph.inputs(peer.id)) for peer in peers]
        attrs = {name: self.sample(value) for name, value in model.attrs.items()}
        # Only a listed attribute is known to have a default.
        required = tuple(name for name in attrs if name[:1] != "_" and self.copies_required_attrs)
        if listed:
            attrs |= listed.attrs
            required = tuple(n for n in required if n not in listed.attrs or listed.version)
        found = Signature(
            range(min(counts), max(counts) + 1), attrs, required, version=model.version
        )
        defaults = {name: value for name, value in model.attrs.items() if name[:1] != "_"}
        gaps = tuple(at for at, value in enumerate(graph.inputs(model.id)) if value is None)
        return replace(found, defaults=defaults, outputs=len(model.outputs), optional_inputs=gaps)

    def unknown_op(self, graph: Graph, op: str) -> Exception:
        return unknown_name("op", op, [*self.listed, *graph.op_counts()])

    def sample(self, value: Any) -> Any:
        """A value of the type that an attribute takes, given what a file holds for it."""
        return value

    def attribute(self, signature: Signature, op: str, name: str, value: Any) -> Any:
        """An attribute in the form in which the dialect's files give it."""
        return signature.attribute(op, name, value)

    def with_literals_named(self, graph: Graph, call: OpCall) -> OpCall:
        """The call, with the operands that the dialect keeps as attributes moved to those."""
        return call

    def type_attrs(self, signature: Signature, op: str, read: Fact) -> Mapping[str, Any]:
        """The attributes in which a new node states the type that it reads."""
        return {}

    def operand_type(
        self, graph: Graph, op: str, port: int, known: Sequence[DType | None], whole: bool
    ) -> DType | None:
        """The type of a constant that is typed in, given those of the other inputs."""
        if op in self.same_types or not whole:
            return next((dtype for dtype in known if dtype is not None), None)
        return self.index_type

    def tied_types(self, node: Node, inputs: Sequence[DType | None]) -> Sequence[DType | None]:
        """The types that must agree for the node to run, where inference does not check that."""
        return inputs if node.op in self.same_types else ()

    def stated(self, attrs: Mapping[str, Any], otherwise: Fact) -> Fact | None:
        """What a node with these attributes must state of its result, if inference needs that."""
        return None

    def restated(self, node: Node, stated: Fact, retyped: bool) -> Fact:
        """What a node can still state of a result, once its inputs have changed."""
        return Fact(None if retyped else stated.dtype)
