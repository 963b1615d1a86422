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
    """

    title: str
    steps: Iterator[Step | None]
    progress: Callable[[int], float]
    nodes_before: int
    backwards: bool = False
    replays: bool = False
    then: Callable[[Run], None] | None = None
    taken: int = 0
    errors: int = 0
    last: Step | None = None
    finished: bool = False

    def advance(self, seconds: float) -> bool:
        """Get on by at least one step or pause, and say whether there may be more."""
        deadline = time.monotonic() + seconds
        for step in self.steps:
            if step is not None:
                self.taken, self.last = self.taken + 1, step
                self.errors += step.status is Status.ERROR
            if time.monotonic() >= deadline:
                return True
        self.finished = True
        return False


def share_of(expected: int) -> Callable[[int], float]:
    """The progress of a run that should take about this many steps."""
    return lambda taken: taken / max(expected, taken + 1)
