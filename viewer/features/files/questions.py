"""What is asked before a model is written that may not be the one that the user means."""

from __future__ import annotations

from collections.abc import Callable, Sized
from functools import partial

from passlens.core.debugger import Step, internals
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.trace.passes import is_pass_of
from passlens.core.verify.compare import Agreement
from passlens.viewer.session.action import Download
from passlens.viewer.session.messages import Answer, Question
from passlens.viewer.session.session import Session

Write = Callable[[], Download | None]


def write_if_meant(session: Session, verb: str, write: Write) -> Download | None:
    """Ask first if later steps are undone, and if a step has broken the model or its results."""
    history = session.history
    at, end = history.position, len(history.steps)
    here = partial(_write_if_sound, session, verb, write)
    if not any(step.delta for step in history.steps[at:]):
        return here()

    def at_the_end() -> Download | None:
        session.debugger.jump(len(history.steps))
        session.look(chosen=None)
        session.took(history.steps[-1])
        return here()

    text = f"This is step {at:,} of {end:,}. The model here lacks what the later steps did."
    session.dialog = Question(
        text, f"{verb} the end", at_the_end, Answer(f"{verb} this step", here)
    )
    return None


def _write_if_sound(session: Session, verb: str, write: Write) -> Download | None:
    if not (text := _breakage(session) or _difference(session)):
        return write()
    session.dialog = Question(text, f"{verb} anyway", write)
    return None


def _breakage(session: Session) -> str:
    broken = internals(session.debugger).broken_edits
    if faults := broken.faults():
        culprit = "An edit"
    elif faults := broken.since(partial(_is_by_users_rule, session.debugger.pipeline)):
        culprit = "A rule"
    elif session.record.program and (faults := session.debugger.faults()):
        culprit = "The recorded program"
    else:
        return ""
    return f"{culprit} has broken this model: {faults[0].message.rstrip('.')}{_more(faults)}."


def _difference(session: Session) -> str:
    """Of the steps that have been checked so far. An edit by hand is meant to change results."""
    steps, pipeline = session.history.steps, session.debugger.pipeline
    numbers = [
        number
        for number in session.checks.verdicts.numbers(Agreement.DIFFERS)
        if number <= session.history.position and not _is_edit(pipeline, steps[number - 1])
    ]
    if not numbers:
        return ""
    first = f"Step {numbers[0]:,}, {steps[numbers[0] - 1].pass_name},"
    return f"{first} changes the model's results{_more(numbers)}."


def _is_edit(pipeline: Pipeline, step: Step) -> bool:
    return step.manual and not is_pass_of(pipeline, step.pass_name)


def _is_by_users_rule(pipeline: Pipeline, step: Step) -> bool:
    is_built_in = step.pass_name in pipeline and pipeline[step.pass_name].is_built_in
    return bool(step.delta) and not (is_built_in or step.source or _is_edit(pipeline, step))


def _more(found: Sized) -> str:
    return f" (and {len(found) - 1:,} more)" if len(found) > 1 else ""
