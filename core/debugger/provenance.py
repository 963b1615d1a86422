"""Where in a recorded program a step came from."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Excerpt:
    """Lines of a function as they were when it ran. `file` is only shown, and never opened."""

    file: str
    function: str
    first: int
    lines: tuple[str, ...]

    def holds(self, place: Place) -> bool:
        return place.excerpt.file == self.file and 0 <= place.line - self.first < len(self.lines)


def short_place(file: str, line: int) -> str:
    return f"{PureWindowsPath(file).name}:{line}"


class Place(NamedTuple):
    excerpt: Excerpt
    line: int

    def __str__(self) -> str:
        return short_place(*self.file_and_line)

    @property
    def file_and_line(self) -> tuple[str, int]:
        return self.excerpt.file, self.line

    def as_json(self) -> dict[str, object]:
        return {"file": self.excerpt.file, "line": self.line, "function": self.excerpt.function}


class PassRun(NamedTuple):
    """One run of a pass. `number` tells it from the other runs."""

    name: str
    number: int


@dataclass(frozen=True, slots=True)
class Provenance:
    """`stack` is that of the step's first edit, innermost first, and `edits` has all its lines.

    `passes` are those around the step, outermost first. `split` says why the step is only a guess
    by the diff, if it is.
    """

    stack: tuple[Place, ...] = ()
    edits: tuple[Place, ...] = ()
    passes: tuple[PassRun, ...] = ()
    split: str = ""

    @property
    def places(self) -> tuple[Place, ...]:
        return *self.stack, *self.edits


@dataclass(frozen=True, slots=True)
class Attempt:
    """A try of a recorded rule that came to nothing, after `position` steps."""

    position: int
    pass_name: str
    nodes: tuple[int, ...]
    names: tuple[str, ...]
    reason: str
    place: Place | None = None


@dataclass(frozen=True, slots=True)
class RecordedGraph:
    """One of a recording's graphs. Its `number`, from 1, is in the name of its trace."""

    number: int
    name: str
    steps: int


@dataclass(frozen=True, slots=True)
class Program:
    """What a recording knows of the program. `failure` says how it ended, if badly."""

    command: tuple[str, ...] = ()
    failure: str = ""
    failure_stack: tuple[Place, ...] = ()
    remarks: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    graphs: tuple[RecordedGraph, ...] = ()
    """All that were recorded, if there are several, in the order in which they first changed."""
    number: int = 1
    """Which of those this is."""
    identity: str = ""
    """It tells their traces from those that another run left under the same names."""
