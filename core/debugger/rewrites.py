"""A debugger's rules as text. They live in its pipeline, which no fork can change."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from passlens.core.debugger.extensions import Extensions
from passlens.core.debugger.finders import Finders
from passlens.core.debugger.pipeline import DEFAULT, Pipeline
from passlens.core.errors import unknown_name
from passlens.core.graph import Delta, Graph
from passlens.core.limits import MAX_RULES
from passlens.core.passes import built_in_passes
from passlens.core.rewrite.explain import near_misses
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Phase
from passlens.core.rewrite.pattern import ANY_OP, OpPattern, roles
from passlens.core.rewrite.schedule import MARKERS
from passlens.core.rewrite.workspace import Workspace
from passlens.core.rule_text import RuleTextError, TextRule, compile_rule
from passlens.core.rule_text.clock import TOO_SLOW, Clock


class SavedRule(NamedTuple):
    name: str
    text: str
    on: bool


def text_rules(pipeline: Pipeline) -> dict[str, TextRule]:
    return {each.name: each for each in pipeline.passes if isinstance(each, TextRule)}


def find(space: Workspace, text: str, refused: bool) -> list[Outcome]:
    """It keeps no finder, so it leaves nothing behind but inferred facts."""
    graph = space.graph
    rule = compile_rule(text, graph)
    ops = rule.root_ops
    ends = graph.ids if ANY_OP in ops else (node for op in ops for node in graph.with_op(op))
    tried = (rule.search(space, n.id) for n in graph.in_order(ends) if rule.may_end_on(n))
    wanted = (Verdict.MATCHES, Verdict.REFUSED, Verdict.ERROR) if refused else (Verdict.MATCHES,)
    found = [outcome for outcome in tried if outcome and outcome.verdict in wanted]
    if Clock.of(rule, space).is_spent:
        raise rule.plan.source.mistake(rule.plan.source.pattern, TOO_SLOW)
    return found


def why_nowhere(graph: Graph, text: str) -> str:
    """For a pattern with no match: the op that the model lacks, or the nearest miss."""
    rule, space = compile_rule(text, graph), Workspace(graph)
    present = {node.full_op for node in graph}
    for part in roles(rule.pattern):
        if isinstance(part, OpPattern) and part.spellings.isdisjoint((*present, ANY_OP)):
            alike = sorted(op for op in present if part.wanted in op)[:3]
            others = f"; it has {', '.join(alike)}" if alike else ""
            return f"the model has no {part.wanted}{others}"
    misses = near_misses(rule, rule.finder(space), space, 1)
    return f"at the nearest miss, {misses[0].reason}" if misses else ""


def compile_rewrite(
    text: str, graph: Graph, taken: Iterable[str] = (), *, checked: bool = True
) -> TextRule:
    """Like `compile_rule`, for a pass: it must have a replacement, and a name of its own."""
    reserved = {DEFAULT, *MARKERS, *(each.name for each in built_in_passes()), *taken}
    rule = compile_rule(text, graph, reserved, checked=checked)
    source = rule.plan.source
    if source.replacement is None:
        raise source.mistake(source.pattern, "a pattern only finds; add => and its replacement")
    if source.name in reserved:
        start = text.index(source.name)
        sentence = f'another pass is named "{source.name}"'
        raise RuleTextError(sentence, text, start, start + len(source.name))
    return rule


def compile_rewrites(
    texts: Sequence[str], graph: Graph, beside: Extensions, opset: int | None, checked: bool = True
) -> list[TextRule]:
    """`opset` is the one that the model will have by the time that they run."""
    if texts and opset is not None:
        graph, info = graph.fork(), graph.info
        graph.apply(Delta(info=(info, replace(info, opsets={**info.opsets, "": opset}))))
    rules: list[TextRule] = []
    taken = {each.name for each in (*beside.passes, *beside.installed)}
    for text in dict.fromkeys(texts):
        _require_room(len(rules), text)
        rules.append(compile_rewrite(text, graph, taken, checked=checked))
        taken.add(rules[-1].name)
    return rules


def revived_rewrite(name: str, text: str, graph: Graph) -> TextRule:
    """A rule from a trace or a draft. Its ops may be ones that only later steps make."""
    rule = compile_rewrite(text, graph, checked=False)
    return replace(rule, name=name)


def saved_rules(pipeline: Pipeline) -> list[SavedRule]:
    rules = text_rules(pipeline).values()
    return [SavedRule(each.name, each.text, each.name in pipeline.on) for each in rules]


def with_saved_rules(pipeline: Pipeline, saved: Sequence[SavedRule], graph: Graph) -> Pipeline:
    """Each takes the place of a text rule of its name. Any other pass of that name stays."""
    for name, text, on in saved:
        rules = text_rules(pipeline)
        if name in rules or name not in pipeline:
            rule = revived_rewrite(name, text, graph)
            pipeline = _with_rule(pipeline, rule, rules.get(name)).switched(name, on)
    return pipeline


def with_unnamed(only: list[str] | None, rules: Iterable[TextRule]) -> list[str] | None:
    """A rule with no name is on whatever passes are chosen, since nobody could choose it."""
    unnamed = (each.name for each in rules if not each.plan.source.name)
    return None if only is None else [*only, *unnamed]


def build_pipeline(
    extensions: Extensions,
    only: list[str] | None,
    skip: list[str],
    opset: int | None,
    python: Path | None,
    rules: Sequence[TextRule],
) -> Pipeline:
    own, only = (*extensions.passes, *rules), with_unnamed(only, rules)
    return Pipeline.build(own, only, skip, extensions.installed, opset, python)


def add_rewrite(finders: Finders, text: str, replacing: str | None) -> str:
    pipeline, rules = finders.pipeline, text_rules(finders.pipeline)
    if replacing is not None and replacing not in rules:
        raise unknown_name("text rule", replacing, rules)
    source = compile_rule(text, finders.space.graph, checked=False).plan.source
    same = (n for n, each in rules.items() if n == source.name or each.plan.source == source)
    old = rules.get(replacing or next(same, ""))
    taken = (each.name for each in pipeline.passes if each is not old)
    rule = compile_rewrite(text, finders.space.graph, taken)
    finders.pipeline = _with_rule(pipeline, rule, old)
    if old is not None:
        finders.drop(old)
    return rule.name


def remove_rewrite(finders: Finders, name: str) -> None:
    pipeline, rules = finders.pipeline, text_rules(finders.pipeline)
    if name not in rules:
        raise unknown_name("text rule", name, rules)
    passes = tuple(each for each in pipeline.passes if each.name != name)
    finders.pipeline = replace(pipeline, passes=passes, on=pipeline.on - {name})
    finders.drop(rules[name])


def _with_rule(pipeline: Pipeline, rule: TextRule, old: TextRule | None) -> Pipeline:
    """A new rule comes last in its phase. No other pass moves, or is switched."""
    passes = list(pipeline.passes)
    if old is None:
        _require_room(len(text_rules(pipeline)), rule.text)
        early = (at + 1 for at, each in enumerate(passes) if each.phase is not Phase.BACK)
        passes.insert(max(early, default=0), rule)
    else:
        passes[pipeline.position(old.name)] = rule
    on = pipeline.on.difference([old.name] if old else []) | {rule.name}
    return replace(pipeline, passes=tuple(passes), on=on)


def _require_room(count: int, text: str) -> None:
    if count >= MAX_RULES:
        sentence = f"there may be at most {MAX_RULES} rules as text; remove one first"
        raise RuleTextError(sentence, text, 0, len(text))
