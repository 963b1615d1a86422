"""Steps through a history that came from a trace, whether or not its rules are at hand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from passlens.core.debugger.history import Cursor, Status, Step
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.debugger.stepper import Stepper
from passlens.core.rewrite.finding import RuleFinder
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Pass


class Playback(Stepper):
    """While a recorded step lies ahead, it is the next match, and taking it is a redo.

    That holds only under the recorded order and switches, so that others can be tried.
    """

    _recording: Sequence[Step] = ()
    _recorded_with: Pipeline | None = None
    _offered: tuple[Step, Outcome] | None = None

    def replay(self, steps: Sequence[Step], position: int) -> None:
        """Take these steps, which fit the graph as it was at the start, as the whole history."""
        self.jump(0)
        self.history.steps[:] = steps
        self.history.refusals = {}
        self._recording, self._recorded_with = steps, self.pipeline
        self.jump(position)

    @property
    def recorded_next(self) -> Step | None:
        """The recorded step that `step` would take."""
        at, steps, then = self.history.position, self.history.steps, self._recorded_with
        if then is None or at >= min(len(steps), len(self._recording)):
            return None
        same = then is self.pipeline or then.turns == self.pipeline.turns
        return steps[at] if same and steps[at] is self._recording[at] else None

    @property
    def all_ahead_is_recorded(self) -> bool:
        """Whether a run would take every undone step again, and so drop none."""
        steps = self.history.steps
        covered = self.recorded_next is not None and len(steps) <= len(self._recording)
        return covered and steps[-1] is self._recording[len(steps) - 1]

    def is_recorded_next(self, match: Outcome | None) -> bool:
        return match is not None and match is self._offer()

    def outcomes(self, pass_name: str, verdict: Verdict) -> list[Outcome]:
        found, offer = super().outcomes(pass_name, verdict), self._offer(pass_name)
        if offer is None or offer.verdict is not verdict:
            return found
        if all(each.anchor != offer.anchor for each in found):
            return [offer, *found]
        return [offer if each.anchor == offer.anchor else each for each in found]

    def rule_finder(self, pass_name: str) -> RuleFinder | None:
        return None if self._offer(pass_name) else super().rule_finder(pass_name)

    def count(self, pass_name: str, verdict: Verdict = Verdict.MATCHES) -> int:
        offer = self._offer(pass_name)
        return super().count(pass_name, verdict) or int(bool(offer and offer.verdict is verdict))

    def seeking(self, nodes: int) -> Iterator[None]:
        return iter(()) if self.recorded_next else super().seeking(nodes)

    def running(self, pass_name: str | None = None, *, keep_going: bool = False) -> Iterator[Step]:
        """A pass that starts on the recording ends with its recorded steps, keeping the rest."""
        is_recorded = pass_name is not None and self._offer(pass_name) is not None
        for step in super().running(pass_name, keep_going=keep_going):
            yield step
            if (
                is_recorded
                and not self.stopped
                and self.recorded_next
                and not self._offer(pass_name)
            ):
                self.stopped = f"the next recorded step is not one of {pass_name}"
                return

    def run_up_to(self, pass_name: str) -> None:
        turn = self.pipeline.turn_of(pass_name)
        while step := self.recorded_next:
            if step.pass_name == pass_name or step.cursor.round > self.cursor.round:
                return
            if step.cursor.turn >= turn:
                return
            self.redo()
        super().run_up_to(pass_name)

    def _offer(self, pass_name: str | None = None) -> Outcome | None:
        step = self.recorded_next
        if step is None or pass_name not in (None, step.pass_name):
            return None
        if self._offered is None or self._offered[0] is not step:
            self._offered = step, self._as_outcome(step)
        return self._offered[1]

    def _as_outcome(self, step: Step) -> Outcome:
        graph = self.graph
        nodes = [node for node in (step.anchor, *step.nodes) if node in graph]
        # A change to the model as a whole has no node, but a match must have one.
        nodes = [*dict.fromkeys(nodes)] or [min((node.id for node in graph), default=-1)]
        return Outcome(
            step.pass_name,
            Verdict.ERROR if step.status is Status.ERROR else Verdict.MATCHES,
            nodes[0],
            tuple(nodes),
            step.names or ("the model",),
            {role: node for role, node in step.roles.items() if node in graph},
            step.reason,
            step.delta or None,
        )

    def _first(self, each: Pass) -> Outcome | None:
        return self._offer(each.name) or super()._first(each)

    def _refresh(self, match: Outcome) -> Outcome:
        offer = self._offer(match.pass_name)
        return offer if offer and offer.anchor == match.anchor else super()._refresh(match)

    def _advance(self) -> tuple[Outcome, Cursor] | None:
        step, offer = self.recorded_next, self._offer()
        return (offer, step.cursor) if step and offer else super()._advance()

    def _take(
        self, outcome: Outcome, cursor: Cursor, *, manual: bool = False, skip: bool = False
    ) -> Step:
        step = self.recorded_next
        if step and outcome is self._offer() and (not skip or step.status is Status.SKIPPED):
            self.redo()
            return step
        return super()._take(outcome, cursor, manual=manual, skip=skip)
