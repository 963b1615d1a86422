"""Many steps in a row, taken a slice at a time so that they can be watched and stopped."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from passlens.core.debugger import Step


@dataclass
class Run:
    """`progress` gives the share that is done, from the number of steps taken."""

    title: str
    steps: Iterator[Step]
    progress: Callable[[int], float]
    nodes_before: int
    backwards: bool = False
    taken: int = 0
    last: Step | None = None

    def advance(self, seconds: float) -> bool:
        """Take at least one step, and say whether there may be more."""
        deadline = time.monotonic() + seconds
        for step in self.steps:
            self.taken, self.last = self.taken + 1, step
            if time.monotonic() >= deadline:
                return True
        return False
