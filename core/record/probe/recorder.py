"""Decides when a watched graph is looked at, and writes what changed and who changed it."""

from __future__ import annotations

import os
import sys
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType
from typing import Any, NamedTuple

from .hooks import Hooks
from .log import Log
from .stack import Stack
from .turns import Turn, Turns

MOST_EDITS = 200_000
MOST_BYTES = 32 << 30
MOST_ATTEMPTS = 100_000


class Watcher(ABC):
    """Follows one graph object of one library, as a set of the log's items."""

    dialect: str
    number = -1

    @abstractmethod
    def changes(self, log: Log, *, whole: bool) -> tuple[list[int], list[int]]:
        """The items that went and came since the last call, at first all of them in order.

        With `whole` it looks at everything, and not only at what its hooks have heard of.
        """

    @abstractmethod
    def is_abandoned(self) -> bool:
        """Whether the program has let go of the graph, so that the probe should too."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the graph."""


class Author(NamedTuple):
    """Who made an edit. Edits that are equal in all but `places` are looked at as one."""

    passes: tuple[tuple[str, int], ...]
    turns: tuple[Turn, ...]
    rule: str
    places: list[tuple[int, int]]
    """The stack at the first edit, innermost first."""


class Recorder:
    """The hooks of every library report to this. It follows one thread at a time."""

    def __init__(self, folder: str) -> None:
        self.hooks = Hooks(self._fail)
        self.node_types: tuple[type, ...] = ()
        """A loop over objects of these types is likely to be one that rewrites."""
        self.finders: list[Any] = []
        """Each is offered an object that was there before the recording, and may watch it."""
        self.is_on = True
        self.log = Log(folder)
        self.stack = Stack(self.log)
        self._folder = folder
        self._turns = Turns(lambda value: isinstance(value, self.node_types))
        self._watchers: list[Watcher] = []
        self._lock = threading.RLock()
        self._edited: dict[Watcher, None] = {}
        self._author: Author | None = None
        self._lines: dict[tuple[int, int], None] = {}
        self._passes: list[tuple[str, int]] = []
        self._rule: Author | None = None
        self._quiet: Counter[int] = Counter()
        self._counts: Counter[str] = Counter()
        self._notes: set[str] = set()

    @property
    def is_listening(self) -> bool:
        return self.is_on and not self._quiet[threading.get_ident()]

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """In this block a library builds a graph or a scratch one, and nothing is recorded."""
        self._quiet[thread := threading.get_ident()] += 1
        try:
            yield
        finally:
            self._quiet[thread] -= 1

    def watch(
        self, watcher: Watcher, origin: str, parent: Watcher | None = None, maker: str = ""
    ) -> None:
        """Start on a graph. `parent` is the one that `maker` made it from, if that is known.

        `origin` is "built", "text", "file", "new file" (written since the program began), "bytes",
        "copy", "converted" (from another library's form) or "native" (by code that has no hooks).
        """
        with self._looking():
            self.flush()
            self._let_go_of_abandoned()
            watcher.number = self._count("graphs")
            self._watchers.append(watcher)
            _, items = watcher.changes(self.log, whole=True)
            self.log.write(
                "graph",
                graph=watcher.number,
                dialect=watcher.dialect,
                origin=origin,
                parent=None if parent is None else parent.number,
                items=items,
                **self._current_author()._replace(rule=maker)._asdict(),
            )
            self._keep_within_limits()

    def let_go(self, watcher: Watcher) -> None:
        """Stop following a graph, whose later changes would be no rewrites of it."""
        with self._looking():
            if watcher in self._edited:
                self.flush()
            if watcher in self._watchers:
                self._watchers.remove(watcher)
                watcher.close()

    def watch_among(self, things: Iterable[object]) -> None:
        """Start on those that are graphs, which the program had before the recording began."""
        for thing in things:
            for finder in self.finders:
                finder(thing)

    def before_edit(self, watcher: Watcher) -> None:
        """Call this before a graph changes, and only then tell its watcher what is about to."""
        with self._lock:
            author = self._rule or self._current_author()
            if self._author is not None and self._author[:3] != author[:3]:
                self.flush()
            self._author = self._author or author
            self._edited[watcher] = None
            self._lines.update(dict.fromkeys(author.places[:1]))

    def flush(self) -> None:
        """Write the edits that have been made since the last time."""
        with self._looking():
            edited, author, self._edited, self._author = self._edited, self._author, {}, None
            for watcher in edited:
                self._write_changes(watcher, author, whole=False)
            self._lines = {}

    def compare(self, watcher: Watcher, maker: str = "") -> None:
        """Look at the whole graph, since hooks miss some edits. `maker` is who made those."""
        if self.is_listening and watcher in self._watchers:
            with self._looking():
                self.flush()
                author = self._current_author()._replace(rule=maker)
                self._write_changes(watcher, author, whole=True)

    @contextmanager
    def in_pass(self, name: str) -> Iterator[None]:
        """The steps in this block belong to a pass, which may be inside another."""
        self._passes.append((name, self._count("passes")))
        try:
            yield
        finally:
            self._passes.pop()
            if self._rule is None:
                self.flush()

    @contextmanager
    def in_rule(self, name: str, source: tuple[CodeType, int] | None = None) -> Iterator[None]:
        """All the edits in this block are one step. `source` is the code that it is to show."""
        if self._rule is not None or not self.is_listening:
            yield
            return
        places = self.stack.places(self.stack.frames()[0])
        own = [] if source is None else [self.stack.place(*source)]
        turn = Turn(0, self._count("rules"))
        self._rule = Author(tuple(self._passes), (turn,), name, own + places)
        try:
            yield
        finally:
            self._rule = None
            self.flush()

    def attempt(
        self,
        watcher: Watcher,
        rule: str,
        nodes: Iterable[str],
        reason: str,
        source: tuple[CodeType, int] | None = None,
    ) -> None:
        """Keep a try that came to nothing. `nodes` are names of nodes or of their tensors."""
        if not self.is_listening:
            return
        if self._count("attempts") >= MOST_ATTEMPTS:
            self.note(f"only the first {MOST_ATTEMPTS:,} failed attempts are kept")
            return
        with self._looking():
            if self._rule is None:
                self.flush()
            self.log.write(
                "attempt",
                graph=watcher.number,
                passes=self._passes,
                rule=rule,
                nodes=list(nodes),
                reason=reason,
                places=[] if source is None else [self.stack.place(*source)],
            )

    def note(self, text: str) -> None:
        """Tell the user something about the recording, once, when it is over."""
        if self.is_on and text not in self._notes:
            self._notes.add(text)
            self.log.write("note", text=text)

    def stop(self, failure: BaseException | None = None) -> None:
        """`failure` is the exception that ended the program, if one did."""
        try:
            self._quiet.clear()
            for watcher in list(self._watchers):
                self.compare(watcher)
            if self.is_on and failure is not None and not self.log.is_empty:
                places = self.stack.places_of_failure(failure.__traceback__)
                text = f"{type(failure).__name__}: {failure}".removesuffix(": ")
                self.log.write("failure", text=text, places=places)
        except Exception as error:
            self._fail(error)
        self._switch_off()
        self.hooks.remove_all()

    def start_afresh(self) -> None:
        """A forked child has a log of its own, and the graphs of its parent are new to that."""
        inherited, self._watchers = self._watchers, []
        self._lock, self._edited, self._author = threading.RLock(), {}, None
        self.log = Log(self._folder)
        self.stack.move_to(self.log)
        for watcher in inherited:
            watcher.close()

    @contextmanager
    def _looking(self) -> Iterator[None]:
        """Watchers use the library themselves, which must not set off its hooks."""
        with self._lock, self.quietly():
            yield

    def _current_author(self) -> Author:
        frames, callee = self.stack.frames()
        turns = self._turns.of(frames, callee)
        return Author(tuple(self._passes), turns, "", self.stack.places(frames))

    def _write_changes(self, watcher: Watcher, author: Author | None, *, whole: bool) -> None:
        if not self.is_on or author is None:
            return
        gone, new = watcher.changes(self.log, whole=whole)
        if gone or new:
            self._count("edits")
            fields = {"graph": watcher.number, "gone": gone, "new": new, "unseen": whole}
            self.log.write("edit", lines=list(self._lines), **fields, **author._asdict())
            self._keep_within_limits()

    def _let_go_of_abandoned(self) -> None:
        for watcher in [each for each in self._watchers if each.is_abandoned()]:
            self._watchers.remove(watcher)
            watcher.close()

    def _count(self, what: str) -> int:
        self._counts[what] += 1
        return self._counts[what] - 1

    def _keep_within_limits(self) -> None:
        if self._counts["edits"] >= MOST_EDITS or self.log.size > MOST_BYTES:
            limits = f"{MOST_EDITS:,} edits or {MOST_BYTES >> 30} GiB"
            self.note(f"the recording ended at its limit of {limits}, and the program went on")
            self._switch_off()

    def _fail(self, error: Exception) -> None:
        if not self.is_on:
            return
        text = (
            f"the recording ended early, and the program goes on: {type(error).__name__}: {error}"
        )
        print(f"passlens: {text}", file=sys.stderr)
        if os.environ.get("PASSLENS_PROBE_TRACEBACK"):
            sys.excepthook(type(error), error, error.__traceback__)
        with suppress(OSError, ValueError):  # the log may be what failed
            self.note(text)
        self._switch_off()

    def _switch_off(self) -> None:
        self.is_on = False
        for watcher in self._watchers:
            watcher.close()
        self._watchers, self._edited = [], {}
        self.log.close()
