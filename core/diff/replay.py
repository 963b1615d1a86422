"""Passes that lead a graph through given versions of it, one pass for each."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass

from passlens.core.diff.steps import changes
from passlens.core.graph import Delta, Graph
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder, Pass
from passlens.core.rewrite.plan import PlanFinder
from passlens.core.rewrite.workspace import Workspace


def replay(versions: Mapping[str, Graph]) -> list[Replay]:
    """A pass for each version, under its name. They serve one debugger."""
    progress = _Progress()
    return [
        Replay(changes, name, target=graph, stage=at, progress=progress)
        for at, (name, graph) in enumerate(versions.items())
    ]


class _Progress:
    """Knows which version the graph is being led to, so that no earlier pass leads it back."""

    def __init__(self) -> None:
        self.finders: dict[int, PlanFinder] = {}
        self._offered: dict[int, tuple[Delta, int]] = {}
        self._taken: list[tuple[Delta, int]] = []

    @property
    def stage(self) -> int:
        return self._taken[-1][1] if self._taken else 0

    def offer(self, outcome: Outcome | None, stage: int) -> None:
        if outcome is not None and outcome.delta is not None:
            self._offered[id(outcome.delta)] = outcome.delta, stage

    def hear(self, delta: Delta) -> None:
        if id(delta) in self._offered:
            self._taken.append(self._offered[id(delta)])
        elif self._taken and delta.inverse() == self._taken[-1][0]:
            self._taken.pop()


@dataclass(frozen=True, eq=False, kw_only=True)
class Replay(Pass):
    finite = True
    may_narrow = True
    target: Graph
    stage: int
    progress: _Progress

    @property
    def doc(self) -> str:
        return "Makes the graph the same as the other model, one small difference at a time."

    @property
    def source(self) -> str:
        return ""

    def finder(self, space: Workspace) -> Finder:
        def plan(wanted: Callable[[int], bool]) -> list[Outcome]:
            return changes(space.graph, self.target, self.name, wanted)

        if self.progress.hear not in space.listeners:
            space.listeners.append(self.progress.hear)
        self.progress.finders[self.stage] = PlanFinder(self.name, space, plan)
        return _Stage(self.name, self.stage, self.progress)


class _Stage(Finder):
    """Lists nothing until the version before its own is reached, and nothing once it is passed."""

    def __init__(self, name: str, stage: int, progress: _Progress) -> None:
        self._name, self._stage, self._progress = name, stage, progress
        self._plan = progress.finders[stage]

    def first(self, settled: Container[int]) -> Outcome | None:
        found = None if self._stage < self._progress.stage else self._plan.first(settled)
        self._progress.offer(found, self._stage)
        return found

    def outcomes(self, verdict: Verdict) -> dict[int, Outcome]:
        return self._plan.outcomes(verdict) if self._is_due() else {}

    def at(self, anchor: int) -> Outcome:
        if self._stage < self._progress.stage:
            reason = "the graph is already past this snapshot"
            return Outcome(self._name, Verdict.NO_MATCH, anchor, reason=reason)
        self._progress.offer(found := self._plan.at(anchor), self._stage)
        return found

    def revisit(self, anchor: int) -> None:
        self._plan.revisit(anchor)

    def _is_due(self) -> bool:
        current = self._progress.stage
        if self._stage != current + 1:
            return self._stage == current
        previous = self._progress.finders.get(current)
        return previous is not None and previous.first(()) is None
