"""Turns the attempts of onnxscript's rules at a node into an answer to "why not?"."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import onnx_ir as ir
from onnxscript.rewriter._pattern_ir import (
    AnyValue,
    AttrConstantPattern,
    NodeOutputPattern,
    NodePattern,
    ValuePattern,
)

from passlens.core.dialects.onnx.adapters.onnxscript.attempts import Attempt, node_of
from passlens.core.dialects.onnx.adapters.onnxscript.fitting import Fitting, alternatives, fit
from passlens.core.dialects.onnx.adapters.onnxscript.mirror import Mirror
from passlens.core.errors import one_line
from passlens.core.graph import Kind
from passlens.core.rewrite.explain import Fit, Part
from passlens.core.rewrite.outcome import Verdict


@dataclass(frozen=True)
class Diagnosis:
    """An attempt, with the whole of its pattern held to the graph."""

    mirror: Mirror
    tried: Attempt
    fitting: Fitting

    @classmethod
    def of(cls, mirror: Mirror, tried: Attempt, anchor: int) -> Diagnosis:
        pattern = tried.rule._target_pattern
        others = map(tried.match.lookup_node, pattern.output_nodes[1:])
        fitting = fit(pattern, [mirror.nodes[anchor], *others])
        if tried.verdict is not Verdict.NO_MATCH:
            fitting = replace(fitting, mismatches=())
        elif not fitting.mismatches:
            fitting = _with_onnxscripts_objection(fitting, tried)
        return cls(mirror, tried, fitting)

    @property
    def progress(self) -> tuple[bool, tuple[int, int]]:
        return self.tried.verdict is not Verdict.NO_MATCH, self.fitting.score

    @property
    def reason(self) -> str:
        first = self.fitting.mismatches[:1]
        return one_line(first[0].reason) if first else self.tried.reason

    @property
    def culprit(self) -> int | None:
        first = self.fitting.mismatches[:1]
        return node_of(self.mirror, first[0].culprit) if first else self.tried.culprit(self.mirror)

    @property
    def nodes(self) -> list[int]:
        """The would-be match, with its constants."""
        fitting, graph = self.fitting, self.mirror.space.graph
        things = [*fitting.nodes.values(), *(each.culprit for each in fitting.mismatches)]
        ops = (node_of(self.mirror, thing) for thing in things)
        read = (node_of(self.mirror, value) for value in fitting.values.values())
        constants = (n for n in read if n is not None and graph[n].kind is Kind.CONSTANT)
        return [*(n for n in ops if n is not None), *constants]

    @property
    def parts(self) -> tuple[Part, ...]:
        """The pattern's operations, root first, along the alternatives that got furthest."""
        queue: list[NodePattern] = list(self.tried.rule._target_pattern.output_nodes)
        passed: dict[NodePattern, list[tuple[ValuePattern, ValuePattern]]] = {}
        drawn = []
        for pattern in queue:
            inputs, leaves = [], []
            for port, given in enumerate(pattern.inputs):
                value, others = self._followed(given)
                if isinstance(value, NodeOutputPattern):
                    queue += [] if value.producer() in queue else [value.producer()]
                    inputs.append((port, queue.index(value.producer())))
                    passed.setdefault(value.producer(), []).extend(others)
                elif value is not None and not isinstance(value, AnyValue):
                    leaves.append(str(value))
            fixed = pattern.attributes.items()
            leaves += [f"{k}={v}" for k, v in fixed if isinstance(v, AttrConstantPattern)]
            state, node = self._state(pattern)
            detail = ", ".join(leaves)
            drawn.append(Part("", pattern.op_type, state, node, tuple(inputs), detail=detail))
        return tuple(
            _with_choices(part, passed.get(pattern, ()))
            for part, pattern in zip(drawn, queue, strict=True)
        )

    def _followed(
        self, value: ValuePattern | None
    ) -> tuple[ValuePattern | None, list[tuple[ValuePattern, ValuePattern]]]:
        """What an input comes to, and each alternative passed over, beside the one taken."""
        others = []
        while value is not None and (options := alternatives(value)):
            value = self.fitting.taken.get(value, options[0])
            others += [(value, option) for option in options if option is not value]
        return value, others

    def _state(self, pattern: NodePattern) -> tuple[Fit, int | None]:
        mismatches = self.fitting.mismatches
        if mismatches and mismatches[0].part is pattern:
            return Fit.MISFIT, self.culprit
        node = node_of(self.mirror, self.fitting.nodes.get(pattern))
        fits = node is not None and all(each.part is not pattern for each in mismatches)
        return Fit.FITS if fits else Fit.UNMATCHED, node


def _with_choices(part: Part, passed: Sequence[tuple[ValuePattern, ValuePattern]]) -> Part:
    """An alternative that is the other plus one more op makes that op optional."""
    optional = False
    absent: list[str] = []
    instead: list[str] = []
    for taken, other in passed:
        if _wraps(taken, other):
            optional = True
        elif _wraps(other, taken):
            absent += _last_ops(other)
        else:
            instead += _last_ops(other)
    return replace(
        part,
        optional=optional,
        absent=tuple(dict.fromkeys(absent)),
        alternatives=tuple(op for op in dict.fromkeys(instead) if op != part.wanted),
    )


def _wraps(outer: ValuePattern, inner: ValuePattern) -> bool:
    return isinstance(outer, NodeOutputPattern) and any(
        each is inner for each in outer.producer().inputs
    )


def _last_ops(value: ValuePattern) -> Iterator[str]:
    if isinstance(value, NodeOutputPattern):
        yield value.producer().op_type
    for option in alternatives(value):
        yield from _last_ops(option)


def _with_onnxscripts_objection(fitting: Fitting, tried: Attempt) -> Fitting:
    """All fits, so what is left is a tensor needed elsewhere, or a rule about attributes."""
    pattern, inside = tried.rule._target_pattern, set(fitting.nodes.values())
    for part, node in fitting.nodes.items():
        if node in tried.match.failure_nodes_and_values:
            return fitting.failing(part, node, tried.reason)
    if not tried.rule.remove_nodes or "other uses" not in tried.reason:
        return fitting
    for part, node in fitting.nodes.items():
        for value in () if part in pattern.output_nodes else node.outputs:
            if use := _use_outside(value, inside):
                return fitting.failing(part, node, f"{tried.reason} {value.name} is {use}.")
    return fitting


def _use_outside(value: ir.Value, inside: set[ir.Node]) -> str:
    readers = (f"also read by {n.name}" for n in value.consumers() if n not in inside)
    return "an output" if value.is_graph_output() else next(readers, "")
