"""Compares the outputs of two whole graphs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from passlens.core.graph import Array, Graph, Kind, Node, Tensor, Value
from passlens.core.graph.ends import model_inputs, model_outputs
from passlens.core.verify.check import Check, dtypes_in, judge, unchecked
from passlens.core.verify.compare import Agreement, Difference, allowance, is_float, nudge
from passlens.core.verify.evaluation import Evaluator, Results
from passlens.core.verify.recording import SAMPLES

_DEPTH_MARGIN = 4


class Baseline:
    """What a graph gives, and how far it moves when its floats move by one step.

    Some models amplify that step a million times, so no fixed tolerance would suit all.
    """

    def __init__(
        self,
        graph: Graph,
        evaluator: Evaluator,
        inputs: Mapping[Value, Results],
        outputs: list[Results] | None = None,
    ) -> None:
        self._graph = graph
        self._evaluator = evaluator
        self._inputs = {
            node.label: inputs[Value(node.id)]
            for node in model_inputs(graph)
            if Value(node.id) in inputs
        }
        self._names = list(model_outputs(graph))
        self._outputs = self._run(graph, self._inputs) if outputs is None else outputs

    def compare(self, other: Graph, tolerance: float = 0.0) -> Check:
        for name in set(self._names) - set(model_outputs(other)):
            gone = Difference(Agreement.DIFFERS, error=np.inf, structural=True)
            return Check(Agreement.DIFFERS, f'the output "{name}" is gone', name, gone)
        if not self._names:
            return unchecked("the model has no outputs")
        after = self._run(other, self._inputs)
        allowed = max(allowance(dtypes_in(self._outputs)), tolerance) * _DEPTH_MARGIN
        check = judge(self._names, self._outputs, after, allowed)
        if check.verdict is not Agreement.DIFFERS:
            return check
        check = judge(self._names, self._outputs, after, allowed, [self._nudged])
        if check.verdict is Agreement.DIFFERS and not self._is_steady(check):
            return unchecked(
                f'"{check.tensor}" also jumps when the original\'s floats move one step'
            )
        return check

    def _is_steady(self, check: Check) -> bool:
        """Whether a changed shape or integer can be blamed on anything but rounding."""
        at = self._names.index(check.tensor)
        own, moved = ((run[at][check.sample],) for run in (self._outputs, self._nudged))
        found = judge([check.tensor], [own], [moved], np.inf)
        return found.verdict is not Agreement.DIFFERS

    @cached_property
    def _nudged(self) -> list[Results]:
        graph = Graph(self._graph.info, map(_with_nudged_weights, self._graph), self._graph.edges())
        inputs = {
            name: tuple(
                nudge(data, 0) if isinstance(data, np.ndarray) else data for data in results
            )
            for name, results in self._inputs.items()
        }
        return self._run(graph, inputs)

    def _run(self, graph: Graph, inputs: Mapping[str, Results]) -> list[Results]:
        given = {Value(n.id): inputs[n.label] for n in model_inputs(graph) if n.label in inputs}
        outputs = model_outputs(graph)
        return self._evaluator.compute(graph, [outputs[n] for n in self._names], given.get, SAMPLES)


def _with_nudged_weights(node: Node) -> Node:
    """A text model has no float inputs, so the weights are moved too."""
    data = node.data
    if node.kind is not Kind.CONSTANT or data is None or data.dtype is None or data.problem:
        return node
    if not is_float(data.dtype) or data.size <= 8:  # short lists are scales, not weights
        return node
    return replace(node, data=Tensor(data.dtype, data.shape, partial(_moved, data, node.id)))


def _moved(data: Tensor, seed: int) -> Array:
    return np.asarray(nudge(data.array, seed))
