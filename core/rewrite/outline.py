"""A quick look at op types alone, which rules out most places before a pattern is fitted."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from passlens.core.graph import Graph
from passlens.core.rewrite.pattern import (
    ANY_NODE,
    ANY_OP,
    Choice,
    OpPattern,
    Pattern,
    PortPattern,
)


@dataclass(frozen=True, slots=True)
class Outline:
    """The ops that a node may have, and for each order of its inputs, those on each port."""

    ops: frozenset[str] | None  # None allows any
    orders: tuple[tuple[tuple[int, frozenset[str]], ...], ...]

    def allows(self, graph: Graph, node: int, reads: set[Hashable]) -> bool:
        if self.ops is not None and graph[node].full_op not in self.ops:
            return False
        inputs = graph.inputs(node)
        for order in self.orders:
            for port, ops in order:
                value = inputs[port] if port < len(inputs) else None
                if value is None:
                    break
                reads.add(value.node)
                if graph[value.node].full_op not in ops:
                    break
            else:
                return True
        return False


def outlines(pattern: Pattern) -> list[Outline]:
    """The pattern can end only on a node that one of these allows. If there are none, on any."""
    ends = _ends(pattern)
    if not ends:
        return []
    found = [Outline(_ops(end), tuple(map(_ports, end.orders))) for end in ends]
    return found if any(order for each in found for order in each.orders) else []


def _ends(pattern: Pattern) -> list[OpPattern]:
    """The alternatives, or nothing if one of them is not an op."""
    if isinstance(pattern, Choice):
        options = [_ends(option) for option in pattern.options]
        return [end for ends in options for end in ends] if all(options) else []
    if isinstance(pattern, PortPattern):
        return [pattern.node]
    return [pattern] if isinstance(pattern, OpPattern) else []


def _ops(pattern: Pattern) -> frozenset[str] | None:
    ends = _ends(pattern)
    ops = frozenset(op for end in ends for op in end.spellings or [ANY_OP])
    return ops if ops and ops.isdisjoint((ANY_OP, ANY_NODE)) else None


def _ports(order: list[tuple[Pattern, int]]) -> tuple[tuple[int, frozenset[str]], ...]:
    return tuple((port, ops) for part, port in order if (ops := _ops(part)))
