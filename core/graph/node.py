"""The immutable parts of a graph."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import Any, NamedTuple

from passlens.core.dialects.registry import definition_of, is_registered
from passlens.core.graph.fact import Fact
from passlens.core.graph.tensor import Tensor


class Dialect(StrEnum):
    """A family of operations. `Dialect(name)` also gives one that an installed package adds."""

    ONNX = "onnx"
    TENSORFLOW = "tensorflow"
    OPENVINO = "openvino"
    TORCH = "torch"
    TFLITE = "tflite"

    @classmethod
    def _missing_(cls, value: object) -> Dialect | None:
        if not isinstance(value, str) or not is_registered(value):
            return None
        added = str.__new__(cls, value)
        added._name_, added._value_ = value.upper(), value
        return _ADDED.setdefault(value, added)

    def __reduce_ex__(self, protocol: object) -> tuple[type[Dialect], tuple[str]]:
        """By value. Python 3.11.2 pickles a member by its name, which an added one lacks."""
        return Dialect, (self.value,)


_ADDED: dict[str, Dialect] = {}


class Layout(StrEnum):
    NCHW = "NCHW"
    NHWC = "NHWC"


class Kind(Enum):
    OP = "op"
    INPUT = "input"
    OUTPUT = "output"
    CONSTANT = "constant"
    MISSING = "missing"  # stands for a tensor that a broken model reads but never defines
    FUNCTION = "function"  # a definition: it owns one body, and operations call it by its name

    __hash__ = object.__hash__  # Enum's own is written in Python


class Value(NamedTuple):
    """One output of a node."""

    node: int
    port: int = 0


CONTROL = -1
"""Both ports of an edge that orders two nodes and carries no tensor."""
BODY = -2
"""Both ports of the edge from a body's output node to the If or Loop that owns the body."""


class Edge(NamedTuple):
    source: int
    source_port: int
    target: int
    target_port: int

    @property
    def value(self) -> Value:
        return Value(self.source, self.source_port)

    @property
    def carries_data(self) -> bool:
        return self.target_port >= 0


class Scope(NamedTuple):
    """A body: the node that owns it, and the attribute that holds it."""

    owner: int
    name: str


@dataclass(frozen=True, slots=True)
class Opaque:
    """An attribute with no plain Python form: the format's own bytes, and text to show."""

    data: bytes
    text: str

    def __repr__(self) -> str:
        return self.text

    @property
    def reference(self) -> str:
        """For `@slope` it is `slope`: each call of the enclosing function gives the value."""
        return self.text[1:] if self.text.startswith("@") else ""


@dataclass(frozen=True, slots=True)
class Output:
    """A node's output: the tensor's name and the type that the file states, if it has them."""

    name: str = ""
    stated: Fact | None = None
    native: bytes = b""


@dataclass(frozen=True, slots=True)
class Node:
    """An operation, input, output or constant. Its connections are the graph's edges.

    An attribute is a number, text, bytes, a dtype, shape, `Tensor` or `Opaque`, or a tuple of them.
    `order` is the place in the file; a new node takes the place of the one that it came from.
    `data` is a constant's value or an input's default. An output node holds the name by which
    users fetch the tensor, and the stated type in its one `Output`.
    `native` is whatever else the file said about the node, for the format's writer alone.
    The bodies of an `isolated` node read nothing from outside, but through their own inputs.
    """

    id: int
    op: str
    dialect: Dialect
    name: str = ""
    kind: Kind = Kind.OP
    attrs: Mapping[str, Any] = field(default_factory=dict)
    outputs: tuple[Output, ...] = (Output(),)
    domain: str = ""  # ONNX's operator domain; empty for the standard one
    version: str = ""  # IR's "opset4"
    scope: Scope | None = None
    order: int = 0
    data: Tensor | None = None
    native: bytes = b""
    isolated: bool = False

    @property
    def references(self) -> dict[str, str]:
        """The attributes that each call sets, with the names under which it does."""
        attrs = self.attrs.items()
        return {k: v.reference for k, v in attrs if isinstance(v, Opaque) and v.reference}

    @property
    def full_op(self) -> str:
        """The op as patterns spell it: `Relu`, but `com.microsoft.Gelu`."""
        return f"{self.domain}.{self.op}" if self.domain else self.op

    @property
    def label(self) -> str:
        """What messages call the node, even if it has no name."""
        if self.name:
            return self.name
        for output in self.outputs:
            if output.name:
                return output.name
        return f"{self.op}#{self.id}"

    def attr_ints(self, name: str) -> tuple[int, ...]:
        """A list attribute, which IR spells as text: "1, 2". Empty if it is not set."""
        found = self.attrs.get(name, ())
        items = found.replace(",", " ").split() if isinstance(found, str) else found
        return (items,) if isinstance(items, int) else tuple(map(int, items))

    def tensor_name(self, port: int) -> str:
        name = self.outputs[port].name if port < len(self.outputs) else ""
        return name or (f"{self.label}:{port}" if port else self.label)

    @property
    def place(self) -> tuple[int, int]:
        """A sort key that follows the file."""
        return self.order, self.id

    @property
    def closes_loop(self) -> bool:
        """Whether this node's result goes back to the top of a loop that has no body."""
        return self.op in definition_of(self.dialect).conventions.loop_ends


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """The fields of a model that belong to no node. `native` is for the format's writer."""

    format: Dialect
    layout: Layout = Layout.NCHW
    opsets: Mapping[str, int] = field(default_factory=dict)
    native: bytes = b""
    drops_uncalled_functions: bool = False  # when it is saved
