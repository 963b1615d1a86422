"""Many steps in a row, as a job that can be watched and stopped."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from passlens.core.debugger import Status, Step
from passlens.core.wording import counted
from passlens.viewer.features.status.state import StatusLine
from passlens.viewer.session.jobs import Job

if TYPE_CHECKING:
    from passlens.viewer.session.session import Session


@dataclass
class Run:
    """`progress` gives the share that is done, from the number of steps taken.

    None among the `steps` is a pause in the search for one.
    A run that `replays` takes no new step, so it need not wait for the passes to be counted.
    `then` is called if the steps come to their own end, to show where that is.
    It stands still while it is not `ready`. `caption` replaces the usual account of its progress.
    """

    title: str
    steps: Iterator[Step | None]
    progress: Callable[[int], float]
    backwards: bool = False
    replays: bool = False
    then: Callable[[Run], None] | None = None
    ready: Callable[[], bool] = lambda: True
    caption: Callable[[], str] | None = None
    nodes_before: int = field(default=0, init=False)
    taken: int = field(default=0, init=False)
    errors: int = field(default=0, init=False)
    last: Step | None = field(default=None, init=False)

    def as_job(self, session: Session) -> Job[Step]:
        self.nodes_before = session.graph.op_count
        return Job(
            self.title,
            self._taking(session),
            ready=self.ready,
            then=partial(self._end, session),
            caption=self.caption or self._account,
            progress=lambda: self.progress(self.taken),
        )

    def _taking(self, session: Session) -> Iterator[Step | None]:
        if not self.replays:
            # The first step would do this matching in one piece, which Stop could not interrupt.
            yield from session.matches.counting()
        for step in self.steps:
            if step is not None:
                self.taken, self.last = self.taken + 1, step
                self.errors += step.status is Status.ERROR
            yield step

    def _account(self) -> str:
        if self.last is None:
            return "Looking for matches…"
        doing = "Undoing" if self.backwards else "Redoing" if self.replays else "Running"
        return f"{doing} {self.last.pass_name} · {counted(self.taken, 'step')}"

    def _end(self, session: Session, job: Job[Step]) -> None:
        steps = counted(self.taken, "step")
        if self.errors and not self.replays:
            steps += f", with {counted(self.errors, 'error')}"
        if job.cancelled:
            headline = f"Stopped after {steps}"
        else:
            headline = f"Undid {steps}" if self.backwards else f"{self.title} took {steps}"
        detail = f"the node count went from {self.nodes_before:,} to {session.graph.op_count:,}"
        session.tell(StatusLine(headline, detail))
        session.autosave.follow()
        if job.finished and not job.cancelled and self.then:
            self.then(self)


def share_of(expected: int) -> Callable[[int], float]:
    """The progress of a run that should take about this many steps."""
    return lambda taken: taken / max(expected, taken + 1)
