"""Decides which match comes next, and takes many in a row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from passlens.core.debugger.finders import Finders
from passlens.core.debugger.history import Cursor, History, Status, Step
from passlens.core.debugger.stepper import Stepper
from passlens.core.debugger.stopping import Breakpoints, RunawayGuard
from passlens.core.process.tasks import awaiting, require_inference
from passlens.core.rewrite.outcome import Outcome, Verdict


class Scheduler:
    """Gives each pass its turn, round after round, until a round changes nothing."""

    def __init__(self, history: History, finders: Finders, stepper: Stepper) -> None:
        self.breakpoints = Breakpoints()
        self.stopped = ""
        """Why the last run ended."""
        self._history, self._finders, self._stepper = history, finders, stepper

    @property
    def cursor(self) -> Cursor:
        return self._finders.pipeline.cursor_after(self._history.last)

    def upcoming(self, pass_name: str | None = None) -> Outcome | None:
        """The match or error that a step would take next, or else the next of one pass."""
        if pass_name is not None:
            return self._finders.first(pass_name)
        found = self.next_turn()
        return found and found[0]

    def next_turn(self) -> tuple[Outcome, Cursor] | None:
        """Find the next thing to do: in the rest of this round, or else in the next."""
        if (step := self._finders.recorded_next) and (offer := self._finders.offer()):
            return offer, step.cursor
        cursor, end = self.cursor, len(self._finders.pipeline.turns)
        found = self._scan(cursor, end) or self._scan(Cursor(cursor.round + 1), cursor.turn)
        require_inference()
        return found

    def seeking(self, nodes: int) -> Iterator[None]:
        """Do the matching that `upcoming` needs, with a pause after every so many nodes."""
        finders, at = self._finders, self.cursor.turn
        turns = () if finders.recorded_next else finders.pipeline.turns
        for turn in (*turns[at:], *turns[:at]):
            name = turn.runs.name
            for each in (turn.owner.name, name):
                if (yield from awaiting(partial(finders.obstacle, each))):
                    break
            else:
                while (yield from awaiting(partial(finders[name].seek, nodes))):
                    yield
                if (yield from awaiting(partial(finders.first, name))):
                    break
        yield from awaiting(require_inference)

    def running(self, pass_name: str | None = None, *, keep_going: bool = False) -> Iterator[Step]:
        """Take steps one by one: all that are left, or those of one pass. Then set `stopped`.

        A pass that starts on a trace ends with its recorded steps, which keeps the rest.
        """
        return filter(None, self.pausing(pass_name, keep_going=keep_going))

    def pausing(
        self, pass_name: str | None = None, *, keep_going: bool = False
    ) -> Iterator[Step | None]:
        """Like `running`, with None whenever a caller that does not wait would have to."""
        finders, history = self._finders, self._history
        guard, self.stopped, fresh = self._guard(), "", True
        is_recorded = pass_name is not None and finders.offer(pass_name) is not None
        while found := (yield from awaiting(partial(self._next_in, pass_name))):
            outcome, cursor, in_turn = found
            if not fresh and (hit := self.breakpoint_before(outcome)):
                self.stopped = hit
                return
            if runaway := guard.diagnosis:
                reason = f"the run was stopped, because {runaway}"
                outcome = replace(outcome, verdict=Verdict.ERROR, reason=reason, delta=None)
            step, fresh = self._stepper.take(outcome, cursor, manual=not in_turn), False
            guard.see(step)
            if step.status is Status.ERROR and (
                runaway or (self.breakpoints.on_error and not keep_going)
            ):
                self.stopped = runaway or f"an error in {step.pass_name}"
            yield step
            if self.stopped:
                return
            if is_recorded and finders.recorded_next and not finders.offer(pass_name):
                self.stopped = f"the next recorded step is not one of {pass_name}"
                return
        finished = f"round {self.cursor.round + bool(history.position)} changed nothing"
        self.stopped = f"{pass_name} has no more matches" if pass_name else finished

    def breakpoint_before(self, coming: Outcome) -> str:
        """Why a run stops before this match, if it does."""
        finders = self._finders
        step = finders.recorded_next if finders.is_recorded_next(coming) else None
        source = step.source if step else None
        return self.breakpoints.hit(finders.space.graph, coming, self._history.last, source)

    def run_up_to(self, pass_name: str) -> None:
        turn = self._finders.pipeline.turn_of(pass_name)
        while step := self._finders.recorded_next:
            is_later = step.cursor.round > self.cursor.round or step.cursor.turn >= turn
            if is_later or step.pass_name == pass_name:
                return
            self._stepper.redo()
        guard = self._guard()
        while not guard.diagnosis and (found := self._scan(self.cursor, turn)):
            guard.see(self._stepper.take(*found))

    def _guard(self) -> RunawayGuard:
        return RunawayGuard(self._finders.space.graph, self._finders.pipeline.passes)

    def _scan(self, start: Cursor, end: int) -> tuple[Outcome, Cursor] | None:
        finders = self._finders
        for at in range(start.turn, end):
            turn = finders.pipeline.turns[at]
            if finders.obstacle(turn.owner.name):
                continue
            if outcome := finders.first(turn.runs.name):
                return outcome, Cursor(start.round, at, turn.owner.name)
            finders.note_refusals(turn.runs.name)
        return None

    def _next_in(self, pass_name: str | None) -> tuple[Outcome, Cursor, bool] | None:
        """The next match of one pass or of all, and whether the schedule would take it now."""
        outcome = None if pass_name is None else self._finders.first(pass_name)
        if pass_name is not None and outcome is None:
            self._finders.note_refusals(pass_name)
            return None
        scheduled = self.next_turn()
        if scheduled is not None and pass_name in (None, scheduled[0].pass_name):
            return *scheduled, True
        return None if outcome is None else (outcome, self.cursor, False)
