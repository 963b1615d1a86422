"""Takes up saved files of rules, without holding the page up while they load or run."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from passlens.core.debugger import internals
from passlens.core.debugger.extensions import Extensions
from passlens.core.debugger.reloading import Reload, reloading
from passlens.core.errors import PasslensError
from passlens.core.process.tasks import Task
from passlens.viewer.features.rules.watcher import RulesReport
from passlens.viewer.session.jobs import Job

if TYPE_CHECKING:
    from collections.abc import Iterator

    from passlens.viewer.session.session import Session

_PAUSE_SECONDS = 0.03


class Importer:
    """Loads the files in a new process. A later save ends the loading of an earlier one."""

    def __init__(self) -> None:
        self.task: Task | None = None
        self.latest: Extensions | None = None

    def load(self, old: Extensions) -> Extensions | PasslensError | None:
        """None if a later save has taken over."""
        task = Task(", ".join(file.name for file in old.files))
        earlier, self.task = self.task, task
        if earlier is not None:
            earlier.stop()
        result: Extensions | PasslensError
        try:
            with task.as_current():
                result = old.reloaded()
        except PasslensError as error:
            result = error
        if self.task is not task:
            return None
        self.task = None
        if isinstance(result, Extensions):
            self.latest = result
        return result

    def stop(self) -> None:
        if task := self.task:
            task.stop()


def take_up(session: Session, loaded: Extensions | PasslensError) -> None:
    """Replay under the new rules, keeping the place and the camera. Call it without the lock."""
    with session.lock:
        if isinstance(loaded, PasslensError):
            session.rules = replace(session.rules, error=str(loaded))
            session.version += 1
            return
        session.finders.stop_tasks(tools=False)
        with session.reporting():
            session.stop()
        job = session.jobs.add(_Reloading(session, loaded).job)
    while job in session.jobs:
        with session.lock:
            session.work()
        time.sleep(_PAUSE_SECONDS)


class _Reloading:
    def __init__(self, session: Session, new: Extensions) -> None:
        self._session, self._new = session, new
        self._work = reloading(internals(session.debugger), new)
        self._last, self._start = session.history.last, len(session.history.journal)
        self._error = "the reload was stopped"
        self.job = Job("Reloading the rules", self._working(), then=self._end)

    def _working(self) -> Iterator[Reload | None]:
        try:
            for result in self._work:
                self._session.matches.follow_history()
                yield result
        except PasslensError as error:
            self._error = str(error)

    def _end(self, job: Job[Reload]) -> None:
        session = self._session
        self._work.close()
        if session.finders.extensions is self._new:
            lines = tuple(job.result.lines()) if job.result else ("Its matching was stopped.",)
            session.rules = RulesReport(session.rules.reloads + 1, lines)
            session.checks.forget()
        else:
            session.rules = replace(session.rules, error=self._error)
        if session.view.chosen and session.view.chosen not in session.debugger.pipeline:
            session.look(chosen=None)
        if session.history.last is self._last:
            session.scene.pass_over(self._start)
        else:
            session.status = None
        session.matches.follow_history()
        session.matches.start_again()
        session.look(reveal=None, seeks_match=False)
