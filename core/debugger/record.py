"""What a trace keeps besides the graph and the steps."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from passlens.core.debugger.debugger import Debugger
    from passlens.core.debugger.history import Step
    from passlens.core.debugger.provenance import Program
    from passlens.core.exercises.exercise import Exercise
    from passlens.core.verify.check import Check

T = TypeVar("T")


class ByStep(Generic[T]):
    """Goes by which step it is, not by its number, which another step may come to have."""

    def __init__(self, copied: ByStep[T] | None = None) -> None:
        self._held: dict[int, tuple[Step | None, T]] = dict(copied._held) if copied else {}
        self.changes = 0

    def get(self, step: Step | None) -> T | None:
        found = self._held.get(id(step))
        return None if found is None else found[1]

    def put(self, step: Step | None, thing: T | None) -> None:
        self.changes += 1
        if thing is None:
            self._held.pop(id(step), None)
        else:
            self._held[id(step)] = step, thing

    def hand_on(self, old: Sequence[Step], new: Sequence[Step]) -> None:
        """A step that was taken afresh, by the same pass at the same node, inherits."""
        kept = set(map(id, new))
        left = {(s.pass_name, s.names[:1]): self.get(s) for s in old if id(s) not in kept}
        for step in new:
            if self.get(step) is None and (
                thing := left.pop((step.pass_name, step.names[:1]), None)
            ):
                self.put(step, thing)

    def __bool__(self) -> bool:
        return bool(self._held)


@dataclass(frozen=True, slots=True)
class Source:
    """The model's file, if it has one, and the time at which it was read."""

    name: str = ""
    file: Path | None = None
    read_at_ns: int = 0

    @classmethod
    def of(cls, file: Path | None) -> Source:
        return cls() if file is None else cls(file.name, file.absolute(), time.time_ns())


@dataclass(frozen=True, slots=True)
class LoadOptions:
    """How the model was opened. `rules` names the files, for people: they are never loaded."""

    layout: str | None = None
    opset: int | None = None
    outputs: tuple[str, ...] = ()
    inputs: Mapping[str, tuple[int | str, ...]] = field(default_factory=dict)
    rules: tuple[str, ...] = ()
    signature: str | None = None


@dataclass
class Record:
    """The note under None is that on the start. `positions` gives a box's x and row, by node."""

    source: Source = field(default_factory=Source)
    options: LoadOptions = field(default_factory=LoadOptions)
    title: str = ""
    notes: ByStep[str] = field(default_factory=ByStep)
    checks: ByStep[Check] = field(default_factory=ByStep)
    positions: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    program: Program | None = None
    exercise: Exercise | None = None
    siblings: Mapping[int, Debugger] = field(default_factory=dict, repr=False, compare=False)
    """By number, the graphs of a recording that is only in memory."""

    def fork(self) -> Record:
        return replace(self, notes=ByStep(self.notes), checks=ByStep(self.checks))
