"""The run that finishes the history, searches it, and goes to the step that is to blame."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from passlens.core.debugger import Step
from passlens.core.errors import UsageError
from passlens.viewer.features.checks.state import Priority, problem_of
from passlens.viewer.features.status.state import StatusLine
from passlens.viewer.features.timeline.actions import travel
from passlens.viewer.session.jobs import Job
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.run import Run
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import PassTab

if TYPE_CHECKING:
    from passlens.core.debugger.bisecting import Bisection
    from passlens.core.debugger.verifier import Verifier


def bisect(session: Session, _: str) -> None:
    session.checks.bisection = None
    session.look(chosen=None)
    search = _Search(session)
    session.start(search.run).on_cancel(search.cancel)


class _Search:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._steps: tuple[Step, ...] = ()
        self._job: Job[Bisection] | None = None
        self._checked = 0
        self.run = Run(
            "Bisect",
            self._finish_and_search(),
            lambda _: self._checked / (len(self._steps) + 1),
            then=self._show,
            ready=lambda: self._job is None or not self._job.active,
            caption=self._caption,
        )

    def cancel(self) -> None:
        if self._job is not None:
            self._job.cancel()

    def _finish_and_search(self) -> Iterator[Step | None]:
        debugger, checks = self._session.debugger, self._session.checks
        yield from iter(debugger.redo, None)  # so that nothing undone is dropped
        yield from self._session.scheduler.pausing(keep_going=True)
        while debugger.stopped.startswith("a breakpoint"):
            yield from self._session.scheduler.pausing(keep_going=True)
        self._steps = tuple(debugger.steps)
        self._job = checks.bisection = checks.ask("Bisect", Priority.BISECTION, self._search)
        yield None

    def _search(self, verifier: Verifier) -> Bisection:
        from passlens.core.debugger import bisecting

        return bisecting.bisect(verifier, self._steps, self._report)

    def _report(self, checked: int) -> None:
        self._checked = checked
        if self._job and self._job.cancelled:
            raise UsageError("the bisection was stopped")

    def _caption(self) -> str:
        total = len(self._steps)
        if self._job is None:
            return f"Bisect: running the passes · {self.run.taken:,}"
        if self._checked == total:
            return "Bisect: comparing the model's outputs"
        return f"Bisect: checking step {self._checked + 1:,} of {total:,}"

    def _show(self, _: Run) -> None:
        session, job = self._session, self._job
        if job is None or (found := job.result) is None:
            session.notice = Notice(f"Bisect failed: {job and problem_of(job)}", is_error=True)
            return
        number = len(self._steps) if found.number is None else found.number
        job.about = self._steps[number - 1] if number else None
        source = found.first_bad.source if found.first_bad else None
        session.look(pass_tab=PassTab.SOURCE if source and source.stack else PassTab.CHECK)

        def announce() -> None:
            told = session.status or StatusLine("")
            node, marks = (told.node, told.marks) if found.number else (None, {})
            bad = found.first_bad
            detail = f"{bad.pass_name} {told.detail}" if bad else found.summary
            session.status = StatusLine(headline_of(found), detail, node, marks)

        travel(session, number, announce)


def headline_of(found: Bisection) -> str:
    if found.first_bad is not None:
        return f"Step {found.number:,} changes the results"
    if found.differs:
        return "Roundings add up"
    return "No step changes the results" if found.check.passed else "No difference was found"
