"""Fair turns for the threads of a class.

Python runs one thread at a time, and gives each that is ready an equal part. So a click would take
thirty times as long beside thirty runs. With turns, runs wait in line, and clicks go ahead.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum

_HALF_LIFE_SECONDS = 2.0
_LEAST_WAIT_SECONDS = 0.05
_MOST_WAIT_SECONDS = 2.0


class Cost(IntEnum):
    """What a second of work counts for."""

    REQUEST = 1
    PROGRESS = 10
    """A tab asks how far its run has come."""
    JOB = 100


class Share:
    """One kind of one visitor's work, and how much time it has had of late.

    Without `turns`, there is nobody to wait for.
    """

    def __init__(self, turns: Turns | None, cost: Cost) -> None:
        self._turns, self._cost = turns, cost
        self.rank = -math.inf
        """It orders shares by debt, and stays the same as all debts fade."""

    @property
    def is_contested(self) -> bool:
        return self._turns is not None and self._turns.waiting > 0

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Take it before the session's lock."""
        if self._turns is None:
            yield
        else:
            with self._turns.taken_by(self):
                yield

    def debt(self, now: float) -> float:
        return math.exp2(self.rank - now / _HALF_LIFE_SECONDS)

    def charge(self, began: float, now: float) -> None:
        if debt := self.debt(now) + (now - began) * self._cost:
            self.rank = math.log2(debt) + now / _HALF_LIFE_SECONDS


@dataclass(frozen=True, slots=True, eq=False)
class _Waiter:
    share: Share
    called: threading.Condition


class Turns:
    """The next turn goes to the share with the least debt.

    A turn cannot be broken off, and may be spent waiting for an engine. So once the latest has
    lasted as long as the next share's debt, that one begins beside it: soon for somebody who has
    been idle, and late for a run.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._line: list[_Waiter] = []
        self._began: list[float] = []

    @property
    def waiting(self) -> int:
        return len(self._line)

    @contextmanager
    def taken_by(self, share: Share) -> Iterator[None]:
        waiter = _Waiter(share, threading.Condition(self._lock))
        with self._lock:
            self._line.append(waiter)
            while (seconds := self._wait_of(waiter)) is None or seconds > 0:
                waiter.called.wait(seconds)
            self._line.remove(waiter)
            self._began.append(began := self._clock())
            self._call_next()
        try:
            yield
        finally:
            with self._lock:
                share.charge(began, self._clock())
                self._began.remove(began)
                self._call_next()

    def _next(self) -> _Waiter:
        return min(self._line, key=lambda waiter: waiter.share.rank)

    def _wait_of(self, waiter: _Waiter) -> float | None:
        """None while another is ahead. Only the first is woken, as each waking costs a switch."""
        if waiter is not self._next():
            return None
        if not self._began:
            return 0
        now = self._clock()
        patience = min(_LEAST_WAIT_SECONDS + waiter.share.debt(now), _MOST_WAIT_SECONDS)
        return self._began[-1] + patience - now

    def _call_next(self) -> None:
        if self._line:
            self._next().called.notify()
