"""The read-only graph that rules see. Reads are recorded, to tell when a match is stale."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from passlens.core.dialects.registry import definition_of
from passlens.core.graph import (
    CONTROL,
    NOTHING_KNOWN,
    Array,
    Dialect,
    Dim,
    DType,
    Fact,
    Kind,
    Layout,
    ModelInfo,
    Node,
    Scope,
    Shape,
    Value,
)
from passlens.core.graph.bodies import opsets_at
from passlens.core.inference.call import Call, Inferred
from passlens.core.rewrite.outcome import refuse
from passlens.core.rewrite.tracking import readers_key
from passlens.core.rewrite.workspace import ALL_NODES, GROWTH, Workspace


class NodeView:
    """A node. One that an edit has only just added has outputs, but nothing is known about them."""

    __slots__ = ("_space", "id", "record")

    def __init__(self, space: Workspace, record: Node) -> None:
        self._space = space
        self.record = record
        self.id = record.id
        space.tracker.reads.add(record.id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NodeView) and self.id == other.id

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return self.name

    @property
    def op(self) -> str:
        """The op as patterns spell it: `Relu`, but `com.microsoft.Gelu`."""
        return self.record.full_op

    @property
    def name(self) -> str:
        return self.record.label

    @property
    def kind(self) -> Kind:
        return self.record.kind

    @property
    def dialect(self) -> Dialect:
        return self.record.dialect

    @property
    def version(self) -> str:
        """The opset that the node names, if its dialect has nodes do so: "opset4"."""
        return self.record.version

    @property
    def scope(self) -> Scope | None:
        """The body that holds the node, if any does."""
        return self.record.scope

    @property
    def attrs(self) -> Mapping[str, Any]:
        """The attributes that the file gives; defaults are not filled in."""
        self._require_fixed(*self.record.attrs)
        return dict(self.record.attrs)

    def attr(self, name: str, default: Any = None) -> Any:
        self._require_fixed(name)
        return self.record.attrs.get(name, default)

    def setting(self, name: str) -> Any:
        """An attribute as a plain value in any dialect, or the op's default, or else None."""
        catalogue, found = definition_of(self.dialect).catalogue, self.attr(name)
        return catalogue.plain(name, catalogue.default(self, name) if found is None else found)

    def _require_fixed(self, *names: str) -> None:
        references = self.record.references if self.record.scope else {}
        for name in names if references else ():
            if name in references:
                refuse(f"each call of the function sets {name} of {self.name}")

    def attr_ints(self, name: str) -> tuple[int, ...]:
        """A list attribute, which IR spells as text: "1, 2". Empty if it is not set."""
        self._require_fixed(name)
        return self.record.attr_ints(name)

    @property
    def graph(self) -> GraphView:
        return GraphView(self._space, self.record)

    @property
    def inputs(self) -> list[ValueView | None]:
        """None stands for an optional input that is left out."""
        space, graph = self._space, self._space.graph
        return [
            value and ValueView(NodeView(space, graph[value.node]), value.port)
            for value in graph.inputs(self.id)
        ]

    def optional_input(self, port: int) -> ValueView | None:
        graph = self._space.graph
        values = graph.inputs(self.id)
        value = values[port] if port < len(values) else None
        return value and ValueView(NodeView(self._space, graph[value.node]), value.port)

    def input(self, port: int = 0) -> ValueView:
        """Refuses if the node has no such input."""
        return self.optional_input(port) or refuse(f"{self.name} has no input {port}")

    @property
    def control_inputs(self) -> list[NodeView]:
        return _views(self._space, self._space.graph.control_inputs(self.id))

    @property
    def control_outputs(self) -> list[NodeView]:
        """The nodes that wait for this one on a control edge."""
        space = self._space
        space.tracker.reads.add(readers_key(self.id))
        edges = space.graph.out_edges(self.id)
        return _views(space, [edge.target for edge in edges if edge.source_port == CONTROL])

    @property
    def outputs(self) -> list[ValueView]:
        return [ValueView(self, port) for port in range(len(self.record.outputs))]

    @property
    def output(self) -> ValueView:
        return ValueView(self, 0)

    @property
    def is_read(self) -> bool:
        """Whether anything depends on this node, by a tensor or by a control edge."""
        self._space.tracker.reads.add(readers_key(self.id))
        return bool(self._space.graph.successors(self.id))

    @property
    def inferred(self) -> Inferred:
        return self._space.seen.of_node(self.id) if self.id in self._space.graph else Inferred()

    @property
    def call(self) -> Call:
        """The node with the facts about its inputs, as inference functions take it."""
        self._require_fixed(*self.record.attrs)
        facts = [value.fact if value else None for value in self.inputs]
        return Call(self.record, facts, self._space.graph.info, graph=self._space.graph)

    def body(self, name: str) -> list[NodeView]:
        """The nodes directly inside one of this node's bodies, its inputs and outputs included."""
        graph = self._space.graph
        self._space.tracker.reads.add(ALL_NODES)
        scope = Scope(self.id, name)
        return _views(self._space, [n for n in graph.owned_by(self.id) if graph[n].scope == scope])

    def earlier(self, key: Callable[[NodeView], Hashable]) -> NodeView | None:
        """The first node before this one that has the same key and could stand in for it.

        The nodes are indexed once for each function, so define `key` outside the rule.
        A key of None equals nothing.
        """
        space = self._space
        groups = space.groups(key, lambda node: key(NodeView(space, space.graph[node])))
        found = groups.earlier(self.id)
        return None if found is None else NodeView(space, space.graph[found])


class ValueView:
    """A tensor: one output of a node. Each inferred property is None where it is not known."""

    __slots__ = ("port", "producer")

    def __init__(self, producer: NodeView, port: int) -> None:
        self.producer = producer
        self.port = port

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ValueView) and self.value == other.value

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return self.name

    @property
    def value(self) -> Value:
        return Value(self.producer.id, self.port)

    @property
    def name(self) -> str:
        return self.producer.record.tensor_name(self.port)

    @property
    def fact(self) -> Fact:
        record, space = self.producer.record, self.producer._space
        if record.id in space.graph:
            return space.seen.of_node(record.id).output(self.port)
        return NOTHING_KNOWN if record.data is None else Fact.constant(record.data)

    @property
    def dtype(self) -> DType | None:
        return self.fact.dtype

    @property
    def shape(self) -> Shape | None:
        """Sizes are numbers or symbols, and compare equal only if that is proved."""
        return self.fact.shape

    @property
    def rank(self) -> int | None:
        return self.fact.rank

    @property
    def const(self) -> Array | None:
        """The value, if it is the same on every run."""
        return self.fact.const

    @property
    def ints(self) -> tuple[int, ...] | None:
        """The flattened value of a small integer constant."""
        return self.fact.ints

    @property
    def elements(self) -> tuple[Dim, ...] | None:
        """Like `ints`, but the elements may be symbolic sizes."""
        return self.fact.elements

    @property
    def readers(self) -> list[NodeView]:
        """One node for each use, graph outputs and nodes in bodies included."""
        space = self.producer._space
        space.tracker.reads.add(readers_key(self.producer.id))
        return _views(space, [edge.target for edge in space.graph.readers(self.value)])

    def other_reader(self, *besides: NodeView) -> NodeView | None:
        """Any reader that is not one of those given. Quick even if there are thousands."""
        space = self.producer._space
        space.tracker.reads.add(readers_key(self.producer.id))
        ignored = {node.id for node in besides}
        for edge in space.graph.readers(self.value):
            if edge.target not in ignored:
                return NodeView(space, space.graph[edge.target])
        return None

    @property
    def is_output(self) -> bool:
        """Whether the graph, or a body, returns this tensor."""
        space = self.producer._space
        space.tracker.reads.add(readers_key(self.producer.id))
        return space.graph.is_output(self.value)


class GraphView:
    """The whole graph."""

    __slots__ = ("_seen_from", "_space")

    def __init__(self, space: Workspace, seen_from: Node | None = None) -> None:
        self._space = space
        self._seen_from = seen_from

    @property
    def info(self) -> ModelInfo:
        return self._space.graph.info

    @property
    def format(self) -> Dialect:
        return self.info.format

    @property
    def layout(self) -> Layout:
        return self.info.layout

    @property
    def opset(self) -> int:
        """The version of ONNX's standard operators, or 0 if the model uses none."""
        node = self._seen_from
        return (opsets_at(self._space.graph, node) if node else self.info.opsets).get("", 0)

    @property
    def original_weight_bytes(self) -> int:
        return self._space.graph.original_weight_bytes

    @property
    def growth(self) -> int:
        """How many bytes of weights the model has gained since it was read, in whole 4 KB."""
        self._space.tracker.reads.add(GROWTH)
        return self._space.growth

    def nodes(self, *ops: str) -> list[NodeView]:
        """The operations of these types, or all of them, in file order."""
        graph = self._space.graph
        self._space.tracker.reads.add(ALL_NODES)
        if ops:
            ops += tuple(definition_of(self.format).conventions.synonyms(*ops))
            return _views(self._space, [node for op in ops for node in graph.with_op(op)])
        return [NodeView(self._space, node) for node in graph.of_kind(Kind.OP)]


def _views(space: Workspace, nodes: list[int]) -> list[NodeView]:
    return [NodeView(space, node) for node in space.graph.in_order(nodes)]
