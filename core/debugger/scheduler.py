"""Decides which match comes next, and takes many in a row."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

from passlens.core.debugger.finders import Finders
from passlens.core.debugger.history import Cursor, History, Status, Step
from passlens.core.debugger.stepper import Stepper
from passlens.core.debugger.stopping import Breakpoints, RunawayGuard, made_anew
from passlens.core.process.tasks import awaiting, require_inference
from passlens.core.rewrite.outcome import Outcome, Verdict

AT_A_FORK = "the next step is not the one that was undone"


@dataclass(frozen=True, slots=True)
class _Stop:
    """A stop before a match: where the history stood, and the breakpoints then."""

    pass_name: str
    anchor: int
    position: int
    moves: int
    breakpoints: Breakpoints


class Scheduler:
    """Gives each pass its turn, round after round, until a round changes nothing."""

    def __init__(self, history: History, finders: Finders, stepper: Stepper) -> None:
        self.breakpoints = Breakpoints()
        self.stopped = ""
        """Why the last run ended."""
        self._history, self._finders, self._stepper = history, finders, stepper
        self._stop: _Stop | None = None
        stepper.listeners.append(self._move_breakpoints)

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

    def running(
        self, pass_name: str | None = None, *, keep_going: bool = False, break_first: bool = False
    ) -> Iterator[Step]:
        """Take steps one by one: all that are left, or those of one pass. Then set `stopped`.

        A pass that starts on a trace ends with its recorded steps, which keeps the rest.
        With `break_first`, a breakpoint holds back even the first step, unless it has just done so.
        """
        return filter(None, self.pausing(pass_name, keep_going=keep_going, break_first=break_first))

    def pausing(
        self,
        pass_name: str | None = None,
        *,
        keep_going: bool = False,
        break_first: bool = False,
        may_drop: Callable[[], bool] = lambda: True,
    ) -> Iterator[Step | None]:
        """Like `running`, with None whenever a caller that does not wait would have to.

        It stops before a step that would drop undone ones, unless it `may_drop` them.
        """
        finders, history = self._finders, self._history
        guard, self.stopped, fresh = self._guard(), "", True
        is_recorded = pass_name is not None and finders.offer(pass_name) is not None
        while found := (yield from awaiting(partial(self._next_in, pass_name))):
            outcome, cursor, in_turn = found
            look = self._breakpoint_at_start if fresh else self.breakpoint_before
            if (break_first or not fresh) and (hit := look(outcome)):
                self.stop_before(outcome, hit)
                return
            if history.next_undone and not self._stepper.repeats(outcome) and not may_drop():
                self.stopped = AT_A_FORK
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

    def breakpoint_before(self, coming: Outcome | Step) -> str:
        """Why a run stops before this match, or before the next undone step, if it does."""
        return self._hit(self.breakpoints, coming, self._history.last)

    def stop_before(self, coming: Outcome | Step, why: str) -> None:
        """The next run goes on from here."""
        self.stopped = why
        where = self._history.position, self._history.moves
        self._stop = _Stop(coming.pass_name, coming.anchor, *where, deepcopy(self.breakpoints))

    def forget_stop(self) -> None:
        """The next run stops here again."""
        self._stop = None

    def _breakpoint_at_start(self, coming: Outcome) -> str:
        """Leaves out the breakpoints that the user has just been stopped by."""
        points, history, stop = self.breakpoints, self._history, self._stop
        if stop is None or stop.pass_name != coming.pass_name:
            return self._hit(points, coming, None)
        seen, since = stop.breakpoints, history.steps[stop.position : history.position]
        here = coming.anchor, history.position, history.moves
        if here == (stop.anchor, stop.position, stop.moves):
            points = replace(
                points, nodes=points.nodes - seen.nodes, lines=points.lines - seen.lines
            )
        elif not since or any(step.pass_name != coming.pass_name for step in since):
            return self._hit(points, coming, None)
        return self._hit(replace(points, passes=points.passes - seen.passes), coming, None)

    def _hit(self, points: Breakpoints, coming: Outcome | Step, last: Step | None) -> str:
        history, graph = self._history, self._finders.space.graph
        if isinstance(coming, Step):
            return points.hit(graph, coming, last, coming.source)
        if (points.nodes or points.lines) and self._stepper.repeats(coming):
            return self._hit(points, history.steps[history.position], last)
        anew = {node.id for node in made_anew(points.nodes, history, coming).values()}
        return replace(points, nodes=points.nodes | anew).hit(graph, coming, last)

    def _move_breakpoints(self, step: Step) -> None:
        nodes = self.breakpoints.nodes
        for old, new in made_anew(nodes, self._history, step).items():
            nodes.discard(old)
            nodes.add(new.id)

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
        return RunawayGuard(self._finders.space.graph, self._finders.pipeline.passes, self._history)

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
