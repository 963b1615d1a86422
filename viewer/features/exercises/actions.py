"""Starting on an exercise."""

from __future__ import annotations

from passlens.viewer.features.rule_editor.actions import open_editor
from passlens.viewer.features.rule_editor.state import editor_of
from passlens.viewer.session.action import Action
from passlens.viewer.session.session import Session


def answer(session: Session, _: str) -> None:
    """What the student has typed already is kept."""
    exercise = session.record.exercise
    is_blank = not editor_of(session).text.strip()
    open_editor(session, exercise.start if exercise and is_blank else None)


ACTIONS = (Action("answer", answer),)
