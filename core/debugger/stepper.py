"""Moves the graph along its history, and adds steps to that."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from passlens.core.debugger.finders import Finders
from passlens.core.debugger.history import Cursor, History, Status, Step
from passlens.core.debugger.playback import Playback
from passlens.core.graph import Delta, Kind
from passlens.core.rewrite.outcome import Outcome
from passlens.core.trace.passes import is_pass_of


class Stepper:
    """The one thing that changes a debugger's graph for good."""

    def __init__(self, history: History, finders: Finders) -> None:
        self._history, self._finders = history, finders
        self.listeners: list[Callable[[Step], None]] = []
        """Each hears of every new step, once it is in force."""

    def repeats(self, outcome: Outcome, *, skip: bool = False) -> bool:
        """Whether taking a match, or skipping it, would do just what the next undone step did."""
        finders, step = self._finders, self._history.next_undone
        if step is None or step.pass_name != outcome.pass_name:
            return False
        is_skip = step.status is Status.SKIPPED
        if finders.is_recorded_next(outcome):
            return is_skip or not skip
        if step.anchor != outcome.anchor or not self._is_pass(step.pass_name):
            return False
        return is_skip if skip else not is_skip and step.is_result_of(outcome)

    def take(
        self, outcome: Outcome, cursor: Cursor, *, manual: bool = False, skip: bool = False
    ) -> Step:
        """Make a step of a match or an error. It drops the undone steps, unless it is the next."""
        if self.repeats(outcome, skip=skip) and (redone := self.redo()):
            return redone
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
            warning=self._overridden_skip(outcome, delta),
        )
        self._history.append(step)
        self._enact(self._history.forward(), delta)
        for listener in self.listeners:
            listener(step)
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
        self._history.start_with(steps)
        self._finders.playback = Playback(steps, self._finders.pipeline)
        self.jump(position)

    def _is_pass(self, name: str) -> bool:
        return is_pass_of(self._finders.pipeline, name)

    def _overridden_skip(self, outcome: Outcome, delta: Delta) -> str:
        """A skip holds back one match, so another rewrite may still take its nodes."""
        history, graph = self._history, self._finders.space.graph
        if not history.skips or not self._is_pass(outcome.pass_name):
            return ""
        fates = {node.id: "changed" for node, _ in delta.changed}
        fates |= {node.id: "removed" for node in delta.removed}
        for number in history.skips:
            skip = history.steps[number - 1]
            is_own = (skip.pass_name, skip.anchor) == (outcome.pass_name, outcome.anchor)
            if is_own or skip.anchor not in graph:
                continue
            for node in (skip.anchor, *skip.nodes):
                if node in fates and (node == skip.anchor or graph[node].kind is Kind.OP):
                    return (
                        f"{outcome.pass_name} {fates[node]} {graph[node].label}, "
                        f"where you skipped {skip.pass_name} in step {number}"
                    )
        return ""

    def _enact(self, step: Step, delta: Delta) -> None:
        if delta:
            self._finders.space.apply(delta)
            self._history.journal.append(delta)
        elif step.pass_name in self._finders.pipeline:
            self._finders[step.pass_name].revisit(step.anchor)
