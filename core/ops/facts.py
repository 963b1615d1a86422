"""The lazy cache of inferred shapes and values."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from passlens.core.errors import one_line
from passlens.core.graph import (
    BODY,
    NOTHING_KNOWN,
    UNKNOWN,
    Delta,
    Fact,
    Graph,
    Kind,
    Node,
    Shape,
    Symbolic,
    Value,
)
from passlens.core.graph.dims import anonymous
from passlens.core.ops.body_inputs import body_input
from passlens.core.ops.inference import Call, Infer, InferenceError, Inferred, inference_for

WOULD_FAIL = "this body would fail here"


class Facts:
    """Infers a node when it is first asked about, and again only if its inputs' facts change.

    `custom` overrides inference by op. `on_change` hears of each node whose result changed.
    """

    def __init__(
        self,
        graph: Graph,
        custom: Mapping[str, Infer] | None = None,
        on_change: Callable[[int], None] = lambda node: None,
    ) -> None:
        self._graph = graph
        self._custom = custom or {}
        self._on_change = on_change
        self._known: dict[int, Inferred] = {}
        self._suspect: set[int] = set()
        self._queue: list[tuple[int, int]] = []

    def __call__(self, value: Value) -> Fact:
        return self.of_node(value.node).output(value.port)

    def of_node(self, node: int) -> Inferred:
        if self._queue:
            self.settle(self._graph.levels[node])
        return self._known.get(node) or self._infer_with_ancestors(node)

    def lacking(self, nodes: Iterable[int]) -> list[int]:
        """What has yet to be inferred for these nodes, sources first, to be done piecemeal."""
        graph, known = self._graph, self._known
        waiting = [node for node in nodes if node in graph and node not in known]
        found = set(waiting)
        while waiting:
            for source in graph.predecessors(waiting.pop()):
                if source not in known and source not in found:
                    found.add(source)
                    waiting.append(source)
        return sorted(found, key=graph.levels.__getitem__)

    def update(self, delta: Delta) -> None:
        """Take note of a delta that the graph has just applied."""
        if delta.info is not None:
            self._known.clear()
        for node in delta.removed:
            self._known.pop(node.id, None)
        for touched in delta.touched:
            self._doubt(touched)

    def settle(self, level: float = math.inf) -> None:
        """Bring the facts up to date as far down the graph as `level`."""
        while self._queue and self._queue[0][0] <= level:
            _, node = heapq.heappop(self._queue)
            self._suspect.discard(node)
            before = self._known.pop(node, None)
            if before is not None and self._infer_with_ancestors(node) != before:
                self._on_change(node)
                for reader in self._graph.successors(node):
                    self._doubt(reader)

    def _doubt(self, node: int) -> None:
        if node in self._known and node not in self._suspect:
            self._suspect.add(node)
            heapq.heappush(self._queue, (self._graph.levels[node], node))

    def _infer_with_ancestors(self, goal: int) -> Inferred:
        graph, known = self._graph, self._known
        on_cycle = graph.levels.on_cycle
        stack = [goal]
        while stack:
            node = stack[-1]
            if node in known:
                stack.pop()
            elif node in on_cycle or graph[node].closes_loop:
                known[node] = Inferred()
            elif needed := [p for p in graph.predecessors(node) if p not in known]:
                stack += needed
            else:
                known[node] = _name_unknowns(node, self._infer(graph[node]))
        return known[goal]

    def _infer(self, node: Node) -> Inferred:
        if node.kind is Kind.CONSTANT and node.data is not None:
            return Inferred((Fact.constant(node.data),))
        if node.kind is Kind.INPUT and node.scope is not None:
            return Inferred((body_input(self._graph, node, self._graph[node.scope.owner]),))
        if node.kind in (Kind.INPUT, Kind.MISSING, Kind.CONSTANT):
            return Inferred(tuple(output.stated or NOTHING_KNOWN for output in node.outputs))
        inputs = [
            value and self._known[value.node].output(value.port)
            for value in self._graph.inputs(node.id)
        ]
        if node.kind is Kind.OUTPUT:
            return Inferred(tuple(fact or NOTHING_KNOWN for fact in inputs))
        infer = self._custom.get(node.full_op) or inference_for(node.dialect)
        try:
            return infer(Call(node, inputs, self._graph.info, self._body_outputs(node)))
        except InferenceError as error:
            if node.scope is None:
                return Inferred(error=str(error))
            # A branch may be wrong for these shapes and never be taken with them.
            return Inferred(notes=(("note", f"{WOULD_FAIL}: {error}"),))
        except Exception as error:  # a malformed node must not stop users looking at the model
            return Inferred(notes=(("note", f"could not be inferred: {one_line(error)}"),))

    def _body_outputs(self, owner: Node) -> Mapping[str, list[Fact]]:
        if not self._graph.owned_by(owner.id):
            return {}
        bodies = defaultdict(list)
        ends = (edge.source for edge in self._graph.in_edges(owner.id) if edge.target_port == BODY)
        for end in self._graph.in_order(ends):
            if end.scope is not None:
                bodies[end.scope.name].append(self._known[end.id].output(0))
        return bodies


def _has_unknowns(fact: Fact) -> bool:
    for size in (*(fact.shape or ()), *(fact.symbolic or ())):
        if isinstance(size, Symbolic) and not size.terms:
            return True
    return False


def _name_unknowns(node: int, inferred: Inferred) -> Inferred:
    """Give each unknown size its own symbol, so that its copies are known to be equal."""
    if not any(map(_has_unknowns, inferred.outputs)):
        return inferred
    outputs = []
    for port, fact in enumerate(inferred.outputs):
        shape = fact.shape and Shape(
            anonymous(f"{node}.{port}.{axis};") if size == UNKNOWN else size
            for axis, size in enumerate(fact.shape)
        )
        symbolic = fact.symbolic and tuple(
            anonymous(f"{node}.{port}.{at};", signed=True) if item == UNKNOWN else item
            for at, item in enumerate(fact.symbolic)
        )
        outputs.append(replace(fact, shape=shape, symbolic=symbolic))
    return replace(inferred, outputs=tuple(outputs))
