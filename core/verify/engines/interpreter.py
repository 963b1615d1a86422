"""Runs nodes one at a time, each on its dialect's kernel, or failing that on its engine."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.errors import ModelError, one_line
from passlens.core.graph import Array, Dialect, Graph, Kind, Node, Value, topological
from passlens.core.graph.ends import model_ends
from passlens.core.process.child import CrashError
from passlens.core.verify.engines.results import Cause, Data, Failure

if TYPE_CHECKING:
    from passlens.core.dialects.runtime import Engine


def source_data(node: Node, feed: Mapping[int, Data]) -> Data:
    """The value of an input or a constant."""
    if node.id in feed:
        return feed[node.id]
    if node.data is None or not node.data.readable:
        problem = node.data.problem if node.data else ""
        raise ModelError(problem or f'there is no value for "{node.label}"')
    return node.data.array


class Interpreter:
    def __init__(self, timeout: float, engine_of: Callable[[Dialect], Engine]) -> None:
        self._timeout = timeout
        self._engine_of = engine_of
        self._closed = False

    def run(self, graph: Graph, feed: Mapping[int, Data]) -> list[Data] | Failure:
        deadline = time.monotonic() + self._timeout
        live: dict[Value, Data] = {}
        uses = Counter(value for node in graph for value in graph.inputs(node.id) if value)
        for node in map(graph.__getitem__, topological(graph)):
            if self._closed:
                return Failure(Cause.CRASHED, "the run was stopped")
            if time.monotonic() > deadline:
                return Failure(Cause.CRASHED, f"the run did not finish in {self._timeout:g} s")
            if node.scope is not None or node.kind is Kind.FUNCTION:
                continue  # it runs as part of its owner, or of a call
            if node.kind is Kind.OP:
                sources = [value for value in graph.inputs(node.id) if value]
                if not all(value in live for value in sources):
                    return Failure(Cause.UNSUPPORTED, f"{node.label} is part of a loop")
                results = self._compute(graph, node, [np.asarray(live[v]) for v in sources])
                if isinstance(results, Failure):
                    return results
                for port in range(len(results), len(node.outputs)):
                    if uses[Value(node.id, port)]:
                        return Failure(Cause.UNSUPPORTED, f"{node.op} defines no output {port}")
                live.update((Value(node.id, port), data) for port, data in enumerate(results))
                uses.subtract(sources)
                for value in sources:
                    if not uses[value]:
                        live.pop(value, None)
            elif node.kind is not Kind.OUTPUT and uses[Value(node.id)]:
                live[Value(node.id)] = source_data(node, feed)
        ends = model_ends(graph)
        return [live[value] for node in ends for value in graph.inputs(node.id) if value]

    def close(self) -> None:
        self._closed = True

    def _compute(self, graph: Graph, node: Node, inputs: list[Array]) -> Sequence[Array] | Failure:
        kernel = definition_of(node.dialect).runtime.kernel(node, graph.info)
        lack = f"there is no built-in kernel for {node.op}"
        try:
            if kernel is not None:
                return kernel(node, inputs)
        except NotImplementedError as error:
            lack = one_line(error)
        except MemoryError:
            return Failure(Cause.CRASHED, f"there is not enough memory for {node.op}")
        except Exception as error:  # numpy has many ways to refuse a wrong shape or type
            return Failure(Cause.INVALID, f"{node.op} failed: {one_line(error)}")
        try:
            return self._engine_of(node.dialect).run_node(graph, node, inputs, lack)
        except CrashError as error:
            return Failure(Cause.CRASHED, str(error))
