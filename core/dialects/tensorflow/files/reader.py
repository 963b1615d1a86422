"""From a GraphDef to a graph."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from passlens.core import limits
from passlens.core.dialects.tensorflow.files.library import take_functions
from passlens.core.dialects.tensorflow.files.nodes import read_node
from passlens.core.dialects.tensorflow.files.parsing import parse_graph_def
from passlens.core.dialects.tensorflow.files.references import Reference
from passlens.core.dialects.tensorflow.files.signatures import MAX_OUTPUTS, output_count
from passlens.core.errors import ModelError, UsageError, unknown_name
from passlens.core.graph import (
    CONTROL,
    Dialect,
    Edge,
    Graph,
    Kind,
    Layout,
    ModelInfo,
    Node,
    Value,
)
from passlens.core.graph.bodies import add_functions
from passlens.core.wording import counted

_LAYOUT_OPS = ("Conv", "Pool", "BatchNorm")


def read(path: Path, outputs: Sequence[str]) -> Graph:
    return from_graph_def(path, parse_graph_def(path), outputs)


def from_graph_def(path: Path, graph_def: Any, outputs: Sequence[str]) -> Graph:
    """This takes the GraphDef apart."""
    protos = list(graph_def.node)
    wiring = _Wiring(path, protos, graph_def.library)
    edges = [edge for at, proto in enumerate(protos) for edge in wiring.in_edges(at, proto)]
    limits.require_within(path, sum(wiring.counts), limits.MAX_TENSORS, "tensors")
    fetched = list(dict.fromkeys(map(wiring.fetch, outputs))) or list(wiring.unread(edges))
    limits.require_within(path, len(protos) + len(fetched), limits.MAX_NODES, "nodes")
    version, layout = graph_def.versions.producer, _layout(protos)
    nodes = [read_node(at, proto, wiring.counts[at], version) for at, proto in enumerate(protos)]
    for name, at in wiring.missing.items():
        nodes.append(Node(at, "Missing", Dialect.TENSORFLOW, name, Kind.MISSING, order=at))
    for at, value in enumerate(fetched, len(nodes)):
        name = str(Reference(nodes[value.node].name, max(value.port, 0)))
        nodes.append(Node(at, "Output", Dialect.TENSORFLOW, name, Kind.OUTPUT, order=at))
        edges.append(Edge(*value, at, min(value.port, 0)))
    graph_def.ClearField("node")
    functions = take_functions(graph_def)
    native = graph_def.SerializeToString(deterministic=True)
    graph = Graph(ModelInfo(Dialect.TENSORFLOW, layout, native=native), nodes, edges)
    add_functions(graph, functions, path)
    return graph


class _Wiring:
    """Resolves references, and learns from them how many outputs an unknown op has."""

    def __init__(self, path: Path, protos: list[Any], library: Any) -> None:
        functions = {f.signature.name: len(f.signature.output_arg) for f in library.function}
        self._ids: dict[str, int] = {}
        self._limits: list[int] = []
        self.counts: list[int] = []
        self.missing: dict[str, int] = {}
        for at, proto in enumerate(protos):
            if self._ids.setdefault(proto.name, at) != at:
                raise ModelError(f'{path} has more than one node named "{proto.name}"')
            count = output_count(proto)
            self._limits.append(MAX_OUTPUTS if count is None else count)
            if count is None and "_output_shapes" in proto.attr:
                count = len(proto.attr["_output_shapes"].list.shape)
            self.counts.append(functions.get(proto.op, 1) if count is None else count)

    def in_edges(self, target: int, proto: Any) -> list[Edge]:
        data: list[Edge] = []
        control: list[Edge] = []
        for reference in map(Reference.parse, proto.input):
            value = self._find(reference) or self._stand_in(reference)
            if reference.port == CONTROL:
                control.append(Edge(value.node, CONTROL, target, CONTROL))
            else:
                data.append(Edge(*value, target, len(data)))
        return [*data, *dict.fromkeys(control)]

    def fetch(self, text: str) -> Value:
        reference = Reference.parse(text)
        node = self._ids.get(reference.name)
        if node is None:
            raise unknown_name("output", text, self._ids)
        if text == reference.name and not self.counts[node]:
            return Value(node, CONTROL)
        value = self._find(reference)
        if value is None:
            count = self.counts[node]
            outputs = counted(count, "output")
            raise UsageError(f'no output named "{text}": {reference.name} has {outputs}')
        return value

    def unread(self, edges: list[Edge]) -> Iterator[Value]:
        sources = {edge.source for edge in edges}
        for node, count in enumerate(self.counts):
            if node not in sources:
                yield from (Value(node, port) for port in range(count) or [CONTROL])

    def _find(self, reference: Reference) -> Value | None:
        node = self._ids.get(reference.name)
        if node is None or reference.port >= self._limits[node]:
            return None
        self.counts[node] = max(self.counts[node], reference.port + 1)
        return Value(node, reference.port)

    def _stand_in(self, reference: Reference) -> Value:
        name = str(Reference(reference.name, max(reference.port, 0)))
        return Value(self.missing.setdefault(name, len(self.counts) + len(self.missing)))


def _layout(protos: list[Any]) -> Layout:
    formats = {
        node.attr["data_format"].s[:2] if "data_format" in node.attr else b""
        for node in protos
        if any(part in node.op for part in _LAYOUT_OPS) and "Convert" not in node.op
    }
    return Layout.NCHW if formats == {b"NC"} else Layout.NHWC
