"""Compares the outputs of two whole graphs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.dialects.runtime import AS_LEFT
from passlens.core.dialects.traits import Trait
from passlens.core.graph import Array, DType, Graph, Kind, Node, Tensor, Value
from passlens.core.graph.ends import model_inputs, model_outputs
from passlens.core.graph.faults import find_faults
from passlens.core.inference.facts import Facts
from passlens.core.verify.check import Check, broken, dtypes_in, judge, unchecked
from passlens.core.verify.compare import Agreement, allowance, is_float, nudge
from passlens.core.verify.dependence import follows_data, is_always_empty
from passlens.core.verify.engines import Cause
from passlens.core.verify.evaluation import Evaluator, Results
from passlens.core.verify.jumps import compare_between_steps
from passlens.core.verify.loadable import check_layers
from passlens.core.verify.overflow import Computation, check_overflow
from passlens.core.verify.recording import SAMPLES
from passlens.core.verify.tolerance import Tolerance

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
        tolerance: Tolerance | None = None,
    ) -> None:
        if (observed := _observed(graph)) is not graph:
            graph, outputs = observed, None
        self._graph = graph
        self._tolerance = tolerance
        self._evaluator = evaluator
        self._inputs = {
            node.label: inputs[Value(node.id)]
            for node in model_inputs(graph)
            if Value(node.id) in inputs
        }
        self._names = list(model_outputs(graph))
        self._outputs = self._run(graph, self._inputs) if outputs is None else outputs

    def compare(self, other: Graph, tolerance: float = 0.0) -> Check:
        check = self._compare_outputs(_observed(other), tolerance)
        if check.verdict is Agreement.DIFFERS or not self._names:
            return check
        failure = self._evaluator.engines.load(other)
        if failure and failure.cause in (Cause.INVALID, Cause.UNDEFINED) and self._loads:
            return broken(f"the result does not load: {failure.message}", self._names[0])
        return check

    @property
    def is_sound(self) -> bool:
        return not find_faults(self._graph)

    @cached_property
    def _loads(self) -> bool:
        return self._evaluator.engines.load(self._graph) is None

    def _compare_outputs(self, other: Graph, tolerance: float) -> Check:
        if changed := _changed_results(set(self._names), set(model_outputs(other))):
            return changed
        if rejected := check_layers(other.info, self._graph, other, self._evaluator.kernels):
            return rejected
        if not self._names:
            return unchecked("the model has no outputs")
        sides = [self._computation(graph, self._inputs) for graph in (self._graph, other)]
        if overflow := check_overflow(self._evaluator, self._names, sides[0], sides[1], SAMPLES):
            return overflow
        after = self._run(other, self._inputs)
        if given := self._tolerance:
            rounding = allowance(dtypes_in(self._outputs)) * _DEPTH_MARGIN
            return judge(
                self._names,
                self._outputs,
                after,
                rounding,
                settled=self._is_settled,
                tolerance=given,
            )
        allowed = max(allowance(dtypes_in(self._outputs)), tolerance) * _DEPTH_MARGIN
        check = judge(self._names, self._outputs, after, allowed, settled=self._is_settled)
        if check.verdict is not Agreement.DIFFERS:
            return check
        check = judge(
            self._names, self._outputs, after, allowed, [self._nudged], settled=self._is_settled
        )
        if check.verdict is not Agreement.DIFFERS:
            return check
        old, new = model_outputs(self._graph), model_outputs(other)
        ends = {name: (old[name], new[name]) for name in self._names}
        graphs, nudged = (self._graph, other), self._nudged_graph()
        if tipped := compare_between_steps(graphs, nudged, ends, self._compute, allowed):
            return tipped
        if not self._is_steady(check):
            return unchecked(
                f'"{check.tensor}" also jumps when the original\'s floats move one step'
            )
        return check

    def _is_settled(self, at: int) -> bool:
        graph = self._graph
        value = model_outputs(graph)[self._names[at]]
        return not follows_data(graph, value) or is_always_empty(Facts(graph)(value))

    def _is_steady(self, check: Check) -> bool:
        """Whether a changed shape or integer can be blamed on anything but rounding."""
        at = self._names.index(check.tensor)
        own, moved = ((run[at][check.sample],) for run in (self._outputs, self._nudged))
        found = judge([check.tensor], [own], [moved], np.inf, settled=self._is_settled)
        return found.verdict is not Agreement.DIFFERS

    @cached_property
    def _nudged(self) -> list[Results]:
        inputs = {
            name: tuple(
                nudge(data, 0) if isinstance(data, np.ndarray) else data for data in results
            )
            for name, results in self._inputs.items()
        }
        return self._run(self._nudged_graph(), inputs)

    def _nudged_graph(self) -> Graph:
        graph, dtypes = self._graph, _layer_types(self._graph)
        return Graph(graph.info, (_with_nudged_weights(n, dtypes) for n in graph), graph.edges())

    def _compute(
        self, graph: Graph, wanted: Sequence[Value], known: Mapping[Value, Results]
    ) -> list[Results]:
        given = {**_by_node(graph, self._inputs), **known}
        return self._evaluator.compute(graph, wanted, given.get, SAMPLES)

    def _run(self, graph: Graph, inputs: Mapping[str, Results]) -> list[Results]:
        run = self._computation(graph, inputs)
        return self._evaluator.compute(graph, run.wanted, run.given.get, SAMPLES)

    def _computation(self, graph: Graph, inputs: Mapping[str, Results]) -> Computation:
        outputs = model_outputs(graph)
        return Computation(graph, [outputs[name] for name in self._names], _by_node(graph, inputs))


def _observed(graph: Graph) -> Graph:
    return definition_of(graph.info.format).runtime.observed(graph)


def _changed_results(old: set[str], new: set[str]) -> Check | None:
    """A verdict, if an output is gone, or if other inputs are written."""
    gone, gained = sorted(old - new), sorted(new - old)
    for name in gone:
        if not name.endswith(AS_LEFT):
            return broken(f'the output "{name}" is gone', name)
    for name in gained:
        if name.endswith(AS_LEFT):
            return broken(f'it now writes to "{name.removesuffix(AS_LEFT)}"', name)
    for name in gone:
        why = f'it no longer writes to "{name.removesuffix(AS_LEFT)}"'
        return unchecked(f"{why}, and has new outputs instead") if gained else broken(why, name)
    return None


def _by_node(graph: Graph, inputs: Mapping[str, Results]) -> dict[Value, Results]:
    return {Value(n.id): inputs[n.label] for n in model_inputs(graph) if n.label in inputs}


def _layer_types(graph: Graph) -> set[DType]:
    """In mixed precision, weights are cast to these, which would swallow a step of their own."""
    facts, layers = Facts(graph), Trait.CONVOLUTION | Trait.MATMUL
    dtypes = (facts(Value(node.id)).dtype for node in graph if layers.includes(node))
    return {each for each in dtypes if each is not None and is_float(each) and each.itemsize > 1}


def _with_nudged_weights(node: Node, dtypes: set[DType]) -> Node:
    """A text model has no float inputs, so the weights are moved too."""
    data = node.data
    if node.kind is not Kind.CONSTANT or data is None or data.dtype is None or data.problem:
        return node
    if not is_float(data.dtype) or data.size <= 8:  # short lists are scales, not weights
        return node
    moved = partial(_moved, data, node.id, dtypes)
    return replace(node, data=Tensor(data.dtype, data.shape, moved))


def _moved(data: Tensor, seed: int, dtypes: set[DType]) -> Array:
    return np.asarray(nudge(data.array, seed, steps_of=dtypes))
