"""Runs a node for which we have no kernel on TensorFlow or OpenVINO, if they are installed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from passlens.core.errors import ModelError
from passlens.core.formats import write_model
from passlens.core.graph import Array, Dialect, Fact, Graph, Kind, ModelInfo, Node, Tensor, Value
from passlens.core.process.child import Child, RefusalError
from passlens.core.verify.cutout import cut_out
from passlens.core.verify.engines.results import Cause, Failure
from passlens.core.verify.engines.seeds import seed_for

_NAMES = {Dialect.TENSORFLOW: "TensorFlow", Dialect.OPENVINO: "OpenVINO"}
_LACKS = re.compile(
    r"not (supported|implemented|registered)|unsupported|no opkernel|cannot start|cannot create"
    r"|does(n't| not) (support|contain the operation)",
    re.IGNORECASE,
)


class Extras:
    def __init__(self, timeout: float) -> None:
        self._children = {
            dialect: Child(
                name, Path(__file__).parents[2] / "dialects" / dialect / "worker.py", timeout
            )
            for dialect, name in _NAMES.items()
        }

    def run(
        self, graph: Graph, node: Node, inputs: Sequence[Array], lack: str
    ) -> Sequence[Array] | Failure:
        """`lack` says why our own kernels will not do."""
        if node.dialect not in self._children:
            return Failure(Cause.UNSUPPORTED, lack)
        if find_spec(node.dialect) is None:
            return Failure(Cause.UNSUPPORTED, f"{lack}; install passlens[{node.dialect}] to run it")
        ask = self._ask_tensorflow if node.dialect is Dialect.TENSORFLOW else self._ask_openvino
        try:
            return ask(graph, node, inputs)
        except ModelError as error:
            return Failure(Cause.UNSUPPORTED, str(error))
        except RefusalError as error:
            cause = Cause.UNSUPPORTED if _LACKS.search(str(error)) else Cause.INVALID
            return Failure(cause, str(error))

    def close(self) -> None:
        for child in self._children.values():
            child.close()

    def _ask_tensorflow(self, graph: Graph, node: Node, inputs: Sequence[Array]) -> list[Array]:
        from passlens.core.dialects.tensorflow.files.attributes import encode_attribute

        attrs = {key: encode_attribute(v).SerializeToString() for key, v in node.attrs.items()}
        library = graph.info.native if graph.info.format is Dialect.TENSORFLOW else b""
        child = self._children[Dialect.TENSORFLOW]
        return list(child.ask(node.op, attrs, inputs, library, seed_for(node.order)))

    def _ask_openvino(self, graph: Graph, node: Node, inputs: Sequence[Array]) -> list[Array]:
        """Integer vectors become constants, since many layers insist on constant axes or sizes."""
        arrays = dict(zip(filter(None, graph.inputs(node.id)), inputs, strict=True))
        edges = [edge for edge in graph.in_edges(node.id) if edge.carries_data]
        sources = {value: Value(node.id + 1 + at) for at, value in enumerate(arrays)}
        records = [
            _source(sources[value].node, array, graph[value.node].kind is Kind.CONSTANT)
            for value, array in arrays.items()
        ]
        alone = Graph(
            ModelInfo(Dialect.OPENVINO),
            [replace(node, order=1), *records],
            [edge._replace(source=sources[edge.value].node, source_port=0) for edge in edges],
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
            return list(self._children[Dialect.OPENVINO].ask(str(path), feed))


def _source(at: int, array: Array, constant: bool) -> Node:
    name, version = f"passlens_input_{at}", "opset1"
    if constant or (array.dtype.kind in "iu" and array.ndim <= 1):
        data = Tensor.of(array)
        return Node(at, "Const", Dialect.OPENVINO, name, Kind.CONSTANT, version=version, data=data)
    return Node(at, "Parameter", Dialect.OPENVINO, name, Kind.INPUT, version=version)
