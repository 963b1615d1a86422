"""Offers the steps of a trace as matches, whether or not its rules are at hand."""

from __future__ import annotations

from collections.abc import Sequence

from passlens.core.debugger.history import History, Status, Step
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.graph import Graph
from passlens.core.rewrite.outcome import Outcome, Verdict


class Playback:
    """While a recorded step lies ahead, it is the next match, and taking it is a redo.

    That holds only under the recorded order and switches, so that others can be tried.
    """

    def __init__(self, steps: Sequence[Step], pipeline: Pipeline) -> None:
        self._steps = steps
        self._pipeline = pipeline
        self._offered: tuple[Step, Outcome] | None = None

    def next_step(self, history: History, pipeline: Pipeline) -> Step | None:
        at, steps = history.position, history.steps
        if at >= min(len(steps), len(self._steps)) or steps[at] is not self._steps[at]:
            return None
        same = pipeline is self._pipeline or pipeline.turns == self._pipeline.turns
        return steps[at] if same else None

    def offer(self, step: Step, graph: Graph) -> Outcome:
        """The same object each time, so that it can be told from a rule's own match."""
        if self._offered is None or self._offered[0] is not step:
            self._offered = step, _as_outcome(step, graph)
        return self._offered[1]

    def fork(self) -> Playback:
        return Playback(self._steps, self._pipeline)


def _as_outcome(step: Step, graph: Graph) -> Outcome:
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
