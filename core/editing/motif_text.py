"""Writes a motif as a pattern in the language of rules as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain, count
from typing import Any

import numpy as np

from passlens.core.editing.literals import spell
from passlens.core.editing.motif import Motif, operands_of
from passlens.core.errors import UsageError
from passlens.core.graph import Graph
from passlens.core.limits import MAX_RULE_OPS
from passlens.core.rewrite import NodeView
from passlens.core.rewrite.outcome import Verdict
from passlens.core.rewrite.pattern import OpPattern, Pattern, PortPattern, ValuePattern
from passlens.core.rewrite.siblings import first_fit
from passlens.core.rewrite.workspace import Workspace
from passlens.core.rule_text import RuleTextError, compile_rule, syntax
from passlens.core.rule_text.syntax import Expression, Literal, Name


class UnsayableError(UsageError):
    """A selection that only a rule in Python can describe."""


def pattern_text(space: Workspace, motif: Motif) -> str:
    """The text matches where the motif does, or else it is not given."""
    text = _written(space.graph, motif)
    try:
        rule = compile_rule(text, space.graph)
    except RuleTextError as error:
        raise UnsayableError(error.sentence) from None
    for node in {each for name in rule.root_ops for each in space.graph.with_op(name)}:
        found = rule.search(space, node)
        fits = first_fit(motif.root, (), NodeView(space, space.graph[node])) is not None
        if fits != (found is not None and found.verdict is Verdict.MATCHES):
            raise UnsayableError(f"text cannot tell whether {space.graph[node].label} is like it")
    return text


def _written(graph: Graph, motif: Motif) -> str:
    if motif.other_ends:
        *first, last = (motif.origins[e.role].label for e in (*motif.other_ends, motif.root))
        ends = f"{first[0]} and {last}" if len(first) == 1 else f"{len(first) + 1} nodes"
        raise UnsayableError(f"it ends on {ends}, and a pattern as text has one end")
    if len(motif.parts) > MAX_RULE_OPS:
        raise UnsayableError(f"it has {len(motif.parts)} ops, and text holds up to {MAX_RULE_OPS}")
    writer = _Writer(graph, motif)
    pattern = writer.result(motif.root, 0)
    condition = " and ".join(f"const({name})" for name in writer.constants)
    return f"{pattern} if {condition}" if condition else str(pattern)


class _Writer:
    def __init__(self, graph: Graph, motif: Motif) -> None:
        self.constants: list[Name] = []
        self._graph, self._motif = graph, motif
        reads = (each for part in motif.parts for each in part.inputs)
        sources = (each.node if isinstance(each, PortPattern) else each for each in reads)
        self._uses = Counter(each.role for each in sources if isinstance(each, OpPattern))
        self._named: dict[str, tuple[Name, int]] = {}
        self._tensors, self._constants, self._results = map(_names, ("xyzuv", "cdk", "trs"))

    def result(self, part: OpPattern, port: int) -> Expression:
        if part.role in self._named:
            name, first = self._named[part.role]
            if port != first:
                node = self._motif.origins[part.role].label
                raise UnsayableError(f"it reads two outputs of {node}, and text can name only one")
            return name
        inputs = iter(part.inputs)
        operands = [
            self._input(next(inputs) if each is None or each.takes_tensor else None)
            for each in operands_of(self._graph, part.ops[0], len(part.inputs))
        ]
        rest = [syntax.Rest()] if part.input_count is None else []
        attrs = tuple(syntax.Attribute(name, _literal(v)) for name, v in part.settings.items())
        found: Expression = syntax.Call(Name(part.ops[0]), (*operands, *rest), attrs)
        if port:
            found = syntax.Index(found, Literal(port))
        if self._uses[part.role] > 1:
            self._named[part.role] = (name := next(self._results)), port
            found = syntax.Named(found, name)
        return found

    def _input(self, part: Pattern | None) -> Expression:
        match part:
            case PortPattern(node, port):
                return self.result(node, port)
            case OpPattern():
                return self.result(part, 0)
            case ValuePattern(_, True, None):
                self.constants.append(next(self._constants))
                return self.constants[-1]
            case ValuePattern(_, True, values):
                return _literal(values)
            case ValuePattern(role):
                if role not in self._named:
                    self._named[role] = next(self._tensors), 0
                return self._named[role][0]
        return Name(syntax.ANYTHING)


def _names(letters: str) -> Iterator[Name]:
    return map(Name, chain(letters, (f"{letters[0]}{number}" for number in count(2))))


def _literal(value: Any) -> Expression:
    if isinstance(value, tuple) or np.ndim(value):
        return syntax.Items(tuple(map(_literal, value)))
    return Literal(value) if isinstance(value, str) else Name(str(spell(value)).lower())
