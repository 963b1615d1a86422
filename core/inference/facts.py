"""The lazy cache of inferred shapes and values.

There are two levels of knowledge. What is proved follows from proved facts alone. The other level
adds hints, and all that follows from them. Most nodes are the same at both, and are inferred once.
"""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from passlens.core.dialects import definition_of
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
    topological,
)
from passlens.core.graph.bodies import opsets_at
from passlens.core.graph.dims import anonymous
from passlens.core.inference.body_inputs import body_input
from passlens.core.inference.call import Call, Infer, InferenceError, Inferred, misfit
from passlens.core.inference.functions import Calls, either
from passlens.core.inference.loops import Loop, loop_through

WOULD_FAIL = "this body would fail here"
MAY_FAIL = "if the hints are right, it cannot run"


class _Known(NamedTuple):
    hinted: Inferred
    proved: Inferred


_UNKNOWN = _Known(Inferred(), Inferred())


class Facts:
    """Infers a node when it is first asked about, and again only if its inputs' facts change.

    Its answers include hints; those of `proved` do not. An error never rests on a hint.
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
        self._known: dict[int, _Known] = {}
        self._suspect: set[int] = set()
        self._queue: list[tuple[int, int]] = []
        self._has_loops = False
        self._has_hints = False  # most models have none
        self._calls: Calls | None = None
        self._loops: dict[int, Loop] = {}  # by each node whose change bears on one
        self._solved: dict[int, _Known] = {}
        self.proved = ProvedFacts(self._both)

    @property
    def calls(self) -> Calls:
        if self._calls is None:
            self._calls = Calls(self._graph)
        return self._calls

    def __call__(self, value: Value) -> Fact:
        return self.of_node(value.node).output(value.port)

    def of_node(self, node: int) -> Inferred:
        return self._both(node).hinted

    def is_hint(self, value: Value) -> bool:
        """Whether what is said of a tensor goes beyond what is proved."""
        return self(value) != self.proved(value)

    def _both(self, node: int) -> _Known:
        if self._queue:  # no edge joins a call to its function, so levels do not order the two
            is_ordered = not (self._graph.functions or self._has_loops)
            self.settle(self._graph.levels[node] if is_ordered else math.inf)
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
            self._loops.clear()
            self._solved.clear()
            self._calls = None
        for node in delta.removed:
            self._known.pop(node.id, None)
        for node in delta.removed:
            self._doubt_loop(node.id)
        for stale in self._calls.update(delta) if self._calls else ():
            self._doubt(stale)
        for touched in delta.touched:
            self._doubt(touched)
        if self._graph.functions or any(node.kind is Kind.FUNCTION for node in delta.removed):
            self._doubt_calls(delta)

    def _doubt_calls(self, delta: Delta) -> None:
        """A call's results are inferred from the function's nodes, for its own arguments."""
        graph = self._graph
        for node in (*delta.removed, *delta.added, *(after for _, after in delta.changed)):
            for call in self.calls.of(node) if node.kind is Kind.FUNCTION else ():
                self._doubt(call)
        for touched in delta.touched:
            if touched in graph and (function := graph.function_around(graph[touched])):
                self._watch(function)

    def _watch(self, function: Node) -> None:
        """Have a function's results inferred, so that a change in them reaches its calls."""
        if function.id not in self._known:
            self._known[function.id] = _Known(Inferred(error="unseen"), Inferred())
            self._doubt(function.id)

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
                for stale in self._calls.recount(node) if self._calls else ():
                    self._doubt(stale)
                record = self._graph[node]
                for call in self.calls.of(record) if record.kind is Kind.FUNCTION else ():
                    self._doubt(call)
                    if outer := self._graph.function_around(self._graph[call]):
                        self._watch(outer)

    def _doubt_loop(self, node: int) -> None:
        if loop := self._loops.get(node):
            for member in (*loop.nodes, *loop.ends):
                self._loops.pop(member, None)
            for end in loop.ends:
                self._solved.pop(end, None)
                self._doubt(end)

    def _doubt(self, node: int) -> None:
        self._doubt_loop(node)
        for stale in self._calls.recount(node) if self._calls else ():
            self._doubt(stale)
        if node in self._known and node not in self._suspect:
            self._suspect.add(node)
            heapq.heappush(self._queue, (self._graph.levels[node], node))
            if self._graph[node].kind is Kind.OUTPUT:  # hints go past it, to the body's owner
                for owner in self._graph.successors(node):
                    self._doubt(owner)

    def _infer_with_ancestors(self, goal: int) -> _Known:
        graph, known = self._graph, self._known
        on_cycle = graph.levels.on_cycle
        stack, entered = [goal], set()
        while stack:
            node = stack[-1]
            if node in known:
                stack.pop()
            elif node in on_cycle:
                known[node] = _UNKNOWN
            elif node in self._solved:
                known[node] = self._solved[node]
            elif graph[node].closes_loop:
                loop = loop_through(graph, node)
                if not (needed := [n for n in loop.sources if n not in known]):
                    self._solve(loop)
                elif node in entered:  # through a function that calls itself
                    known[node] = _UNKNOWN
                else:
                    entered.add(node)
                    stack += needed
            elif needed := [p for p in self._needed_by(node) if p not in known]:
                stack += needed
            elif (function := self._function_fed_by(graph[node])) is None:
                known[node] = self._infer(graph[node])
            elif not (needed := [n for n in self.calls.sources(function) if n not in known]):
                known[node] = self._infer_argument(graph[node], function)
            elif node in entered:  # the function calls itself
                known[node] = _UNKNOWN
            else:
                entered.add(node)
                stack += needed
        return known[goal]

    def _solve(self, loop: Loop) -> None:
        """Suppose that each variable comes back as it entered, and weaken that until it holds."""
        graph, outer = self._graph, self._known
        known = {node: outer[node] for node in loop.sources}
        known.update(dict.fromkeys(graph.levels.on_cycle, _UNKNOWN))
        self._known, self._has_loops = known, True
        try:
            while self._weaken(loop):
                pass
        finally:
            self._known = outer
        self._solved.update((end, known[end]) for end in loop.ends)
        self._loops.update(dict.fromkeys((*loop.nodes, *loop.ends), loop))

    def _weaken(self, loop: Loop) -> bool:
        """Go round once. Returns whether less is now known of what comes back."""
        graph, known, changed = self._graph, self._known, False
        for node in map(graph.__getitem__, loop.nodes):
            for end in [n for n in graph.predecessors(node.id) if n not in known]:
                first = next((v for v in graph.inputs(node.id) if v and v.node in known), None)
                levels = known[first.node] if first else _UNKNOWN
                port = first.port if first else 0
                known[end] = _Known(*(Inferred((level.output(port),)) for level in levels))
            found = self._infer(node)
            if node.closes_loop:
                was = known.get(node.id)
                pairs = zip(was or found, found, strict=True)
                facts = (either(node.dialect, a.output(0), b.output(0)) for a, b in pairs)
                found = _Known(*(Inferred((fact,)) for fact in facts))
                changed |= found != was
            known[node.id] = found
        return changed

    def _function_fed_by(self, node: Node) -> Node | None:
        if node.kind is not Kind.INPUT or node.scope is None:
            return None
        owner = self._graph[node.scope.owner]
        return owner if owner.kind is Kind.FUNCTION else None

    def _infer_argument(self, node: Node, function: Node) -> _Known:
        def both(value: Value) -> list[Fact]:
            return [level.output(value.port) for level in self._known[value.node]]

        found = self.calls.agreed(node, function, both)
        self._has_hints |= found.proved is not None
        return _split(node, found)

    def _infer(self, node: Node) -> _Known:
        graph, known = self._graph, self._known
        if node.kind is Kind.CONSTANT and node.data is not None:
            found = Inferred((Fact.constant(node.data),))
            return _Known(found, found)
        if node.kind is Kind.INPUT and node.scope is not None:
            self._has_hints = True
            stated = body_input(graph, node, graph[node.scope.owner])
            return _split(node, Inferred((stated,), proved=(stated.type_only(),)))
        if node.kind in (Kind.INPUT, Kind.MISSING, Kind.CONSTANT):
            return _split(node, Inferred(tuple(o.stated or NOTHING_KNOWN for o in node.outputs)))
        values, bodies = graph.inputs(node.id), self._body_outputs(node)
        if node.kind is Kind.FUNCTION:
            results = [known[v.node] for v in bodies.get(node.name, ())]
            found = Inferred(
                detail=[(each.hinted.outputs, each.proved.outputs) for each in results]
            )
            return _Known(found, found)
        inputs = [v and known[v.node].proved.output(v.port) for v in values]
        if node.kind is Kind.OUTPUT:  # a saved file states this, so it takes no hint
            return _split(node, Inferred(tuple(fact or NOTHING_KNOWN for fact in inputs)))
        inner = {k: [known[v.node].proved.output(v.port) for v in b] for k, b in bodies.items()}
        info = graph.info
        if node.scope is not None and (opsets := opsets_at(graph, node)) != info.opsets:
            info = replace(info, opsets=opsets)
        sure = _split(node, self._ask(Call(node, inputs, info, inner, graph)))
        if not self._has_hints:
            self._has_hints = sure.hinted is not sure.proved
            return sure
        hints = [v and known[v.node].hinted.output(v.port) for v in values]
        hinted = {k: [known[v.node].hinted.output(v.port) for v in b] for k, b in bodies.items()}
        if (hints == inputs and hinted == inner) or sure.proved.error:
            return sure
        found = self._ask(Call(node, hints, info, hinted, graph))
        if found.error:
            notes = (*sure.hinted.notes, ("note", f"{MAY_FAIL}: {found.error}"))
            return _Known(replace(sure.hinted, notes=notes), sure.proved)
        # A runtime that loads the model goes by hints too, so rules must hear of this.
        if any(text.startswith(WOULD_FAIL) for _, text in found.notes):
            return _Known(found, replace(sure.proved, notes=found.notes))
        return _Known(_split(node, found).hinted, sure.proved)

    def _ask(self, call: Call) -> Inferred:
        node = call.node
        infer = self._custom.get(node.full_op) or definition_of(node.dialect).infer
        try:
            if node.scope is not None and node.references:
                return _for_any_attributes(call, definition_of(node.dialect).infer)
            # A user's function may be in another process, to which the graph need not travel.
            return infer(replace(call, graph=None) if node.full_op in self._custom else call)
        except InferenceError as error:
            if node.scope is None:
                return Inferred(error=str(error))
            # A branch may be wrong for these shapes and never be taken with them.
            return Inferred(notes=(("note", f"{WOULD_FAIL}: {error}"),))
        except Exception as error:  # a malformed node must not stop users looking at the model
            why = misfit(error, node, call.inputs)
            return Inferred(notes=(("note", f"could not be inferred: {why}"),))

    def _needed_by(self, node: int) -> Iterable[int]:
        """An owner reads past its bodies' outputs, which may be known before their sources are."""
        graph = self._graph
        if not graph.owned_by(node):
            return graph.predecessors(node)
        returned = (v.node for body in self._body_outputs(graph[node]).values() for v in body)
        return (*graph.predecessors(node), *returned)

    def _body_outputs(self, owner: Node) -> Mapping[str, list[Value]]:
        """The tensors that each body returns."""
        graph = self._graph
        if not graph.owned_by(owner.id):
            return {}
        bodies = defaultdict(list)
        ends = (edge.source for edge in graph.in_edges(owner.id) if edge.target_port == BODY)
        for end in graph.in_order(ends):
            if end.scope is not None:
                bodies[end.scope.name].append(
                    next(iter(graph.inputs(end.id)), None) or Value(end.id)
                )
        return bodies


class ProvedFacts:
    """The facts without the hints."""

    def __init__(self, known: Callable[[int], _Known]) -> None:
        self._known = known

    def __call__(self, value: Value) -> Fact:
        return self.of_node(value.node).output(value.port)

    def of_node(self, node: int) -> Inferred:
        return self._known(node).proved


def _for_any_attributes(call: Call, infer: Infer) -> Inferred:
    """Each call sets an attribute, so nothing is proved. The op's defaults give a hint."""
    node, references = call.node, call.node.references
    plain = replace(node, attrs={k: v for k, v in node.attrs.items() if k not in references})
    try:
        found = infer(replace(call, node=plain)).outputs
    except InferenceError:
        return Inferred()
    # Shapes that follow a default axis would mislead, unlike those that are merely handed on.
    kept = (Fact(f.dtype, f.shape if f.shape == call.input(0).shape else None) for f in found)
    return Inferred(tuple(kept), proved=())


def _split(node: Node, found: Inferred) -> _Known:
    if found.proved is None:
        named = _name_unknowns(node.id, found)
        return _Known(named, named)
    hinted, proved = replace(found, proved=None), Inferred(found.proved, error=found.error)
    return _Known(_name_unknowns(node.id, hinted), _name_unknowns(node.id, proved))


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


def inference_order(graph: Graph) -> list[int]:
    """The ids of the inputs and operations, each after those that it reads."""
    return [node for node in topological(graph) if graph[node].kind in (Kind.INPUT, Kind.OP)]
