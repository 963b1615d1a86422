"""Recorded passes may edit in batches: one step breaks the graph, and a later one mends it.

Weights that are edited in place are judged with the nodes that read them and those between, so a
scale may move from one to another. The steps of a loop that renames tensors are judged together
too.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from passlens.core.debugger.history import Step
from passlens.core.graph import Delta, Graph, Kind
from passlens.core.graph.faults import Fault, find_faults


def wiring_faults(graph: Graph) -> list[Fault]:
    """The dangling inputs and the cycles."""
    if not (graph.of_kind(Kind.MISSING) or graph.levels.cycles):
        return []
    return [fault for fault in find_faults(graph) if graph[fault.nodes[0]].data is None]


def faults_made_by(graph: Graph, delta: Delta) -> list[Fault]:
    """The graph is as it was before the delta, and is left so."""
    old = {node for fault in wiring_faults(graph) for node in fault.nodes}
    graph.apply(delta)
    try:
        return [fault for fault in wiring_faults(graph) if fault.nodes[0] not in old]
    finally:
        graph.apply(delta.inverse())


def run_around(steps: Sequence[Step], at: int) -> range:
    """The positions of the steps that the same run of the same pass took."""
    source = steps[at].source
    if source is None or not source.passes:
        return range(at, at + 1)

    def belongs(step: Step) -> bool:
        return step.source is not None and source.passes[-1] in step.source.passes

    start, stop = at, at + 1
    while start and belongs(steps[start - 1]):
        start -= 1
    while stop < len(steps) and belongs(steps[stop]):
        stop += 1
    return range(start, stop)


class Batches:
    """The steps at the positions in `span`, which starts at the graph as it stands.

    Steps that touch different nodes can be taken in any order, so a batch need not be a row.
    """

    def __init__(self, graph: Graph, steps: Sequence[Step], span: range) -> None:
        self._graph, self._steps, self._span = graph, steps, span
        self._touched = {at: steps[at].delta.touched for at in span}

    def delta_of(self, batch: Sequence[int]) -> Delta:
        return Delta.composed(self._steps[at].delta for at in batch)

    def growing_from(self, lead: int) -> Iterator[tuple[list[int], list[Fault]]]:
        """Ever larger batches around a step, each with the faults that it leaves."""
        batch: set[int] = set()
        near: set[int] = set()
        for at in range(lead, self._span.stop):
            if batch and near.isdisjoint(self._touched[at]):
                continue
            for joined in self._with_what_it_needs(at, batch):
                batch.add(joined)
                near |= self._reach(joined)
            faults = faults_made_by(self._graph, self.delta_of(sorted(batch)))
            near.update(node for fault in faults for node in fault.nodes)
            yield sorted(batch), faults

    def _with_what_it_needs(self, at: int, taken: set[int]) -> list[int]:
        needed, touched = [at], set(self._touched[at])
        for earlier in reversed(range(self._span.start, at)):
            shares_header = self._steps[earlier].delta.info is not None
            if earlier not in taken and (shares_header or touched & self._touched[earlier]):
                needed.append(earlier)
                touched |= self._touched[earlier]
        return needed

    def _reach(self, at: int) -> set[int]:
        """A changed weight or attribute is made up for by whatever reads it, or reads that.

        So is a rewired node, in a step that the diff cut out and may have cut short.
        """
        graph, near = self._graph, set(self._touched[at])
        step = self._steps[at]
        changed = {node.id for node, _ in step.delta.changed}
        if step.source is not None and step.source.split:
            changed.update(edge.target for edge in step.delta.added_edges)
        return near.union(*(graph.successors(node) for node in changed if node in graph))
