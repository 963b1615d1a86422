"""The history as the timeline draws it, sent to a tab a difference at a time."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from passlens.core.debugger import Debugger, Status, Step, internals
from passlens.core.debugger.provenance import PassRun

_LONGEST_TEXT = 240


class Tone(StrEnum):
    """Each has a shape of its own on the timeline, as well as a colour."""

    PLAIN = "plain"
    GOOD = "good"
    DOUBTFUL = "doubtful"
    BAD = "bad"
    NOTE = "note"
    FAULT = "fault"


@dataclass(frozen=True, slots=True)
class Mark:
    tone: Tone
    text: str


class Marking(NamedTuple):
    """Puts a mark on a step, whose number counts from 1. None takes it off.

    A step has at most one mark of each `topic`. If the step has been dropped, nothing happens.
    """

    number: int
    step: Step
    topic: str
    mark: Mark | None


class Track:
    """What one tab has been told. The cost of an update depends only on what changed."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._markings: list[Marking] | None = None
        self._marked = 0
        self._position = 0

    def update(self, debugger: Debugger, markings: list[Marking]) -> dict[str, Any] | None:
        """The message for timeline/slider.js, if there is any news. `markings` may only grow."""
        history, told = internals(debugger).history, self._steps
        steps, position = history.steps, history.position
        afresh, before = markings is not self._markings, len(told)
        if afresh:
            told.clear()
            self._markings, self._marked = markings, 0
        while told and (len(told) > len(steps) or told[-1] is not steps[len(told) - 1]):
            told.pop()
        keep, added, marked = len(told), steps[len(told) :], markings[self._marked :]
        if not (afresh or added or marked or keep < before or position != self._position):
            return None
        told += added
        self._marked, self._position = len(markings), position
        return {
            "keep": keep,
            "added": [_row(step) for step in added],
            "marks": [
                [number, topic, mark and {"tone": mark.tone, "text": mark.text}]
                for number, step, topic, mark in marked
                if 0 < number <= len(steps) and steps[number - 1] is step
            ],
            "position": position,
            "start": sum(internals(debugger).ops_before.values()),
        }


def outer_passes(step: Step) -> tuple[PassRun, ...]:
    """The runs of passes around a recorded step's own, outermost first."""
    runs = step.source.passes if step.source else ()
    return runs[:-1] if runs and runs[-1].name == step.pass_name else runs


def _row(step: Step) -> list[object]:
    where = step.names[0] if step.names else ""
    reason = step.reason[:_LONGEST_TEXT] if step.status is Status.ERROR else step.warning
    round_ = step.cursor.round
    row: list[object] = [step.pass_name, step.status, step.manual, round_, step.op_count, where]
    if step.source is None:
        return [*row, reason]
    place = str(step.source.stack[0]) if step.source.stack else ""
    return [*row, reason or place, [list(run) for run in outer_passes(step)]]
