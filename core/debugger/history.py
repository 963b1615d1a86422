"""The steps taken so far, and those that were undone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from passlens.core.debugger.provenance import Provenance
from passlens.core.errors import UsageError
from passlens.core.graph import Delta
from passlens.core.rewrite.outcome import Outcome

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
    A step of a recorded program has a `source`.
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

    def as_json(self, check: Check | None = None) -> dict[str, object]:
        plain: dict[str, object] = {"pass": self.pass_name, "status": self.status}
        plain["nodes"] = list(self.names)
        if self.source and self.source.stack:
            plain["source"] = self.source.stack[0].as_json()
        if check is None:
            return {**plain, "reason": self.reason}
        return {**plain, "reason": "" if check.passed else check.reason, "check": check.verdict}

    def __str__(self) -> str:
        at = f" at {self.names[0]}" if self.names else ""
        verb = "not applied" if self.status is Status.REFUSED else self.status
        return f"{self.pass_name}: {verb}{at}" + (f": {self.reason}" if self.reason else "")


class History:
    """A linear list of steps, of which the first `position` are in force."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.position = 0
        self.settled: defaultdict[str, set[int]] = defaultdict(set)
        """For each pass, the anchors that were skipped or failed, and are not tried again."""
        self.refusals: dict[tuple[str, int], tuple[int, Step]] = {}
        """What each pass refused when its turn ended, and the position at which it did."""
        self.journal: list[Delta] = []
        """Every delta that the graph has been through, undoing included, for views to follow."""

    @property
    def done(self) -> list[Step]:
        return self.steps[: self.position]

    @property
    def last(self) -> Step | None:
        return self.steps[self.position - 1] if self.position else None

    @property
    def manual_work_ahead(self) -> list[Step]:
        """The undone steps that a new step would drop, and that no run would bring back."""
        return [step for step in self.steps[self.position :] if step.manual]

    def is_settled(self, match: Outcome) -> bool:
        """Whether the match was skipped, or its error already recorded."""
        return match.anchor in self.settled[match.pass_name]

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

    def append(self, step: Step) -> None:
        """Add a step that is not yet in force, dropping those that were undone."""
        if self.position < len(self.steps):
            del self.steps[self.position :]
            self.refusals = {k: v for k, v in self.refusals.items() if v[0] <= self.position}
        self.steps.append(step)

    def forward(self) -> Step:
        step = self.steps[self.position]
        self.position += 1
        if step.status is not Status.APPLIED:
            self.settled[step.pass_name].add(step.anchor)
        return step

    def back(self) -> Step:
        self.position -= 1
        step = self.steps[self.position]
        if step.status is not Status.APPLIED:
            self.settled[step.pass_name].discard(step.anchor)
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
