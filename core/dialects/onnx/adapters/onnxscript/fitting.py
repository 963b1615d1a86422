"""Holds an onnxscript pattern to the graph and goes on past what does not fit, to explain a miss.

onnxscript stops at the first mismatch, and forgets how far an `OrValue`'s alternatives got.
Whether a rule matches is still for onnxscript alone to say.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import onnx_ir as ir
from onnxscript.rewriter import MatchResult
from onnxscript.rewriter._matcher import SimplePatternMatcher
from onnxscript.rewriter._pattern_ir import (
    AnyValue,
    BacktrackingOr,
    Constant,
    GraphPattern,
    NodeOutputPattern,
    NodePattern,
    OpIdDispatchOr,
    ValuePattern,
)

_SLACK = 2
"""How many mismatches one path through the pattern may pass. It bounds the search."""


@dataclass(frozen=True, slots=True)
class Mismatch:
    part: NodePattern
    culprit: ir.Node | ir.Value
    reason: str


@dataclass(frozen=True, slots=True)
class Fitting:
    """`taken` is the alternative that was followed at each `OrValue`."""

    nodes: Mapping[NodePattern, ir.Node] = field(default_factory=dict)
    values: Mapping[object, ir.Value | None] = field(default_factory=dict)
    taken: Mapping[ValuePattern, ValuePattern] = field(default_factory=dict)
    mismatches: tuple[Mismatch, ...] = ()

    @property
    def score(self) -> tuple[int, int]:
        """Greater is nearer. Of equals, the one that takes fewer nodes for other ops wins."""
        right_ops = sum(part.op.matches(node.op_type) for part, node in self.nodes.items())
        return 2 * right_ops - len(self.mismatches), -len(self.nodes)

    def failing(self, part: NodePattern, culprit: ir.Node | ir.Value, reason: str) -> Fitting:
        return replace(self, mismatches=(*self.mismatches, Mismatch(part, culprit, reason)))


def alternatives(pattern: ValuePattern | None) -> Sequence[ValuePattern]:
    """Those of an `OrValue`. Anything else has none."""
    if isinstance(pattern, OpIdDispatchOr):
        return [option for _, option in pattern._op_to_pattern.values()]
    return pattern._values if isinstance(pattern, BacktrackingOr) else ()


def fit(pattern: GraphPattern, ends: Sequence[ir.Node | None]) -> Fitting:
    """`ends` has a node for each of the pattern's output nodes, where one is known."""
    found, fitter = Fitting(), _Fitter(pattern)
    for part, node in zip(pattern.output_nodes, ends, strict=True):
        if node is not None:
            found = fitter.node(found, part, node, _SLACK)
    return found


class _Fitter:
    def __init__(self, pattern: GraphPattern) -> None:
        self._matcher = SimplePatternMatcher(pattern)

    def node(self, so_far: Fitting, part: NodePattern, node: ir.Node, slack: int) -> Fitting:
        if part in so_far.nodes:
            if (other := so_far.nodes[part]) is node:
                return so_far
            reason = f"The pattern has one {part.op_type} for both {other.name} and {node.name}."
            return so_far.failing(part, node, reason)
        return max(self._readings(so_far, part, node, slack), key=lambda each: each.score)

    def _readings(
        self, so_far: Fitting, part: NodePattern, node: ir.Node, slack: int
    ) -> Iterator[Fitting]:
        """The ways to see the node as this part, plainest first."""
        held = replace(so_far, nodes={**so_far.nodes, part: node})
        if not (local := part.matches(node, MatchResult())):
            yield (wrong := held.failing(part, node, local.reason))
            if slack:
                yield self._inputs(wrong, part, node, node.inputs, slack - 1)
                source = node.inputs[0].producer() if node.inputs and node.inputs[0] else None
                if source is not None and part.matches(source, MatchResult()):
                    reason = f"The {node.op_type} {node.name} is in the way: the pattern reads"
                    beyond = so_far.failing(part, node, f"{reason} {source.name} directly.")
                    yield self.node(beyond, part, source, slack - 1)
            return
        if len(node.inputs) > len(part.inputs) and not part.allow_other_inputs:
            reason = f"{node.name} has {len(node.inputs)} inputs, and the pattern has"
            held = held.failing(part, node, f"{reason} {len(part.inputs)}.")
        yield (straight := self._inputs(held, part, node, node.inputs, slack))
        if slack and straight.mismatches != held.mismatches and len(node.inputs) == 2:
            first, second = node.inputs
            if first is not None and second is not None:
                reason = (
                    f"The operands of {node.name} are swapped: "
                    f"the pattern needs {node.op_type}({second.name}, {first.name})."
                )
                swapped = self._inputs(held, part, node, [second, first], slack - 1)
                if len(swapped.mismatches) < len(straight.mismatches):
                    yield swapped.failing(part, node, reason)

    def _inputs(
        self,
        so_far: Fitting,
        part: NodePattern,
        node: ir.Node,
        inputs: Sequence[ir.Value | None],
        slack: int,
    ) -> Fitting:
        for port, (wanted, value) in enumerate(
            zip_longest(part.inputs, inputs[: len(part.inputs)])
        ):
            if wanted is None and value is not None:
                so_far = so_far.failing(part, node, f"Input {port} of {node.name} must be absent.")
            elif wanted is not None:
                so_far = self._value(so_far, part, wanted, value, slack)
        return so_far

    def _value(
        self,
        so_far: Fitting,
        reader: NodePattern,
        wanted: ValuePattern,
        value: ir.Value | None,
        slack: int,
    ) -> Fitting:
        if isinstance(wanted, AnyValue):
            return so_far
        node, key = so_far.nodes[reader], wanted.name or wanted
        if key in so_far.values:
            if (bound := so_far.values[key]) is value:
                return so_far
            here, there = (each.name if each else "nothing" for each in (value, bound))
            role = f" for {wanted.name}" if wanted.name else ""
            reason = f"{node.name} reads {here}, where the pattern already has {there}{role}."
            return so_far.failing(reader, node, reason)
        so_far = replace(so_far, values={**so_far.values, key: value})
        if options := alternatives(wanted):
            tries = []
            for option in options:
                chosen = replace(so_far, taken={**so_far.taken, wanted: option})
                tries.append(self._value(chosen, reader, option, value, slack))
                if tries[-1].mismatches == so_far.mismatches:
                    return tries[-1]  # as onnxscript does, which never comes back to it
            return max(tries, key=lambda each: each.score)
        if value is None:
            missing = f"{node.name} lacks an input that the pattern needs."
            return so_far if wanted.can_match_none else so_far.failing(reader, node, missing)
        if isinstance(wanted, Constant):
            self._matcher._init_match(0)
            if not self._matcher._match_constant(wanted, value):
                return so_far.failing(reader, node, self._matcher._match.reason)
        if not isinstance(wanted, NodeOutputPattern):
            return so_far
        part, source = wanted.producer(), value.producer()
        if source is None:
            reason = f"Expected {part.op_type}, but no operation computes {value.name}."
            return so_far.failing(part, value, reason)
        if source.graph is not node.graph:
            reason = f"{value.name} comes from outside this body, and a pattern cannot reach there."
            return so_far.failing(part, value, reason)
        if value.index() != wanted.output_index and part.op.matches(source.op_type):
            reason = f"{node.name} reads output {value.index()} of {source.name}, not output"
            so_far = so_far.failing(reader, node, f"{reason} {wanted.output_index}.")
        return self.node(so_far, part, source, slack)
