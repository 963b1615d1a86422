"""Turns a ModelProto into a graph. What the graph has no field for is kept as bytes."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnx
from google.protobuf.message import Message

from passlens.core import limits
from passlens.core.dialects.onnx.files.attributes import BODY_TYPES, bodies_of, decode
from passlens.core.dialects.onnx.files.functions import domain_of, function_name, key_of
from passlens.core.dialects.onnx.files.types import dtype_of, fact_of
from passlens.core.dialects.onnx.files.weights import WeightSource
from passlens.core.errors import ModelError, unknown_name
from passlens.core.graph import (
    BODY,
    Dialect,
    Edge,
    Fact,
    Graph,
    Kind,
    ModelInfo,
    Node,
    Opaque,
    Output,
    Scope,
    Tensor,
    Value,
)
from passlens.core.graph.bodies import DEFAULT, OPSET, add_functions, scope_of

M = TypeVar("M", bound=Message)

_NUMBER_CONSTANTS = {
    "value_int": np.int64,
    "value_ints": np.int64,
    "value_float": np.float32,
    "value_floats": np.float32,
}
_HOLD_TENSORS = (
    onnx.AttributeProto.TENSORS,
    onnx.AttributeProto.SPARSE_TENSOR,
    onnx.AttributeProto.SPARSE_TENSORS,
)
_NAME = attrgetter("name")
_CONTENTS = ("node", "initializer", "sparse_initializer", "input", "output")


def from_proto(
    model: onnx.ModelProto, path: Path = Path("model.onnx"), outputs: Sequence[str] = ()
) -> Graph:
    """`path` names the model in messages, and says where its external weights are."""
    if not model.HasField("graph"):
        raise ModelError(f"{path} is cut off, or is not an ONNX model: it holds no graph")
    if not model.opset_import and model.ir_version >= 3:
        raise ModelError(f"{path} is cut off, or is not an ONNX model: it names no opset")
    reader = _Reader(path, weights_are_inputs=model.ir_version < 4)
    try:
        rest = _copy_without(model, ["graph", "functions"])
        rest.graph.CopyFrom(reader.read_graph(model.graph, None, ChainMap(), outputs))
        reader.connect()
        for part in rest.training_info:
            reader.weights.embed(part)
        functions = [read_function(each, path, reader.weights) for each in model.functions]
    except UnicodeDecodeError as error:
        raise ModelError(f"{path} is damaged: {error.object[:60]!r} is not UTF-8") from error
    opsets = {domain_of(entry): entry.version for entry in model.opset_import} or {"": 1}
    info = ModelInfo(Dialect.ONNX, opsets=opsets, native=rest.SerializeToString())
    graph = Graph(info, reader.nodes, reader.edges)
    add_functions(graph, functions, path)
    graph.files |= reader.weights.files
    return graph


def read_function(
    proto: onnx.FunctionProto, path: Path = Path("the model"), weights: WeightSource | None = None
) -> Graph:
    """The function is node 0, and the rest is its body."""
    reader = _Reader(path, weights_are_inputs=False)
    reader.weights = weights or reader.weights
    reader.read_function(proto)
    reader.connect(scope_of(reader.nodes[0]))
    return Graph(ModelInfo(Dialect.ONNX), reader.nodes, reader.edges)


def unpack_functions(info: ModelInfo) -> tuple[ModelInfo, list[Graph]]:
    model = onnx.ModelProto.FromString(info.native)
    functions = [read_function(each) for each in model.functions]
    if not functions:
        return info, []
    rest = _copy_without(model, ["functions"])
    return replace(info, native=rest.SerializeToString()), functions


def from_nodes(
    nodes: Iterable[onnx.NodeProto],
    inputs: Iterable[str],
    outputs: Iterable[str],
    opsets: Mapping[str, int],
) -> Graph:
    """A fragment for `Edit.splice`."""
    graph = onnx.GraphProto(
        node=nodes,
        input=[onnx.ValueInfoProto(name=name) for name in inputs],
        output=[onnx.ValueInfoProto(name=name) for name in outputs],
    )
    reader = _Reader(Path("it"), weights_are_inputs=False)
    reader.read_graph(graph, None, ChainMap())
    reader.connect()
    return Graph(ModelInfo(Dialect.ONNX, opsets=opsets), reader.nodes, reader.edges)


class _Reader:
    def __init__(self, path: Path, weights_are_inputs: bool) -> None:
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []
        self._path = path
        self.weights = WeightSource(path)
        self._weights_are_inputs = weights_are_inputs
        self._reads: list[tuple[int, Sequence[str], ChainMap[str, Value]]] = []

    def read_graph(
        self,
        graph: onnx.GraphProto,
        scope: Scope | None,
        outer: ChainMap[str, Value],
        chosen: Sequence[str] = (),
    ) -> onnx.GraphProto:
        """Add a graph's nodes, and return the rest of it."""
        names = outer.new_child()
        coming = len(graph.node) + len(graph.initializer) + len(graph.input) + len(graph.output)
        limits.require_within(self._path, len(self.nodes) + coming, limits.MAX_NODES, "nodes")
        depth = len(outer.maps) - 1
        limits.require_within(self._path, depth, limits.MAX_BODY_DEPTH, "levels of nested bodies")
        stated = {value.name: value for value in (*graph.output, *graph.value_info)}
        rest = _copy_without(graph, _CONTENTS)
        weights = {proto.name: proto for proto in graph.initializer}
        if any(value.name in weights for value in graph.input):  # the two orders may differ
            rest.initializer.extend(onnx.TensorProto(name=name) for name in weights)
        for value in graph.input:
            default = weights.pop(value.name, None)
            data = None if default is None else self.weights.tensor(default)
            fixed = data is not None and self._weights_are_inputs
            op, kind = ("Initializer", Kind.CONSTANT) if fixed else ("Input", Kind.INPUT)
            self._define(names, self._add(op, kind, value.name, (_typed(value),), scope, data=data))
        for name, proto in weights.items():
            data = self.weights.tensor(proto)
            node = self._add("Initializer", Kind.CONSTANT, name, (Output(name),), scope, data=data)
            self._define(names, node)
        for sparse in graph.sparse_initializer:
            name = sparse.values.name
            output = Output(name, Fact.of(dtype_of(sparse.values.data_type), sparse.dims))
            native = self._self_contained(sparse).SerializeToString()
            node = self._add(
                "SparseInitializer", Kind.CONSTANT, name, (output,), scope, native=native
            )
            self._define(names, node)
        for each in graph.node:
            self._read_node(each, scope, names, stated)
        for name in chosen:
            if name not in names:
                raise unknown_name("tensor", name, names)
        kept = [
            stated.get(name) or onnx.ValueInfoProto(name=name) for name in dict.fromkeys(chosen)
        ]
        for value in kept or graph.output:
            end = self._add("Output", Kind.OUTPUT, value.name, (_typed(value),), scope)
            self._reads.append((end.id, [value.name], names))
            if scope is not None:
                self.edges.append(Edge(end.id, BODY, scope.owner, BODY))
        return rest

    def read_function(self, proto: onnx.FunctionProto) -> None:
        rest = self._self_contained(_copy_without(proto, ["node", "input", "output"]))
        attrs: dict[str, Any] = {OPSET + domain_of(e): e.version for e in proto.opset_import}
        attrs |= {DEFAULT + a.name: decode(a, self.weights.tensor) for a in rest.attribute_proto}
        if proto.attribute:
            attrs["attributes"] = tuple(proto.attribute)
        if any(isinstance(part, bytes) for part in key_of(proto)):
            raise ModelError(f"{self._path} is damaged: the name {proto.name!r} is not UTF-8")
        function = self._add(
            "Function",
            Kind.FUNCTION,
            function_name(key_of(proto)),
            (Output(),),
            None,
            attrs=attrs,
            native=rest.SerializeToString(),
            isolated=True,
        )
        stated = {value.name: value for value in proto.value_info}
        inputs, outputs = (
            [stated.get(name) or onnx.ValueInfoProto(name=name) for name in names]
            for names in (proto.input, proto.output)
        )
        body = onnx.GraphProto(
            node=proto.node, input=inputs, output=outputs, value_info=proto.value_info
        )
        self.read_graph(body, scope_of(function), ChainMap())

    def connect(self, scope: Scope | None = None) -> None:
        """Join readers to producers, now that all are known. Files need not be sorted."""
        missing: dict[str, Value] = {}
        for reader, inputs, names in self._reads:
            own = names.maps[0]
            for port, name in enumerate(inputs):
                if not name:
                    continue
                value = own.get(name) or names.get(name) or missing.get(name)
                if value is None:
                    gap = self._add("Missing", Kind.MISSING, name, (Output(name),), scope)
                    value = missing[name] = Value(gap.id)
                self.edges.append(Edge(*value, reader, port))

    def _read_node(
        self,
        proto: onnx.NodeProto,
        scope: Scope | None,
        names: ChainMap[str, Value],
        stated: dict[str, onnx.ValueInfoProto],
    ) -> None:
        outputs = tuple(
            [Output(n, fact_of(stated[n].type) if n in stated else None) for n in proto.output[:]]
        )
        node = self._add(proto.op_type, Kind.OP, proto.name, outputs, scope)
        inputs = proto.input[:]
        self._reads.append((node.id, inputs, names))
        self._define(names, node)
        usual = bool(inputs) + bool(outputs) + bool(node.name) + 1
        if len(proto.ListFields()) == usual and (not inputs or inputs[-1]):
            return
        rest = _copy_without(proto, ["output", "attribute"])
        attrs = {}
        for attribute in proto.attribute:
            if attribute.type in BODY_TYPES and not attribute.ref_attr_name:
                kept = rest.attribute.add(name=attribute.name, type=attribute.type)
                for name, body in bodies_of(attribute):
                    shell = self.read_graph(body, Scope(node.id, name), names)
                    (kept.g if attribute.HasField("g") else kept.graphs.add()).CopyFrom(shell)
            else:
                if attribute.type in _HOLD_TENSORS:
                    attribute = self._self_contained(attribute)
                attrs[attribute.name] = decode(attribute, self.weights.tensor)
                large = attribute.HasField("t")
                rest.attribute.append(_copy_without(attribute, ["t"]) if large else attribute)
        domain = domain_of(proto)
        is_constant = node.op == "Constant" and not domain and not inputs and len(outputs) == 1
        data = _constant(attrs) if is_constant else None
        self.nodes[node.id] = Node(
            node.id,
            node.op,
            Dialect.ONNX,
            node.name,
            Kind.OP if data is None else Kind.CONSTANT,
            attrs,
            outputs,
            domain,
            scope=scope,
            order=node.order,
            data=data,
            native=rest.SerializeToString(),
        )

    def _self_contained(self, message: M) -> M:
        self.weights.embed(copy := _copy_without(message, ()))
        return copy

    def _add(
        self,
        op: str,
        kind: Kind,
        name: str,
        outputs: tuple[Output, ...],
        scope: Scope | None,
        **fields: Any,
    ) -> Node:
        if bytes in map(type, (op, name, *map(_NAME, outputs))):  # how protobuf gives bad text
            raise ModelError(f"{self._path} is damaged: the name {name!r} is not UTF-8")
        at = len(self.nodes)
        node = Node(
            at, op, Dialect.ONNX, name, kind, outputs=outputs, scope=scope, order=at, **fields
        )
        self.nodes.append(node)
        return node

    def _define(self, names: ChainMap[str, Value], node: Node) -> None:
        own = names.maps[0]
        for port, output in enumerate(node.outputs):
            if output.name in own:
                raise ModelError(f'{self._path} defines the tensor "{output.name}" twice')
            if output.name:
                own[output.name] = Value(node.id, port)


def _constant(attrs: dict[str, Any]) -> Tensor | None:
    for name, value in attrs.items():
        if isinstance(value, Tensor):
            return value
        if name in _NUMBER_CONSTANTS and not isinstance(value, Opaque):
            return Tensor.of(np.array(value, _NUMBER_CONSTANTS[name]))
    return None


def _typed(value: onnx.ValueInfoProto) -> Output:
    return Output(value.name, fact_of(value.type), value.SerializeToString())


def _copy_without(message: M, fields: Collection[str]) -> M:
    """Copy a message without touching the fields left out, which may hold gigabytes."""
    return type(message)(**{f.name: v for f, v in message.ListFields() if f.name not in fields})
