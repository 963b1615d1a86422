"""The tensors that really flow through a graph, kept within a budget."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Sequence

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.graph import Fact, Graph, Kind, Node, Value
from passlens.core.graph.ends import model_outputs
from passlens.core.inference.facts import Facts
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
        self.nbytes = 0
        self.inputs: dict[Value, Results] = {}
        self._choose_inputs()

    def __call__(self, values: Sequence[Value]) -> list[Results]:
        return self._evaluator.compute(self._graph, values, self._given, SAMPLES, self.keep)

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
            if downstream and node.id in self._graph:
                later = {*self._graph.successors(node.id), *self._graph.owned_by(node.id)} - seen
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
            return self._body_input(node, self._graph[node.scope.owner])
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

    def _body_input(self, node: Node, owner: Node) -> Results | None:
        """The first sample is the first iteration. The second has other floats."""
        graph = self._graph
        siblings = graph.in_order(graph.owned_by(owner.id))
        at = [n.id for n in siblings if n.kind is Kind.INPUT and n.scope == node.scope].index(
            node.id
        )
        first = definition_of(owner.dialect).runtime.body_input(graph, owner, at)
        if first is None:
            return None
        if first.source is None:
            ones = [1] * len(self._facts(Value(node.id)).shape or ())
            return tuple(np.full(ones, s if first.counts else True) for s in range(SAMPLES))
        results: list[Data | Failure] = []
        for sample, data in enumerate(self([first.source])[0]):
            if isinstance(data, np.ndarray) and first.axis is not None:
                data = np.asarray(np.take(data, 0, first.axis)) if data.size else None
            elif isinstance(data, np.ndarray) and sample and is_float(data.dtype):
                like = Fact.of(data.dtype, data.shape)
                data = Generator(RECIPES[sample][0], sample, {}).tensor(like, node.label)
            results.append(data)
        return tuple(results)
