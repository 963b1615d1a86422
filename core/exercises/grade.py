"""How an answer to an exercise did."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Demand(StrEnum):
    RULE = "rule"
    """The answer is a rule, and a run of it ends without an error."""
    FIRE = "fire"
    SPARE = "spare"
    RESULTS = "results"
    GOAL = "goal"


@dataclass(frozen=True, slots=True)
class Part:
    """One thing that is asked. If it fails, `reason` says why, and `hint` is the teacher's.

    `node` is where to look in the model at its start, and `name` is that node's.
    """

    demand: Demand
    title: str
    passed: bool
    reason: str = ""
    hint: str = ""
    node: int | None = None
    name: str = ""

    def __str__(self) -> str:
        line = f"{'pass' if self.passed else 'FAIL'}  {self.title}"
        line += f": {self.reason}" if self.reason else ""
        return f"{line}. Hint: {self.hint}" if self.hint else line


@dataclass(frozen=True, slots=True)
class Grade:
    parts: tuple[Part, ...]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def failures(self) -> list[Part]:
        return [part for part in self.parts if not part.passed]

    def as_json(self) -> dict[str, object]:
        parts = [
            {"part": part.demand, "title": part.title, "passed": part.passed}
            | {"reason": part.reason, "hint": part.hint, "node": part.name or None}
            for part in self.parts
        ]
        return {"passed": self.passed, "parts": parts}

    def __str__(self) -> str:
        return "\n".join(map(str, self.parts))
