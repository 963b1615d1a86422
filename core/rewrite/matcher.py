"""Fits a pattern to the graph, walking up from the node that it ends on.

The same walk explains a failure: told to be lenient, it notes each misfit and carries on.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from passlens.core.graph import Kind
from passlens.core.rewrite.pattern import (
    Choice,
    OpPattern,
    Pattern,
    PortPattern,
    ValuePattern,
    describe,
)
from passlens.core.rewrite.views import NodeView, ValueView

# Looking past a wrong node multiplies the work, and a third misfit explains nothing more.
_RECOVERIES = 2


class Misfit(NamedTuple):
    part: OpPattern | ValuePattern
    node: NodeView
    reason: str


class Port(NamedTuple):
    """Where a tensor is read, for messages."""

    reader: NodeView
    number: int

    def __str__(self) -> str:
        return f"port {self.number} of {self.reader.name}"


class Binding(NamedTuple):
    """What each part of a pattern stands for, in the order in which they were bound."""

    bound: Mapping[Hashable, tuple[OpPattern | ValuePattern, ValueView]] = MappingProxyType({})
    misfits: tuple[Misfit, ...] = ()

    @property
    def score(self) -> float:
        """How well the pattern fits. A part that accepts anything is no evidence."""
        parts = (part for part, _ in self.bound.values())
        evidence = sum(1 if isinstance(p, OpPattern) or p.constant else 0.125 for p in parts)
        return evidence - 1.25 * len(self.misfits)

    def with_part(self, part: OpPattern | ValuePattern, found: ValueView) -> Binding:
        return Binding({**self.bound, part.key: (part, found)}, self.misfits)

    def with_misfit(self, part: OpPattern | ValuePattern, node: NodeView, reason: str) -> Binding:
        return Binding(self.bound, (*self.misfits, Misfit(part, node, reason)))


_UNBOUND = Binding()


def bindings(pattern: Pattern, anchor: NodeView, given: Binding = _UNBOUND) -> Iterable[Binding]:
    """Every way in which the pattern fits, ending on `anchor` and keeping what is `given`."""
    return _STRICT.fit(pattern, ValueView(anchor, 0), None, given)


def closest(pattern: Pattern, anchor: NodeView) -> Binding:
    """The best partial fit, ending on `anchor`."""
    return next(iter(_LenientWalk(lenient=True).fit(pattern, anchor.output, None, _UNBOUND)))


@dataclass(frozen=True, slots=True)
class _Walk:
    """Most parts fit in one way or none, so those answer with a tuple and start no generator."""

    lenient: bool

    def fit(
        self, pattern: Pattern, found: ValueView, at: Port | None, state: Binding
    ) -> Iterable[Binding]:
        node = found.producer
        if isinstance(pattern, Choice):
            return (way for each in pattern.options for way in self.fit(each, found, at, state))
        if isinstance(pattern, PortPattern):
            if at is None or found.port == pattern.port:
                return self.fit(pattern.node, found, at, state)
            reason = f"{at} reads output {found.port} of {node.name}, not output {pattern.port}"
            return (state.with_misfit(pattern.node, node, reason),) if self.lenient else ()
        if state.bound and pattern.key in state.bound:
            return self._again(pattern, found, at, state)
        if isinstance(pattern, ValuePattern):
            return self._value(pattern, found, at, state)
        if not pattern.accepts(node):
            return self._wrong_op(pattern, found, at, state) if self.lenient else ()
        if (objection := pattern.objection(node)) is not None:
            if not self.lenient:
                return ()
            state = state.with_misfit(pattern, node, objection)
        return self._inputs(pattern, found, state)

    def _value(
        self, part: ValuePattern, found: ValueView, at: Port | None, state: Binding
    ) -> Iterable[Binding]:
        objection = part.objection(found)
        if objection is None:
            return (state.with_part(part, found),)
        if not self.lenient:
            return ()
        missed = state.with_misfit(part, found.producer, f"{at or found.producer.name} {objection}")
        return (missed if found.fact.data is None else missed.with_part(part, found),)

    def _again(
        self, part: OpPattern | ValuePattern, found: ValueView, at: Port | None, state: Binding
    ) -> Iterator[Binding]:
        first = state.bound[part.key][1]
        if first.producer == found.producer if isinstance(part, OpPattern) else first == found:
            yield state
        elif self.lenient:
            reason = f'{at} is "{found.name}", not "{first.name}", which the pattern uses twice'
            yield state.with_misfit(part, found.producer, reason)

    def _wrong_op(
        self, pattern: OpPattern, found: ValueView, at: Port | None, state: Binding
    ) -> Iterator[Binding]:
        node = found.producer
        if at is None:
            actual = node.op if node.kind is Kind.OP else f"a graph {node.kind.value}"
            reason = f"{node.name} is {actual}, not {pattern.wanted}"
        else:
            reason = f"{at} comes from {describe(node)}, not from {pattern.wanted}"
        missed = state.with_misfit(pattern, node, reason)
        yield missed
        if len(state.misfits) < _RECOVERIES and node.kind is Kind.OP:
            yield from self._inputs(pattern, found, missed)  # it stands in the right one's place
            behind = node.optional_input(0)
            if at is not None and behind is not None and pattern.accepts(behind.producer):
                yield from self.fit(pattern, behind, Port(node, 0), missed)  # it stands in between

    def _inputs(self, pattern: OpPattern, found: ValueView, state: Binding) -> Iterable[Binding]:
        state = state.with_part(pattern, found)
        if not pattern.inputs:
            return (state,)
        node = found.producer
        return (way for order in pattern.orders for way in self._each(pattern, order, node, state))

    def _each(
        self,
        owner: OpPattern,
        wanted: Sequence[tuple[Pattern, int]],
        node: NodeView,
        state: Binding,
    ) -> Iterator[Binding]:
        if not wanted:
            yield state
            return
        pattern, port = wanted[0]
        found = node.optional_input(port)
        if found is not None:
            for way in self.fit(pattern, found, Port(node, port), state):
                yield from self._each(owner, wanted[1:], node, way)
        elif self.lenient:
            missed = state.with_misfit(owner, node, f"{node.name} has no input on port {port}")
            yield from self._each(owner, wanted[1:], node, missed)


class _LenientWalk(_Walk):
    def fit(
        self, pattern: Pattern, found: ValueView, at: Port | None, state: Binding
    ) -> Iterable[Binding]:
        return (max(super().fit(pattern, found, at, state), key=lambda way: way.score),)


_STRICT = _Walk(lenient=False)
