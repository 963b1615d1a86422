"""Moves the graph along its history, and adds steps to that."""

from __future__ import annotations

from collections.abc import Sequence

from passlens.core.debugger.finders import Finders
from passlens.core.debugger.history import Cursor, History, Status, Step
from passlens.core.debugger.playback import Playback
from passlens.core.graph import Delta
from passlens.core.rewrite.outcome import Outcome


class Stepper:
    """The one thing that changes a debugger's graph for good."""

    def __init__(self, history: History, finders: Finders) -> None:
        self._history, self._finders = history, finders

    def take(
        self, outcome: Outcome, cursor: Cursor, *, manual: bool = False, skip: bool = False
    ) -> Step:
        """Make a step of a match or an error. It drops the undone steps, unless it is the next."""
        step = self._finders.recorded_next
        is_recorded = step is not None and outcome is self._finders.offer()
        if step is None or not is_recorded or (skip and step.status is not Status.SKIPPED):
            delta = Delta() if skip or outcome.delta is None else outcome.delta
            step = Step(
                outcome.pass_name,
                Status.SKIPPED if skip else Status.APPLIED if delta else Status.ERROR,
                outcome.anchor,
                outcome.nodes,
                outcome.names,
                outcome.roles,
                outcome.reason,
                delta,
                cursor,
                self._finders.space.graph.op_count + delta.ops_gained,
                manual,
            )
            self._history.append(step)
        self._enact(self._history.forward(), step.delta)
        return step

    def take_by_hand(self, outcome: Outcome, *, skip: bool = False) -> Step:
        """A step that the user chose, which leaves the schedule where it is."""
        cursor = self._finders.pipeline.cursor_after(self._history.last)
        return self.take(outcome, cursor, manual=True, skip=skip)

    def undo(self) -> Step | None:
        if self._history.position == 0:
            return None
        step = self._history.back()
        self._enact(step, step.delta.inverse())
        return step

    def redo(self) -> Step | None:
        if self._history.position == len(self._history.steps):
            return None
        step = self._history.forward()
        self._enact(step, step.delta)
        return step

    def jump(self, position: int) -> None:
        self._history.require_point(position)
        while self._history.position > position:
            self.undo()
        while self._history.position < position:
            self.redo()

    def replay(self, steps: Sequence[Step], position: int) -> None:
        """Take these steps, which fit the graph as it was at the start, as the whole history."""
        self.jump(0)
        self._history.steps[:] = steps
        self._history.refusals = {}
        self._finders.playback = Playback(steps, self._finders.pipeline)
        self.jump(position)

    def _enact(self, step: Step, delta: Delta) -> None:
        if delta:
            self._finders.space.apply(delta)
            self._history.journal.append(delta)
        elif step.pass_name in self._finders.pipeline:
            self._finders[step.pass_name].revisit(step.anchor)
