"""Runs an ONNX cut-out on onnxruntime."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx

from passlens.core.dialects.onnx.engine.isolated import IsolatedRuntime
from passlens.core.dialects.onnx.engine.model import RunnableModel, name_of
from passlens.core.dialects.onnx.files import to_proto
from passlens.core.dialects.runtime import Engine
from passlens.core.errors import one_line
from passlens.core.graph import Array, Fact, Graph, Kind, Node, Value
from passlens.core.graph.ends import input_node, model_ends
from passlens.core.inference.facts import Facts
from passlens.core.process.interpreters import python_for
from passlens.core.verify.cutout import cut_out
from passlens.core.verify.engines.interpreter import source_data
from passlens.core.verify.engines.results import Cause, Data, Failure

_LACKS = re.compile(
    r"not (yet |currently )?(supported|implemented)|unsupported|only supports?|supports? only"
    r"|could not find an implementation|failed to find kernel|kernel not found|no op registered"
    r"|not a registered function|no opset import|official.* support|under development"
    r"|is deprecated|no corresponding numpy type|does not have type information",
    re.IGNORECASE,
)
_UNKNOWN_OP = re.compile(r"no op registered|not a registered function|is deprecated", re.IGNORECASE)
_EXHAUSTED = re.compile(r"bad_alloc|bad allocation|failed to allocate", re.IGNORECASE)
_UNFED = "missing from input feed"
"""What a model says once it has loaded, if it is given no inputs."""
_LARGE_BYTES = 16 << 10


class OnnxEngine(Engine):
    def __init__(self, timeout: float, python: Path | None = None) -> None:
        self.runtime = IsolatedRuntime(timeout, python_for("onnxruntime", python))

    def start(self) -> None:
        self.runtime.start()

    def close(self) -> None:
        self.runtime.close()

    def run_node(
        self, graph: Graph, node: Node, inputs: Sequence[Array], lack: str
    ) -> Sequence[Array] | Failure:
        """For a model in which a rule has put nodes of another dialect."""
        if graph.info.format is not node.dialect or graph.owned_by(node.id):
            return Failure(Cause.UNSUPPORTED, lack)
        given = dict(zip(filter(None, graph.inputs(node.id)), inputs, strict=True))
        outputs = [Value(node.id, port) for port in range(len(node.outputs))]
        cut = cut_out(graph, [node.id], outputs, lambda v: Fact.of(given[v].dtype, given[v].shape))
        (row,) = self.run(cut.graph, [{at: given[value] for at, value in cut.inputs.items()}])
        return row if isinstance(row, Failure) else [np.asarray(data) for data in row]

    def run(self, graph: Graph, feeds: Sequence[Mapping[int, Data]]) -> list[list[Data] | Failure]:
        ends = model_ends(graph)
        wanted = [value for node in ends for value in graph.inputs(node.id) if value]
        computed = list(dict.fromkeys(value for value in wanted if _is_computed(graph, value)))
        rows: Sequence[list[Data] | str] = [[] for _ in feeds]
        if computed:
            model = RunnableModel(graph, computed)
            named = [
                {name_of(Value(node.id)): source_data(node, feed) for node in model.inputs}
                for feed in feeds
            ]
            rows = self.runtime.run(model.proto, named, model.random)

        def outputs(row: list[Data], feed: Mapping[int, Data]) -> list[Data]:
            found = dict(zip(computed, row, strict=True))
            return [found[v] if v in found else source_data(graph[v.node], feed) for v in wanted]

        return [
            _failure(graph, row) if isinstance(row, str) else outputs(row, feed)
            for row, feed in zip(rows, feeds, strict=True)
        ]

    def load(self, graph: Graph) -> Failure | None:
        """Why onnxruntime rejects the model as it would be saved, if it does."""
        light = Graph(graph.info, (_without_weights(graph, node) for node in graph), graph.edges())
        (row,) = self.runtime.run(to_proto(light, Facts(light)), [{}])
        return _failure(graph, row) if isinstance(row, str) and _UNFED not in row else None


def _without_weights(graph: Graph, node: Node) -> Node:
    """Large weights become inputs, so that loading takes little memory."""
    data = node.data
    if data is None or data.dtype is None or node.scope or data.nbytes <= _LARGE_BYTES:
        return node
    name = graph.tensor_name(Value(node.id))
    return input_node(node.id, node.dialect, name, Fact.of(data.dtype, data.shape))


def _is_computed(graph: Graph, value: Value) -> bool:
    node = graph[value.node]
    return node.kind is not Kind.INPUT and node.data is None


def _is_undefined(graph: Graph, node: Node) -> bool:
    """Whether the op claims to be a standard one, and the model's opset does not have it."""
    if node.kind is not Kind.OP or node.full_op in graph.functions:
        return False
    if node.domain not in ("", "ai.onnx.ml"):
        return False
    key = node.op, graph.info.opsets.get(node.domain, 1), node.domain
    return not onnx.defs.has(*key) or onnx.defs.get_schema(*key).deprecated


def _failure(graph: Graph, message: str) -> Failure:
    if _UNKNOWN_OP.search(message) and any(
        node.op in message and _is_undefined(graph, node) for node in graph
    ):
        return Failure(Cause.UNDEFINED, one_line(message))
    cause = Cause.UNSUPPORTED if _LACKS.search(message) else Cause.INVALID
    return Failure(Cause.CRASHED if _EXHAUSTED.search(message) else cause, one_line(message))
