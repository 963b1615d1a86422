"""A walk through inference, node by node. It only looks, so it leaves no step in the history."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from passlens.core.debugger import Debugger, internals
from passlens.core.errors import UsageError
from passlens.core.graph import Node
from passlens.core.inference.facts import inference_order
from passlens.viewer.scene import Focus, Frontier
from passlens.viewer.session.jobs import Job, JobQueue, Lane


class Walk:
    """It follows the graph: after a step it is at the same node, or the nearest before it."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._parts = internals(debugger)
        self._order: list[int] = []
        self._turns: dict[int, int] = {}
        self._revision = -1
        self._at = 0
        self._moved = True
        self.job: Job[None] | None = None
        self._read_order()
        if not self._order:
            raise UsageError("this model has no input or operation to infer")

    @property
    def node(self) -> Node | None:
        """The node being inferred, or None if steps have left nothing to infer."""
        self._follow()
        return self._debugger.graph[self._order[self._at]] if self._order else None

    @property
    def progress(self) -> tuple[int, int]:
        """How many nodes have been inferred, and how many there are."""
        self._follow()
        return self._at + 1, len(self._order)

    @property
    def playing(self) -> bool:
        return self.job is not None and self.job.active

    def pause(self) -> None:
        if self.job is not None:
            self.job.cancel()

    def move(self, by: int) -> None:
        done, total = self.progress
        self._go(min(max(done - 1 + by, 0), total - 1))

    def has_turn(self, node: int | None) -> bool:
        """Whether the walk comes to this node. It passes over constants and outputs."""
        self._follow()
        return node in self._turns

    def play(self, jobs: JobQueue, until: int | None = None) -> None:
        """Head for a node, or else the end, and stop at an error on the way."""
        self._follow()
        goal = len(self._order) - 1 if until is None else self._turns[until]
        if goal > self._at:
            self.pause()
            self.job = jobs.add(Job("Inference", self._walking(goal), Lane.BACKGROUND))
        else:
            self._go(goal)

    def over(self, focus: Focus) -> Focus:
        """Mark the node and hide what comes after it. The camera follows each move once."""
        if (node := self.node) is None:
            return focus
        moved, self._moved = self._moved, False
        mark = "error" if self._parts.facts.of_node(node.id).error else "inferring"
        return replace(
            focus,
            marks={**focus.marks, node.id: mark},
            reveal=node.id if moved else focus.reveal,
            frontier=Frontier(self._turns, self._at),
        )

    def _walking(self, goal: int) -> Iterator[None]:
        while self._revision == self._debugger.graph.revision:
            self._at += 1
            if self._parts.facts.of_node(self._order[self._at]).error or self._at == goal:
                self._moved = True
                return
            yield

    def _go(self, at: int) -> None:
        self._at, self._moved = at, True
        self.pause()

    def _read_order(self) -> None:
        self._order = inference_order(self._debugger.graph)
        self._turns = {node: at for at, node in enumerate(self._order)}
        self._revision = self._debugger.graph.revision

    def _follow(self) -> None:
        if self._order and self._revision != self._debugger.graph.revision:
            behind = self._order[self._at :: -1]
            self._read_order()
            self._at = next((self._turns[node] for node in behind if node in self._turns), 0)
            self.pause()
