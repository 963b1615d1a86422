"""The queue of everything that takes longer than a request may."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from passlens.core.process.tasks import misses

T = TypeVar("T")
SLICE_SECONDS = 0.1


class Lane(Enum):
    FOREGROUND = auto()
    """What the user waits for, such as a run. It goes in slices, with the session's lock held."""
    BACKGROUND = auto()
    """The same, but only while the foreground is empty, and no action waits for it."""
    VERIFIER = auto()
    """One job at a time, whole and without the lock, so that steps go on beside it."""


@dataclass(eq=False)
class Job(Generic[T]):
    """Work that yields wherever it can pause. The last thing that it yields is its `result`.

    It stands still while it is not `ready`. However it ends, `then` is called once, with the
    session's lock held. In a lane, a lower `priority` goes first.
    """

    title: str
    work: Iterator[T | None]
    lane: Lane = Lane.FOREGROUND
    _: KW_ONLY
    priority: int = 0
    about: object = None
    ready: Callable[[], bool] = lambda: True
    then: Callable[[Job[T]], None] | None = None
    caption: Callable[[], str] = lambda: ""
    progress: Callable[[], float] = lambda: 0

    def __post_init__(self) -> None:
        self.started: float | None = None
        """By `time.monotonic`, once it has had a turn."""
        self.result: T | None = None
        self.error: BaseException | None = None
        self.finished = False
        """Whether the work came to its own end."""
        self._cancelled = threading.Event()
        self._on_cancel: list[Callable[[], None]] = []
        self._guard = threading.Lock()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    @property
    def active(self) -> bool:
        return not (self.finished or self.cancelled or self.error is not None)

    def advance(self, seconds: float = math.inf) -> None:
        """Get on to the first pause that comes after this long, or for users' code."""
        now, missed = time.monotonic(), misses()
        self.started = self.started or now
        try:
            while self.active and self.ready():
                if (value := next(self.work)) is not None:
                    self.result = value
                if time.monotonic() >= now + seconds or misses() != missed:
                    return
        except StopIteration:
            self.finished = True
        except (Exception, SystemExit) as error:  # a user's code may call sys.exit
            self.error = error
            if not self.cancelled:  # else the interruption is the likely cause
                raise

    def cancel(self) -> None:
        """End it at its next pause. Any thread may call, with or without the session's lock."""
        with self._guard:
            if not self.active:
                return
            self._cancelled.set()
        for interrupt in self._on_cancel:
            interrupt()

    def on_cancel(self, interrupt: Callable[[], None]) -> None:
        """Have `cancel` call this, on its own thread, to break off work that does not pause."""
        with self._guard:
            if not self.cancelled:
                self._on_cancel.append(interrupt)
                return
        interrupt()

    def sleep(self, seconds: float) -> None:
        """Cancelling cuts it short."""
        self._cancelled.wait(seconds)


class JobQueue:
    """Hold the session's lock to change it. Any thread may read it, and cancel what it finds."""

    def __init__(self) -> None:
        self._jobs: tuple[Job[Any], ...] = ()

    def __iter__(self) -> Iterator[Job[Any]]:
        return iter(self._jobs)

    def add(self, job: Job[T]) -> Job[T]:
        self._jobs = tuple(sorted((*self._jobs, job), key=lambda each: each.priority))
        return job

    def first(self, lane: Lane) -> Job[Any] | None:
        """A job stays in the queue until `settle` has dealt with its end."""
        return next((job for job in self._jobs if job.lane is lane), None)

    def advance(self, lane: Lane, seconds: float) -> None:
        """Give each job in the lane a slice."""
        try:
            for job in self._jobs:
                if job.lane is lane:
                    job.advance(seconds)
        finally:
            self.settle()

    def settle(self) -> None:
        """Take out the jobs that have ended, and do what follows each."""
        while job := next((each for each in self._jobs if not each.active), None):
            self._jobs = tuple(each for each in self._jobs if each is not job)
            if job.then is not None:
                job.then(job)

    def clear(self) -> None:
        """Cancel every job, and let nothing follow."""
        jobs, self._jobs = self._jobs, ()
        for job in jobs:
            job.cancel()
