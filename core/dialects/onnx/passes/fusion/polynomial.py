"""Reads a few nodes of arithmetic as a polynomial, however their operands are ordered."""

from __future__ import annotations

from collections import defaultdict

from passlens.core.passes.fusion.arithmetic import scalar_factor
from passlens.core.passes.fusion.weights import scalar
from passlens.core.rewrite import NodeView, ValueView, no_match

Terms = dict[int, float]
"""The coefficient of each power."""

_MAX_DEPTH = 6


class Polynomial:
    """`terms` expresses a tensor in `x`, and `nodes` are those that compute it."""

    def __init__(self, tensor: ValueView, x: ValueView) -> None:
        self._x = x
        self.nodes: list[NodeView] = []
        self.terms = self._read(tensor, _MAX_DEPTH)

    def _read(self, tensor: ValueView, depth: int) -> Terms:
        if tensor == self._x:
            return {1: 1.0}
        if tensor.fact.data is not None:
            return {0: scalar(tensor, self._x)}
        node = tensor.producer
        if depth and node.op in ("Add", "Mul", "Div", "Pow"):
            self.nodes.append(node)
            left, right = self._read(node.input(0), depth - 1), node.input(1)
            if node.op == "Add":
                other = self._read(right, depth - 1)
                return {power: left.get(power, 0) + other.get(power, 0) for power in left | other}
            if node.op == "Mul":
                return _product(left, self._read(right, depth - 1))
            if right.fact.data is not None:
                if node.op == "Div":
                    return _product(left, {0: scalar_factor(node, right, self._x)})
                if (exponent := scalar(right, self._x)) in (2, 3):
                    square = _product(left, left)
                    return square if exponent == 2 else _product(square, left)
        return no_match(f'"{tensor.name}" is not a short polynomial in "{self._x.name}"')


def _product(left: Terms, right: Terms) -> Terms:
    terms: Terms = defaultdict(float)
    for first, a in left.items():
        for second, b in right.items():
            terms[first + second] += a * b
    return terms
