"""Replays a history under rules that have been edited."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from passlens.core.adapters.black_box import BlackBox
from passlens.core.debugger.extensions import Extensions, RulesError
from passlens.core.debugger.history import Status, Step
from passlens.core.debugger.internals import Internals
from passlens.core.process.tasks import StillRunning, awaiting, require_inference
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.trace.passes import Recorded
from passlens.core.wording import counted


@dataclass(frozen=True, slots=True)
class Reload:
    """What the edit changed. The places are pairs of a pass's name and a node's."""

    gained: tuple[tuple[str, str], ...]
    lost: tuple[tuple[str, str], ...]
    errors: tuple[str, ...]
    redone: int
    dropped: tuple[Step, ...]

    def lines(self) -> Iterator[str]:
        for places, verb in ((self.gained, "now matches"), (self.lost, "no longer matches")):
            for name in dict.fromkeys(name for name, _ in places):
                nodes = [node for owner, node in places if owner == name]
                more = f" and {len(nodes) - 3} more" if len(nodes) > 3 else ""
                yield f"{name} {verb} at {', '.join(nodes[:3])}{more}"
        if self.redone:
            yield f"{self.redone} of the steps came out differently"
        if self.dropped:
            lost = counted(len(self.dropped), "step no longer applies", "steps no longer apply")
            yield f"{lost}, starting with {self.dropped[0]}"
        yield from self.errors


def reload_rules(parts: Internals, new: Extensions | None = None) -> Reload:
    """Raises RulesError, and leaves all as it was, if the rules fail to load or to replay.

    `new` is the rules, if they have been loaded already.
    """
    work = reloading(parts, new or parts.finders.extensions.reloaded())
    return next(filter(None, work))


def reloading(parts: Internals, new: Extensions) -> Generator[Reload | None, None, None]:
    """Pauses while the new rules are slow. Closed during the replay, it leaves all as it was."""
    old, history = parts.finders.extensions, parts.history
    old_pipeline, steps, position = parts.finders.pipeline, list(history.steps), history.position
    pipeline = old_pipeline.with_own(old.passes, new.passes)
    names = {each.name for each in (*old.passes, *new.passes)}
    before: set[tuple[str, str]] = set()
    with suppress(StillRunning):  # the old rules may be the ones that loop
        before = _places(parts, names)
    start = next((at for at, step in enumerate(steps) if step.pass_name in names), len(steps))
    parts.stepper.jump(min(start, position))
    parts.finders.pipeline = pipeline
    parts.finders.use(new)
    try:
        redone, dropped = yield from _replay(parts, steps[history.position : position], names)
    except (RulesError, GeneratorExit):
        parts.finders.stop_tasks(tools=False)
        new.rest()
        parts.stepper.jump(min(start, position))
        parts.finders.pipeline = old_pipeline
        parts.finders.use(old)
        history.steps[:] = steps
        parts.stepper.jump(position)
        raise
    future = history.steps[history.position :]
    if not history.manual_work_ahead:  # Redo would bring back what the old rules did
        stale = (at for at, step in enumerate(future) if step.pass_name in names)
        del history.steps[history.position + next(stale, len(future)) :]
    parts.record.notes.hand_on(steps, history.steps)
    old.rest()
    parts.verification.close()  # kernels and tolerances may have changed
    after = yield from awaiting(partial(_places, parts, names))
    errors = yield from awaiting(partial(_errors, parts))
    gained, lost = sorted(after - before), sorted(before - after)
    yield Reload(tuple(gained), tuple(lost), errors[:3], redone, tuple(dropped))


def _errors(parts: Internals) -> tuple[str, ...]:
    finders = parts.finders
    found = (finders.outcomes(each.name, Verdict.ERROR) for each in finders.extensions.passes)
    return tuple(dict.fromkeys(error.reason for errors in found for error in errors))


def _places(parts: Internals, names: set[str]) -> set[tuple[str, str]]:
    """Where these passes match, or have been applied."""
    known = [each.name for each in parts.finders.pipeline.passes if each.name in names]
    applied = (s for s in parts.history.done if s.pass_name in names and s.status is Status.APPLIED)
    found: list[Step | Outcome] = [
        *applied,
        *(m for name in known for m in parts.finders.outcomes(name, Verdict.MATCHES)),
    ]
    return {(each.pass_name, each.names[0]) for each in found}


def _replay(
    parts: Internals, steps: list[Step], edited: set[str]
) -> Generator[None, None, tuple[int, list[Step]]]:
    graph, known = parts.graph, parts.finders.pipeline
    redone, dropped, on_track = 0, [], True
    renumbered: dict[int, int] = {}
    for step in steps:
        if on_track and step.pass_name not in edited:
            parts.stepper.redo()
            continue
        has_rule = step.pass_name in known and not isinstance(known[step.pass_name], Recorded)
        if not has_rule and step.pass_name not in edited and graph.fits(step.delta):
            by_hand = Outcome(step.pass_name, Verdict.MATCHES, step.anchor, step.nodes, step.names)
            parts.stepper.take(replace(by_hand, delta=step.delta), step.cursor, manual=True)
            continue
        anchor = renumbered.get(step.anchor, step.anchor)
        outcome = yield from awaiting(partial(_outcome_at, parts, step.pass_name, anchor))
        if outcome and outcome.verdict is Verdict.ERROR and step.status is Status.APPLIED:
            raise RulesError(f"{outcome.reason} (at {outcome.names[0]})")
        same = outcome is not None and step.is_result_of(outcome)
        # A black box's old steps would have to be diffed against its new result, one by one.
        if on_track and same and not isinstance(known[step.pass_name], BlackBox):
            parts.stepper.redo()
            continue
        on_track = False
        if outcome is None or not (same or (step.delta and outcome.delta)):
            dropped.append(step)
            del parts.history.steps[parts.history.position :]
            continue
        skip = step.status is Status.SKIPPED
        taken = parts.stepper.take(outcome, step.cursor, manual=step.manual, skip=skip)
        redone += not same and step.pass_name in edited
        made = {node.label: node.id for node in taken.delta.added}
        renumbered |= {node.id: made[node.label] for node in step.delta.added if node.label in made}
    return redone, [step for step in dropped if step.status is not Status.ERROR]


def _outcome_at(parts: Internals, name: str, anchor: int) -> Outcome | None:
    finders = parts.finders
    if name not in finders.pipeline or anchor not in parts.graph or finders.obstacle(name):
        return None
    outcome = finders[name].at(anchor)
    require_inference()
    return outcome
