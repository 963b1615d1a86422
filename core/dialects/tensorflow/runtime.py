"""Runs TensorFlow's ops on our kernels, and the rest on TensorFlow if it is installed."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from passlens.core.dialects.kernels import Caller
from passlens.core.dialects.optional_engine import OptionalEngine
from passlens.core.dialects.runtime import Runtime
from passlens.core.dialects.tensorflow.files.attributes import encode_attribute
from passlens.core.dialects.tensorflow.files.writer import library_of
from passlens.core.dialects.tensorflow.kernels import KERNELS, RANDOM_KERNELS
from passlens.core.dialects.tensorflow.kernels.calls import CALLERS, assertion, call_by_op
from passlens.core.dialects.tensorflow.kernels.checks import CHECK_KERNELS
from passlens.core.dialects.tensorflow.kernels.flow import GATES, run_flow
from passlens.core.dialects.tensorflow.kernels.lists import LIST_KERNELS
from passlens.core.dialects.tensorflow.kernels.variables import VARIABLE_KERNELS
from passlens.core.dialects.tensorflow.loops import run_with
from passlens.core.dialects.tensorflow.standalone import run_model
from passlens.core.graph import Array, Dialect, Graph, Node, Value
from passlens.core.verify.engines.machine import Machine
from passlens.core.verify.engines.results import Cause, Data, Failure
from passlens.core.verify.engines.seeds import seed_for


class TensorFlowEngine(OptionalEngine):
    def __init__(self, timeout: float, python: Path | None) -> None:
        worker = Path(__file__).with_name("worker.py")
        super().__init__("tensorflow", "TensorFlow", worker, timeout, python)

    def ask(self, graph: Graph, node: Node, inputs: Sequence[Array]) -> list[Array]:
        attrs = {key: encode_attribute(v).SerializeToString() for key, v in node.attrs.items()}
        library = library_of(graph) if graph.info.format is Dialect.TENSORFLOW else b""
        return list(self.child.ask(node.op, attrs, inputs, library, seed_for(node.order)))


class TensorFlowRuntime(Runtime):
    standalone = staticmethod(run_model)

    absent = Failure(Cause.UNSUPPORTED, "its branch is not taken")

    def caller(self, node: Node, graph: Graph) -> Caller | None:
        return call_by_op if node.op in graph.functions else CALLERS.get(node.op)

    def run_flow(
        self, graph: Graph, nodes: Sequence[Node], machine: Machine
    ) -> Mapping[Value, Data] | None:
        return run_flow(graph, nodes, machine) if any(n.op in GATES for n in nodes) else None

    def replayed(self, graph: Graph, node: int) -> Collection[int]:
        return run_with(graph, graph[node])


RUNTIME = TensorFlowRuntime(
    {
        **KERNELS,
        **LIST_KERNELS,
        **RANDOM_KERNELS,
        **VARIABLE_KERNELS,
        **dict.fromkeys(("Identity", "IdentityN", "StopGradient"), lambda node, inputs: inputs),
        "Assert": assertion,
        "NoOp": lambda node, inputs: [],
        **CHECK_KERNELS,
    },
    TensorFlowEngine,
)
