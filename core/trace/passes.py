"""The pipeline. A pass that is not at hand comes back as a name and a docstring."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any

from passlens.core.advice import GIVE_RULES
from passlens.core.debugger.extensions import Extensions
from passlens.core.debugger.history import Step
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.debugger.rewrites import revived_rewrite
from passlens.core.dialects.registry import is_registered
from passlens.core.errors import RuleTextError
from passlens.core.graph import Dialect, Graph
from passlens.core.limits import MAX_RULES
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder, Pass, Phase
from passlens.core.rewrite.workspace import Workspace
from passlens.core.rule_text import TextRule
from passlens.core.trace import fields as f
from passlens.core.trace.fields import DamageError, Fields

_MAX_PASSES = 10_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Recorded(Pass):
    """It finds nothing itself: the debugger offers its recorded steps as they come up."""

    text: str
    rule: str = ""  # the text of a rule that was written as text
    was_built_in: bool = False
    by_hand: bool = False

    @property
    def doc(self) -> str:
        return self.text

    @property
    def source(self) -> str:
        return ""

    def finder(self, space: Workspace) -> Finder:
        return _Absent(self.name)


def recorded_pass(name: str) -> Recorded:
    return Recorded(_unavailable, name, text="A pass of the recorded program.")


def _unavailable() -> None:
    """Stands where a pass has its function."""


class _Absent(Finder):
    def __init__(self, name: str) -> None:
        self._name = name

    def first(self, settled: Container[int]) -> Outcome | None:
        return None

    def outcomes(self, verdict: Verdict) -> dict[int, Outcome]:
        return {}

    def at(self, anchor: int) -> Outcome:
        reason = f"the trace holds only the steps of this pass; {GIVE_RULES}"
        return Outcome(self._name, Verdict.SKIPPED, anchor, reason=reason)

    def revisit(self, anchor: int) -> None:
        """There is nothing to look at again."""


def spell_pipeline(pipeline: Pipeline) -> dict[str, Any]:
    passes = [
        {
            "name": each.name,
            "phase": each.phase,
            **f.present(
                doc=each.doc,
                rule=_rule_text(each),
                formats=each.formats,
                on=each.name in pipeline.on,
                built_in=_is_built_in(each),
                clean_up=each.clean_up,
                tolerance=float(each.tolerance) or None,
            ),
        }
        for each in pipeline.passes
        if not is_by_hand(each)
    ]
    return {"passes": passes, **f.present(reordered=pipeline.reordered)}


def is_by_hand(each: Pass) -> bool:
    """Whether it only stands for a kind of manual edit, and so is no part of the schedule."""
    return isinstance(each, Recorded) and each.by_hand


def is_pass_of(pipeline: Pipeline, name: str) -> bool:
    """Whether a step of this name is a pass's, and not a manual edit."""
    return name in pipeline and not is_by_hand(pipeline[name])


def _rule_text(each: Pass) -> str:
    if isinstance(each, Recorded):
        return each.rule
    return each.text if isinstance(each, TextRule) else ""


def _is_built_in(each: Pass) -> bool:
    if isinstance(each, Recorded):
        return each.was_built_in
    return each.is_built_in


def read_pipeline(
    value: object, steps: Sequence[Step], extensions: Extensions, opset: int | None, graph: Graph
) -> Pipeline:
    """Passes that the trace does not know are off, unless the user has just given them."""
    fields = Fields(value)
    listed = fields.need("passes", f.each(_read_pass))
    recorded = {each.name: each for each in listed}
    if len({each.name for each in listed}) < len(listed) or len(recorded) > _MAX_PASSES:
        raise DamageError("it lists a pass twice, or too many")
    at_hand = Pipeline.build(extensions.passes, installed=extensions.installed, opset=opset)
    given = {each.name for each in (*extensions.passes, *extensions.installed)}
    passes = {each.name: each for each in at_hand.passes}
    for name, each in recorded.items():
        if name not in passes or not (each.was_built_in or name in given):
            passes[name] = each
    written = [each for each in listed if each.rule and passes[each.name] is each]
    passes |= {each.name: _revived(each, graph) for each in written[:MAX_RULES]}
    on = {name for name, each in recorded.items() if each.enabled}
    on |= {each.name for each in extensions.passes if each.enabled and each.name not in recorded}
    in_order = iter(recorded)
    ordered = tuple(passes[next(in_order) if name in recorded else name] for name in passes)
    reordered = fields.get("reordered", f.flag, False)
    return with_stand_ins(Pipeline(ordered, frozenset(on), reordered), steps)


def _revived(each: Recorded, graph: Graph) -> Pass:
    """A text that cannot be read, perhaps from a later version, leaves its steps to be replayed."""
    try:
        return revived_rewrite(each.name, each.rule, graph)
    except RuleTextError as error:
        return replace(each, text=f"Only its steps are at hand, as its text is refused: {error}.")


def with_stand_ins(pipeline: Pipeline, steps: Sequence[Step]) -> Pipeline:
    """Every step must have a pass, or it could not be offered as a match."""
    lacking = {step.pass_name: step.manual for step in steps if step.pass_name not in pipeline}
    texts = {True: "A change that was made by hand.", False: "Only its steps were recorded."}
    stand_ins = [
        Recorded(_unavailable, name, Phase.BACK, enabled=False, text=texts[manual], by_hand=manual)
        for name, manual in lacking.items()
    ]
    return replace(pipeline, passes=(*pipeline.passes, *stand_ins)) if lacking else pipeline


def _read_pass(value: object) -> Recorded:
    fields = Fields(value)
    return Recorded(
        _unavailable,
        fields.need("name", f.text),
        fields.need("phase", f.member(Phase)),
        formats=tuple(map(Dialect, filter(is_registered, fields.listed("formats", f.text)))),
        enabled=fields.get("on", f.flag, False),
        clean_up=fields.get("clean_up", f.flag, False),
        tolerance=fields.get("tolerance", f.real, 0.0),
        text=fields.get("doc", f.text, ""),
        rule=fields.get("rule", f.text, ""),
        was_built_in=fields.get("built_in", f.flag, False),
    )
