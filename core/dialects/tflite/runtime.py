"""Runs TFLite models, and pieces of them, on LiteRT in a child process."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from passlens.core.dialects.runtime import Engine, Runtime
from passlens.core.dialects.tflite.formats import LIBRARY, require_litert
from passlens.core.dialects.tflite.standalone import run_model
from passlens.core.dialects.tflite.state import CUSTOM, earlier_state
from passlens.core.dialects.tflite.tables import freeze, thaw
from passlens.core.errors import one_line
from passlens.core.graph import Array, Fact, Graph, Kind, Node, Value
from passlens.core.graph.ends import model_ends, model_inputs
from passlens.core.inference.facts import Facts
from passlens.core.process.child import Child, RefusalError
from passlens.core.process.interpreters import python_for
from passlens.core.verify.cutout import cut_out
from passlens.core.verify.engines.interpreter import source_data
from passlens.core.verify.engines.results import Cause, Data, Failure

_LACKS = re.compile(
    r"not (currently |yet )?(supported|implemented)|unsupported|only supports?|didn't find op",
    re.IGNORECASE,
)
_UNRESOLVED = re.compile(r"unresolved custom op|Select TensorFlow op", re.IGNORECASE)


class TfliteRuntime(Runtime):
    standalone = staticmethod(run_model)

    shares_memory = True

    def __init__(self) -> None:
        super().__init__(engine=LiteRtEngine)

    def replayed(self, graph: Graph, node: int) -> Collection[int]:
        return earlier_state(graph, node) if graph[node].kind is Kind.OP else ()


class LiteRtEngine(Engine):
    def __init__(self, timeout: float, python: Path | None) -> None:
        worker = Path(__file__).with_name("worker.py")
        self._child = Child("LiteRT", worker, timeout, python_for(LIBRARY, python))

    def start(self) -> None:
        self._child.start()

    def close(self) -> None:
        self._child.close()

    def run(self, graph: Graph, feeds: Sequence[Mapping[int, Data]]) -> list[list[Data] | Failure]:
        inputs = model_inputs(graph)
        ends = (value for end in model_ends(graph) for value in graph.inputs(end.id) if value)
        for value in (*(Value(node.id) for node in inputs), *ends):
            if (graph[value.node].outputs[value.port].stated or Fact()).container:
                why = f'"{graph.tensor_name(value)}" is a handle, which LiteRT cannot hand over'
                return [Failure(Cause.UNSUPPORTED, why)] * len(feeds)
        arrays = [[np.asarray(source_data(node, feed)) for node in inputs] for feed in feeds]
        typed = {
            node.id: _typed(node, array) for node, array in zip(inputs, arrays[0], strict=True)
        }
        return self._ask(
            Graph(graph.info, (typed.get(n.id, n) for n in graph), graph.edges()), arrays
        )

    def run_node(
        self, graph: Graph, node: Node, inputs: Sequence[Array], lack: str
    ) -> Sequence[Array] | Failure:
        """For a model in which a rule has put nodes of another dialect."""
        if graph.info.format is not node.dialect:
            return Failure(Cause.UNSUPPORTED, lack)
        given = dict(zip(filter(None, graph.inputs(node.id)), inputs, strict=True))
        outputs = [Value(node.id, port) for port in range(len(node.outputs))]
        cut = cut_out(graph, [node.id], outputs, lambda value: Fact())
        (row,) = self.run(cut.graph, [{at: given[value] for at, value in cut.inputs.items()}])
        return row if isinstance(row, Failure) else [np.asarray(data) for data in row]

    def load(self, graph: Graph) -> Failure | None:
        (row,) = self._ask(graph, [None])
        return row if isinstance(row, Failure) else None

    def _ask(self, graph: Graph, feeds: Sequence[list[Array] | None]) -> list[list[Data] | Failure]:
        require_litert("running a TFLite model")
        from passlens.core.dialects.tflite.files.writer import write

        bare = thaw(graph.info.native).but(buffers=None, metadata=None, metadataBuffer=None)
        bare = bare.but(externalBuffers=None, externalBufferGroups=None)  # they name files
        light = graph.fork()
        light.info = replace(graph.info, native=freeze(bare.but(signatureDefs=None, zip=None)))
        with TemporaryDirectory(prefix="passlens-") as folder:
            with (path := Path(folder, "piece.tflite")).open("wb") as stream:
                write(light, stream, Facts(light))
            try:
                rows = self._child.ask(str(path), feeds)
            except RefusalError as error:
                return [Failure(Cause.UNSUPPORTED, str(error))] * len(feeds)
        return [_failure(graph, row) if isinstance(row, str) else row for row in rows]


def _typed(node: Node, array: Array) -> Node:
    dtype = np.dtype(object) if array.dtype.kind in "SU" else array.dtype
    return replace(node, outputs=(replace(node.outputs[0], stated=Fact.of(dtype, array.shape)),))


def _failure(graph: Graph, message: str) -> Failure:
    customs = [node.op for node in graph if node.domain == CUSTOM]
    if customs and _UNRESOLVED.search(message):
        op = next((op for op in customs if op in message), customs[0])
        kind = "a Flex op, which needs TensorFlow" if op.startswith("Flex") else "a custom op"
        return Failure(Cause.UNSUPPORTED, f"LiteRT has no kernel for {op}, {kind}")
    cause = Cause.UNSUPPORTED if _LACKS.search(message) else Cause.INVALID
    return Failure(cause, f"LiteRT: {one_line(message)}")
