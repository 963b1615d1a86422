"""The steps taken so far, and those that were undone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from passlens.core.debugger.provenance import Provenance
from passlens.core.errors import UsageError
from passlens.core.graph import Delta, Node
from passlens.core.rewrite.outcome import Outcome, Verdict

if TYPE_CHECKING:
    from passlens.core.verify.check import Check

KEEP_IN_FLOAT = "keep-in-float"
"""The name of a step that changes the numbers on purpose, so that no check judges it."""


class Status(StrEnum):
    APPLIED = "applied"
    REFUSED = "refused"
    ERROR = "error"
    SKIPPED = "skipped"  # by the user


class Cursor(NamedTuple):
    """Where the schedule stands. `owner` names the pass whose turn it is."""

    round: int = 1
    turn: int = 0
    owner: str = ""


@dataclass(frozen=True, slots=True)
class Step:
    """One entry of the history. `cursor` and `op_count` are as the step left them.

    `manual` marks a step that the user chose, which running the schedule would not bring back.
    A step of a recorded program has a `source`. One that does away with a match that the user
    skipped has a `warning`.
    """

    pass_name: str
    status: Status
    anchor: int
    nodes: tuple[int, ...]
    names: tuple[str, ...]
    roles: Mapping[str, int] = field(default_factory=dict)
    reason: str = ""
    delta: Delta = field(default_factory=Delta, repr=False)
    cursor: Cursor = field(default_factory=Cursor)
    op_count: int = 0
    manual: bool = False
    source: Provenance | None = field(default=None, repr=False)
    warning: str = ""

    def is_result_of(self, outcome: Outcome) -> bool:
        """Whether the outcome would do what this step did, but for the ids of new nodes."""
        if self.status is Status.SKIPPED:
            return outcome.verdict is Verdict.MATCHES
        if self.status is Status.ERROR:
            return outcome.verdict is Verdict.ERROR and outcome.reason == self.reason
        return (outcome.delta or Delta()).ids_in(self.delta) is not None

    def as_json(self, check: Check | None = None) -> dict[str, object]:
        plain: dict[str, object] = {"pass": self.pass_name, "status": self.status}
        plain["nodes"] = list(self.names)
        if self.source and self.source.stack:
            plain["source"] = self.source.stack[0].as_json()
        if self.warning:
            plain["warning"] = self.warning
        if check is None:
            return {**plain, "reason": self.reason}
        return {**plain, "reason": "" if check.passed else check.reason, "check": check.verdict}

    def __str__(self) -> str:
        at = f" at {self.names[0]}" if self.names else ""
        verb = "not applied" if self.status is Status.REFUSED else self.status
        told = f"{self.pass_name}: {verb}{at}" + (f": {self.reason}" if self.reason else "")
        return f"{told} ({self.warning})" if self.warning else told


class Birth(NamedTuple):
    """A node that a step made, and the index that the step has, or had, in the history."""

    node: Node
    step: Step
    at: int


class History:
    """A linear list of steps, of which the first `position` are in force."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.position = 0
        self.moves = 0
        """How often the position has changed."""
        self.settled: defaultdict[str, set[int]] = defaultdict(set)
        """For each pass, the anchors that were skipped or failed, and are not tried again."""
        self.refusals: dict[tuple[str, int], tuple[int, Step]] = {}
        """What each pass refused when its turn ended, and the position at which it did."""
        self.journal: list[Delta] = []
        """Every delta that the graph has been through, undoing included, for views to follow."""
        self.births: dict[int, Birth] = {}
        """By id, the nodes of every step, even of one that has been dropped."""
        self.skips: list[int] = []
        """The numbers of the skips in force."""

    @property
    def done(self) -> list[Step]:
        return self.steps[: self.position]

    @property
    def last(self) -> Step | None:
        return self.steps[self.position - 1] if self.position else None

    @property
    def next_undone(self) -> Step | None:
        return self.steps[self.position] if self.position < len(self.steps) else None

    @property
    def manual_work_ahead(self) -> list[Step]:
        """The undone steps that a new step would drop, and that no run would bring back."""
        return [step for step in self.steps[self.position :] if step.manual]

    def is_settled(self, match: Outcome) -> bool:
        """Whether the match was skipped, or its error already recorded."""
        return match.anchor in self.settled[match.pass_name]

    def unborn(self, node: int) -> Birth | None:
        """How a node was made, if that step is not in force."""
        birth = self.births.get(node)
        if birth is None or (birth.at < self.position and self.steps[birth.at] is birth.step):
            return None
        return birth

    def number_of(self, step: int | Step) -> int:
        """Steps count from 1, whether or not they are in force."""
        if not isinstance(step, Step):
            return step
        number = next((at for at, each in enumerate(self.steps, 1) if each is step), None)
        if number is None:
            raise UsageError(f"that step of {step.pass_name} is not in the history")
        return number

    def require_point(self, position: int) -> None:
        if not 0 <= position <= len(self.steps):
            raise UsageError(f"there is no step {position}; there are {len(self.steps)}")

    def changes_between(self, start: int, end: int) -> Delta:
        self.require_point(start)
        self.require_point(end)
        forwards = Delta.composed(s.delta for s in self.steps[min(start, end) : max(start, end)])
        return forwards if start <= end else forwards.inverse()

    def copy_from(self, other: History) -> None:
        self.steps, self.position = list(other.steps), other.position
        self.settled.update((name, set(anchors)) for name, anchors in other.settled.items())
        self.refusals = dict(other.refusals)
        self.births, self.skips = dict(other.births), list(other.skips)

    def start_with(self, steps: Sequence[Step]) -> None:
        """At the start, take these as the undone steps."""
        self.steps[:], self.refusals = steps, {}
        for at in range(len(steps)):
            self._note_births(at)

    def append(self, step: Step) -> None:
        """Add a step that is not yet in force, dropping those that were undone."""
        if self.position < len(self.steps):
            del self.steps[self.position :]
            self.refusals = {k: v for k, v in self.refusals.items() if v[0] <= self.position}
        self.steps.append(step)
        self._note_births(self.position)

    def _note_births(self, at: int) -> None:
        step = self.steps[at]
        self.births.update((node.id, Birth(node, step, at)) for node in step.delta.added)

    def forward(self) -> Step:
        step = self.steps[self.position]
        self.position += 1
        self.moves += 1
        if step.status is not Status.APPLIED:
            self.settled[step.pass_name].add(step.anchor)
        if step.status is Status.SKIPPED:
            self.skips.append(self.position)
        return step

    def back(self) -> Step:
        self.position -= 1
        self.moves += 1
        step = self.steps[self.position]
        if step.status is not Status.APPLIED:
            self.settled[step.pass_name].discard(step.anchor)
        if step.status is Status.SKIPPED:
            self.skips.pop()
        return step

    def with_refusals(self) -> list[Step]:
        """The steps in force, and among them each refusal that no later step overturned."""
        done = self.done
        applied = {(step.pass_name, step.anchor) for step in done if step.status is Status.APPLIED}
        entries = [(at + 0.5, step) for at, step in enumerate(done)]
        for key, (position, refusal) in self.refusals.items():
            if position <= self.position and key not in applied:
                entries.append((position, refusal))
        return [step for _, step in sorted(entries, key=lambda entry: entry[0])]
