"""Keeps the grade of the rule in the editor up to date."""

from __future__ import annotations

from typing import TYPE_CHECKING

from passlens.core.debugger import Debugger, internals
from passlens.core.exercises.grade import Grade
from passlens.viewer.features.checks.state import Priority, problem_of
from passlens.viewer.features.rule_editor.state import editor_of
from passlens.viewer.session.jobs import Job

if TYPE_CHECKING:
    from passlens.viewer.session.session import Session


class Grading:
    """`grade` is the latest that there is. It stays while the next is worked out."""

    def __init__(self, debugger: Debugger) -> None:
        self.exercise = internals(debugger).record.exercise
        self.grade: Grade | None = None
        self.problem = ""
        self._job: Job[Grade] | None = None

    @property
    def is_pending(self) -> bool:
        return self._job is not None and self._job.active

    def follow(self, session: Session) -> None:
        if self.exercise is None:
            return
        editor = editor_of(session)
        text = editor.text if editor.pass_name else None
        if self._job and self._job.about == text and not self._job.cancelled:
            return
        if self._job:
            self._job.cancel()
        if text is None:
            self._job, self.grade, self.problem = None, None, ""
        else:
            self._job = self._start(session, text)

    def _start(self, session: Session, text: str) -> Job[Grade]:
        from passlens.core.debugger.extensions import Extensions
        from passlens.core.exercises.grading import Attempt

        attempt = Attempt(session.debugger, [text], Extensions())

        def keep(job: Job[Grade]) -> None:
            if job is self._job and not job.cancelled:
                self.grade, self.problem = job.result, problem_of(job)

        return session.checks.ask(
            "Grading the rule", Priority.MATCH, lambda on: attempt.grade(on.engines), keep, text
        )


def place_marks(session: Session) -> dict[int, str]:
    if (exercise := session.record.exercise) is None:
        return {}
    marks = {place.node: "must fire" for place in exercise.fire}
    marks |= {place.node: "must stay" for place in exercise.spare}
    return {node: mark for node, mark in marks.items() if node in session.graph}
