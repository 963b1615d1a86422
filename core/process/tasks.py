"""Users' code while it runs: what it is, how to stop it, and how long a caller waits for it.

Python and the commands wait as long as it takes. The page must not, so it works inside
`Patience.limited`. There a slow call goes on in the background and raises `StillRunning`, and the
same call gives the answer once there is one.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from threading import Lock, Thread
from typing import TypeVar

from passlens.core.errors import PasslensError

T = TypeVar("T")

PATIENCE_SECONDS = 0.25


class Task:
    """One call of a rule, kernel, file or tool. Any thread may look at it, and stop it."""

    def __init__(self, what: str, place: Callable[[], str] = str) -> None:
        self.what = what
        self.place = place
        """Gives the name of the node that it is at, if it is at one."""
        self.stopped = False
        self._started = time.monotonic()
        self._end: Callable[[], None] | None = None
        self._lock = Lock()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def is_slow(self) -> bool:
        return self.seconds >= PATIENCE_SECONDS

    @property
    def patience_left(self) -> float:
        return max(PATIENCE_SECONDS - self.seconds, 0)

    def stop(self) -> None:
        with self._lock:
            self.stopped = True
            if self._end is not None:
                self._end()

    @contextmanager
    def as_current(self) -> Iterator[None]:
        """Whatever process the block waits for is this task's."""
        token = current_task.set(self)
        try:
            yield
        finally:
            current_task.reset(token)

    @contextmanager
    def ended_by(self, end: Callable[[], None]) -> Iterator[None]:
        """Within the block, `stop` calls `end`, and Ctrl-C gets a note of what was running."""
        with self._lock:
            self._end = end
            if self.stopped:
                end()
        try:
            yield
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(str(self))
            end()
            raise
        finally:
            with self._lock:
                self._end = None

    def __str__(self) -> str:
        place = self.place()
        return f"{self.what} has been running{place and f' at {place}'} for {self.seconds:.0f} s"


class StillRunning(PasslensError):  # noqa: N818 - nothing has failed
    """Users' code has yet to answer. Nothing has changed, so the call can be made again."""


class Patience:
    """What a caller that does not wait has had to do without."""

    def __init__(self) -> None:
        self.misses = 0
        self.uninferred: set[int] = set()
        """The nodes whose facts are unknown only because a shape function was slow."""

    @contextmanager
    def limited(self) -> Iterator[None]:
        token = patience.set(self)
        try:
            yield
        finally:
            patience.reset(token)


patience: ContextVar[Patience | None] = ContextVar("patience", default=None)
current_task: ContextVar[Task | None] = ContextVar("current_task", default=None)


def note_miss() -> None:
    if waiter := patience.get():
        waiter.misses += 1


def still_running(task: Task | None) -> StillRunning:
    note_miss()
    return StillRunning(f"{task.what if task else 'a file of rules'} is still running")


def misses() -> int:
    """If this has risen, the caller had better pause before it asks again."""
    return waiter.misses if (waiter := patience.get()) else 0


def awaiting(call: Callable[[], T]) -> Generator[None, None, T]:
    """Make the call until it has an answer, with a pause after each try that has none."""
    while True:
        with suppress(StillRunning):
            return call()
        yield


def require_inference() -> None:
    """Nothing lasting may be decided while a shape function's answer is outstanding."""
    if (waiter := patience.get()) and waiter.uninferred:
        raise still_running(None)


def in_background(work: Callable[[], T], task: Task | None = None) -> Future[T]:
    """An executor's threads would keep the program from ending while a rule loops."""
    future: Future[T] = Future()

    def run() -> None:
        current_task.set(task)
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, name="passlens-task", daemon=True).start()
    return future


def result_in_time(future: Future[T], task: Task) -> T:
    if not wait([future], task.patience_left if patience.get() else None).done:
        raise still_running(task)
    return future.result()
