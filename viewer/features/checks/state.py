"""What the page wants from the verifier, in order of urgency, and what it has got so far."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import TYPE_CHECKING, Any, TypeVar

from passlens.core.debugger import Step
from passlens.core.errors import PasslensError, one_line
from passlens.core.graph import Kind, Value
from passlens.core.rewrite.outcome import Outcome
from passlens.core.verify.check import Check, unchecked
from passlens.viewer.features.checks.statistics import Statistics, statistics_of
from passlens.viewer.features.checks.verdicts import Verdicts
from passlens.viewer.session.jobs import Job, Lane
from passlens.viewer.session.view import Mode, NodeTab, PassTab

if TYPE_CHECKING:
    from passlens.core.debugger.bisecting import Bisection
    from passlens.core.debugger.verifier import Verifier
    from passlens.viewer.session.session import Session

T = TypeVar("T")
_HUGE_GRAPH = 5000
_LULL_SECONDS = 1.0


class Priority(IntEnum):
    TENSOR = auto()
    MATCH = auto()
    REPRODUCER = auto()
    WHOLE_MODEL = auto()
    BISECTION = auto()
    STEP = auto()


@dataclass
class Switches:
    background: bool = True
    stop_on_difference: bool = False


class Checks:
    """Hold the session's lock to use it."""

    def __init__(self, session: Session, switches: Switches) -> None:
        self._session, self.switches = session, switches
        self.verdicts = Verdicts(session.history, session.markings)
        for number, step in enumerate(session.history.steps, start=1):
            if check := session.record.checks.get(step):
                self.verdicts.record(number, step, check)
        self.is_huge = len(session.graph) > _HUGE_GRAPH
        self.match: Job[Check] | None = None
        self.tensor: Job[Statistics] | None = None
        self.whole: Job[Check] | None = None
        self.bisection: Job[Bisection] | None = None
        self._last: Step | None = session.history.last
        self._era = 0
        """It rises when earlier answers no longer count."""
        self._has_run = False
        """The first check runs the whole model. Later ones use the tensors that it recorded."""
        self._lull_begins = 0.0

    @property
    def pending(self) -> bool:
        return bool(self._session.jobs.first(Lane.VERIFIER) or self._next_step(backlog=True))

    @property
    def is_reproducing(self) -> bool:
        return any(job.priority is Priority.REPRODUCER for job in self._session.jobs)

    @property
    def holds_up_run(self) -> bool:
        position = self._session.history.position
        return self.switches.stop_on_difference and self.verdicts.lacks(position)

    def hold_back(self) -> None:
        """The user is at work, so a long job that nobody waits for should not slow the page."""
        self._lull_begins = time.monotonic() + _LULL_SECONDS

    def ask(
        self,
        title: str,
        priority: Priority,
        work: Callable[[Verifier], T],
        then: Callable[[Job[T]], None] | None = None,
        about: object = None,
    ) -> Job[T]:
        """Queue a job for the verifier. `work` runs without the session's lock."""
        awaited = priority is not Priority.STEP or self.holds_up_run

        def wait_for_lull() -> None:
            self._wait_for_lull(job)

        def running() -> Iterator[T]:
            gives_way = self.is_huge and not self._has_run and not awaited
            if gives_way:
                wait_for_lull()
            with self._session.lock:
                if job.cancelled:
                    return
                verifier, era = self._session.verification.verifier, self._era
            verifier.give_way(wait_for_lull if gives_way else None)
            try:
                result = work(verifier)
            finally:
                self._has_run |= era == self._era
            yield result

        job = Job(title, running(), Lane.VERIFIER, priority=priority, then=then, about=about)
        return self._session.jobs.add(job)

    def follow(self) -> None:
        """Ask about the match and the tensor that are on show, and call off what is not."""
        session, view = self._session, self._session.view
        if session.history.last is not self._last:
            _cancel(self.match, self.tensor, self.whole)
            self._last, self.match, self.tensor, self.whole = session.history.last, None, None, None
        self.verdicts.follow()
        # The first check of a huge model is a long job, so it waits until somebody asks.
        unasked = self.switches.background and not self.is_huge
        asked = view.is_in(Mode.PREVIEWING) and (
            self.switches.background or view.pass_tab is PassTab.CHECK
        )
        self._follow_match(session.current if not session.running and (asked or unasked) else None)
        self._follow_tensor(None if session.running else inspected_value(session))

    def refreshed(self, match: Outcome) -> Outcome:
        """The match, with a delta that fits the graph as it stands."""
        return replace(match, delta=self._session.debugger.preview(match))

    def ask_whole(self) -> None:
        steps, at = self.verdicts.snapshot(), self._session.history.position
        _cancel(self.whole)
        self.whole = self.ask(
            "Checking the whole model", Priority.WHOLE_MODEL, lambda on: on.whole(steps, at)
        )

    def next_job(self, *, page_is_busy: bool) -> Job[Any] | None:
        """Steps are queued one at a time, since which is most urgent keeps changing."""
        if asked := self._session.jobs.first(Lane.VERIFIER):
            return asked
        if page_is_busy and not self.holds_up_run:
            return None
        if (number := self._next_step(backlog=not page_is_busy)) is None:
            return None
        steps, era = self.verdicts.snapshot(), self._era
        step = steps[number - 1]

        def record(job: Job[Check]) -> None:
            if era == self._era and (check := check_of(job)):
                self.verdicts.record(number, step, check)

        title = f"Checking step {number:,}"
        return self.ask(title, Priority.STEP, lambda on: on.check(steps, number - 1, step), record)

    def forget(self) -> None:
        """Call this when the debugger has replaced its verifier."""
        self._era, self._has_run = self._era + 1, False
        for job in self._session.jobs:
            if job.lane is Lane.VERIFIER and job.priority is not Priority.REPRODUCER:
                job.cancel()
        self.match = self.tensor = self.whole = self.bisection = None
        self.verdicts.forget()

    def _follow_match(self, match: Outcome | None) -> None:
        about, pipeline = None, self._session.debugger.pipeline
        if match and match.delta is not None:
            # A rule that is typed anew keeps its name, so the name alone would keep its verdict.
            name = match.pass_name
            about = name, match.anchor, name in pipeline and pipeline[name]
        if self.match and self.match.about != about:
            self.match.cancel()
            self.match = None
        if match and about and self.match is None:
            steps, at = self.verdicts.snapshot(), self._session.history.position
            fresh, title = self.refreshed(match), f"Checking {match.pass_name}"
            self.match = self.ask(
                title, Priority.MATCH, lambda on: on.check(steps, at, fresh), about=about
            )

    def _follow_tensor(self, value: Value | None) -> None:
        if self.tensor and self.tensor.about != value:
            self.tensor.cancel()
            self.tensor = None
        if value is not None and self.tensor is None:
            steps, at = self.verdicts.snapshot(), self._session.history.position
            self.tensor = self.ask(
                "Computing a tensor",
                Priority.TENSOR,
                lambda on: statistics_of(on.tensor(steps, at, value)[0]),
                about=value,
            )

    def _next_step(self, *, backlog: bool) -> int | None:
        newest, background = self._session.history.position, self.switches.background
        if self.holds_up_run or (background and self.verdicts.lacks(newest)):
            return newest
        return self.verdicts.first_lacking() if background and backlog else None

    def _wait_for_lull(self, job: Job[Any]) -> None:
        while (left := self._lull_begins - time.monotonic()) > 0 and not job.cancelled:
            job.sleep(left)


def inspected_value(session: Session) -> Value | None:
    """The tensor that the Tensor tab shows, while it is open."""
    graph, node, view = session.graph, session.selected, session.view
    if node is None or view.node_tab is not NodeTab.TENSOR:
        return None
    if graph[node].kind is Kind.OUTPUT:
        return next(iter(graph.inputs(node)), None)
    return Value(node, view.port) if 0 <= view.port < len(graph[node].outputs) else None


def check_of(job: Job[Check] | None) -> Check | None:
    if job is None or job.active:
        return None
    return job.result or unchecked(problem_of(job))


def problem_of(job: Job[Any]) -> str:
    """Why a job that has ended has no result."""
    if job.cancelled:
        return "the check was stopped"
    if (error := job.error) is None or isinstance(error, PasslensError):
        return str(error or "")
    return f"the check failed: {type(error).__name__}: {one_line(error)}"


def _cancel(*jobs: Job[Any] | None) -> None:
    for job in filter(None, jobs):
        job.cancel()
