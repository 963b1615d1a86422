"""What each pass finds and has done, worked out a slice at a time."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from passlens.core.debugger import Debugger, Status, Step, internals
from passlens.core.process.tasks import StillRunning
from passlens.core.rewrite.finding import LoggingFinder
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.trace.passes import is_pass_of
from passlens.viewer.features.matches.grouping import Grouping
from passlens.viewer.scene.listing import Listing
from passlens.viewer.session.jobs import Job, JobQueue, Lane

_NODES_PER_SLICE = 32
_HEAVY_BYTES = 1 << 30
_MOST_UNGROUPED = 5
_LISTED = (Verdict.MATCHES, Verdict.ERROR)


@dataclass(frozen=True, slots=True)
class Count:
    matches: int = 0
    errors: int = 0
    obstacle: str = ""


class MatchIndex:
    """Follows a debugger. A count keeps its old value until its job gets to it again.

    `upcoming` is what Step would take next, once `knows_upcoming` is true.
    """

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._parts = internals(debugger)
        self.counts: dict[str, Count] = {}
        self.applied: Counter[str] = Counter()
        self.failed: Counter[tuple[str, int]] = Counter()
        """The error steps in force, by pass and anchor."""
        self.rounds: Counter[int] = Counter()
        """The steps in force in each round."""
        self.lively: set[str] = set()
        """The passes that have matched or taken a step at any time."""
        self.faults = debugger.faults()
        self.upcoming: Outcome | None = None
        self.knows_upcoming = False
        self.waits_to_be_asked = debugger.graph.weight_bytes > _HEAVY_BYTES
        """Matching reads weights, so with very many only the pass on show is counted."""
        self._counts_passes_that_are_off = self._parts.record.program is None
        self._steps: list[Step] = []
        self._by_pass: dict[str, PassMatches] = {}
        self._listed: set[str] = set()
        self._unsorted: Grouping | None = None
        self._job: Job[None] | None = None
        self._take_pipeline()

    @property
    def pending(self) -> bool:
        return bool(self._waiting)

    @property
    def is_grouping(self) -> bool:
        """Whether the matches on show are still being sorted into groups."""
        return self._unsorted is not None and self._unsorted.pending

    def follow_history(self) -> None:
        """Notice the steps that were taken or undone since the last call, and a new pipeline."""
        if self._debugger.pipeline is not self._pipeline:
            self._take_pipeline()
        history, seen = self._parts.history, self._steps
        if history.position == len(seen) and (not seen or seen[-1] is history.last):
            return
        while seen and (
            len(seen) > history.position or seen[-1] is not history.steps[len(seen) - 1]
        ):
            step = seen.pop()
            self._regroup_after(step)
            self.rounds[step.cursor.round] -= 1
            self.applied[step.pass_name] -= step.status is Status.APPLIED
            if step.status is Status.ERROR:
                self.failed[step.pass_name, step.anchor] -= 1
        for step in history.steps[len(seen) : history.position]:
            seen.append(step)
            self._regroup_after(step)
            self.rounds[step.cursor.round] += 1
            self.lively.add(step.pass_name)
            self.applied[step.pass_name] += step.status is Status.APPLIED
            if step.status is Status.ERROR:
                self.failed[step.pass_name, step.anchor] += 1
        self.start_again()
        if self.faults or self._parts.record.program:  # only a recorded step can add a fault
            self.faults = self._debugger.faults()

    def hurry(self, pass_name: str) -> None:
        """Count this pass before the others."""
        if pass_name in self._put_off:
            self._put_off.remove(pass_name)
            self._waiting.appendleft(pass_name)
        elif pass_name in self._waiting:
            self._waiting.remove(pass_name)
            self._waiting.appendleft(pass_name)

    def count_all(self) -> None:
        """Stop waiting to be asked."""
        self.waits_to_be_asked = False
        self.start_again()

    def count_passes_that_are_off(self) -> None:
        """In a recording these wait until they are listed or chosen."""
        if not self._counts_passes_that_are_off:
            self._counts_passes_that_are_off = True
            self.start_again()

    def schedule(self, jobs: JobQueue) -> None:
        """Queue the counting and the grouping, if there is any to do."""
        if (self.pending or self.is_grouping) and not (self._job and self._job.active):
            work = chain(self.counting(), self._grouping())
            self._job = jobs.add(Job("Matching", work, Lane.BACKGROUND, then=self._after_job))

    def counting(self) -> Iterator[None]:
        passed_over = 0
        while self._waiting:
            name = self._waiting.popleft()  # first, so that a failure is not met again and again
            try:
                self._count_a_slice(name)
            except StillRunning:  # the other passes need not wait for this one
                self._waiting.append(name)
                if (passed_over := passed_over + 1) < len(self._waiting):
                    continue
            passed_over = 0
            yield

    def _count_a_slice(self, name: str) -> None:
        if self._parts.finders.prepare(name, _NODES_PER_SLICE):
            self._waiting.appendleft(name)
            return
        count = self.counts[name] = self._count(name)
        if not self._waiting:
            self.find_upcoming()
        elif count.matches or count.errors:
            with suppress(StillRunning):
                self.find_upcoming()

    def finish(self, pass_name: str) -> None:
        """Count this pass now, however long it takes."""
        self.hurry(pass_name)
        if pass_name in self._waiting:
            self.counts[pass_name] = self._count(pass_name)
            self._waiting.remove(pass_name)
            self.find_upcoming()

    def find_upcoming(self) -> Outcome | None:
        if not self.knows_upcoming:
            self.upcoming, self.knows_upcoming = self._parts.scheduler.upcoming(), True
        return self.upcoming

    def listing(self, pass_name: str) -> Listing | None:
        """A pass's matches and errors in file order, or None while they are being looked for."""
        if pass_name in self._waiting or pass_name in self._put_off:
            return None
        if pass_name not in self._by_pass:
            self._by_pass[pass_name] = PassMatches(self._debugger, pass_name)
        if pass_name not in self._listed:
            try:
                self._by_pass[pass_name].refresh()
            except StillRunning:
                return None
            self._listed.add(pass_name)
        return self._by_pass[pass_name].listing

    def grouping(self, pass_name: str) -> Grouping | None:
        """None if the matches are few, or until the job has sorted them all."""
        if len(self.listing(pass_name) or ()) <= _MOST_UNGROUPED:
            return None
        grouping = self._unsorted = self._by_pass[pass_name].grouping
        grouping.advance(_NODES_PER_SLICE)
        return None if grouping.pending else grouping

    def _grouping(self) -> Iterator[None]:
        while not self._waiting and self._unsorted and self._unsorted.pending:
            self._unsorted.advance(_NODES_PER_SLICE)
            yield

    def _after_job(self, job: Job[None]) -> None:
        if job.cancelled:  # or it would be queued again at once
            self.waits_to_be_asked = True
            self.start_again()

    def _regroup_after(self, step: Step) -> None:
        """A change by hand may alter shapes far from itself, where no rule looks again."""
        if not is_pass_of(self._pipeline, step.pass_name):
            self._by_pass.clear()

    def _take_pipeline(self) -> None:
        self._pipeline = pipeline = self._debugger.pipeline
        dialect = self._debugger.graph.info.format
        self.passes = [each for each in pipeline.passes if each.suits(dialect)]
        listed = {each.name for each in self.passes}
        self.warnings = replace(pipeline, on=pipeline.on & listed).warnings()
        self.start_again()

    def start_again(self) -> None:
        self._waiting = deque(each.name for each in self.passes)
        self._put_off: set[str] = set()
        if self.waits_to_be_asked:
            self._put_off, self._waiting, self.counts = set(self._waiting), deque(), {}
        elif not self._counts_passes_that_are_off:
            self._put_off = set(self._waiting) - self._pipeline.on
            self._waiting = deque(name for name in self._waiting if name not in self._put_off)
        self._listed.clear()
        self._unsorted = None
        self.upcoming, self.knows_upcoming = None, False

    def _count(self, name: str) -> Count:
        if obstacle := self._parts.finders.obstacle(name):
            return Count(obstacle=obstacle)
        count = Count(
            self._parts.finders.count(name),
            self._parts.finders.count(name, Verdict.ERROR),
        )
        if count.matches or count.errors:
            self.lively.add(name)
        return count


class PassMatches:
    """For a rule, `refresh` costs what has changed. Other passes are read again whole."""

    def __init__(self, debugger: Debugger, pass_name: str) -> None:
        self._debugger, self._pass_name = debugger, pass_name
        self._parts = internals(debugger)
        self.listing = Listing()
        self.grouping = Grouping(debugger, self.listing)
        self._finder: LoggingFinder | None = None
        self._read = 0

    def refresh(self) -> None:
        debugger, name = self._debugger, self._pass_name
        finder = self._parts.finders.rule_finder(name)
        if finder is not None and finder is self._finder:
            matches, errors = map(finder.outcomes, _LISTED)
            for anchor in dict.fromkeys(finder.log[self._read :]):
                self._note(anchor, matches.get(anchor) or errors.get(anchor))
        else:
            found = {each.anchor: each for v in _LISTED for each in debugger.outcomes(name, v)}
            for anchor in [each.anchor for each in self.listing if each.anchor not in found]:
                self.listing.drop(anchor)
            for anchor, match in found.items():
                self._note(anchor, match)
        self._finder, self._read = finder, len(finder.log) if finder else 0

    def _note(self, anchor: int, match: Outcome | None) -> None:
        if match is None:
            self.listing.drop(anchor)
        else:
            self.listing.put(self._debugger.graph[anchor].place, match)
