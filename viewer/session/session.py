"""Everything that one visitor sees. Actions change it, and panels read it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from passlens.core.debugger import Debugger, Step, internals
from passlens.core.graph import Delta
from passlens.core.process.tasks import StillRunning, Task
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.viewer.examples import is_puzzle
from passlens.viewer.features.accuracy.state import accuracy_state
from passlens.viewer.features.checks.state import Checks, Switches
from passlens.viewer.features.editing.state import Selection
from passlens.viewer.features.exercises.state import Grading
from passlens.viewer.features.explain.state import is_asking
from passlens.viewer.features.files.file_store import FileStore
from passlens.viewer.features.files.open_files import OpenFiles
from passlens.viewer.features.matches.match_index import MatchIndex
from passlens.viewer.features.recording.state import Recording
from passlens.viewer.features.rules.reloading import Importer, take_up
from passlens.viewer.features.rules.watcher import RulesReport
from passlens.viewer.features.status.state import StatusLine, status_of_step
from passlens.viewer.features.timeline.track import Marking
from passlens.viewer.features.traces.autosave import Autosave
from passlens.viewer.features.traces.notes import Notes
from passlens.viewer.scene import Scene
from passlens.viewer.scene.layers import opens_folded
from passlens.viewer.scene.listing import Listing
from passlens.viewer.session.jobs import SLICE_SECONDS, Job, JobQueue, Lane
from passlens.viewer.session.lock import SessionLock
from passlens.viewer.session.messages import Dialog, Notice, Question, explain_failure
from passlens.viewer.session.run import Run
from passlens.viewer.session.view import Mode, PassTab, Preview, View, ViewChanges

if TYPE_CHECKING:
    from pathlib import Path

    from passlens.core.debugger.finders import Finders
    from passlens.core.debugger.history import History
    from passlens.core.debugger.record import Record
    from passlens.core.debugger.scheduler import Scheduler
    from passlens.core.debugger.verification import Verification
    from passlens.core.graph import Fault, Graph
    from passlens.core.inference.facts import Facts

T = TypeVar("T")
_START = (0, 0)
_MOST_WARNINGS = 5
_SMALL_GRAPH = 200
"""Up to this many nodes, matches are found before the first picture, so that it opens on one."""


@dataclass(frozen=True, slots=True)
class SetAside:
    """A graph of a recording as the user left it for another."""

    debugger: Debugger
    autosave: Autosave
    view: View
    scene: Scene
    files: OpenFiles
    selection: Selection


class Session:
    """A debugger, a view of it, the features' state and a queue of jobs.

    Hold `lock` to use it. `version` rises whenever the page may look different.
    """

    def __init__(self, debugger: Debugger, *, is_guest: bool = False) -> None:
        self.is_guest = is_guest
        """A member of a class, for whom nothing is written outside the file store."""
        self.lock = SessionLock()
        self.version = 0
        self.jobs = JobQueue()
        self.file_store = FileStore()
        self.rules = RulesReport()
        self.importer = Importer()
        self._misses = 0
        self.autosave = Autosave(debugger, writes=not is_guest)
        self.set_aside: dict[int, SetAside] = {}
        """By their numbers in the recording."""
        self._usual_switches = Switches()
        self._look_at(debugger)

    def open(self, debugger: Debugger) -> None:
        self._hand_over(debugger)
        self.end_autosaves()
        self.set_aside = {}
        self.autosave = Autosave(debugger, writes=not self.is_guest)
        self._look_at(debugger)

    def end_autosaves(self) -> None:
        self.autosave.close()
        for each in self.set_aside.values():
            each.autosave.close()

    def _hand_over(self, debugger: Debugger) -> None:
        self.drop_jobs()
        internals(debugger).verification.engines = self.verification.engines
        internals(debugger).verification.python = self.verification.python
        self.rules = replace(self.rules, lines=())

    def start_again(self) -> None:
        """Call this when the debugger has been given another history."""
        self.drop_jobs()
        self._look_at(self.debugger)

    def _look_at(self, debugger: Debugger) -> None:
        self.debugger = debugger
        self.view = View()
        self.status: StatusLine | None = None
        self.notice: Notice | None = None
        self.dialog: Dialog | Question | None = None
        self.matches = MatchIndex(debugger)
        self.scene = Scene(debugger)
        is_folded = not self.record.positions and opens_folded(debugger.graph)
        if is_folded and (first := self.scene.folds.fold_layers()):
            self.look(reveal=first.id, seeks_match=False)  # going to a match would open it
        self.files = OpenFiles(debugger)
        self.selection = Selection()
        self.markings: list[Marking] = []
        """Append to this to mark a step on the timeline."""
        self.accuracy = accuracy_state(self)
        on_request = is_puzzle(self.path) or self.accuracy or self.matches.waits_to_be_asked
        self.checks = Checks(
            self, Switches(background=False) if on_request else self._usual_switches
        )
        self.notes = Notes(debugger, self.markings)
        self._states: dict[object, Any] = {}
        self._fresh = len(self.graph) > _SMALL_GRAPH
        if last := self.history.last:
            self.took(last)
            self.look(
                pass_tab=PassTab.CHECK if last.delta and not self.accuracy else PassTab.MATCHES
            )
        if self.record.program:
            self.markings += self.state(Recording).markings()
            self.look(pass_tab=PassTab.SOURCE)

    def switch(self, debugger: Debugger, leaving: int, entering: int) -> None:
        """Go from one graph of a recording to another, which is as it was left."""
        self._hand_over(debugger)
        view = replace(self.view, overlay=None, walk=None)
        parts = self.autosave, view, self.scene, self.files, self.selection
        self.set_aside[leaving] = SetAside(self.debugger, *parts)
        self._look_at(debugger)
        if aside := self.set_aside.pop(entering, None):
            self.autosave, self.scene, self.files = aside.autosave, aside.scene, aside.files
            self.view = replace(aside.view, reveal=aside.view.inspected or self.view.reveal)
            self.selection = aside.selection
        else:
            self.autosave = Autosave(debugger, writes=not self.is_guest)
        self.look(pages={**self.view.pages, "graphs": view.pages.get("graphs", 0)})

    def state(self, kind: Callable[[Debugger], T]) -> T:
        """A feature's own state, made on first use and dropped with the model."""
        if kind not in self._states:
            self._states[kind] = kind(self.debugger)
        found: T = self._states[kind]
        return found

    # The debugger's parts

    @property
    def graph(self) -> Graph:
        return self.debugger.graph

    @property
    def history(self) -> History:
        return internals(self.debugger).history

    @property
    def facts(self) -> Facts:
        return internals(self.debugger).facts

    @property
    def finders(self) -> Finders:
        return internals(self.debugger).finders

    @property
    def scheduler(self) -> Scheduler:
        return internals(self.debugger).scheduler

    @property
    def verification(self) -> Verification:
        return internals(self.debugger).verification

    @property
    def record(self) -> Record:
        return internals(self.debugger).record

    @property
    def faults(self) -> list[Fault]:
        """Those of the file, and those that edits by hand have made."""
        edits = internals(self.debugger).broken_edits
        return [*self.matches.faults, *(edits.known if self.running else edits.faults())]

    @property
    def path(self) -> Path | None:
        return internals(self.debugger).path

    # What the view points at

    @property
    def selected(self) -> int | None:
        """The inspected node, while it is in the graph."""
        node = self.view.inspected
        return node if node is not None and node in self.graph else None

    @property
    def pass_name(self) -> str | None:
        """The pass whose matches are on show. At the end of a recording, that of its last step."""
        last = self.history.last
        latest = self.matches.upcoming or (last if last and last.source else None)
        return self.view.chosen or (latest.pass_name if latest else None)

    @property
    def listing(self) -> Listing | None:
        return self.matches.listing(self.pass_name) if self.pass_name else None

    @property
    def current(self) -> Outcome | None:
        """The match that is highlighted, and that Apply and Skip act on."""
        view, upcoming = self.view, self.matches.upcoming
        if view.chosen is None:
            return upcoming
        if not (listing := self.listing):
            return None
        if view.place == _START and upcoming and upcoming.pass_name == view.chosen:
            return upcoming
        at = listing.index_of(view.place)
        for match in (listing[(at + by) % len(listing)] for by in range(len(listing))):
            if view.is_pinned or not self.history.is_settled(match):
                return match
        return None

    @property
    def coming(self) -> Outcome | None:
        """What Step takes and Preview shows: the highlighted match, or else the schedule's next."""
        if rehearsal := self.rehearsal:
            return rehearsal
        match = None if self.view.is_dismissed and not self.previewed else self.current
        if match is None or (match.verdict is Verdict.ERROR and self.history.is_settled(match)):
            return self.matches.upcoming
        return match

    @property
    def knows_coming(self) -> bool:
        is_listed = self.view.chosen is None or self.listing is not None
        return is_listed and (self.matches.knows_upcoming or self.coming is not None)

    @property
    def index(self) -> int | None:
        """Where the current match stands in the listing."""
        current, listing = self.current, self.listing
        if current is None or not listing:
            return None
        return listing.index_of(self.graph[current.anchor].place) % len(listing)

    @property
    def previewed(self) -> Outcome | None:
        return self.current if self.view.mode is Mode.PREVIEWING else None

    @property
    def rehearsal(self) -> Outcome | None:
        """The rehearsed step as a match, while it is in preview and is the next to be redone."""
        preview, history = self.view.overlay, self.history
        step = preview.rehearsed if isinstance(preview, Preview) else None
        ahead = history.steps[history.position : history.position + 1]
        if not (self.view.chosen is None and ahead and ahead[0] is step):
            return None
        where = step.anchor, step.nodes, step.names, step.roles
        return Outcome(step.pass_name, Verdict.MATCHES, *where, delta=step.delta)

    # Changing the view

    def look(self, **changes: Unpack[ViewChanges]) -> None:
        self.view = replace(self.view, **changes)

    def leave(self, *modes: Mode) -> None:
        """End a preview, a comparison or a walk through inference, if there is one."""
        if self.view.overlay and self.view.mode in modes:
            self.look(overlay=None)
        if self.view.walk and Mode.INFERRING in modes:
            self.view.walk.pause()
            self.look(walk=None)

    def select(self, node: int | None) -> None:
        self.look(inspected=node, port=0, picked_box=None)
        self.selection.pick(set())

    def choose(self, pass_name: str | None) -> None:
        """Show a pass's first match, or with None the schedule's next."""
        self.look(chosen=pass_name and self.debugger.pipeline[pass_name].name, place=_START)
        self.look(is_pinned=False, is_dismissed=False, seeks_match=not is_asking(self))
        self.leave(Mode.COMPARING)

    def go_to(self, match: Outcome | Step) -> None:
        place = self.graph[match.anchor].place
        self.look(chosen=match.pass_name, place=place, reveal=match.anchor)
        self.look(is_pinned=True, is_dismissed=False)

    def stay(self) -> None:
        """Keep the camera where the user put it, even if a first match turns up later."""
        self.look(seeks_match=False)

    def took(self, step: Step, *, undone: bool = False) -> None:
        """Show a step where it happened. The camera does not run ahead to the next match."""
        self.tell(status_of_step(self.graph, step, undone=undone))
        if not undone:
            self.warn_of([step])

    def warn_of(self, steps: Sequence[Step]) -> None:
        if warnings := [f"{step.warning}." for step in steps if step.warning]:
            advice = "A skip holds back one match. A breakpoint on a node stops every pass."
            self.notice = Notice(warnings[0], (*warnings[1:_MOST_WARNINGS], advice))

    def tell(self, status: StatusLine) -> None:
        """Say how the history has moved."""
        self.status = status
        self.leave(Mode.PREVIEWING)
        self.look(reveal=status.node, seeks_match=False, is_pinned=False)
        if status.is_error and (failed := self.history.last):
            self.go_to(failed)  # so that its whole message stays on show
        self.matches.follow_history()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn a failure into a message on the page, so that the user's work stays open."""
        try:
            yield
        except Exception as error:
            self.notice = Notice(explain_failure(error, "an action"), is_error=True)

    # Jobs

    @property
    def running(self) -> Job[Any] | None:
        """The job that the user is waiting for."""
        return self.jobs.first(Lane.FOREGROUND)

    @property
    def busy(self) -> bool:
        has_job = self.running or self.jobs.first(Lane.BACKGROUND)
        is_counting = self.matches.pending or self.matches.is_grouping
        is_due = self.accuracy is not None and self.accuracy.is_due
        return bool(has_job) or is_counting or is_due or self.is_kept_waiting

    @property
    def slow_task(self) -> Task | None:
        """The rule, kernel, file or tool that has been running longest, if that is long."""
        tasks = (task for task in (self.importer.task, *self.finders.tasks) if task)
        return max((task for task in tasks if task.is_slow), key=lambda t: t.seconds, default=None)

    @property
    def is_kept_waiting(self) -> bool:
        """Whether something on the page still lacks an answer from users' code."""
        patience = self.lock.patience
        return bool(self.slow_task or patience.uninferred) or patience.misses != self._misses

    def start(self, run: Run) -> Job[Step]:
        return self.jobs.add(run.as_job(self))

    def stop(self) -> None:
        if job := self.running:
            job.cancel()
            self.jobs.settle()

    def drop_jobs(self) -> None:
        """Call off every job, and stop the engine."""
        self.finders.stop_tasks()
        self.jobs.clear()
        self.checks.forget()
        if self.accuracy:
            self.accuracy.close()
        self.debugger.close()

    def work(self, seconds: float = SLICE_SECONDS) -> None:
        """Give the jobs a slice, and bring the features up to date. Call again while `busy`."""
        self.version += 1
        self._misses = self.lock.patience.misses
        self._infer_again()
        self._follow_files()
        self.notes.follow()
        if not self.running:
            self.autosave.follow()
        if self._fresh:  # the first picture comes first
            self._fresh = False
            return
        with self.reporting(), suppress(StillRunning):
            self.jobs.advance(Lane.FOREGROUND, seconds)
            self.matches.follow_history()
            if not self.running:
                if self.pass_name:
                    self.matches.hurry(self.pass_name)
                self.matches.schedule(self.jobs)
                self.jobs.advance(Lane.BACKGROUND, seconds)
        with self.reporting(), suppress(StillRunning):
            self.checks.follow()
            self.state(Grading).follow(self)
            if self.accuracy:
                self.accuracy.follow()
            self.jobs.settle()
        self._follow_view()

    def reload_rules(self) -> None:
        """Take up the edited files, and return when that is done. Call it without the lock."""
        if loaded := self.importer.load(self.finders.extensions):
            take_up(self, loaded)

    def lose_rules(self, why: str) -> None:
        """Say that the files are no longer watched. Any thread may call."""
        with self.lock:
            self.rules = replace(self.rules, unwatched=why)
            self.version += 1

    def _infer_again(self) -> None:
        """Once the shape functions can answer, ask about the nodes that had to do without."""
        lacking = self.lock.patience.uninferred
        if lacking and not self.finders.tasks:
            nodes = [self.graph[node] for node in lacking if node in self.graph]
            lacking.clear()
            # A change of nothing, which every cache and the picture's labels hear of.
            self.finders.space.apply(Delta(changed=tuple((node, node) for node in nodes)))
            self.matches.start_again()

    def _follow_files(self) -> None:
        if (notice := self.files.changes()) is None:
            return
        if notice.is_error:
            self.matches.faults = self.debugger.faults()
        if (shown := self.notice) and notice.text not in shown.text:
            notes = (*shown.notes, notice.text, *notice.notes)
            notice = Notice(shown.text, notes, shown.is_error or notice.is_error)
        self.notice = notice

    def _follow_view(self) -> None:
        """A comparison lasts until the history moves, or something else needs the picture."""
        if self.view.walk and self.view.walk.node is None:
            self.leave(Mode.INFERRING)
        view = self.view
        wanted = self.running or view.walk or view.pass_tab is not PassTab.MATCHES
        if view.comparison and (wanted or not view.comparison.holds):
            self.leave(Mode.COMPARING)
        if view.seeks_match and not self.running and (current := self.current):
            self.look(reveal=current.anchor, seeks_match=False)
