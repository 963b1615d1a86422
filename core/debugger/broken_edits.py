"""The operations that edits by hand, or the user's rules, have left unable to run."""

from __future__ import annotations

from collections.abc import Callable

from passlens.core.debugger.finders import Finders
from passlens.core.debugger.history import History, Status, Step
from passlens.core.editing.review import problems
from passlens.core.graph import Fault


class BrokenEdits:
    """An edit that breaks a node says so in its step, and until one does nothing is inferred.

    What could not run before that edit is not counted.
    """

    def __init__(self, history: History, finders: Finders) -> None:
        self._history = history
        self._finders = finders
        self._first: Step | None = None
        self._excused: set[int] = set()
        self._moment = -1
        self.known: list[Fault] = []
        """As they were when last asked for."""

    def faults(self) -> list[Fault]:
        if (moment := len(self._history.journal)) != self._moment:
            self.known, self._moment = self.since(_breaks), moment
        return self.known

    def since(self, is_suspect: Callable[[Step], bool]) -> list[Fault]:
        """Those that came with the first such step or later. It infers the whole graph."""
        history, space = self._history, self._finders.space
        at = next((at for at, step in enumerate(history.done) if is_suspect(step)), None)
        if at is None or not (found := problems(space)):
            return []
        if history.steps[at] is not self._first:
            with space.trial() as apply:
                apply(history.changes_between(history.position, at))
                self._excused = set(problems(space))
            self._first = history.steps[at]
        return [Fault(text, (node,)) for node, text in found.items() if node not in self._excused]


def _breaks(step: Step) -> bool:
    return step.manual and step.status is Status.APPLIED and bool(step.reason)
