"""Resolves the right side of a rule and its condition, given what the pattern has named."""

from __future__ import annotations

from dataclasses import replace

from passlens.core.dialects import definition_of
from passlens.core.errors import unknown_name
from passlens.core.graph import Graph
from passlens.core.limits import MAX_RULE_OPS
from passlens.core.rule_text.expressions import ON_TWO, closed_value, is_closed, port_of
from passlens.core.rule_text.patterns import unnamed
from passlens.core.rule_text.plan import Further, Made, Matched, NewOp, OldOp, Operand, Plan
from passlens.core.rule_text.syntax import (
    ANYTHING,
    COMPARISONS,
    FUNCTIONS,
    OF_TENSORS,
    Binary,
    Call,
    Expression,
    Index,
    Items,
    Literal,
    Name,
    Named,
    Rest,
    Unary,
)


def plan_replacement(plan: Plan, graph: Graph) -> Plan:
    source, reader = plan.source, _Reader(plan, graph)
    result = source.replacement and reader.operand(source.replacement, is_root=True)
    if isinstance(result, Literal) and not isinstance(result.value, int | float):
        raise source.mistake(result, "a replacement is an op, a name or a number")
    if source.condition:
        reader.check_condition(source.condition)
    return replace(plan, new_ops=tuple(reader.ops), result=result)


def _is_op(part: Expression) -> bool:
    return isinstance(part, Call) and part.head.name not in FUNCTIONS


class _Reader:
    def __init__(self, plan: Plan, graph: Graph) -> None:
        self.ops: list[NewOp] = []
        self._plan, self._graph, self._mistake = plan, graph, plan.source.mistake
        self._dialect = definition_of(graph.info.format)
        self._old = {unnamed(each.call): each for each in reversed(plan.old_ops)}

    def operand(self, part: Expression, is_root: bool = False) -> Operand:
        """An op that the pattern has too is kept, and one that is written twice is made once."""
        call, port = part, 0
        if isinstance(part, Index) and _is_op(part.of):
            call, port = part.of, port_of(self._plan.source, part)
        if isinstance(call, Call) and _is_op(call):
            if old := self._old.get(call):
                return Matched(old.role, port)
            made = next((at for at, each in enumerate(self.ops) if each.call == call), None)
            made = self._add(call, is_root) if made is None else made
            if port:
                count = max(port + 1, self.ops[made].outputs or 0)
                self.ops[made] = replace(self.ops[made], outputs=count)
            return Made(made, port)
        self.check_value(part)
        found = self._plan.names[part.name] if isinstance(part, Name) else None
        return found if isinstance(found, Matched) else part

    def _add(self, call: Call, is_root: bool) -> int:
        if call.head.name == ANYTHING:
            raise self._mistake(call.head, "a replacement must say which op to make")
        op = self._dialect.catalogue.canonical(self._graph, call.head.name)
        like = self._like(call, op, is_root)
        operands = tuple(
            self._further(each, like) if isinstance(each, Rest) else self.operand(each)
            for each in call.inputs
        )
        for each in call.attrs:
            if each.name in ("like", "outputs"):  # `Edit.call` keeps these for itself
                raise self._mistake(each, f"a rule cannot set an attribute named {each.name}")
            self.check_value(each.value)
        if len(self.ops) == MAX_RULE_OPS:
            raise self._mistake(call.head, f"a replacement may have at most {MAX_RULE_OPS} ops")
        self.ops.append(NewOp(call, op, operands, like.role if like else "", None))
        return len(self.ops) - 1

    def _like(self, call: Call, op: str, is_root: bool) -> OldOp | None:
        """Of the pattern's ops of this type, the root for the root, or the one most like it."""
        spelled, root = self._dialect.conventions.spelled, self._plan.old_ops[-1]
        same = [each for each in reversed(self._plan.old_ops) if spelled(each.op) == spelled(op)]

        def likeness(old: OldOp) -> tuple[int, bool]:
            pairs = zip(map(unnamed, old.call.inputs), call.inputs, strict=False)
            return is_root and old is root, sum(a == b for a, b in pairs) > 0

        return max(same, key=likeness, default=None)

    def _further(self, rest: Rest, like: OldOp | None) -> Further:
        found = [each.further for each in self._plan.old_ops if each.further]
        if like and like.further:
            return like.further
        if len(found) != 1:
            reason = "several, so it is unclear which" if found else "none"
            sentence = f"... passes on what ... matched in the pattern, which has {reason}"
            raise self._mistake(rest, sentence)
        return found[0]

    def check_condition(self, part: Expression) -> None:
        match part:
            case Unary("not") | Binary("and" | "or") | Call(Name("const")) | Literal(bool()):
                pass
            case Binary(sign) if sign in COMPARISONS:
                pass
            case _ if not isinstance(part, Name) or isinstance(
                self._plan.names.get(part.name), Matched
            ):
                self.check_value(part)
                raise self._mistake(part, "a condition is true or false, such as rank(x) == 2")
        self.check_value(part)

    def check_value(self, part: Expression) -> None:
        match part:
            case Unary("not") | Binary("and" | "or"):
                for inner in part.parts:
                    self.check_condition(inner)
                return
            case _ if is_closed(part):
                closed_value(self._plan.source, part)
                return
            case Name(name) if name not in self._plan.names:
                raise self._mistake(part, self._why_unbound(name))
            case Named():
                sentence = '"as" is for the pattern; write the op twice, and it is made once'
                raise self._mistake(part.name, sentence)
            case Rest():
                raise self._mistake(part, "... stands only for an op's last inputs")
            case Binary("in", _, right) if not isinstance(right, Items):
                raise self._mistake(right, '"in" takes a list, as in rank(x) in [2, 3]')
            case Call():
                self._check_function(part)
        for inner in part.parts:
            self.check_value(inner)

    def _check_function(self, call: Call) -> None:
        name, inputs = call.head.name, call.inputs
        if name not in FUNCTIONS:
            unknown = unknown_name("function", name, FUNCTIONS)
            advice = f"{name} cannot be part of arithmetic or a condition, which take constants"
            is_op = self._dialect.catalogue.knows(self._graph, name)
            raise self._mistake(call.head, advice if is_op else str(unknown))
        is_op = self._dialect.catalogue.knows(self._graph, name.title())
        if is_op and (call.attrs or any(map(_is_op, inputs))):
            sentence = f'{name} computes on constants; did you mean the op "{name.title()}"?'
            raise self._mistake(call.head, sentence)
        if call.attrs or not 1 <= len(inputs) <= 1 + (name in ON_TWO):
            count = "one or two values" if name in ON_TWO else "one value"
            raise self._mistake(call, f"{name} takes {count}")
        if name in OF_TENSORS:
            self.check_value(first := inputs[0])
            if not isinstance(self._plan.names.get(str(first)), Matched):
                raise self._mistake(first, f"{name} takes the name of a tensor of the pattern")

    def _why_unbound(self, name: str) -> str:
        if name == ANYTHING:
            return "_ matches anything, so only the pattern can have it; give that input a name"
        names = ", ".join(self._plan.names) or "nothing"
        advice = "; text goes in quotes" if len(name) > 2 else ""
        return f"{name} is not in the pattern, which names {names}{advice}"
