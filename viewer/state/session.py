"""Everything that one visitor sees. Actions change it, and panels read it."""

from __future__ import annotations

import bisect
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import Enum, auto

from passlens.core.debugger import Debugger, Step
from passlens.core.errors import PasslensError, one_line
from passlens.core.rewrite.explain import Explanation
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.viewer.scene import Focus, Scene
from passlens.viewer.state.inquiry import Inquiry, marks_of
from passlens.viewer.state.news import News, news_of_run, news_of_step
from passlens.viewer.state.rules import RulesReport
from passlens.viewer.state.run import Run
from passlens.viewer.state.search import Search
from passlens.viewer.state.shelf import Shelf
from passlens.viewer.state.tabs import NodeTab, PassTab
from passlens.viewer.state.tally import Tally
from passlens.viewer.state.track import Marking
from passlens.viewer.state.watch import Watch

SLICE_SECONDS = 0.1
_SMALL_GRAPH = 200
"""Up to this many nodes, matches are found before the first picture, so that it opens on one."""


class Dialog(Enum):
    OPEN = auto()
    SAVE = auto()
    KEYS = auto()


@dataclass(frozen=True, slots=True)
class Question:
    """Asked before something is lost. `yes` labels the button that calls `proceed`."""

    text: str
    yes: str
    proceed: Callable[[], None]


@dataclass(frozen=True, slots=True)
class Notice:
    text: str
    notes: tuple[str, ...] = ()
    is_error: bool = False


class Session:
    """Hold `lock` to use it. `version` rises whenever the page may look different."""

    def __init__(self, debugger: Debugger) -> None:
        self.lock = threading.RLock()
        self.shelf = Shelf()
        self.version = 0
        self.rules = RulesReport()
        self.open(debugger)

    def open(self, debugger: Debugger) -> None:
        self.debugger = debugger
        self.scene = Scene(debugger)
        self.tally = Tally(debugger)
        self.watch = Watch(debugger)
        self.chosen: str | None = None
        """The pass that the user picked. Without one, the page follows the schedule."""
        self.previewing = False
        self.inquiry = Inquiry(debugger)
        self.pass_tab = PassTab.MATCHES
        self.node_tab = NodeTab.DETAILS
        self.inspected: int | None = None
        """The node that the user picked, even at a point in the history that lacks it."""
        self.reveal: int | None = None
        self.search: Search | None = None
        self.run: Run | None = None
        self.breakpoint_labels: dict[int, str] = {}
        """The names last seen, since finding a removed node takes a walk through the history."""
        self.markings: list[Marking] = []
        """Append to this to mark a step on the timeline."""
        self.news: News | None = None
        self.notice: Notice | None = None
        self.dialog: Dialog | Question | None = None
        self.saved_at: Step | None = None
        self._place = (0, 0)
        self._seeking = True
        self._fresh = len(debugger.graph) > _SMALL_GRAPH

    @property
    def selected(self) -> int | None:
        """The inspected node, while it is in the graph."""
        node = self.inspected
        return node if node is not None and node in self.debugger.graph else None

    @selected.setter
    def selected(self, node: int | None) -> None:
        self.inspected = node

    @property
    def is_asking(self) -> bool:
        """Whether a pass is being held against a node."""
        node = self.inspected
        if self.pass_tab is not PassTab.WHY or self.run or node is None or not self.pass_name:
            return False
        return node in self.debugger.graph or self.inquiry.lineage(node) is not None

    @property
    def explanation(self) -> Explanation | None:
        name, node = self.pass_name, self.inspected
        if not self.is_asking or name is None or node is None or self.listing is None:
            return None
        return self.inquiry.explain(name, node)

    @property
    def pass_name(self) -> str | None:
        """The pass whose matches are on show."""
        upcoming = self.tally.upcoming
        return self.chosen or (upcoming.pass_name if upcoming else None)

    @property
    def listing(self) -> list[Outcome] | None:
        return self.tally.listing(self.pass_name) if self.pass_name else None

    @property
    def current(self) -> Outcome | None:
        """The match that Preview, Apply and Skip act on."""
        if self.chosen is None:
            return self.tally.upcoming
        listing = self.listing
        return listing[self._index_at(self._place, listing)] if listing else None

    @property
    def index(self) -> int | None:
        """Where the current match stands in the listing."""
        current, listing = self.current, self.listing
        if current is None or not listing:
            return None
        return self._index_at(self.debugger.graph[current.anchor].place, listing)

    @property
    def busy(self) -> bool:
        return self.run is not None or self.tally.pending or self.watch.playing

    @property
    def has_unsaved_choices(self) -> bool:
        """Whether running the schedule again would not bring the graph back."""
        debugger = self.debugger
        return debugger.history.last is not self.saved_at and any(s.manual for s in debugger.steps)

    def choose(self, pass_name: str | None) -> None:
        """Show a pass's first match, or with None the schedule's next."""
        self.chosen = pass_name and self.debugger.pipeline[pass_name].name
        self._place, self._seeking = (0, 0), not self.is_asking

    def go_to(self, match: Outcome | Step) -> None:
        self.chosen, self._place = match.pass_name, self.debugger.graph[match.anchor].place
        self.reveal = match.anchor

    def took(self, step: Step, *, undone: bool = False) -> None:
        """Show a step where it happened. The camera does not run ahead to the next match."""
        self._tell(news_of_step(self.debugger.graph, step, undone=undone))

    def end_run(self, *, stopped: bool) -> None:
        run, self.run = self.run, None
        if run is not None:
            self._tell(news_of_run(self.debugger.graph, run, stopped=stopped))
            if run.finished and run.then:
                run.then(run)

    def work(self, seconds: float = SLICE_SECONDS) -> None:
        """Get on with the run and the counting. Call it again while `busy`."""
        self.version += 1
        if self._fresh:  # the first picture comes first
            self._fresh = False
            return
        with self.reporting():
            self._advance_run(seconds)
            self.tally.follow_history()
            if self.run is None:
                if self.chosen:
                    self.tally.hurry(self.chosen)
                self.tally.advance(seconds)
                self.watch.advance(seconds)
        if self._seeking and self.run is None and (current := self.current):
            self.reveal, self._seeking = current.anchor, False

    def reload_rules(self) -> None:
        """Take up the edited files, keeping the place and the camera. Any thread may call."""
        with self.lock, self.reporting():
            self.end_run(stopped=True)
            last, start = self.debugger.history.last, len(self.debugger.journal)
            try:
                lines = tuple(self.debugger.reload().lines())
            except PasslensError as error:
                self.rules = replace(self.rules, error=str(error))
            else:
                self.rules = RulesReport(self.rules.reloads + 1, lines)
            if self.chosen and self.chosen not in self.debugger.pipeline:
                self.chosen = None
            if self.debugger.history.last is last:
                self.scene.pass_over(start)
            else:
                self.news = None
            self.reveal, self._seeking = None, False
            self.work()

    def stay(self) -> None:
        """Keep the camera where the user put it, even if a first match turns up later."""
        self._seeking = False

    def take_focus(self) -> Focus:
        """What to draw over the graph. A request to move the camera is given out only once."""
        current, listing = self.current, self.listing or ()
        reveal, self.reveal = self.reveal, None
        preview = self.debugger.preview(current) if self.previewing and current else None
        marks = dict(self.news.marks) if self.news and not preview else {}
        if self.news and self.news.is_error and self.news.node is not None:
            marks[self.news.node] = "error"
        if current and current.verdict is Verdict.ERROR:
            marks[current.anchor] = "error"
        if not preview and (why := self.explanation):
            marks = marks_of(self.debugger.graph, why)
            current = next((match for match in listing if match.anchor == why.anchor), None)
        marks |= {node: "fault" for fault in self.tally.faults for node in fault.nodes}
        return self.watch.over(Focus(listing, current, preview, self.selected, marks, reveal))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn a failure into a message on the page, so that the user's work stays open."""
        try:
            yield
        except PasslensError as error:
            self.notice = Notice(str(error), is_error=True)
        except Exception as error:
            logging.getLogger(__name__).exception("an action failed")
            text = f"passlens failed: {type(error).__name__}: {one_line(error)}"
            self.notice = Notice(text, is_error=True)

    def _advance_run(self, seconds: float) -> None:
        if self.run is None:
            return
        if self.tally.pending and not self.run.taken and not self.run.replays:
            # The first step would do this matching in one piece, which Stop could not interrupt.
            self.tally.advance(seconds)
            return
        more = False
        try:
            more = self.run.advance(seconds)
        finally:
            if not more:
                self.end_run(stopped=False)

    def _tell(self, news: News) -> None:
        self.news, self.reveal = news, news.node
        self.previewing = self._seeking = False
        if news.is_error and (failed := self.debugger.history.last):
            self.go_to(failed)  # so that its whole message stays on show
        self.tally.follow_history()

    def _index_at(self, place: tuple[int, int], listing: list[Outcome]) -> int:
        graph = self.debugger.graph
        at = bisect.bisect_left(listing, place, key=lambda match: graph[match.anchor].place)
        return at % len(listing)
