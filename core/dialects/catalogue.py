"""Which ops can be inserted by hand, and with what."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from passlens.core.dialects.registry import definition_of
from passlens.core.dialects.traits import Trait
from passlens.core.editing.literals import OpCall, quoted
from passlens.core.editing.signature import Signature
from passlens.core.errors import unknown_name
from passlens.core.graph import (
    DType,
    Fact,
    Graph,
    Kind,
    Node,
    Tensor,
)

if TYPE_CHECKING:
    from passlens.core.rewrite import NodeView


class Argument(NamedTuple):
    """An operand, in a dialect that keeps numbers as attributes."""

    name: str
    takes_tensor: bool
    takes_number: bool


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
    symmetric: frozenset[str] = frozenset()
    """Ops that a pattern takes either way round, though no pass may swap their inputs."""
    count_attr = ""
    """The attribute in which an op such as Split states how many outputs it has."""
    defaults: Mapping[str, Any] = MappingProxyType({})
    """What attributes are if a file leaves them out, by "op.name" or by name alone."""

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

    def new_signature(self, graph: Graph, op: str, like: Node | None = None) -> Signature:
        """For a node that a rule adds, which may have the attributes of `like`.

        An op that is not listed starts only with the attributes on which the model's own agree.
        """
        if like is not None and op not in self.listed:
            own, usual = self.signature(graph, op, like), self._peers(graph, op)
            counts = [len(graph.inputs(peer.id)) for peer in usual]
            most = max(counts) if self.is_fixed(own) else 1 << 20
            return replace(own, inputs=range(min(counts) if most < 1000 else 1, most + 1))
        found = self.signature(graph, op)
        if like is not None:
            samples = {name: self.sample(value) for name, value in like.attrs.items()}
            version = like.version or found.version
            return replace(found, attrs={**samples, **found.attrs}, version=version)
        if op in self.listed or not found.defaults:
            return found
        peers = self._peers(graph, op)
        agreed = {
            name: value
            for name, value in found.defaults.items()
            if isinstance(value, np.dtype) or all(p.attrs.get(name) == value for p in peers)
        }
        return replace(found, defaults=agreed)

    def _peers(self, graph: Graph, op: str) -> list[Node]:
        spelled = definition_of(graph.info.format).conventions.spelled(op)
        return [graph[node] for node in {*graph.with_op(op), *graph.with_op(spelled)}]

    def is_fixed(self, signature: Signature) -> bool:
        """Whether an op that is known only from the model's nodes has a fixed number of inputs."""
        return "N" not in signature.attrs and "axis" not in signature.attrs

    def known_ops(self, graph: Graph) -> set[str]:
        """The ops that a pattern may name."""
        definition = definition_of(graph.info.format)
        own = (node.full_op for node in graph.of_kind(Kind.OP))
        found = {*self.listed, *definition.ops.named(~Trait.NONE), *own}
        return found | definition.conventions.synonyms(*found)

    def knows(self, graph: Graph, op: str) -> bool:
        return bool(graph.with_op(op)) or op in self.listed or op in self.known_ops(graph)

    def why_absent(self, graph: Graph, op: str) -> str:
        """Why the model cannot have an op that the dialect does have."""
        return ""

    def can_add(self, graph: Graph, op: str) -> bool:
        spellings = definition_of(graph.info.format).conventions.synonyms(op)
        return any(each in self.listed or graph.with_op(each) for each in (op, *spellings))

    def attribute_names(self, graph: Graph, op: str) -> set[str] | None:
        """Those that the op is known to have, or None if nothing is known."""
        if not self.can_add(graph, op):
            return None
        own = (name for peer in self._peers(graph, op) for name in peer.attrs)
        usual = (key.removeprefix(f"{op}.") for key in self.defaults if key.startswith(f"{op}."))
        return {*self.signature(graph, op).attrs, *own, *usual}

    def canonical(self, graph: Graph, op: str) -> str:
        """The op as patterns spell it, given one of the ways in which people do."""
        return op

    def specified(self, graph: Graph, op: str) -> Signature | None:
        """The op's signature, if it is complete and not just what the model's nodes show."""
        return None

    def default(self, node: NodeView, name: str) -> Any:
        return self.defaults.get(f"{node.op}.{name}", self.defaults.get(name))

    def plain(self, name: str, value: Any) -> Any:
        """An attribute as a number, text, dtype, tuple or array, however the file spells it."""
        if isinstance(value, type):
            return np.dtype(value)
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return value.array if isinstance(value, Tensor) else value

    def given_attribute(self, signature: Signature, op: str, name: str, value: Any) -> Any:
        """Like `attribute`, for a value that is no longer text to be parsed."""
        takes_number = isinstance(signature.attrs.get(name), int | float)
        if takes_number and isinstance(value, np.ndarray) and value.size == 1:
            value = value.item()
        if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim < 2):
            is_tensor = isinstance(signature.attrs.get(name), Tensor)
            value = value if is_tensor else value.tolist()
        if signature.is_open and name not in signature.attrs:
            items = value if isinstance(value, list | tuple) else [value]
            sample: object = "" if isinstance(items and items[0], str) else 0
            sample = 0.0 if any(isinstance(item, float) for item in items) else sample
            signature = replace(signature, attrs={name: (sample,) if items is value else sample})
        return self.attribute(
            signature, op, name, quoted(value) if isinstance(value, str) else value
        )

    def carried(self, attrs: Mapping[str, Any]) -> Mapping[str, Any]:
        """The attributes of a node that still hold for the same op on other inputs."""
        return {name: value for name, value in attrs.items() if name[:1] != "_"}

    def input_attrs(
        self, signature: Signature, op: str, read: Sequence[Fact | None]
    ) -> Mapping[str, Any]:
        """Like `type_attrs`, given all the inputs."""
        return self.type_attrs(signature, op, read[0]) if read and read[0] else {}

    def arguments(self, graph: Graph, op: str, count: int) -> list[Argument]:
        """The first `count` operands, if some may be attributes."""
        return []

    def with_arguments_named(self, graph: Graph, call: OpCall) -> OpCall:
        """Like `with_literals_named`, for a call that has all its operands."""
        return call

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

    def takes_type(self, graph: Graph, op: str, port: int, dtype: DType) -> bool:
        """Whether an input that is tied to no other may be of this type."""
        return False

    def tied_types(self, node: Node, inputs: Sequence[DType | None]) -> Sequence[DType | None]:
        """The types that must agree for the node to run, where inference does not check that."""
        return inputs if node.op in self.same_types else ()

    def stated(self, attrs: Mapping[str, Any], otherwise: Fact) -> Fact | None:
        """What a node with these attributes must state of its result, if inference needs that."""
        return None

    def restated(self, node: Node, stated: Fact, retyped: bool) -> Fact:
        """What a node can still state of a result, once its inputs have changed."""
        return Fact(None if retyped else stated.dtype)
