"""Turns the left side of a rule into a pattern, and finds what each name stands for."""

from __future__ import annotations

import keyword
import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.dialects.traits import Trait
from passlens.core.graph import Graph
from passlens.core.limits import MAX_RULE_INPUTS, MAX_RULE_OPS, MAX_RULE_SWAPS
from passlens.core.rewrite import const, either, op, value
from passlens.core.rewrite.pattern import ANY_OP, OpPattern, Pattern
from passlens.core.rule_text.expressions import closed_value, is_closed, port_of
from passlens.core.rule_text.plan import Further, Matched, OldOp, Plan, Setting
from passlens.core.rule_text.syntax import (
    ANYTHING,
    Binary,
    Call,
    Expression,
    Index,
    Items,
    Literal,
    Name,
    Named,
    Rest,
    RuleText,
    Unary,
)

_TAKEN_ROLES = ("also", "bind", "graph", "root")
_ABOUT_TENSORS = ("rank", "readers", "shape", "type")


def plan_pattern(source: RuleText, graph: Graph) -> Plan:
    reader = _Reader(source, graph)
    top = source.pattern
    while isinstance(top, Named | Index):
        top = top.parts[0]
    if isinstance(top, Literal) and isinstance(top.value, str):
        raise source.mistake(top, "leave out the quotes around the rule")
    if not isinstance(top, Call):
        advice = "a pattern is an op with its inputs, such as Add(x, y)"
        is_word = isinstance(top, Name) and top.name != ANYTHING
        raise source.mistake(top, f"{advice}, or {top}(...)" if is_word else advice)
    pattern, root = reader.result(source.pattern, is_root=True)
    picks = isinstance(unnamed(source.pattern), Index)
    ops, twins = tuple(reader.ops), tuple(reader.twins)
    return Plan(source, pattern, root, reader.names, ops, twins, is_one_output=picks)


def unnamed(part: Expression) -> Expression:
    """The part without any `as`."""
    match part:
        case Named(inner):
            return unnamed(inner)
        case Index(of):
            return replace(part, of=unnamed(of))
        case Call(_, inputs):
            return replace(part, inputs=tuple(map(unnamed, inputs)))
    return part


class _Reader:
    def __init__(self, source: RuleText, graph: Graph) -> None:
        self.names: dict[str, Matched | Setting] = {}
        self.ops: list[OldOp] = []
        self.twins: list[tuple[Setting, Setting]] = []
        self._source, self._graph = source, graph
        self._dialect = definition_of(graph.info.format)
        self._parts: dict[str, Pattern] = {}
        self._swaps = 0
        self._uses = Counter(e.name for e in source.pattern.walk() if isinstance(e, Name))
        labels = (e.name.name for e in source.pattern.walk() if isinstance(e, Named))
        self._written, self._roles = {*self._uses, *labels}, set(_TAKEN_ROLES)
        sides = filter(None, (source.replacement, source.condition))
        asked = (e for side in sides for e in side.walk() if isinstance(e, Call))
        self._tensors_only = {
            str(each) for call in asked if call.head.name in _ABOUT_TENSORS for each in call.inputs
        }

    def result(
        self, part: Expression, label: str = "", is_root: bool = False
    ) -> tuple[Pattern, Matched]:
        """An op, with the output that is meant and any name for it."""
        if isinstance(part, Named):
            name = part.name.name
            pattern, found = self.result(part.value, name, is_root)
            if name in self.names or name == ANYTHING:
                raise self._source.mistake(part.name, f"{name} already stands for something else")
            self.names[name], self._parts[name] = found, pattern
            return pattern, found
        call, port = (
            (part.of, port_of(self._source, part)) if isinstance(part, Index) else (part, 0)
        )
        if not isinstance(call, Call):
            sentence = '"as" and [1] follow an op, as in TopK(x, k)[1] as places'
            raise self._source.mistake(part, sentence)
        pattern = self._op(call, label)
        name, graph = self.ops[-1].op, self._graph
        peers = graph.with_op(name)
        has_one = peers and all(len(graph[peer].outputs) == 1 for peer in peers)
        if isinstance(pattern, OpPattern) and (port or not (is_root or has_one)):
            pattern = pattern.output(port)
        return pattern, Matched(self.ops[-1].role, port)

    def _op(self, call: Call, label: str) -> Pattern:
        catalogue = self._dialect.catalogue
        name = catalogue.canonical(self._graph, call.head.name)
        role = self._role(label or name.rpartition(".")[2].lower(), is_own=bool(label))
        operands = [each for each in call.inputs if not isinstance(each, Rest)]
        commutes = name in catalogue.symmetric or name in self._dialect.ops.named(Trait.COMMUTATIVE)
        swaps = commutes and len(operands) == 2 and not call.has_rest
        arguments = catalogue.arguments(self._graph, name, len(operands))
        if swaps and arguments and is_closed(operands[0]):
            operands.reverse()
        tensors: list[Expression] = []
        settings: dict[str, Any] = {}
        number = ""
        for at, operand in enumerate(operands):
            if arguments and (not arguments[at].takes_tensor or _is_none(operand)):
                self._setting(Setting(role, arguments[at].name), operand, settings)
                continue
            tensors.append(operand)
            may_be_number = arguments and at == len(operands) - 1 and arguments[at].takes_number
            if may_be_number and not call.has_rest and self._may_be_number(operand):
                number = arguments[at].name
        while tensors and _is_none(tensors[-1]) and not call.has_rest:
            tensors.pop()
        inputs = [self._input(each) for each in tensors]
        if inputs and call.has_rest and not _is_none(tensors[-1]):
            inputs[-1] = inputs[-1] or value()
        for each in call.attrs:
            self._setting(Setting(role, each.name), each.value, settings)
        pattern = op(
            ANY_OP if name == ANYTHING else name,
            *inputs,
            role=role,
            either_order=swaps and len(tensors) == 2 and tensors[0] != tensors[1],
            input_count=None if call.has_rest else len(inputs),
            settings=settings,
        )
        left_out = tuple(port for port, each in enumerate(tensors) if _is_none(each))
        further = Further(role, len(inputs)) if call.has_rest else None
        self.ops.append(OldOp(call, name, role, further, left_out))
        self._count(call, pattern.either_order or bool(number))
        return self._with_number(pattern, number, tensors[-1]) if number else pattern

    def _count(self, call: Call, has_two_ways: bool) -> None:
        self._swaps += has_two_ways
        if len(self.ops) > MAX_RULE_OPS:
            raise self._source.mistake(call.head, f"a pattern may have at most {MAX_RULE_OPS} ops")
        if sum(len(each.call.inputs) for each in self.ops) > MAX_RULE_INPUTS:
            sentence = f"a pattern may have at most {MAX_RULE_INPUTS} inputs; write ... for others"
            raise self._source.mistake(call.head, sentence)
        if self._swaps > MAX_RULE_SWAPS:
            sentence = f"a pattern may have at most {MAX_RULE_SWAPS} ops that match in two ways"
            raise self._source.mistake(call.head, sentence)

    def _may_be_number(self, operand: Expression) -> bool:
        if isinstance(operand, Name):
            is_free = self._uses[operand.name] == 1 and operand.name not in self.names
            return operand.name == ANYTHING or (is_free and operand.name not in self._tensors_only)
        return is_closed(operand)

    def _with_number(self, pattern: OpPattern, argument: str, operand: Expression) -> Pattern:
        """Torch keeps the 2 of `x * 2` as an argument, which is no input."""
        settings = dict(pattern.settings)
        if not isinstance(operand, Name):
            settings[argument] = closed_value(self._source, operand)
        elif isinstance(found := self.names.get(operand.name), Matched):
            self.names[operand.name] = replace(found, otherwise=Setting(pattern.role, argument))
        inputs = pattern.inputs[:-1]
        plain = replace(
            pattern, inputs=inputs, input_count=len(inputs), settings=settings, either_order=False
        )
        return either(plain, pattern)

    def _input(self, part: Expression) -> Pattern | None:
        source = self._source
        if _is_none(part) or part == Name(ANYTHING):
            return None
        if isinstance(part, Name):
            if isinstance(self.names.get(part.name), Setting):
                raise source.mistake(part, f"{part} is an attribute, so it cannot be a tensor too")
            if part.name not in self.names:
                role = self._role(part.name, is_own=True)
                self.names[part.name], self._parts[part.name] = Matched(role), value(role)
            return self._parts[part.name]
        if is_closed(part):
            wanted = closed_value(source, part)
            if np.asarray(wanted).dtype.kind not in "biuf":
                raise source.mistake(part, f"{part} is no tensor; an attribute is given by name")
            return const(wanted)
        if isinstance(part, Binary | Unary):
            raise source.mistake(part, "a pattern names its ops, as in Add(x, y), and not by signs")
        if isinstance(part, Items):
            raise source.mistake(part, "a list holds only numbers; give tensors one by one")
        return self.result(part)[0]

    def _setting(self, setting: Setting, part: Expression, settings: dict[str, Any]) -> None:
        source = self._source
        if is_closed(part):
            settings[setting.name] = closed_value(source, part)
        elif not isinstance(part, Name):
            sentence = f'{setting.name} takes a value or a name here; say the rest after "if"'
            raise source.mistake(part, sentence)
        elif isinstance(first := self.names.get(part.name), Matched):
            raise source.mistake(part, f"{part} is a tensor, so it cannot be an attribute too")
        elif first is not None:
            self.twins.append((first, setting))
        elif part.name != ANYTHING:
            self.names[part.name] = setting

    def _role(self, wish: str, is_own: bool) -> str:
        """It is a field of the match in Python, so it must be a name there."""
        stem = re.sub(r"\W", "_", wish, flags=re.ASCII).strip("_")
        stem = stem if stem[:1].isalpha() else f"op{stem}"
        role, count = stem, 1
        while (
            role in self._roles
            or keyword.iskeyword(role)
            or (role in self._written and not (is_own and role == wish))
        ):
            count += 1
            role = f"{stem}{count}"
        self._roles.add(role)
        return role


def _is_none(part: Expression) -> bool:
    return part == Literal(None)
