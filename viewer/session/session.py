"""Everything that one visitor sees. Actions change it, and panels read it."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from passlens.core.debugger import Debugger, Step, internals
from passlens.core.errors import PasslensError
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.viewer.examples import is_puzzle
from passlens.viewer.features.checks.state import Checks, Switches
from passlens.viewer.features.explain.state import marks_of
from passlens.viewer.features.files.file_store import FileStore
from passlens.viewer.features.files.open_files import OpenFiles
from passlens.viewer.features.inference.state import Watch
from passlens.viewer.features.rules.watcher import RulesReport
from passlens.viewer.features.search.state import Search
from passlens.viewer.features.status.state import StatusLine, status_of_run, status_of_step
from passlens.viewer.features.timeline.track import Marking
from passlens.viewer.features.traces.autosave import Autosave
from passlens.viewer.features.traces.notes import Notes
from passlens.viewer.scene import Focus, Scene
from passlens.viewer.session.messages import Dialog, Notice, Question, explain_failure
from passlens.viewer.session.view import NodeTab, PassTab
from passlens.viewer.session.viewpoint import Viewpoint

SLICE_SECONDS = 0.1
_SMALL_GRAPH = 200
"""Up to this many nodes, matches are found before the first picture, so that it opens on one."""


class Session(Viewpoint):
    """Hold `lock` to use it. `version` rises whenever the page may look different."""

    def __init__(self, debugger: Debugger, *, is_guest: bool = False) -> None:
        self.is_guest = is_guest
        """A member of a class, for whom nothing is written outside the file store."""
        self.lock = threading.RLock()
        self.file_store = FileStore()
        self.version = 0
        self.rules = RulesReport()
        self.autosave = Autosave(debugger, writes=not is_guest)
        self._usual_switches = Switches()
        self._start(debugger)

    def open(self, debugger: Debugger) -> None:
        self.checks.forget()
        self.debugger.close()
        internals(debugger).verification.engines = internals(self.debugger).verification.engines
        self.rules = replace(self.rules, lines=())
        self.autosave.close()
        self.autosave = Autosave(debugger, writes=not self.is_guest)
        self._start(debugger)

    def start_again(self) -> None:
        """Call this when the debugger has been given another history."""
        self.checks.forget()
        self.debugger.close()
        self._start(self.debugger)

    def _start(self, debugger: Debugger) -> None:
        self._look_at(debugger)
        self.scene = Scene(debugger)
        self.watch = Watch(debugger)
        self._files = OpenFiles(debugger)
        self.search: Search | None = None
        self.breakpoint_labels: dict[int, str] = {}
        """The names last seen, since finding a removed node takes a walk through the history."""
        self.markings: list[Marking] = []
        """Append to this to mark a step on the timeline."""
        on_request = is_puzzle(internals(debugger).path) or self.matches.waits_to_be_asked
        self.switches = Switches(background=False) if on_request else self._usual_switches
        self.checks = Checks(debugger, self.markings, self.switches)
        for number, step in enumerate(internals(debugger).history.steps, start=1):
            if check := internals(debugger).record.checks.get(step):
                self.checks.verdicts.record(number, step, check)
        self.notes = Notes(debugger, self.markings)
        self.status: StatusLine | None = None
        self.notice: Notice | None = None
        self.dialog: Dialog | Question | None = None
        self.saved_at: Step | None = None
        self._fresh = len(debugger.graph) > _SMALL_GRAPH
        if last := internals(debugger).history.last:
            self.took(last)
            self.pass_tab = PassTab.CHECK if last.delta else PassTab.MATCHES

    @property
    def busy(self) -> bool:
        matches = self.matches
        return self.run is not None or matches.pending or matches.is_grouping or self.watch.playing

    @property
    def has_unsaved_choices(self) -> bool:
        """Whether running the schedule again would not bring the graph back."""
        debugger = self.debugger
        moved = internals(debugger).history.last is not self.saved_at
        by_hand = moved and any(s.manual for s in debugger.steps)
        return (by_hand or bool(debugger.notes)) and self.autosave.has_unsaved_work

    def took(self, step: Step, *, undone: bool = False) -> None:
        """Show a step where it happened. The camera does not run ahead to the next match."""
        self._tell(status_of_step(self.debugger.graph, step, undone=undone))

    def end_run(self, *, stopped: bool) -> None:
        run, self.run = self.run, None
        if run is not None:
            if stopped and (search := self.checks.bisection) and not search.finished:
                self.checks.bisection = None
            self._tell(status_of_run(self.debugger.graph, run, stopped=stopped))
            self.autosave.follow()
            if run.finished and run.then:
                run.then(run)

    def work(self, seconds: float = SLICE_SECONDS) -> None:
        """Get on with the run and the counting. Call it again while `busy`."""
        self.version += 1
        self._follow_files()
        self.notes.follow()
        if self.run is None:
            self.autosave.follow()
        if self._fresh:  # the first picture comes first
            self._fresh = False
            return
        with self.reporting():
            self._advance_run(seconds)
            self.matches.follow_history()
            if self.run is None:
                if self.pass_name:
                    self.matches.hurry(self.pass_name)
                self.matches.advance(seconds)
                self.watch.advance(seconds)
        with self.reporting():
            self._aim_checks()
        self._end_stale_comparison()
        if self._seeking and self.run is None and (current := self.current):
            self.reveal, self._seeking = current.anchor, False

    def reload_rules(self) -> None:
        """Take up the edited files, keeping the place and the camera. Any thread may call."""
        with self.lock, self.reporting():
            self.end_run(stopped=True)
            last, start = (
                internals(self.debugger).history.last,
                len(internals(self.debugger).history.journal),
            )
            try:
                lines = tuple(self.debugger.reload().lines())
            except PasslensError as error:
                self.rules = replace(self.rules, error=str(error))
            else:
                self.rules = RulesReport(self.rules.reloads + 1, lines)
                self.checks.forget()
            if self.chosen and self.chosen not in self.debugger.pipeline:
                self.chosen = None
            if internals(self.debugger).history.last is last:
                self.scene.pass_over(start)
            else:
                self.status = None
            self.reveal, self._seeking = None, False
            self.work()

    def lose_rules(self, why: str) -> None:
        """Say that the files are no longer watched. Any thread may call."""
        with self.lock:
            self.rules = replace(self.rules, unwatched=why)
            self.version += 1

    def take_focus(self) -> Focus:
        """What to draw over the graph. A request to move the camera is given out only once."""
        current = self.current
        listing: Sequence[Outcome] = self.listing or ()
        reveal, self.reveal = self.reveal, None
        if comparison := self.comparison:
            group = (
                tuple(node.id for node in change.nodes) if (change := comparison.current) else ()
            )
            return Focus(selected=self.selected, reveal=reveal, span=comparison.span, group=group)
        if recorded := self.rehearsal:
            return self.watch.over(Focus((), recorded, recorded.delta, self.selected, {}, reveal))
        preview = self.debugger.preview(current) if self.previewing and current else None
        marks = dict(self.status.marks) if self.status and not preview else {}
        if self.status and self.status.is_error and self.status.node is not None:
            marks[self.status.node] = "error"
        if current and current.verdict is Verdict.ERROR:
            marks[current.anchor] = "error"
        if not preview and (why := self.explanation):
            marks = marks_of(self.debugger.graph, why)
            current = (
                found.at(why.anchor) if (found := self.listing) and why.anchor is not None else None
            )
        if self.pass_tab is PassTab.CHECK and not preview:  # the step is on show, not the next one
            current, listing = None, ()
        marks |= {node: "fault" for fault in self.matches.faults for node in fault.nodes}
        picked = tuple(self.selected_nodes)
        if picked and self.node_tab is NodeTab.EDIT and not preview:  # the pass's panel is hidden
            listing, at = self.occurrences or (), self.selection.at
            current = listing[at] if listing and at is not None else None
        if not picked and (nest := self.scene.folds.nest(self.picked_box)):
            picked = (nest.id,)
        focus = Focus(listing, current, preview, self.selected, marks, reveal, picked=picked)
        return self.watch.over(focus)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn a failure into a message on the page, so that the user's work stays open."""
        try:
            yield
        except Exception as error:
            self.notice = Notice(explain_failure(error, "an action"), is_error=True)

    def _follow_files(self) -> None:
        if (news := self._files.news()) is None:
            return
        if news.is_error:
            self.matches.faults = self.debugger.faults()
        if (shown := self.notice) and news.text not in shown.text:
            notes = (*shown.notes, news.text, *news.notes)
            news = Notice(shown.text, notes, shown.is_error or news.is_error)
        self.notice = news

    def _end_stale_comparison(self) -> None:
        """It lasts until the history moves, or something else needs the picture."""
        wanted = self.run or self.previewing or self.watch.node
        if self.comparison and (
            wanted or self.pass_tab is not PassTab.MATCHES or not self.comparison.holds
        ):
            self.comparison = None

    def _aim_checks(self) -> None:
        checks = self.checks
        if self.run is not None:
            checks.aim(None, None)
            return
        # The first check of a huge model is a long job, so it waits until somebody asks.
        unasked = self.switches.background and not checks.is_huge
        asked = self.previewing and (self.switches.background or self.pass_tab is PassTab.CHECK)
        checks.aim(self.current if asked or unasked else None, self.inspected_value)

    def _advance_run(self, seconds: float) -> None:
        if self.run is None:
            return
        if self.matches.pending and not self.run.taken and not self.run.replays:
            # The first step would do this matching in one piece, which Stop could not interrupt.
            self.matches.advance(seconds)
            return
        more = False
        try:
            more = self.run.advance(seconds)
        finally:
            if not more:
                self.end_run(stopped=False)

    def _tell(self, news: StatusLine) -> None:
        self.status, self.reveal = news, news.node
        self.previewing = self._seeking = False
        if news.is_error and (failed := internals(self.debugger).history.last):
            self.go_to(failed)  # so that its whole message stays on show
        self.matches.follow_history()
