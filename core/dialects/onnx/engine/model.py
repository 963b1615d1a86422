"""The smallest ModelProto that computes a cut-out. Unlike a saved model, it keeps no names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import onnx

from passlens.core.dialects.onnx.files.attributes import bodies_of
from passlens.core.dialects.onnx.files.functions import with_bodies
from passlens.core.dialects.onnx.files.types import type_of
from passlens.core.dialects.onnx.files.weights import WeightSink
from passlens.core.dialects.onnx.files.writer import function_protos, node_proto
from passlens.core.errors import ModelError
from passlens.core.graph import NOTHING_KNOWN, Dialect, Graph, Kind, Node, Scope, Value, topological
from passlens.core.verify.engines.seeds import seed_for

# It allows all that older versions do, and onnxruntime takes newer types under it too.
_IR_VERSION = 10
_RANDOM = frozenset(
    {"Bernoulli", "Multinomial"}
    | {f"Random{law}{like}" for law in ("Normal", "Uniform") for like in ("", "Like")}
)


def name_of(value: Value) -> str:
    return f"t{value.node}_{value.port}"


class RunnableModel:
    """`inputs` are the nodes to feed. `random` is whether any op draws random numbers."""

    def __init__(self, graph: Graph, outputs: Sequence[Value]) -> None:
        self._graph = graph
        self._sink = WeightSink()
        self._members: defaultdict[Scope | None, list[Node]] = defaultdict(list)
        for node in map(graph.__getitem__, topological(graph)):
            self._members[node.scope].append(node)
        self.inputs = self._of_kind(None, Kind.INPUT)
        self.random = False
        self.proto = model = onnx.ModelProto(ir_version=_IR_VERSION)
        self._fill(model.graph, None)
        for value in outputs:
            model.graph.output.add(name=name_of(value))
        model.functions.extend(function_protos(graph, graph.functions.values()))
        opsets: dict[str, int] = {}
        for function in model.functions:
            opsets |= {entry.domain: entry.version for entry in function.opset_import}
            # Counting only these keeps their seeds when a step removes some other node.
            for at, inner in enumerate(filter(_may_draw, with_bodies(function.node))):
                self._seed(inner, (function.name, at))
        for domain, version in {**opsets, **graph.info.opsets}.items():
            model.opset_import.add(domain=domain, version=version)

    def _of_kind(self, scope: Scope | None, kind: Kind) -> list[Node]:
        return self._graph.in_order(node.id for node in self._members[scope] if node.kind is kind)

    def _fill(self, proto: onnx.GraphProto, scope: Scope | None) -> None:
        proto.name = "cutout"
        for node in self._of_kind(scope, Kind.INPUT):
            _declare(proto.input.add(name=name_of(Value(node.id))), node)
        for node in self._members[scope]:
            if node.kind is Kind.CONSTANT and node.data is not None:
                self._sink.store(node.data, weight := proto.initializer.add())
                weight.name = name_of(Value(node.id))
            elif node.op == "SparseInitializer":
                proto.sparse_initializer.append(onnx.SparseTensorProto.FromString(node.native))
                proto.sparse_initializer[-1].values.name = name_of(Value(node.id))
            elif node.kind in (Kind.OP, Kind.CONSTANT):
                self._add_node(proto, node)

    def _fill_body(self, proto: onnx.GraphProto, scope: Scope) -> None:
        proto.Clear()
        self._fill(proto, scope)
        returned = set()
        for end in self._of_kind(scope, Kind.OUTPUT):
            (value,) = filter(None, self._graph.inputs(end.id))
            source, name = self._graph[value.node], name_of(value)
            if source.scope != scope or source.kind is not Kind.OP or value in returned:
                name = name_of(Value(end.id))
                proto.node.add(op_type="Identity", input=[name_of(value)], output=[name])
            returned.add(value)
            _declare(proto.output.add(name=name), end)

    def _add_node(self, into: onnx.GraphProto, node: Node) -> None:
        graph = self._graph
        if node.dialect is not Dialect.ONNX:
            raise ModelError(f"{node.label} is an operation of {node.dialect}, not of ONNX")
        into.node.append(node_proto(node, graph.info.opsets.get(node.domain, 1), self._sink))
        proto = into.node[-1]
        proto.domain = node.domain
        if graph.name_count(node.name) > 1:
            proto.name = ""
        inputs = [name_of(value) if value else "" for value in graph.inputs(node.id)]
        if not any(proto.input[len(inputs) :]):
            inputs += proto.input[len(inputs) :]
        proto.input[:] = inputs
        for port, output in enumerate(node.outputs):
            value = Value(node.id, port)
            proto.output.append(name_of(value) if output.name or any(graph.readers(value)) else "")
        self._seed(proto, node.order)
        for attribute in proto.attribute:
            for name, body in bodies_of(attribute):
                self._fill_body(body, Scope(node.id, name))

    def _seed(self, proto: onnx.NodeProto, place: object) -> None:
        if not _may_draw(proto):
            return
        self.random = True
        if all(attribute.name != "seed" for attribute in proto.attribute):
            seed = seed_for(place) if proto.op_type == "Dropout" else float(seed_for(place))
            proto.attribute.append(onnx.helper.make_attribute("seed", seed))


def _may_draw(proto: onnx.NodeProto) -> bool:
    may_train = proto.op_type == "Dropout" and len(proto.input) > 2
    return not proto.domain and (may_train or proto.op_type in _RANDOM)


def _declare(proto: onnx.ValueInfoProto, node: Node) -> None:
    if (declared := type_of(node.outputs[0].stated or NOTHING_KNOWN)).WhichOneof("value"):
        proto.type.CopyFrom(declared)
