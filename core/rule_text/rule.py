"""A rule's text as a pass."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from passlens.core.graph import Graph
from passlens.core.rewrite import Edit, Match, NodeView, ValueView, no_match, refuse
from passlens.core.rewrite.matcher import Binding
from passlens.core.rewrite.outcome import Outcome, Verdict, verdict_of
from passlens.core.rewrite.pattern import same_setting, show
from passlens.core.rewrite.rule import Rule
from passlens.core.rewrite.workspace import Workspace
from passlens.core.rule_text.clock import TOO_SLOW, Clock
from passlens.core.rule_text.expressions import Interpreter, tensor_of
from passlens.core.rule_text.mistakes import check_against
from passlens.core.rule_text.parser import parse
from passlens.core.rule_text.patterns import plan_pattern
from passlens.core.rule_text.plan import Further, Made, Matched, Operand, Plan
from passlens.core.rule_text.replacements import plan_replacement

_NAMED_OPS = 3


@dataclass(frozen=True, eq=False)
class TextRule(Rule):
    """With no replacement it only finds, and its matches have no delta."""

    plan: Plan = field(kw_only=True)

    @property
    def text(self) -> str:
        return self.plan.source.text

    @property
    def doc(self) -> str:
        return str(self.plan.source).removeprefix(f"{self.name}: ")

    @property
    def source(self) -> str:
        return self.text

    @property
    def source_file(self) -> str:
        return ""

    @property
    def source_line(self) -> int:
        return 1

    @property
    def is_built_in(self) -> bool:
        return False

    def search(self, space: Workspace, anchor: int, explained: bool = False) -> Outcome | None:
        if (clock := Clock.of(self, space)).is_spent:
            return self._too_slow(space, NodeView(space, space.graph[anchor]))
        with clock.trying():
            return super().search(space, anchor, explained)

    def _too_slow(self, space: Workspace, root: NodeView) -> Outcome:
        return self._outcome(space, root, Binding(), Verdict.ERROR, TOO_SLOW)

    def _call(
        self, space: Workspace, root: NodeView, binding: Binding, explained: bool
    ) -> Outcome | None:
        if Clock.of(self, space).is_late:
            return self._too_slow(space, root)
        if self.plan.result is not None:
            return super()._call(space, root, binding, explained)
        verdict, reason = Verdict.MATCHES, ""
        try:
            _accept(self.plan, Match(root, binding, self._role_names))
        except Exception as error:
            verdict, reason = verdict_of(error, self.source_file)
        return self._outcome(space, root, binding, verdict, reason)


def compile_rule(
    text: str, graph: Graph, taken: Container[str] = (), *, checked: bool = True
) -> TextRule:
    """Raises RuleTextError. A rule that gives no name gets one that is not `taken`.

    Unless `checked`, its ops may be ones that the graph does not have yet.
    """
    plan = plan_replacement(plan_pattern(parse(text), graph), graph)
    if checked:
        check_against(plan, graph)
    name = plan.source.name or _free_name(plan, taken)
    return TextRule(partial(_rewrite, plan), name, pattern=plan.pattern, plan=plan)


def _free_name(plan: Plan, taken: Container[str]) -> str:
    def words(ops: list[str]) -> str:
        bare = (re.sub("[^a-z0-9]+", "", op.rpartition(".")[2].lower()) or "any" for op in ops)
        return "-".join([*dict.fromkeys(bare)][:_NAMED_OPS])

    old = words([each.op for each in sorted(plan.old_ops, key=lambda each: each.call.start)])
    if plan.new_ops:
        new = words([each.op for each in sorted(plan.new_ops, key=lambda each: each.call.start)])
        stem = f"rewrite-{old}" if new == old else f"{old}-to-{new}"
    else:
        verb = "remove" if isinstance(plan.result, Matched) else "fold"
        stem = f"{'find' if plan.result is None else verb}-{old}"
    name, count = stem, 1
    while name in taken:
        count += 1
        name = f"{stem}-{count}"
    return name


def _accept(plan: Plan, m: Match) -> Interpreter:
    """Test all that the pattern itself cannot."""
    for old in plan.old_ops:
        for port in old.left_out:
            if m[old.role].optional_input(port) is not None:
                no_match(f"{m[old.role].name} has an input on port {port}")
    for first, second in plan.twins:
        wanted, node = m[first.role].setting(first.name), m[second.role]
        if not same_setting(node, second.name, wanted):
            found = show(node.setting(second.name))
            no_match(f"{second.name} of {node.name} is {found}, not {show(wanted)}")
    if (plan.root.port or 0) >= len(m.root.outputs) and plan.is_one_output:
        no_match(f"{m.root.name} has no output {plan.root.port}")
    interpreter = Interpreter(plan.names, m)
    interpreter.require(plan.source.condition)
    return interpreter


def _rewrite(plan: Plan, m: Match, edit: Edit) -> None:
    interpreter = _accept(plan, m)
    made: list[NodeView] = []

    def values(operand: Operand) -> list[Any]:
        match operand:
            case Matched(_, _, otherwise):
                tensor = tensor_of(m, operand)
                return [tensor or (otherwise and m[otherwise.role].setting(otherwise.name))]
            case Further(role, first):
                return list(m[role].inputs[first:])
            case Made(index, port):
                return [ValueView(made[index], port)]
        return [interpreter.value(operand)]

    for new in plan.new_ops:
        inputs = [value for operand in new.operands for value in values(operand)]
        attrs = {each.name: interpreter.value(each.value) for each in new.call.attrs}
        like = m[new.like] if new.like else None
        made.append(edit.call(new.op, *inputs, like=like, outputs=new.outputs, **attrs))
    assert plan.result is not None
    old = tensor_of(m, plan.root) or refuse(f"{m.root.name} has no output")
    edit.swap(old if plan.is_one_output else m.root, values(plan.result)[0])
