"""A class, in which each visitor has their own history over the one model."""

from __future__ import annotations

import contextlib
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from passlens.core.debugger import Debugger, fork, internals
from passlens.core.debugger.extensions import Extensions
from passlens.core.debugger.reloading import reload_rules
from passlens.core.errors import PasslensError
from passlens.core.process.tasks import in_background
from passlens.core.wording import counted
from passlens.viewer.features.rules.reloading import Importer, take_up
from passlens.viewer.server.class_limits import Limits
from passlens.viewer.server.events import Exchange
from passlens.viewer.session.messages import Notice
from passlens.viewer.session.session import Session

_FAREWELLS_KEPT = 10_000
_SWEEP_SECONDS = 30

Seating: TypeAlias = Callable[[Session], Exchange]


class TurnedAwayError(PasslensError):
    """A visitor cannot be served. The message is for them."""


@dataclass(slots=True)
class _Visitor:
    """The exchange is made on first use."""

    seen: float
    greeting: Notice | None = None
    exchange: Exchange | None = None


class Classroom:
    """Visitors are known by a secret name. They share the model's nodes, and one set of engines."""

    def __init__(
        self,
        debugger: Debugger,
        seat: Seating,
        limits: Limits,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        from passlens.core.verify.engines.shared import SharedEngines

        self.limits = limits
        self._seat, self._clock = seat, clock
        self._engines = SharedEngines(internals(debugger).verification.python)
        self._original = fork(debugger)
        internals(self._original).verification.engines = self._engines
        self._lock = threading.Lock()
        self._forking = threading.Lock()
        """Guards the original. A copy takes long, and those who have theirs need not wait."""
        self._visitors: dict[str, _Visitor] = {}
        self._farewells: dict[str, str] = {}
        self._importer = Importer()
        self._closed = threading.Event()
        threading.Thread(target=self._keep_sweeping, name="passlens-class", daemon=True).start()

    def admit(self, name: str | None) -> str:
        """The name that a browser should keep: its own, if we gave it out."""
        with self._lock:
            if name is None or not self._knows(name):
                name = secrets.token_urlsafe(16)
            self._attend(name)
            return name

    def exchange(self, name: str | None) -> Exchange:
        with self._lock:
            if name is None or not self._knows(name):
                raise TurnedAwayError("This page needs a cookie. Allow cookies, then reload it.")
            visitor = self._attend(name)
        if visitor.exchange is not None:
            return visitor.exchange
        with self._forking:
            if visitor.exchange is None:
                session = Session(fork(self._original), is_guest=True)
                session.notice = visitor.greeting
                visitor.exchange = self._seat(session)
            return visitor.exchange

    def sweep(self) -> None:
        minutes = self.limits.idle_minutes
        with self._lock:
            for name in [name for name in self._visitors if self._idle_minutes(name) >= minutes]:
                self._drop(name, f"you were away for over {counted(minutes, 'minute')}")

    def reload_rules(self) -> None:
        """The visitors share one process for the files, and any of them can stop a rule in it."""
        with self._forking:
            original = fork(self._original)
        if (loaded := self._importer.load(internals(original).finders.extensions)) is None:
            return
        present = self._exchanges()
        reloads = [in_background(partial(take_up, each.session, loaded)) for each in present]
        if isinstance(loaded, Extensions):
            with contextlib.suppress(PasslensError):  # each session reports it
                reload_rules(internals(original), loaded)
                with self._forking:
                    if self._importer.latest is not loaded:
                        return
                    self._original = original
                for newcomer in [each for each in self._exchanges() if each not in present]:
                    take_up(newcomer.session, loaded)
        wait(reloads)

    def lose_rules(self, why: str) -> None:
        for exchange in self._exchanges():
            exchange.session.lose_rules(why)

    def close(self) -> None:
        self._closed.set()
        self._importer.stop()
        self._engines.shut_down()
        for exchange in self._exchanges():
            exchange.close()

    def _exchanges(self) -> list[Exchange]:
        with self._lock:
            return [each.exchange for each in self._visitors.values() if each.exchange]

    def _knows(self, name: str) -> bool:
        return name in self._visitors or name in self._farewells

    def _attend(self, name: str) -> _Visitor:
        if name not in self._visitors:
            self._make_room()
            self._visitors[name] = _Visitor(self._clock())
            if why := self._farewells.pop(name, None):
                text = f"Your earlier work was dropped, because {why}. This is a fresh copy."
                self._visitors[name].greeting = Notice(text)
        self._visitors[name].seen = self._clock()
        return self._visitors[name]

    def _make_room(self) -> None:
        if len(self._visitors) < self.limits.visitors:
            return
        idlest, most = max(self._visitors, key=self._idle_minutes), self.limits.visitors
        if self._idle_minutes(idlest) < self.limits.grace_minutes:
            raise TurnedAwayError(
                f"This passlens is full: it takes {counted(most, 'visitor')}. Try again soon."
            )
        self._drop(idlest, f"you were away while all {most} places were needed")

    def _idle_minutes(self, name: str) -> float:
        return (self._clock() - self._visitors[name].seen) / 60

    def _drop(self, name: str, why: str) -> None:
        if exchange := self._visitors.pop(name).exchange:
            # Closing waits for the visitor's threads, which the others should not have to.
            threading.Thread(target=exchange.close, name="passlens-drop").start()
        self._farewells[name] = why
        if len(self._farewells) > _FAREWELLS_KEPT:
            del self._farewells[next(iter(self._farewells))]

    def _keep_sweeping(self) -> None:
        while not self._closed.wait(_SWEEP_SECONDS):
            self.sweep()
