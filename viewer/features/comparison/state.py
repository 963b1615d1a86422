"""What differs between the present and another point of the history, in pieces to walk."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from networkx.utils import UnionFind

from passlens.core.debugger import Debugger, internals
from passlens.core.graph import Kind, Node
from passlens.viewer.scene.focus import Span


@dataclass(frozen=True, slots=True)
class Change:
    """Neighbours that went, came or changed together. A constant counts as part of its readers.

    `steps` are the numbers of those that had a hand in it.
    """

    removed: tuple[Node, ...]
    added: tuple[Node, ...]
    changed: tuple[Node, ...]
    rewired: tuple[Node, ...]
    steps: tuple[int, ...]

    @property
    def nodes(self) -> tuple[Node, ...]:
        return *self.removed, *self.added, *self.changed, *self.rewired


class Comparison:
    """It always reads from the `earlier` point to the `later`. `at` is the change on show."""

    def __init__(self, debugger: Debugger, other: int) -> None:
        self._debugger, self._revision = debugger, debugger.graph.revision
        self._parts = internals(debugger)
        self.other, self._present = other, self._parts.history.position
        self.earlier, self.later = sorted((other, self._present))
        self.delta = delta = debugger.changes_between(self.earlier, self.later)
        self._steps = self._parts.history.steps[self.earlier : self.later]
        self._changed_through: defaultdict[int, list[int]] = defaultdict(list)
        for before, after in delta.changed:
            is_constant = before.kind is after.kind is Kind.CONSTANT
            for node in debugger.graph.successors(after.id) if is_constant else [after.id]:
                self._changed_through[node].append(after.id)
        constants = {node.id for node in delta.added if node.kind is Kind.CONSTANT}
        for edge in delta.added_edges:
            if edge.source in constants:
                self._changed_through[edge.target].append(edge.source)
        self.span = Span(
            debugger.changes_between(self._present, self.earlier),
            debugger.changes_between(self._present, self.later),
            frozenset(self._changed_through),
        )
        self.changes = self._split()
        self.at = 0

    @property
    def holds(self) -> bool:
        """Whether the history still stands where it stood."""
        history, graph = self._parts.history, self._debugger.graph
        same_place = (history.position, graph.revision) == (self._present, self._revision)
        return same_place and self.later <= len(history.steps)

    @property
    def current(self) -> Change | None:
        return self.changes[self.at] if self.changes else None

    def index_of(self, node: int) -> int | None:
        holding = (at for at, c in enumerate(self.changes) if any(n.id == node for n in c.nodes))
        return next(holding, None)

    def _split(self) -> list[Change]:
        delta, graph = self.delta, self._debugger.graph
        gone = {node.id: node for node in delta.removed}
        new = {node.id: node for node in delta.added}
        nodes = {n: graph[n] for n in (*delta.touched, *self._changed_through) if n in graph}
        nodes |= {a.id: b if a.kind is Kind.CONSTANT else a for b, a in delta.changed} | gone | new
        nodes = {n: node for n, node in nodes.items() if node.kind is not Kind.CONSTANT}
        groups = UnionFind(nodes)
        for source, _, target, _ in (*delta.removed_edges, *delta.added_edges):
            # Joining through a node that stays would chain a whole model into one change.
            if source in nodes and target in nodes and (source in gone or source in new):
                groups.union(source, target)
        hands: defaultdict[int, set[int]] = defaultdict(set)
        for number, step in enumerate(self._steps, self.earlier + 1):
            for node in step.delta.touched:
                hands[node].add(number)

        def change(members: set[int]) -> Change:
            ordered = sorted((nodes[n] for n in members), key=lambda node: node.place)
            kept = [node for node in ordered if node.id not in gone and node.id not in new]
            involved = members.union(*(self._changed_through.get(n, ()) for n in members))
            return Change(
                tuple(node for node in ordered if node.id in gone),
                tuple(node for node in ordered if node.id in new),
                tuple(node for node in kept if node.id in self._changed_through),
                tuple(node for node in kept if node.id not in self._changed_through),
                tuple(sorted({number for node in involved for number in hands[node]})),
            )

        return sorted(map(change, groups.to_sets()), key=lambda each: each.nodes[0].place)
