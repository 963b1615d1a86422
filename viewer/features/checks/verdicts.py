"""The check of each step in the history, as far as it is known."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from passlens.core.debugger import Step
from passlens.core.debugger.history import History
from passlens.core.verify.check import Check
from passlens.core.verify.compare import Agreement
from passlens.viewer.features.timeline.track import Mark, Marking, Tone

_TOPIC = "check"
_TONES = {
    Agreement.EXACT: Tone.GOOD,
    Agreement.ROUNDING: Tone.DOUBTFUL,
    Agreement.DIFFERS: Tone.BAD,
    Agreement.UNCHECKED: Tone.PLAIN,
}


class Verdicts:
    """Steps are numbered from 1, undone ones included. One that changed nothing needs no check."""

    def __init__(self, history: History, markings: list[Marking]) -> None:
        self._history, self._markings = history, markings
        self._steps: list[Step] = []
        self._snapshot: tuple[Step, ...] | None = None
        self._checks: dict[int, Check] = {}
        self._needed = self._settled = 0
        self.counts: Counter[Agreement] = Counter()

    @property
    def waiting(self) -> int:
        return self._needed - len(self._checks)

    def follow(self) -> None:
        steps, own = self._history.steps, self._steps
        while own and (len(own) > len(steps) or own[-1] is not steps[len(own) - 1]):
            if dropped := self._checks.pop(len(own), None):
                self.counts[dropped.verdict] -= 1
            self._needed -= bool(own.pop().delta)
            self._snapshot = None
        self._settled = min(self._settled, len(own))
        for step in steps[len(own) :]:
            own.append(step)
            self._needed += bool(step.delta)
            self._snapshot = None

    def snapshot(self) -> Sequence[Step]:
        """The steps, safe to hand to another thread."""
        self.follow()
        if self._snapshot is None:
            self._snapshot = tuple(self._steps)
        return self._snapshot

    def of(self, number: int) -> Check | None:
        self.follow()
        return self._checks.get(number)

    def lacks(self, number: int) -> bool:
        return self.of(number) is None and number > 0 and bool(self._steps[number - 1].delta)

    def first_lacking(self) -> int | None:
        self.follow()
        while self._settled < len(self._steps) and not self.lacks(self._settled + 1):
            self._settled += 1
        return self._settled + 1 if self._settled < len(self._steps) else None

    def numbers(self, verdict: Agreement) -> list[int]:
        self.follow()
        return sorted(number for number, check in self._checks.items() if check.verdict is verdict)

    def record(self, number: int, step: Step, check: Check) -> None:
        """Nothing happens if the step was dropped while it was being checked."""
        self.follow()
        if number <= len(self._steps) and self._steps[number - 1] is step and self.lacks(number):
            self._checks[number] = check
            self.counts[check.verdict] += 1
            mark = Mark(_TONES[check.verdict], str(check))
            self._markings.append(Marking(number, step, _TOPIC, mark))

    def forget(self) -> None:
        self.follow()
        self._markings += (Marking(n, self._steps[n - 1], _TOPIC, None) for n in self._checks)
        self._checks, self.counts, self._settled = {}, Counter(), 0
