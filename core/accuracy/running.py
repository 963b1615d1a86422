"""Runs parts of both models on a group of batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from passlens.core.accuracy.batches import Batch, Batches
from passlens.core.accuracy.pairing import Pair, Pairing
from passlens.core.dialects import definition_of
from passlens.core.graph import Array, Delta, Edge, Fact, Graph, Kind, Value
from passlens.core.graph.bodies import with_bodies
from passlens.core.graph.ends import input_node, model_outputs
from passlens.core.verify.engines import Cause, Failure
from passlens.core.verify.evaluation import Evaluator, Results

Tensors = dict[Value, Results]

_FED_BYTES = 256 << 10
"""A float weight this large is fed, since one in a model is copied several times on its way."""


class Runner:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def compute(
        self,
        graph: Graph,
        wanted: Iterable[Value],
        given: Callable[[Value], Results | None],
        samples: int,
        node_by_node: bool = False,
        keep: Callable[[Value, Results], None] | None = None,
    ) -> Tensors:
        def known(value: Value) -> Results | None:
            node, found = graph[value.node], given(value)
            if found is not None or (data := node.data) is None or not data.readable:
                return found
            is_large = data.nbytes > _FED_BYTES and data.dtype == np.float32
            return (data.array,) * samples if is_large or node.kind is Kind.INPUT else None

        values = list(dict.fromkeys(wanted))
        evaluator = replace(self._evaluator, node_by_node=node_by_node)
        results = evaluator.compute(graph, values, known, samples, keep)
        return dict(zip(values, results, strict=True))

    def constants(self, graph: Graph, values: list[Value]) -> dict[Value, Array]:
        found = self.compute(graph, values, lambda value: None, 1)
        return {value: data for value, (data,) in found.items() if isinstance(data, np.ndarray)}

    def batches(self, graph: Graph, batches: Batches) -> Iterator[Batch]:
        def runs(batch: Batch) -> bool:
            outputs = self.compute(graph, model_outputs(graph).values(), stacked([batch]).get, 1)
            failures = (data for (data,) in outputs.values() if isinstance(data, Failure))
            return all(failure.cause is not Cause.INVALID for failure in failures)

        return batches.each(runs)

    def both(
        self, pairing: Pairing, pairs: Sequence[Pair], batches: Batches
    ) -> Iterator[tuple[Tensors, Tensors]]:
        """Some tensors of each whole model, a batch at a time."""
        before, after = pairing.before, pairing.after
        strict = hides_rounding(before), hides_rounding(after)
        for batch in self.batches(before, batches):
            exact = stacked([batch])
            fed = inputs_of(pairing, exact)
            yield (
                self.compute(before, (each.before for each in pairs), exact.get, 1, strict[0]),
                self.compute(after, (each.after for each in pairs), fed.get, 1, strict[1]),
            )


def hides_rounding(graph: Graph) -> bool:
    """Whether it must run node by node, for each tensor to be in its true type."""
    return definition_of(graph.info.format).quantisation.hides_rounding(graph)


def stacked(group: Sequence[Batch]) -> Tensors:
    return {value: tuple(batch[value] for batch in group) for value in group[0]}


def inputs_of(pairing: Pairing, exact: Tensors) -> Tensors:
    """The inputs of the other model, in the types that it takes."""

    def held(pair: Pair, data: object) -> Array | None:
        if not isinstance(data, np.ndarray):
            return None
        dtype = (pairing.after[pair.after.node].outputs[0].stated or Fact()).dtype
        return data if dtype is None else pair.held(data, dtype)

    fed = (pair for pair in pairing.inputs if pair.before in exact)
    return {pair.after: tuple(held(pair, data) for data in exact[pair.before]) for pair in fed}


def severed(
    graph: Graph, parts: Iterable[tuple[Sequence[int], Mapping[Value, Pair]]]
) -> tuple[Graph, dict[Value, Pair]]:
    """A graph in which no part feeds another, so that they all run at once on given tensors.

    Each part is some nodes, and the tensors at which it is cut off. It gives the new inputs too.
    """
    slots: dict[Pair, Value] = {}
    cut_off: dict[Value, Value] = {}
    moved: dict[Edge, Edge] = {}
    for nodes, cuts in parts:
        for node in with_bodies(graph, nodes):
            for edge in graph.in_edges(node):
                if edge.carries_data and (pair := cuts.get(edge.value)):
                    slot = slots.setdefault(pair, Value(graph.next_id + len(slots)))
                    cut_off[slot] = edge.value
                    moved.setdefault(edge, Edge(*slot, node, edge.target_port))
    inputs = (
        input_node(at, graph.info.format, f"exact_{at}", Fact(), graph.output(value))
        for (at, _), value in cut_off.items()
    )
    twin = graph.fork()
    change = Delta(added=tuple(inputs), removed_edges=tuple(moved), added_edges=(*moved.values(),))
    twin.apply(change)
    return twin, {slot: pair for pair, slot in slots.items()}
