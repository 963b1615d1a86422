"""What is asked before a model is written that may not be the one that the user means."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from passlens.core.debugger import internals
from passlens.viewer.session.action import Download
from passlens.viewer.session.messages import Answer, Question
from passlens.viewer.session.session import Session

Write = Callable[[], Download | None]


def write_if_meant(session: Session, verb: str, write: Write) -> Download | None:
    """Ask first if later steps are undone, and if an edit has broken the model."""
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
    if not (faults := internals(session.debugger).broken_edits.faults()):
        return write()
    more = f" (and {len(faults) - 1:,} more)" if faults[1:] else ""
    text = f"An edit has broken this model: {faults[0].message.rstrip('.')}{more}."
    session.dialog = Question(text, f"{verb} anyway", write)
    return None
