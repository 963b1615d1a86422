"""Decides when a watched graph is looked at, and writes what changed and who changed it."""

from __future__ import annotations

import _thread
import os
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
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
_IDLE_SECONDS = 0.25


class Watcher(ABC):
    """Follows one graph object of one library, as a set of the log's items."""

    dialect: str
    number = -1
    name = ""
    """What the user would call the graph, such as its file's name or its module's."""
    makers: Mapping[str, list[tuple[int, int]]] = {}
    """For a graph that was built from another, the stack that made each node, by its name."""
    origins: Mapping[str, str] = {}
    """And the name of the node in the other that each came from, where the library says."""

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
        self._turns = Turns(lambda value: isinstance(value, self.node_types))
        self._watchers: dict[Watcher, Counter[int]] = {}
        """Each with the items that the log says it has."""
        self._inherited: set[Watcher] = set()
        self._born: set[int] = set()
        self._edited_at = 0.0
        self._is_waiting = False
        self._lock = threading.RLock()
        self._edited: dict[Watcher, None] = {}
        self._author: Author | None = None
        self._lines: dict[tuple[int, int], None] = {}
        self._passes: list[tuple[str, int]] = []
        self._rule: Author | None = None
        self._rewriter: CodeType | None = None
        self._quiet: Counter[int] = Counter()
        self._counts: Counter[str] = Counter()
        self._notes: set[str] = set()

    @property
    def is_listening(self) -> bool:
        return self.is_on and not self._quiet[threading.get_ident()]

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """In this block a library builds a graph or a scratch one, and nothing is recorded."""
        thread = threading.get_ident()
        self._quiet[thread] += 1
        try:
            yield
        finally:
            self._quiet[thread] -= 1

    def watch(
        self, watcher: Watcher, origin: str, parent: Watcher | None = None, maker: str = ""
    ) -> None:
        """Start on a graph. `parent` is the one that `maker` made it from, if that is known.

        `origin` is "built", "text", "file", "new file" (written since the program began), "bytes",
        "copy", "converted" (from another library's form), "rebuilt" (node by node, from `parent`),
        "native" (by code that has no hooks) or "internal" (a runtime's own copy).
        """
        with self._looking():
            self.flush()
            self._let_go_of_abandoned()
            if not self.is_on:
                watcher.close()
                return
            watcher.number = self._count("graphs")
            own = self._watchers[watcher] = Counter()
            _, items = watcher.changes(self.log, whole=True)
            own.update(items)
            if parent is not None and not self._is_in_log(parent):
                parent = None
            author = self._current_author()._replace(rule=maker)
            self._write_birth(watcher, origin, parent, items, author)
            self._keep_within_limits()

    def let_go(self, watcher: Watcher) -> None:
        """Stop following a graph, whose later changes would be no rewrites of it."""
        with self._looking():
            if watcher in self._edited:
                self.flush()
            if watcher in self._watchers:
                del self._watchers[watcher]
                watcher.close()

    def begin_block(self) -> None:
        """A loop around the recorded block has all its edits in one turn, and so is no rewrite."""
        with self._guarded():
            self._turns.leave_out_loops(self.stack.frames()[0])

    def watch_among(self, things: Iterable[object]) -> None:
        """Start on those that are graphs, which the program had before the recording began."""
        with self._guarded():
            for thing in things:
                for finder in self.finders:
                    finder(thing)

    def before_edit(self, watcher: Watcher) -> None:
        """Call this before a graph changes, and only then tell its watcher what is about to."""
        with self._lock:
            author = self._rule or self._current_author()
            if self._author is not None and self._author[:3] != author[:3]:
                self.flush()
            if self._rewriter is not None:
                author = self._at_its_line(author, self._rewriter)
            self._author = self._author or author
            self._edited[watcher] = None
            self._lines.update(dict.fromkeys(author.places[:1]))
            self._edited_at = time.monotonic()
            if not (self._is_waiting or self._passes or self._rule):
                self._is_waiting = True
                # Not a `Thread`, which the program could list and join.
                with suppress(RuntimeError):  # Python is shutting down, or has no thread to spare
                    _thread.start_new_thread(self._flush_when_idle, ())

    def before_unknown_edit(self) -> None:
        """Something is to change which may have joined a graph since that was last looked at."""
        with self._lock:
            author = self._author
            if author is not None and author[:3] != (self._rule or self._current_author())[:3]:
                self.flush()

    def flush(self) -> None:
        """Write the edits that have been made since the last time."""
        with self._looking():
            edited, author, self._edited, self._author = self._edited, self._author, {}, None
            for watcher in edited:
                self._write_changes(watcher, author, whole=False)
            self._lines = {}

    def compare(self, watcher: Watcher, maker: str = "", why: str = "") -> None:
        """Look at the whole graph, since hooks miss some edits.

        `maker` is who made those, and `why` tells the user why no hook could see them.
        """
        if self.is_listening and watcher in self._watchers:
            with self._looking():
                self.flush()
                author = self._current_author()._replace(rule=maker)
                self._write_changes(watcher, author, whole=True, why=why)

    def catch_up(self, *, whole: bool = True) -> None:
        """Write all that is pending, since the process may be about to end or to fork."""
        if self.is_listening:
            with self._guarded():
                self.flush()
                for watcher in list(self._watchers) if whole else ():
                    if watcher not in self._inherited:
                        self.compare(watcher)
                self.log.flush()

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
    def in_rule(
        self,
        name: str,
        source: tuple[CodeType, int] | None = None,
        rewriter: CodeType | None = None,
    ) -> Iterator[None]:
        """All the edits in this block are one step. `source` is the code that it is to show.

        `rewriter` makes the edits, and then its own lines are shown, or else says what they are.
        """
        if self._rule is not None or not self.is_listening:
            yield
            return
        places = self.stack.places(self.stack.frames()[0])
        own = [] if source is None else [self.stack.place(*source)]
        turn = Turn(0, self._count("rules"))
        self._rule = Author(tuple(self._passes), (turn,), name, own + places)
        self._rewriter = rewriter
        try:
            yield
        finally:
            self._rule = self._rewriter = None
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
            if not (self.is_on and self._is_in_log(watcher)):
                return
            self.log.write(
                "attempt",
                graph=watcher.number,
                passes=self._passes,
                rule=rule,
                nodes=list(nodes),
                reason=reason,
                places=[] if source is None else [self.stack.place(*source)],
            )

    def called(self, watcher: Watcher, inputs: bytes) -> None:
        """Keep what a run of the model shows of its inputs, for a graph that does not say."""
        with self._looking():
            if self.is_on and self._is_in_log(watcher):
                self.log.write("call", graph=watcher.number, item=self.log.item("call", inputs))

    def note(self, text: str) -> None:
        """Tell the user something about the recording, once, when it is over."""
        if self.is_on and text not in self._notes:
            self._notes.add(text)
            try:
                self.log.note(text)
            except (OSError, ValueError):
                print(f"passlens: {text}", file=sys.stderr)

    def stop(self, failure: BaseException | None = None) -> None:
        """`failure` is the exception that ended the program, if one did."""
        try:
            self._quiet.clear()
            self.catch_up()
            if self.is_on and failure is not None and not self.log.is_empty:
                places = self.stack.places_of_failure(failure.__traceback__)
                text = f"{type(failure).__name__}: {failure}".removesuffix(": ")
                self.log.write("failure", text=text, places=places)
        except Exception as error:
            self._fail(error)
        finally:
            self._switch_off()
            self.hooks.remove_all()

    def start_afresh(self) -> None:
        """A forked child has its own log, which gets a parent's graph once the child uses that."""
        self._inherited, self._born, self._is_waiting = set(self._watchers), set(), False
        self._lock, self._edited, self._author = threading.RLock(), {}, None
        self.log = self.log.forked()
        self.stack.move_to(self.log)

    def _flush_when_idle(self) -> None:
        """A kill gives no warning, so edits do not wait long for the next one."""
        while self._is_waiting:
            time.sleep(_IDLE_SECONDS)
            with self._lock, self._guarded():
                if time.monotonic() - self._edited_at >= _IDLE_SECONDS:
                    self._is_waiting = False
                    # Inside a library's pass the graph may be changing under native code.
                    if not (self._passes or self._rule or any(list(self._quiet.values()))):
                        self.flush()
                    return

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._fail(error)

    @contextmanager
    def _looking(self) -> Iterator[None]:
        """Watchers use the library themselves, which must not set off its hooks."""
        with self._lock, self.quietly():
            try:
                yield
            except (KeyboardInterrupt, SystemExit):  # a watcher may now be ahead of the log
                self._let_go_of_all()
                raise

    def _is_in_log(self, watcher: Watcher) -> bool:
        """An inherited graph is put there now, if it can be."""
        if watcher in self._inherited and watcher in self._watchers:
            self._inherited.remove(watcher)
            items = list(self._watchers[watcher].elements())
            self._write_birth(watcher, "file", None, items, Author((), (), "", []))
        return watcher.number in self._born

    def _write_birth(
        self, watcher: Watcher, origin: str, parent: Watcher | None, items: list[int], by: Author
    ) -> None:
        self.log.write(
            "graph",
            graph=watcher.number,
            dialect=watcher.dialect,
            name=watcher.name,
            makers=watcher.makers,
            origins=watcher.origins,
            origin=origin,
            parent=None if parent is None else parent.number,
            items=items,
            **by._asdict(),
        )
        self._born.add(watcher.number)

    def _current_author(self) -> Author:
        frames, callee = self.stack.frames()
        turns = self._turns.of(frames, callee)
        return Author(tuple(self._passes), turns, "", self.stack.places(frames))

    def _at_its_line(self, rule: Author, rewriter: CodeType) -> Author:
        frames = self.stack.frames()[0]
        codes = [frame.f_code for frame in frames]
        if rewriter not in codes:
            self._lines[self.stack.place(rewriter, rewriter.co_firstlineno)] = None
            return rule
        # It may call helpers, but they say less about the step than it does.
        self._lines.update(dict.fromkeys(self.stack.places(frames[-1:])))
        return rule._replace(places=self.stack.places(frames[: codes.index(rewriter) + 1]))

    def _write_changes(
        self, watcher: Watcher, author: Author | None, *, whole: bool, why: str = ""
    ) -> None:
        if not self.is_on or author is None or watcher not in self._watchers:
            return
        gone, new = watcher.changes(self.log, whole=whole)
        if (gone or new) and self._is_in_log(watcher):
            self._watchers[watcher].subtract(gone)
            self._watchers[watcher].update(new)
            self._count("edits")
            fields = {"graph": watcher.number, "gone": gone, "new": new, "unseen": whole}
            self.log.write("edit", lines=list(self._lines), why=why, **fields, **author._asdict())
            self._keep_within_limits()

    def _let_go_of_abandoned(self) -> None:
        for watcher in [each for each in self._watchers if each.is_abandoned()]:
            del self._watchers[watcher]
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
        if os.environ.get("PASSLENS_PROBE_TRACEBACK"):
            sys.excepthook(type(error), error, error.__traceback__)
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        self.note(f"the recording ended early, and the program went on: {cause}")
        self._switch_off()

    def _switch_off(self) -> None:
        with self._lock:
            self.is_on = False
            self._let_go_of_all()
            self.log.close()

    def _let_go_of_all(self) -> None:
        watchers, self._watchers, self._edited = self._watchers, {}, {}
        for watcher in watchers:
            watcher.close()
