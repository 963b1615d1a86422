"""Moves a graph through a pipeline, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace

from passlens.core.debugger.extensions import Extensions
from passlens.core.debugger.history import Cursor, Status, Step
from passlens.core.debugger.matching import Matching
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.debugger.stopping import Breakpoints, RunawayGuard
from passlens.core.errors import UsageError
from passlens.core.graph import Delta, Graph
from passlens.core.rewrite.outcome import Outcome, Verdict


class Stepper(Matching):
    """The part of `Debugger` that takes steps."""

    def __init__(self, graph: Graph, pipeline: Pipeline, extensions: Extensions) -> None:
        super().__init__(graph, pipeline, extensions)
        self.breakpoints = Breakpoints()
        self.stopped = ""
        """Why the last run ended."""
        self.journal: list[Delta] = []
        """Every delta that the graph has been through, undoing included, for views to follow."""

    @property
    def steps(self) -> list[Step]:
        """The steps in force."""
        return self.history.done

    def upcoming(self, pass_name: str | None = None) -> Outcome | None:
        """The match or error that `step` would take next, or else the next of one pass."""
        if pass_name is not None:
            return self._first(self.pipeline[pass_name])
        found = self._advance()
        return found and found[0]

    def preview(self, match: Outcome | None = None) -> Delta | None:
        """What a match, or else the next step, would change. Nothing is changed."""
        outcome = self.upcoming() if match is None else self._refresh(match)
        return None if outcome is None else outcome.delta

    def trial(self) -> AbstractContextManager[Callable[[Delta], None]]:
        """Gives a function that applies deltas off the record, until the block ends."""
        return self._space.trial()

    def step(self) -> Step | None:
        """Apply the next rewrite, or record the next error. None means that nothing is left."""
        found = self._advance()
        return found and self._take(*found)

    def apply(self, match: Outcome) -> Step:
        """Apply one match, in or out of turn."""
        outcome = self._refresh(match)
        if outcome.verdict not in (Verdict.MATCHES, Verdict.ERROR):
            raise UsageError(f"{match.pass_name} does not match there: {outcome.reason}")
        return self._take(outcome, self.cursor, manual=True)

    def skip(self, match: Outcome) -> Step:
        """Leave a match alone from now on. Like any step, this can be undone."""
        return self._take(self._refresh(match), self.cursor, manual=True, skip=True)

    def running(self, pass_name: str | None = None, *, keep_going: bool = False) -> Iterator[Step]:
        """Take steps one by one: all that are left, or those of one pass. Then set `stopped`."""
        guard, self.stopped, fresh = RunawayGuard(self.graph, self.pipeline.passes), "", True
        while found := self._next_in(pass_name):
            outcome, cursor, in_turn = found
            if not fresh and (hit := self.breakpoints.hit(self.graph, outcome, self.history.last)):
                self.stopped = hit
                return
            if runaway := guard.diagnosis:
                reason = f"the run was stopped, because {runaway}"
                outcome = replace(outcome, verdict=Verdict.ERROR, reason=reason, delta=None)
            step, fresh = self._take(outcome, cursor, manual=not in_turn), False
            guard.see(step)
            if step.status is Status.ERROR and (
                runaway or (self.breakpoints.on_error and not keep_going)
            ):
                self.stopped = runaway or f"an error in {step.pass_name}"
            yield step
            if self.stopped:
                return
        rounds = self.cursor.round + bool(self.history.position)
        finished = f"round {rounds} changed nothing"
        self.stopped = f"{pass_name} has no more matches" if pass_name else finished

    def run(self, pass_name: str | None = None, *, keep_going: bool = False) -> list[Step]:
        return list(self.running(pass_name, keep_going=keep_going))

    def run_up_to(self, pass_name: str) -> None:
        """Go on, past errors, until it is a pass's turn in this round."""
        turn, guard = (
            self.pipeline.turn_of(pass_name),
            RunawayGuard(self.graph, self.pipeline.passes),
        )
        while not guard.diagnosis and (found := self._scan(self.cursor, turn)):
            guard.see(self._take(*found))

    def undo(self) -> Step | None:
        if self.history.position == 0:
            return None
        step = self.history.back()
        self._enact(step, step.delta.inverse())
        return step

    def redo(self) -> Step | None:
        if self.history.position == len(self.history.steps):
            return None
        step = self.history.forward()
        self._enact(step, step.delta)
        return step

    def jump(self, position: int) -> None:
        """Go to the point after this many steps. Later ones can still be redone."""
        self._require_point(position)
        while self.history.position > position:
            self.undo()
        while self.history.position < position:
            self.redo()

    def reset(self) -> None:
        self.jump(0)

    def changes_between(self, start: int, end: int) -> Delta:
        """What turns the graph after `start` steps into that after `end`. Nothing is changed."""
        self._require_point(start)
        self._require_point(end)
        steps = self.history.steps[min(start, end) : max(start, end)]
        forwards = Delta.composed(step.delta for step in steps)
        return forwards if start <= end else forwards.inverse()

    def _require_point(self, position: int) -> None:
        if not 0 <= position <= len(self.history.steps):
            raise UsageError(f"there is no step {position}; there are {len(self.history.steps)}")

    def _advance(self) -> tuple[Outcome, Cursor] | None:
        """Find the next thing to do: in the rest of this round, or else in the next."""
        cursor, end = self.cursor, len(self.pipeline.turns)
        return self._scan(cursor, end) or self._scan(Cursor(cursor.round + 1), cursor.turn)

    def _scan(self, start: Cursor, end: int) -> tuple[Outcome, Cursor] | None:
        for at in range(start.turn, end):
            turn = self.pipeline.turns[at]
            if self.obstacle(turn.owner.name):
                continue
            if outcome := self._first(turn.runs):
                return outcome, Cursor(start.round, at, turn.owner.name)
            self._note_refusals(turn.runs.name)
        return None

    def _next_in(self, pass_name: str | None) -> tuple[Outcome, Cursor, bool] | None:
        """The next match of one pass or of all, and whether the schedule would take it now."""
        outcome = None if pass_name is None else self._first(self.pipeline[pass_name])
        if pass_name is not None and outcome is None:
            self._note_refusals(pass_name)
            return None
        scheduled = self._advance()
        if scheduled is not None and pass_name in (None, scheduled[0].pass_name):
            return *scheduled, True
        return None if outcome is None else (outcome, self.cursor, False)

    def _take(
        self, outcome: Outcome, cursor: Cursor, *, manual: bool = False, skip: bool = False
    ) -> Step:
        delta = Delta() if skip or outcome.delta is None else outcome.delta
        status = Status.SKIPPED if skip else Status.APPLIED if delta else Status.ERROR
        step = Step(
            outcome.pass_name,
            status,
            outcome.anchor,
            outcome.nodes,
            outcome.names,
            outcome.roles,
            outcome.reason,
            delta,
            cursor,
            self.graph.op_count + delta.ops_gained,
            manual,
        )
        self.history.append(step)
        self.redo()
        return step

    def _enact(self, step: Step, delta: Delta) -> None:
        if delta:
            self._space.apply(delta)
            self.journal.append(delta)
        elif step.pass_name in self.pipeline:
            self._finder(step.pass_name).revisit(step.anchor)
