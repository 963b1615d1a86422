"""Turns a graph back into a ModelProto.

Some tensors are always saved inside the model, because runtimes may need them to infer shapes:
int32 and int64 constants of up to 1 MiB, and the operands that size a Resize, Upsample, Range or
OneHot. So are sparse tensors, and those in functions or in attributes of ops other than Constant.
"""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Iterable

import onnx

from passlens.core.dialects.onnx.files import functions
from passlens.core.dialects.onnx.files.attributes import (
    BODY_TYPES,
    bodies_of,
    declared_kind,
    encode,
)
from passlens.core.dialects.onnx.files.functions import domain_of, drop_uncalled
from passlens.core.dialects.onnx.files.naming import TensorNames
from passlens.core.dialects.onnx.files.types import fact_of, type_of
from passlens.core.dialects.onnx.files.weights import WeightSink, fits_in_one_file
from passlens.core.errors import ModelError
from passlens.core.formats import FactLookup
from passlens.core.graph import (
    NOTHING_KNOWN,
    Dialect,
    Fact,
    Graph,
    Kind,
    Node,
    Scope,
    Value,
    topological,
)
from passlens.core.graph.bodies import opsets_at, own_opsets, scope_of, with_bodies


def to_proto(
    graph: Graph, facts: FactLookup | None = None, sink: WeightSink | None = None
) -> onnx.ModelProto:
    """With `facts`, stated types that the edits have made wrong are dropped or corrected."""
    if sink is None and not fits_in_one_file(graph):
        raise ModelError(
            "the model is over the 2 GB that ONNX can hold in one piece; "
            "save it as .onnx, which puts the weights in a file beside it"
        )
    model = onnx.ModelProto.FromString(graph.info.native)
    opsets = dict(graph.info.opsets)
    was = {domain_of(entry): entry.version for entry in model.opset_import} or {"": 1}
    if opsets.get("", 0) > was.get("", 0):
        standard = [onnx.helper.make_opsetid("", opsets[""])]
        needed = onnx.helper.find_min_ir_version_for(standard, ignore_unknown=True)
        model.ir_version = max(model.ir_version, needed)
    for entry in model.opset_import:
        domain = domain_of(entry)
        entry.version = graph.info.opsets.get(domain, entry.version)
        opsets.pop(domain, None)
    if model.ir_version >= 3:
        model.opset_import.extend(onnx.helper.make_opsetid(*item) for item in opsets.items())
    writer = _Writer(graph, facts, sink or WeightSink(), model.ir_version < 4)
    writer.fill(model.graph, None, ChainMap())
    model.functions.extend(function_protos(graph, graph.functions.values(), facts))
    if graph.info.drops_uncalled_functions:
        drop_uncalled(model)
    return model


def function_protos(
    graph: Graph, chosen: Iterable[int], facts: FactLookup | None = None
) -> list[onnx.FunctionProto]:
    """Some of the graph's functions, each with its weights inside it."""
    members = with_bodies(graph, list(chosen))
    edges = (edge for member in members for edge in graph.in_edges(member))
    part = Graph(graph.info, map(graph.__getitem__, members), edges)
    writer = _Writer(part, facts, WeightSink(), weights_are_inputs=False)
    return [writer.function(function) for function in part.of_kind(Kind.FUNCTION)]


def node_proto(node: Node, opset: int, sink: WeightSink) -> onnx.NodeProto:
    """A node's op and attributes. Its inputs are those of the file, and its bodies are empty."""
    return _fill_node(onnx.NodeProto(), node, opset, sink)


def _fill_node(proto: onnx.NodeProto, node: Node, opset: int, sink: WeightSink) -> onnx.NodeProto:
    proto.MergeFromString(node.native)
    proto.op_type = node.op
    if node.name or proto.name:
        proto.name = node.name
    if node.domain:
        proto.domain = node.domain
    written = set()
    for at in reversed(range(len(proto.attribute))):
        old = proto.attribute[at]
        written.add(old.name)
        if old.name in node.attrs:
            doc = old.doc_string
            old.CopyFrom(encode(node, old.name, old.type, sink))
            if doc:
                old.doc_string = doc
        elif old.type not in BODY_TYPES:
            del proto.attribute[at]
    for name in node.attrs:
        if name not in written:
            proto.attribute.append(encode(node, name, declared_kind(node, name, opset), sink))
    return proto


class _Writer:
    def __init__(
        self, graph: Graph, facts: FactLookup | None, sink: WeightSink, weights_are_inputs: bool
    ) -> None:
        self._graph = graph
        self._facts = facts
        self._sink = sink
        self._weights_are_inputs = weights_are_inputs
        self._names = TensorNames(graph)
        self._members: defaultdict[Scope | None, list[Node]] = defaultdict(list)
        for node in topological(graph):
            self._members[graph[node].scope].append(graph[node])

    def fill(
        self, proto: onnx.GraphProto, scope: Scope | None, outer: ChainMap[str, Value]
    ) -> None:
        """Put a scope's nodes back into what the reader kept of its graph."""
        members = self._members[scope]
        ends = sorted((n for n in members if n.kind is Kind.OUTPUT), key=lambda n: n.place)
        output_names, copies = self._names.name_outputs(ends, outer)
        visible, returned = outer.new_child(), set(output_names)
        values: dict[str, Value] = {}

        def define(node: Node) -> list[str]:
            names = self._names.define(node, visible, returned)
            for port, name in enumerate(names):
                if name == node.outputs[port].name:
                    values[name] = Value(node.id, port)
            return names

        stored = [node for node in members if self._is_stored(node)]
        self._fill_inputs_and_weights(proto, [(node, define(node)[0]) for node in stored])
        for node in members:
            if node.kind in (Kind.OP, Kind.CONSTANT) and not self._is_stored(node):
                written = self._add_node(proto, node, visible)
                written.output.extend(define(node))
        for value, name in copies:
            proto.node.add(op_type="Identity", input=[self._names[value]], output=[name])
        for end, name in zip(ends, output_names, strict=True):
            proto.output.append(self._declare(end, name))
        if self._facts is not None:
            true = [
                v
                for v in proto.value_info
                if v.name in values
                and self._stated(values[v.name]) in (None, fact_of(v.type))
                and not fact_of(v.type).contradicts(self._facts(values[v.name]))
            ]
            proto.ClearField("value_info")
            proto.value_info.extend(true)

    def function(self, node: Node) -> onnx.FunctionProto:
        proto = onnx.FunctionProto.FromString(node.native)
        body = onnx.GraphProto(value_info=proto.value_info)
        self.fill(body, scope_of(node), ChainMap())
        proto.node.extend(body.node)
        proto.input.extend(value.name for value in body.input)
        proto.output.extend(value.name for value in body.output)
        proto.ClearField("value_info")
        proto.value_info.extend(body.value_info)
        opsets, model = own_opsets(node), self._graph.info.opsets
        for entry in proto.opset_import:
            entry.version = opsets.get(domain_of(entry), entry.version)
        used = {domain_of(inner) for inner in functions.with_bodies(proto.node)}
        for domain in sorted(used.difference(map(domain_of, proto.opset_import)) & model.keys()):
            proto.opset_import.add(domain=domain, version=model[domain])
        return proto

    def _stated(self, value: Value) -> Fact | None:
        return self._graph[value.node].outputs[value.port].stated

    def _is_stored(self, node: Node) -> bool:
        """Whether it goes in the lists of inputs and initializers, and not among the nodes."""
        if node.kind is not Kind.CONSTANT:
            return node.kind is Kind.INPUT
        # Before IR 4 an initializer must be an input, and a body's inputs cannot be added to.
        barred = self._weights_are_inputs and node.scope is not None and not node.outputs[0].native
        if node.scope is not None and self._graph[node.scope.owner].kind is Kind.FUNCTION:
            return False  # a function has no initializers
        return node.op != "Constant" and not barred

    def _fill_inputs_and_weights(
        self, proto: onnx.GraphProto, stored: list[tuple[Node, str]]
    ) -> None:
        file_order = {stub.name: at for at, stub in enumerate(proto.initializer)}
        proto.ClearField("initializer")
        for node, name in sorted(stored, key=lambda item: item[0].place):
            if node.kind is Kind.INPUT or (self._weights_are_inputs and node.data is not None):
                proto.input.append(self._declare(node, name))
        for node, name in sorted(stored, key=lambda item: file_order.get(item[1], len(file_order))):
            if node.data is not None:
                self._sink.store(node.data, weight := proto.initializer.add())
                weight.name = name
            elif node.kind is Kind.CONSTANT:
                proto.sparse_initializer.append(onnx.SparseTensorProto.FromString(node.native))
                proto.sparse_initializer[-1].values.name = name

    def _add_node(
        self, graph: onnx.GraphProto, node: Node, visible: ChainMap[str, Value]
    ) -> onnx.NodeProto:
        if node.dialect is not Dialect.ONNX:
            raise ModelError(f"{node.label} is an operation of {node.dialect}, not of ONNX")
        if node.op == "Initializer" and node.data is not None:
            proto = graph.node.add(op_type="Constant")
            value = proto.attribute.add(name="value", type=onnx.AttributeProto.TENSOR)
            self._sink.store(node.data, value.t)
            return proto
        opset = opsets_at(self._graph, node).get(node.domain, 1)
        proto = _fill_node(graph.node.add(), node, opset, self._sink)
        inputs = [self._names[value] if value else "" for value in self._graph.inputs(node.id)]
        if not any(proto.input[len(inputs) :]):
            inputs += proto.input[len(inputs) :]
        proto.input[:] = inputs
        for attribute in proto.attribute:
            for name, body in bodies_of(attribute):
                self.fill(body, Scope(node.id, name), visible)
        return proto

    def _declare(self, node: Node, name: str) -> onnx.ValueInfoProto:
        output = node.outputs[0]
        declared = onnx.ValueInfoProto.FromString(output.native)
        declared.name = name
        fact = output.stated or NOTHING_KNOWN
        if node.kind is Kind.CONSTANT and node.data is not None and not output.native:
            fact = Fact.of(node.data.dtype, node.data.shape)
        elif node.kind is Kind.OUTPUT and self._facts is not None:
            inferred = self._facts(Value(node.id))
            # onnx's checker takes an untyped output for a second type of the weight that it names.
            needs_type = node.scope is None or inferred.data is not None
            if fact.contradicts(inferred) or (fact == NOTHING_KNOWN and needs_type):
                fact = inferred
        if fact != fact_of(declared.type):
            declared.type.CopyFrom(type_of(fact))
        return declared
