"""Stepping through a pass that works out all its changes in one go."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import replace

from passlens.core.graph import Delta
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder
from passlens.core.rewrite.workspace import Workspace

Planner = Callable[[Callable[[int], bool]], list[Outcome]]
"""Given a test of which anchors are wanted, lists outcomes whose deltas fit one after another."""


class PlanFinder(Finder):
    """Follows the plan while its steps are taken or undone, and plans again after any other."""

    def __init__(self, name: str, space: Workspace, planner: Planner) -> None:
        self._name = name
        self._space = space
        self._planner = planner
        self._steps: list[Outcome] | None = None
        self._others: list[Outcome] = []
        self._taken = 0
        self._left_out: set[int] = set()
        self._ids: dict[int, int] = {}
        """The ids that the plan's new nodes have in the graph, where a redone step made them."""
        space.listeners.append(self._update)

    def first(self, settled: Container[int]) -> Outcome | None:
        while (head := self._head()) is not None and head.anchor in settled:
            self._left_out.add(head.anchor)
            self._steps = None
        errors = self.outcomes(Verdict.ERROR).values() if head is None else ()
        return head or next((error for error in errors if error.anchor not in settled), None)

    def outcomes(self, verdict: Verdict) -> dict[int, Outcome]:
        graph, found = self._space.graph, {}
        if self._space.on_trial:  # the graph is not the one that the plan was made for
            outcomes = self._planner(lambda anchor: True)
        else:
            outcomes = [*map(self._renumbered, (*self._plan()[self._taken :], *self._others))]
        for outcome in reversed(outcomes):
            if outcome.verdict is verdict and outcome.anchor in graph:
                found[outcome.anchor] = self._as_it_stands(outcome)
        return found

    def at(self, anchor: int) -> Outcome:
        head = self._head()
        if head is not None and head.anchor == anchor:
            return head
        alone = (o for o in self._planner(lambda wanted: wanted == anchor) if o.anchor == anchor)
        nothing = Outcome(self._name, Verdict.NO_MATCH, anchor, reason="it makes no edit there")
        return next(alone, nothing)

    def revisit(self, anchor: int) -> None:
        if anchor in self._left_out:
            self._left_out.discard(anchor)
            self._steps = None

    def _head(self) -> Outcome | None:
        steps = self._plan()
        return self._renumbered(steps[self._taken]) if self._taken < len(steps) else None

    def _plan(self) -> list[Outcome]:
        if self._steps is None:
            outcomes = self._planner(lambda anchor: anchor not in self._left_out)
            self._steps = [o for o in outcomes if o.verdict is Verdict.MATCHES]
            self._others = [o for o in outcomes if o.verdict is not Verdict.MATCHES]
            self._taken, self._ids = 0, {}
        return self._steps

    def _renumbered(self, outcome: Outcome) -> Outcome:
        ids, delta = self._ids, outcome.delta
        if not ids:
            return outcome
        return replace(
            outcome,
            anchor=ids.get(outcome.anchor, outcome.anchor),
            nodes=tuple(ids.get(node, node) for node in outcome.nodes),
            roles={role: ids.get(node, node) for role, node in outcome.roles.items()},
            delta=delta and delta.renumbered(ids),
        )

    def _as_it_stands(self, outcome: Outcome) -> Outcome:
        """A later step may involve nodes that an earlier one has yet to make."""
        graph = self._space.graph
        nodes = tuple(node for node in outcome.nodes if node in graph)
        if len(nodes) == len(outcome.nodes):
            return outcome
        return replace(outcome, nodes=nodes, names=tuple(graph[node].label for node in nodes))

    def _update(self, delta: Delta) -> None:
        steps, taken = self._steps, self._taken
        if steps is None or self._space.on_trial:
            return
        if taken < len(steps) and self._follows(steps[taken], delta):
            self._taken += 1
        elif taken and self._follows(steps[taken - 1], delta.inverse()):
            self._taken -= 1
        else:
            self._steps = None

    def _follows(self, planned: Outcome, delta: Delta) -> bool:
        """A redone step may number its nodes otherwise. Planning again after each would be slow."""
        expected = self._renumbered(planned).delta
        if delta == expected:
            return True
        if not (planned.delta and expected) or expected.ids_in(delta) is None:
            return False
        pairs = zip(planned.delta.added, delta.added, strict=True)
        self._ids.update((node.id, twin.id) for node, twin in pairs)
        return True
