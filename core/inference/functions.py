"""Who calls which function, and what all its calls agree on."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple, TypeAlias

from passlens.core.dialects import definition_of
from passlens.core.dialects.functions import Callee
from passlens.core.graph import (
    NOTHING_KNOWN,
    UNKNOWN,
    Delta,
    Dialect,
    Fact,
    Graph,
    Kind,
    Node,
    Shape,
    Value,
)
from passlens.core.graph.bodies import DEFAULT, body_ends, scope_of, with_bodies
from passlens.core.graph.fact import MAX_ELEMENTS
from passlens.core.inference.call import Inferred

MAY_BE_LEFT_OUT = "a call leaves this input out"

CallStack: TypeAlias = tuple[Node, ...]
"""The calls that lead from the main graph into a function, outermost first."""


def callees(graph: Graph, node: Node) -> list[Callee]:
    """The functions of this graph that a node runs."""
    if node.kind is not Kind.OP or not graph.functions:
        return []
    named = definition_of(node.dialect).functions.callees(node)
    return [callee for callee in named if callee.name in graph.functions]


def reachable(graph: Graph, nodes: Iterable[int]) -> list[int]:
    """The functions that the nodes and their bodies call, directly or not."""
    found: dict[int, None] = {}
    queue = with_bodies(graph, list(nodes)) if graph.functions else []
    for node in queue:
        for callee in callees(graph, graph[node]):
            if (function := graph.functions[callee.name]) not in found:
                found[function] = None
                queue += with_bodies(graph, [function])
    return list(found)


def uncalled(graph: Graph) -> list[int]:
    main = (node.id for node in graph if node.scope is None and node.kind is Kind.OP)
    return sorted(set(graph.functions.values()).difference(reachable(graph, main)))


def as_called(graph: Graph, node: Node, stack: CallStack = ()) -> Node:
    """The node with the attributes that these calls give it, or else its function's first call."""
    seen, outer = set(), list(stack)
    function = graph.function_around(node) if node.references else None
    while function is not None and node.references and function.id not in seen:
        seen.add(function.id)
        if (call := outer.pop() if outer else _first_call(graph, function)) is None:
            break
        attrs = dict(node.attrs)
        for name, reference in node.references.items():
            attrs[name] = call.attrs.get(reference, function.attrs.get(DEFAULT + reference))
        node = replace(node, attrs={k: value for k, value in attrs.items() if value is not None})
        function = graph.function_around(call)
    return node


def _first_call(graph: Graph, function: Node) -> Node | None:
    namesakes = graph.in_order(graph.with_op(function.name.partition(":")[0]))
    calls = (n for n in namesakes if any(c.name == function.name for c in callees(graph, n)))
    return next(calls, None)


class _Argument(NamedTuple):
    hinted: Fact
    proved: Fact


_Arguments = tuple[_Argument | None, ...] | None
"""What a call passes, if that is known. None within it is an input that is left out."""


class Calls:
    """An index of calls. It counts equal arguments, so one call's change is cheap among many."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._callees: dict[int, Sequence[Callee]] = {}
        self._callers: defaultdict[str, set[int]] = defaultdict(set)
        self._uncounted: defaultdict[str, set[int]] = defaultdict(set)
        self._counts: defaultdict[str, Counter[_Arguments]] = defaultdict(Counter)
        self._counted: dict[tuple[int, str], list[_Arguments]] = {}
        self._inputs: dict[int, list[int]] = {}
        for node in graph:
            self._file(node)

    def of(self, function: Node) -> Collection[int]:
        return self._callers.get(function.name, ())

    def stacks(self, function: Node, within: Collection[int] = ()) -> Iterator[CallStack]:
        """Each way to reach a function without recursion."""
        within = {*within, function.id}
        for call in self._graph.in_order(self.of(function)):
            if (caller := self._graph.function_around(call)) is None:
                yield (call,)
            elif caller.id not in within:
                yield from ((*outer, call) for outer in self.stacks(caller, within))

    def inputs(self, function: Node) -> list[int]:
        if function.id not in self._inputs:
            ends = body_ends(self._graph, scope_of(function), Kind.INPUT)
            self._inputs[function.id] = [end.id for end in ends]
        return self._inputs[function.id]

    def update(self, delta: Delta) -> list[int]:
        """Returns the inputs of the functions that have gained or lost a call."""
        old = (*delta.removed, *(before for before, _ in delta.changed))
        new = (*delta.added, *(after for _, after in delta.changed))
        for node in (*old, *new):
            if node.kind is Kind.INPUT and node.scope is not None:
                self._inputs.pop(node.scope.owner, None)
        stale = []
        for node in old:
            stale += self.recount(node.id)
            for callee in self._callees.pop(node.id, ()):
                self._callers[callee.name].discard(node.id)
                self._uncounted[callee.name].discard(node.id)
        for node in new:
            self._file(node)
            stale += self.recount(node.id)
        return stale

    def recount(self, call: int) -> list[int]:
        """Forget what a node passes. Returns the inputs that it passes it to."""
        graph, stale = self._graph, []
        for name in (callee.name for callee in self._callees.get(call, ())):
            if name in graph.functions:
                stale += self.inputs(graph[graph.functions[name]])
            self._uncounted[name].add(call)
            for arguments in self._counted.pop((call, name), ()):
                self._counts[name][arguments] -= 1
                if not self._counts[name][arguments]:
                    del self._counts[name][arguments]
        return stale

    def sources(self, function: Node) -> Iterator[int]:
        """The nodes that must be inferred before the function's inputs can be."""
        for call in self._uncounted[function.name]:
            yield from (value.node for value in self._graph.inputs(call) if value)
            yield from [call] * any(callee.returns_all for callee in self._callees[call])

    def agreed(
        self, node: Node, function: Node, facts: Callable[[Value], Sequence[Fact]]
    ) -> Inferred:
        """The facts about a function's input. `facts` gives a tensor's hinted and proved ones."""
        counts = self._counts[function.name]
        for call in self._uncounted.pop(function.name, ()):
            uses = (callee for callee in self._callees[call] if callee.name == function.name)
            passed = [self._arguments(call, callee, facts) for callee in uses]
            self._counted[call, function.name] = passed
            counts.update(passed)
        at, stated = self.inputs(function).index(node.id), node.outputs[0].stated or NOTHING_KNOWN
        unknown = _Argument(NOTHING_KNOWN, NOTHING_KNOWN)
        given = [unknown if a is None else a[at] if at < len(a) else None for a in counts]
        present = [argument for argument in given if argument] or [unknown]
        hinted, proved = (
            reduce(partial(either, node.dialect), column) for column in zip(*present, strict=True)
        )
        if hinted.shape is None and not hinted.container:
            hinted = replace(stated, dtype=stated.dtype if hinted.dtype is None else hinted.dtype)
        if None in given:
            return Inferred((hinted,), (("note", MAY_BE_LEFT_OUT),), proved=(NOTHING_KNOWN,))
        return Inferred((hinted,), proved=None if hinted == proved else (proved,))

    def argument(self, call: int, function: Node, node: Node) -> Value | None:
        """The tensor that a call passes for an input. For a loop, it is the first."""
        for callee in self._callees[call]:
            if callee.name == function.name and callee.first_port is not None:
                port = callee.first_port + self.inputs(function).index(node.id)
                return next(iter(self._graph.inputs(call)[port:]), None)
        return None

    def all_passed(self, node: Node) -> list[Value]:
        """Every tensor that a function's input stands for, or none if that is not known."""
        owner = None if node.scope is None else self._graph[node.scope.owner]
        if owner is None or owner.kind is not Kind.FUNCTION:
            return []
        uses = [c for call in self.of(owner) for c in self._callees[call] if c.name == owner.name]
        if any(use.first_port is None or use.invariants is not None for use in uses):
            return []
        return [value for call in self.of(owner) if (value := self.argument(call, owner, node))]

    def _file(self, node: Node) -> None:
        if node.kind is Kind.OP and (named := definition_of(node.dialect).functions.callees(node)):
            self._callees[node.id] = named
            for callee in named:
                self._callers[callee.name].add(node.id)
                self._uncounted[callee.name].add(node.id)

    def _arguments(
        self, call: int, callee: Callee, facts: Callable[[Value], Sequence[Fact]]
    ) -> _Arguments:
        if callee.first_port is None:
            return None
        values = self._graph.inputs(call)[callee.first_port :]
        if callee.returns_all:
            values = tuple(Value(call, port) for port in range(len(values)))
        found = [value and _Argument(*map(_without_weights, facts(value))) for value in values]
        if callee.invariants is None:
            return tuple(found)
        shapes = dict(enumerate(callee.invariants))
        if callee.returns_all:
            return tuple(each and _with_hint(each, shapes.get(at)) for at, each in enumerate(found))
        return tuple(
            first and _Argument(Fact(first.hinted.dtype, shapes.get(at)), first.proved.type_only())
            for at, first in enumerate(found)
        )


def _with_hint(argument: _Argument, shape: Shape | None) -> _Argument:
    hinted = argument.hinted
    is_known = hinted.shape is not None or hinted.container or hinted.dtype is None
    return argument if is_known else argument._replace(hinted=Fact(hinted.dtype, shape))


def _without_weights(fact: Fact) -> Fact:
    """Folding a weight into the function would store it twice."""
    is_large = fact.data is not None and fact.data.size > MAX_ELEMENTS
    return Fact(fact.dtype, fact.shape) if is_large else fact


def either(dialect: Dialect, one: Fact, other: Fact) -> Fact:
    """What holds whichever of two values arrives."""
    if one == other:
        return one
    if one.container and other.container:
        return definition_of(dialect).functions.either_container(one, other)
    if one.container or other.container:
        return NOTHING_KNOWN
    dtype = one.dtype if one.type_only() == other.type_only() else None
    if one.shape is None or other.shape is None or one.rank != other.rank:
        return Fact(dtype)
    pairs = zip(one.shape, other.shape, strict=True)
    return Fact.of(dtype, (a if a == b else UNKNOWN for a, b in pairs))
