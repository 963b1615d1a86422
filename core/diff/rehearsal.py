"""Turns groups of parts into deltas, keeping track of the graph between them."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from passlens.core.diff.parts import WHOLE, Part, Parts
from passlens.core.graph import Delta, Edge, Kind, Node, Scope
from passlens.core.rewrite.inheritance import handed_on


class Rehearsal:
    """An old node goes with its last reader. Neither graph is touched."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._pairing = parts, parts.pairing
        self._before, self._after = self._pairing.old.graph, self._pairing.new.graph
        fresh = self._after.in_order(n.id for n in self._after if n.id not in self._pairing.old_of)
        self._ids = {node.id: at for at, node in enumerate(fresh, self._before.next_id)}
        self.next_id = self._before.next_id + len(self._ids)
        self._ids |= self._pairing.old_of
        self.doomed = {n.id for n in self._before if n.id not in self._pairing.new_of}
        self._readers = {n: sum(1 for _ in self._before.out_edges(n)) for n in self.doomed}
        self._names = Counter(map(_taken_name, self._before))

    def id_of(self, new: int) -> int:
        """What a node of the new graph is called in the deltas."""
        return self._ids[new]

    def unread(self) -> list[int]:
        """The old nodes that nothing holds, apart from those that go with a body.

        A function waits for the last step, when its calls have gone.
        """
        nodes = self._before.in_order(node for node in self.doomed if not self._readers[node])
        nodes = [node for node in nodes if node.kind is not Kind.FUNCTION]
        return [n.id for n in nodes if n.scope is None or n.scope.owner not in self.doomed]

    def delta(self, parts: list[Part], dropped: Iterable[int], place: int) -> Delta:
        """Make the parts, remove the nodes in `dropped`, and put new nodes at `place`."""
        ids, old_of = self._ids, self._pairing.old_of
        cut = [edge for part in parts for edge in self._parts.edges[part][0]]
        made = [edge for part in parts for edge in self._parts.edges[part][1]]
        removed = self._sweep(cut, list(dropped))
        added, changed = [], []
        for node in (part.node for part in parts if part.port == WHOLE):
            if node not in old_of:
                added.append(self._adopt(node, place))
            elif node in self._parts.altered or self._is_restyled(node):
                was = self._before[old_of[node]]
                self._names[_taken_name(was)] -= 1
                if (now := self._adopt(node, was.order)) != was:
                    changed.append((was, now))
        joined = (Edge(ids[source], a, ids[target], b) for source, a, target, b in made)
        delta = Delta(
            tuple(removed), tuple(added), tuple(changed), tuple(sorted(cut)), tuple(sorted(joined))
        )
        return handed_on(delta, self._before)

    def _is_restyled(self, new: int) -> bool:
        pairing = self._pairing
        return pairing.old.look[pairing.old_of[new]] != pairing.new.look[new]

    def _sweep(self, cut: list[Edge], going: list[int]) -> list[Node]:
        """Adds the edges of the nodes that go to `cut`."""
        removed = []

        def release(edges: Iterable[Edge]) -> None:
            for source in (edge.source for edge in edges if edge.source in self.doomed):
                self._readers[source] -= 1
                if not self._readers[source]:
                    going.append(source)

        release(cut)
        for node in going:
            if node in self.doomed:
                self.doomed.remove(node)
                removed.append(self._before[node])
                self._names[_taken_name(removed[-1])] -= 1
                cut += (edges := list(self._before.in_edges(node)))
                release(edges)
                going += self._before.owned_by(node)
        return removed

    def _adopt(self, new: int, order: int) -> Node:
        node = self._after[new]
        scope = node.scope and Scope(self._ids[node.scope.owner], node.scope.name)
        name = node.name
        if name and self._names[name] and node.kind in (Kind.OP, Kind.CONSTANT):
            numbered = (f"{node.name}_{number}" for number in itertools.count(self._ids[new]))
            name = next(n for n in numbered if not (self._names[n] or self._after.name_count(n)))
        self._names[name] += node.kind is not Kind.OUTPUT
        if node.kind in (Kind.INPUT, Kind.OUTPUT) and scope is None and self._parts.reordered:
            order = node.order
        return replace(node, id=self._ids[new], name=name, scope=scope, order=order)


def _taken_name(node: Node) -> str:
    """An output shares its name with the node that it reads."""
    return "" if node.kind is Kind.OUTPUT else node.name
