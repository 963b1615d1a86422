"""The graph in onnx-ir's classes, which is how onnxscript's rules need to see it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import onnx
import onnx_ir as ir
from onnx_ir._core import Usage

from passlens.core.dialects.onnx.files.attributes import BODY_TYPES, bodies_of
from passlens.core.dialects.onnx.files.types import elem_type_of, type_of
from passlens.core.dialects.onnx.files.weights import WeightSink
from passlens.core.dialects.onnx.files.writer import function_protos, node_proto
from passlens.core.graph import NOTHING_KNOWN, Delta, Fact, Kind, Node, Scope, Tensor, Value
from passlens.core.rewrite.tracking import readers_key
from passlens.core.rewrite.workspace import Workspace


class Mirror:
    """Follows a workspace, at a cost that depends only on what changed. Weights stay lazy."""

    def __init__(self, space: Workspace) -> None:
        self.space = space
        self.infers = False
        """Whether tensors show their inferred shapes, and not just those that the file states."""
        self.nodes: dict[int, ir.Node] = {}
        self.ids: dict[ir.Node, int] = {}
        self.new_readers: list[ir.Node] = []
        self._graph = space.graph
        self._records: dict[int, Node] = {}
        self._values: dict[int, list[MirroredValue]] = {}
        self._ends: defaultdict[Scope | None, set[int]] = defaultdict(set)
        self._scopes: dict[Scope | None, ir.Graph] = {}
        self._stale = {node.id for node in space.graph}
        self._info_is_stale = True
        self.model = ir.Model(self.scope(None), ir_version=onnx.IR_VERSION)

    @classmethod
    def of(cls, space: Workspace) -> Mirror:
        """The one that all rules on a workspace share."""
        for listener in space.listeners:
            if isinstance(listener, cls):
                return listener
        space.listeners.append(mirror := cls(space))
        return mirror

    def __call__(self, delta: Delta) -> None:
        self._stale |= delta.touched
        self._info_is_stale |= delta.info is not None
        self._info_is_stale |= any(n.kind is Kind.FUNCTION for n in (*delta.added, *delta.removed))

    def scope(self, scope: Scope | None) -> ir.Graph:
        if scope not in self._scopes:
            name = "main" if scope is None else scope.name
            self._scopes[scope] = ir.Graph([], [], nodes=[], name=name)
        return self._scopes[scope]

    def note_read(self, node: int) -> None:
        """A rule that has got hold of a node can see its inputs too."""
        sources = (value.node for value in self._graph.inputs(node) if value)
        self.space.tracker.reads.update((node, *sources))

    def catch_up(self) -> None:
        graph, tracker = self._graph, self.space.tracker
        if self._info_is_stale:
            self._copy_info()
        stale, self._stale = self._stale, set()
        outer, tracker.reads = tracker.reads, set()  # no rule depends on what is read here
        kept = {n for n in stale if n in graph and self._records.get(n) is graph[n]}
        for node in (stale - kept) & self._records.keys():
            self._drop(self._records.pop(node))
        fresh = graph.in_order(node for node in stale - kept if node in graph)
        for record in fresh:
            self._make(record)
        rewired = kept.union(*([record.id, *graph.successors(record.id)] for record in fresh))
        for node in sorted(rewired & self.nodes.keys()):
            self._connect(node)
        for scope in {graph[node].scope for node in rewired if graph[node].kind is Kind.OUTPUT}:
            self._connect_outputs(scope)
        tracker.reads = outer
        self.new_readers.clear()

    def forget_new_readers(self) -> None:
        """The nodes that a replacement builds count as readers, even if it then gives up."""
        for node in self.new_readers:
            node.resize_inputs(0)
        self.new_readers.clear()

    def _copy_info(self) -> None:
        shell = onnx.ModelProto.FromString(self._graph.info.native)
        protos = function_protos(self._graph, self._graph.functions.values())
        functions = map(ir.serde.deserialize_function, protos)
        self.model = ir.Model(
            self.scope(None), ir_version=shell.ir_version, functions=list(functions)
        )
        self._info_is_stale = False

    def _drop(self, record: Node) -> None:
        home, values = self.scope(record.scope), self._values.pop(record.id, [])
        self._ends[record.scope].discard(record.id)
        if (node := self.nodes.pop(record.id, None)) is not None:
            del self.ids[node]
            node.resize_inputs(0)
            home.remove(node)
        elif values:
            if record.kind is Kind.INPUT:
                home.inputs.remove(values[0])
            if home.initializers.get(record.label) is values[0]:
                del home.initializers[record.label]

    def _make(self, record: Node) -> None:
        self._records[record.id] = record
        if record.kind is Kind.FUNCTION:
            return
        if record.kind is Kind.OUTPUT:
            self._ends[record.scope].add(record.id)
            return
        home = self.scope(record.scope)
        values = [MirroredValue(self, record, port) for port in range(len(record.outputs))]
        self._values[record.id] = values
        if record.kind is Kind.OP or record.op == "Constant":
            attributes, metadata = self._attributes(record), _metadata(record)
            node = ir.Node(
                record.domain, record.op, [], attributes, outputs=values, name=record.label
            )
            node.metadata_props.update(metadata)
            self.nodes[record.id], self.ids[node] = node, record.id
            home.append(node)
            return
        if record.kind is Kind.INPUT:
            home.inputs.append(values[0])
        if values[0].const_value is not None:
            values[0].name = record.label
            home.initializers[record.label] = values[0]

    def _attributes(self, record: Node) -> list[ir.Attr]:
        tensors = {name: v for name, v in record.attrs.items() if isinstance(v, Tensor)}
        light = replace(record, attrs={k: v for k, v in record.attrs.items() if k not in tensors})
        opset = self._graph.info.opsets.get(record.domain, 1)
        found = [ir.AttrTensor(name, _lazy(tensor)) for name, tensor in tensors.items()]
        for each in node_proto(light, opset, WeightSink()).attribute:
            bodies = [self.scope(Scope(record.id, name)) for name, _ in bodies_of(each)]
            if each.type not in BODY_TYPES:
                found.append(ir.serde.deserialize_attribute(each))
            elif each.type == onnx.AttributeProto.GRAPH:
                found.append(ir.AttrGraph(each.name, bodies[0]))
            else:
                found.append(ir.AttrGraphs(each.name, bodies))
        return found

    def _connect(self, node: int) -> None:
        inputs, mirrored = self._graph.inputs(node), self.nodes[node]
        mirrored.resize_inputs(len(inputs))
        for port, value in enumerate(inputs):
            mirrored.replace_input_with(port, value and self._values[value.node][value.port])

    def _connect_outputs(self, scope: Scope | None) -> None:
        home, graph = self.scope(scope), self._graph
        home.outputs.clear()
        for end in graph.in_order(self._ends[scope]):
            for source in filter(None, graph.inputs(end.id)):
                value: ir.Value = self._values[source.node][source.port]
                if graph[source.node].scope != scope:  # a body may only return its own tensors
                    home.append(copy := ir.Node("", "Identity", [value]))
                    value = copy.outputs[0]
                home.outputs.append(value)


class MirroredValue(ir.Value):
    """Notes where a rule looks, so that it is tried again only when something there changes."""

    def __init__(self, mirror: Mirror, record: Node, port: int) -> None:
        data = _lazy(record.data) if record.data is not None and record.data.readable else None
        super().__init__(name=record.outputs[port].name, const_value=data)
        self.source = Value(record.id, port)
        self._mirror = mirror
        self._record = record

    def producer(self) -> ir.Node | None:
        if self.source.node in self._mirror.space.graph:
            self._mirror.note_read(self.source.node)
        return super().producer()

    def uses(self) -> Collection[Usage]:
        self._note_readers()
        return super().uses()

    def consumers(self) -> Sequence[ir.Node]:
        self._note_readers()
        return super().consumers()

    def is_graph_output(self) -> bool:
        self._mirror.space.tracker.reads.add(readers_key(self.source.node))
        return super().is_graph_output()

    @property  # type: ignore[override]
    def shape(self) -> ir.Shape | None:
        if self._shape is not None:
            return self._shape
        return ir.serde.deserialize_type_proto_for_shape(type_of(self._fact()))

    @shape.setter
    def shape(self, shape: ir.Shape | None) -> None:
        self._shape = shape

    @property
    def type(self) -> ir.TypeProtocol | None:
        fact = self._fact()
        if self._type is not None or (fact.dtype is None and not fact.container):
            return self._type
        return ir.serde.deserialize_type_proto_for_type(type_of(fact))

    @type.setter
    def type(self, kind: ir.TypeProtocol | None) -> None:
        self._type = kind

    @property
    def dtype(self) -> ir.DataType | None:
        return None if (kind := self.type) is None else kind.dtype

    @dtype.setter
    def dtype(self, dtype: ir.DataType) -> None:
        self._type = ir.TensorType(dtype)

    def _add_usage(self, use: ir.Node, index: int) -> None:
        self._mirror.new_readers.append(use)
        super()._add_usage(use, index)

    def _fact(self) -> Fact:
        space, record = self._mirror.space, self._record
        space.tracker.reads.add(record.id)
        if record.kind is Kind.CONSTANT and record.data is not None:
            return Fact.of(record.data.dtype, record.data.shape)
        if self._mirror.infers:
            return space.facts(self.source)
        return record.outputs[self.source.port].stated or NOTHING_KNOWN

    def _note_readers(self) -> None:
        mirror = self._mirror
        mirror.space.tracker.reads.add(readers_key(self.source.node))
        for reader in super().consumers():
            if reader in mirror.ids:
                mirror.note_read(mirror.ids[reader])


def _metadata(record: Node) -> dict[str, str]:
    entries = onnx.NodeProto.FromString(record.native).metadata_props
    return {entry.key: entry.value for entry in entries}


def _lazy(tensor: Tensor) -> ir.TensorProtocol:
    def load() -> ir.TensorProtocol:
        array = tensor.array
        if array.dtype == object:
            return ir.StringTensor(array.astype(bytes), shape=ir.Shape(array.shape))
        return ir.tensor(array)

    return ir.LazyTensor(load, ir.DataType(elem_type_of(tensor.dtype)), ir.Shape(tensor.shape))
