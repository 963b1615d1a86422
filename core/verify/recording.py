"""The tensors that really flow through a graph, kept within a budget."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.graph import Fact, Graph, Kind, Node, Value
from passlens.core.graph.bodies import with_bodies
from passlens.core.graph.ends import model_outputs
from passlens.core.inference.facts import Facts
from passlens.core.inference.functions import CallStack, callees
from passlens.core.verify.compare import is_float
from passlens.core.verify.engines import Cause, Data, Failure
from passlens.core.verify.evaluation import Evaluator, Results, size_of
from passlens.core.verify.samples import RECIPES, Generator, Settings, bind_feeds, candidates

SAMPLES = len(RECIPES)


class Recording:
    """Computes a tensor when it is asked for, and drops the least recently used past the budget."""

    def __init__(
        self, graph: Graph, facts: Facts, evaluator: Evaluator, settings: Settings
    ) -> None:
        self._graph = graph
        self._facts = facts
        self._evaluator = evaluator
        self._settings = settings
        self._kept: OrderedDict[Value, Results] = OrderedDict()
        self._entered: set[int] = set()
        self.nbytes = 0
        self.inputs: dict[Value, Results] = {}
        self._choose_inputs()

    def __call__(self, values: Sequence[Value]) -> list[Results]:
        return self._evaluator.compute(self._graph, values, self._given, SAMPLES, self.keep)

    def in_call(self, values: Sequence[Value], stack: CallStack) -> list[Results]:
        """A function's tensors in one call of it. They are not kept."""
        if not stack:
            return self(values)
        graph = self._graph

        def given(value: Value) -> Results | None:
            node = graph[value.node]
            if node.kind is not Kind.INPUT or node.scope is None:
                return None
            if (owner := graph[node.scope.owner]).kind is not Kind.FUNCTION:
                return self._body_input(node, owner, stack)
            source = self._facts.calls.argument(stack[-1].id, owner, node)
            return self.in_call([source], stack[:-1])[0] if source else None

        return replace(self._evaluator, stack=stack).compute(graph, values, given, SAMPLES)

    def keep(self, value: Value, results: Results) -> None:
        self._drop(value)
        self._kept[value] = results
        self.nbytes += size_of(results)
        while self.nbytes > self._settings.budget:
            self._drop(next(iter(self._kept)))

    def forget(self, nodes: Iterable[Node], *, downstream: bool) -> None:
        stack = list(nodes)
        seen = {node.id for node in stack}
        while stack:
            node = stack.pop()
            for port in range(len(node.outputs)):
                self._drop(Value(node.id, port))
            for callee in callees(self._graph, node):  # its tensors may be those of this call
                inside = set(with_bodies(self._graph, [self._graph.functions[callee.name]])[1:])
                inside = {
                    each for each in inside - seen if self._graph[each].kind is not Kind.OUTPUT
                }
                seen |= inside
                stack += (self._graph[each] for each in inside)
            if downstream and node.id in self._graph:
                later = {*self._graph.successors(node.id), *self._graph.owned_by(node.id)} - seen
                if node.kind is Kind.FUNCTION:
                    later |= set(self._facts.calls.of(node)) - seen
                seen |= later
                stack += (self._graph[each] for each in later)

    def _drop(self, value: Value) -> None:
        self.nbytes -= size_of(self._kept.pop(value, ()))

    def _given(self, value: Value) -> Results | None:
        if value in self._kept:
            self._kept.move_to_end(value)
            return self._kept[value]
        node = self._graph[value.node]
        if node.kind is Kind.INPUT and node.scope is not None:
            owner = self._graph[node.scope.owner]
            find = self._argument if owner.kind is Kind.FUNCTION else self._body_input
            return find(node, owner)
        return self.inputs.get(value)

    def _choose_inputs(self) -> None:
        """For each sample, take the first inputs on which the model runs, or else the first."""
        graph, settings = self._graph, self._settings
        feeds = bind_feeds(graph, settings.feeds)
        ladders = [candidates(graph, self._facts, s, feeds, settings.dims) for s in range(SAMPLES)]
        first = chosen = [next(ladder) for ladder in ladders]
        exhausted: set[int] = set()
        while True:
            self.inputs = {value: tuple(each[value] for each in chosen) for value in chosen[0]}
            self._kept.clear()
            self.nbytes = 0
            outputs = self(list(model_outputs(graph).values()))
            rejected = {
                sample
                for results in outputs
                for sample, result in enumerate(results)
                if isinstance(result, Failure) and result.cause is Cause.INVALID
            } - exhausted
            if not rejected:
                return
            chosen = list(chosen)
            for sample in rejected:
                chosen[sample] = next(ladders[sample], first[sample])
                if chosen[sample] is first[sample]:
                    exhausted.add(sample)

    def _argument(self, node: Node, function: Node) -> Results | None:
        """The first sample is from the first call, and the second from the last."""
        graph, calls = self._graph, self._facts.calls
        direct = [call for call in calls.of(function) if not graph.function_around(graph[call])]
        if not (chosen := direct or calls.of(function)) or function.id in self._entered:
            return None
        ends = [min(chosen), *[max(chosen)] * (SAMPLES - 1)]
        sources = [value for call in ends if (value := calls.argument(call, function, node))]
        if len(sources) < SAMPLES:
            return None
        self._entered.add(function.id)
        try:
            return tuple(results[sample] for sample, results in enumerate(self(sources)))
        finally:
            self._entered.discard(function.id)

    def _body_input(self, node: Node, owner: Node, stack: CallStack = ()) -> Results | None:
        """The first sample is the first iteration. The second has other floats."""
        graph = self._graph
        siblings = graph.in_order(graph.owned_by(owner.id))
        at = [n.id for n in siblings if n.kind is Kind.INPUT and n.scope == node.scope].index(
            node.id
        )
        first = definition_of(owner.dialect).runtime.body_input(graph, node, owner, at)
        if first is None:
            return None
        if first.source is None:
            fact = self._facts(Value(node.id))
            ones = [1] * len(fact.shape or ())
            return tuple(
                np.full(ones, s if first.counts else True, fact.dtype) for s in range(SAMPLES)
            )
        results: list[Data | Failure] = []
        for sample, data in enumerate(self.in_call([first.source], stack)[0]):
            if isinstance(data, np.ndarray) and first.axis is not None:
                taken = 0 if first.part is None else np.arange(first.part)
                data = (
                    np.asarray(np.take(data, taken, first.axis, mode="clip")) if data.size else None
                )
            elif isinstance(data, np.ndarray) and sample and is_float(data.dtype):
                like = Fact.of(data.dtype, data.shape)
                data = Generator(RECIPES[sample][0], sample, {}).tensor(like, node.label)
            results.append(data)
        return tuple(results)
