"""Runs IR's ops on our kernels, and the rest on OpenVINO if it is installed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from passlens.core.dialects.kernels import Caller, Kernel
from passlens.core.dialects.openvino.files.parsing import thaw
from passlens.core.dialects.openvino.files.port_maps import maps_of
from passlens.core.dialects.openvino.inference.attributes import flag
from passlens.core.dialects.openvino.inference.opsets import why_undefined
from passlens.core.dialects.openvino.kernels import KERNELS, KERNELS_IN_GRAPHDEF
from passlens.core.dialects.openvino.kernels.bodies import caller_of
from passlens.core.dialects.openvino.kernels.internal import relaxed
from passlens.core.dialects.openvino.standalone import run_model
from passlens.core.dialects.optional_engine import OptionalEngine
from passlens.core.dialects.runtime import BodyInput, Runtime
from passlens.core.formats import write_model
from passlens.core.graph import (
    Array,
    Dialect,
    Fact,
    Graph,
    Kind,
    ModelInfo,
    Node,
    Opaque,
    Tensor,
    Value,
)
from passlens.core.graph.bodies import with_bodies
from passlens.core.verify.cutout import cut_out


class OpenVinoRuntime(Runtime):
    standalone = staticmethod(run_model)

    def __init__(self) -> None:
        super().__init__(KERNELS, OpenVinoEngine)

    def kernel(self, node: Node, info: ModelInfo) -> Kernel | None:
        own = (KERNELS_IN_GRAPHDEF if info.format is Dialect.TENSORFLOW else KERNELS).get(node.op)
        return partial(relaxed, own) if own and flag(node, "type_relax") else own

    def caller(self, node: Node, graph: Graph) -> Caller | None:
        return caller_of(node, graph)

    def body_input(self, graph: Graph, node: Node, owner: Node, position: int) -> BodyInput | None:
        held = owner.attrs.get(maps_of(node.scope.name if node.scope else "")[0])
        ports = (port.get("id") for port in thaw(owner.native).iterfind("input/port"))
        sources = dict(zip(ports, graph.inputs(owner.id), strict=False))
        for entry in thaw(held.data).iterfind("input") if isinstance(held, Opaque) else ():
            if entry.get("internal_layer_id") != f"in{position}":
                continue
            source, axis = sources.get(entry.get("external_port_id")), entry.get("axis", "")
            if source is None:
                return BodyInput(counts=True) if entry.get("purpose") else None
            if not axis.removeprefix("-").isdecimal():
                return BodyInput(source)
            part = entry.get("part_size", "")
            return BodyInput(source, int(axis), part=int(part) if part.isdecimal() else 1)
        return None

    def why_undefined(self, node: Node) -> str:
        return why_undefined(node.op, node.version) or ""


class OpenVinoEngine(OptionalEngine):
    def __init__(self, timeout: float, python: Path | None) -> None:
        worker = Path(__file__).with_name("worker.py")
        super().__init__("openvino", "OpenVINO", worker, timeout, python)

    def ask(self, graph: Graph, node: Node, inputs: Sequence[Array]) -> list[Array]:
        """Integer vectors become constants, since many layers insist on constant axes or sizes."""
        arrays = dict(zip(filter(None, graph.inputs(node.id)), inputs, strict=True))
        edges = [edge for edge in graph.in_edges(node.id) if edge.carries_data]
        sources = {value: Value(graph.next_id + at) for at, value in enumerate(arrays)}
        records = [
            _source(sources[value].node, array, graph[value.node].kind is Kind.CONSTANT)
            for value, array in arrays.items()
        ]
        family = with_bodies(graph, [node.id])
        inner = [e for member in family for e in graph.in_edges(member) if graph[e.source].scope]
        alone = Graph(
            ModelInfo(Dialect.OPENVINO),
            [replace(node, order=1), *map(graph.__getitem__, family[1:]), *records],
            [*inner, *(e._replace(source=sources[e.value].node, source_port=0) for e in edges)],
        )
        given = {sources[value]: array for value, array in arrays.items()}

        def fact(value: Value) -> Fact:
            return Fact.of(given[value].dtype, given[value].shape)

        outputs = [Value(node.id, port) for port in range(len(node.outputs))]
        cut = cut_out(alone, [node.id], outputs, fact)
        feed = {cut.graph[at].name: given[value] for at, value in cut.inputs.items()}
        with TemporaryDirectory(prefix="passlens-") as folder:
            path = Path(folder, "node.xml")
            write_model(cut.graph, path)
            return list(self.child.ask(str(path), feed))


def _source(at: int, array: Array, constant: bool) -> Node:
    name, version = f"passlens_input_{at}", "opset1"
    if constant or (array.dtype.kind in "iu" and array.ndim <= 1):
        data = Tensor.of(array)
        return Node(at, "Const", Dialect.OPENVINO, name, Kind.CONSTANT, version=version, data=data)
    return Node(at, "Parameter", Dialect.OPENVINO, name, Kind.INPUT, version=version)
