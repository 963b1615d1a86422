"""Many steps in a row, taken a slice at a time so that they can be watched and stopped."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from passlens.core.debugger import Status, Step


@dataclass
class Run:
    """`progress` gives the share that is done, from the number of steps taken.

    None among the `steps` is a pause in the search for one.
    A run that `replays` takes no new step, so it need not wait for the passes to be counted.
    `then` is called if the steps come to their own end, to show where that is.
    It stands still while it is not `ready`. `caption` replaces the usual account of its progress.
    """

    title: str
    steps: Iterator[Step | None]
    progress: Callable[[int], float]
    nodes_before: int
    backwards: bool = False
    replays: bool = False
    then: Callable[[Run], None] | None = None
    ready: Callable[[], bool] | None = None
    caption: Callable[[], str] | None = None
    taken: int = 0
    errors: int = 0
    last: Step | None = None
    finished: bool = False

    def advance(self, seconds: float) -> bool:
        """Get on by at least one step or pause, and say whether there may be more."""
        deadline = time.monotonic() + seconds
        if self._is_held():
            return True
        for step in self.steps:
            if step is not None:
                self.taken, self.last = self.taken + 1, step
                self.errors += step.status is Status.ERROR
            if time.monotonic() >= deadline or self._is_held():
                return True
        self.finished = True
        return False

    def _is_held(self) -> bool:
        return self.ready is not None and not self.ready()


def share_of(expected: int) -> Callable[[int], float]:
    """The progress of a run that should take about this many steps."""
    return lambda taken: taken / max(expected, taken + 1)
