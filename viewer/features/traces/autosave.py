"""Saves manual steps, notes and typed rules as they are made, without holding up the page."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor, wait

from passlens.core.debugger import Debugger, internals
from passlens.core.errors import one_line
from passlens.core.trace.autosave import Drafts, Work

_PATIENCE_SECONDS = 0.15
"""Most saves take far less, so what the page shows is already on disk."""


class Autosave:
    """Hold the session's lock to use it. `offer` is the work that an ended session left.

    Without `writes`, it only tells whether there is unsaved work.
    """

    def __init__(self, debugger: Debugger, *, writes: bool) -> None:
        self._debugger = debugger
        self._parts = internals(debugger)
        self._drafts = Drafts(debugger) if writes else None
        self._writer = ThreadPoolExecutor(1, "passlens-autosave")
        self._latest: Future[None] | None = None
        self._seen = self._moment()
        self._saved, self._saved_steps = self._choices(), tuple(self._parts.history.steps)
        self.offer = self._drafts.left_behind() if self._drafts else None

    @property
    def has_unsaved_work(self) -> bool:
        return self._choices() != self._saved

    @property
    def problem(self) -> str:
        latest = self._latest
        error = latest.exception() if latest and latest.done() else None
        return one_line(error) if error else ""

    def follow(self) -> None:
        moment = self._moment()
        if self._drafts is None or moment == self._seen:
            return
        self._seen = moment
        is_behind = self._latest is not None and not self._latest.done()
        if self.has_unsaved_work:
            job = self._writer.submit(self._drafts.write, Work.of(self._debugger))
        elif self._latest is not None:
            job = self._writer.submit(self._drafts.clear)
        else:
            return
        if self._latest is not None:
            self._latest.cancel()
        self._latest = job
        wait([job], 0 if is_behind else _PATIENCE_SECONDS)

    def saved(self) -> None:
        """Hear that a trace now holds the work."""
        # The steps are kept alive so that no other comes to have the id of one.
        self._saved, self._saved_steps = self._choices(), tuple(self._parts.history.steps)
        self._seen = ()
        self.follow()

    def restore(self) -> None:
        """Take up the offer. It goes only once the work is safe in a draft of our own."""
        if self._drafts is not None and (offer := self.offer):
            self._drafts.restore(offer, self._debugger)
            self._seen, self.offer = (), None
            self.follow()
            if self._latest is not None and self._latest.exception() is None:
                offer.discard()

    def discard(self) -> None:
        if self._drafts is not None and self.offer:
            self.offer.discard()
            self.offer = self._drafts.left_behind()

    def close(self) -> None:
        self._writer.shutdown()
        if self._drafts is not None:
            self._drafts.close()
        self._drafts = None

    def _moment(self) -> tuple[object, ...]:
        history, record = self._parts.history, self._parts.record
        newest = history.steps[-1:]
        place = *map(id, newest), newest, history.position
        return *place, record.notes.changes, record.title, self._debugger.pipeline

    def _choices(self) -> tuple[object, ...]:
        debugger = self._debugger
        by_hand = [id(step) for step in self._parts.history.steps if step.manual]
        return by_hand, debugger.notes, self._parts.record.title, debugger.rewrites
