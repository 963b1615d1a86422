"""A change to a graph, as a value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from passlens.core.graph.node import Edge, Kind, ModelInfo, Node


@dataclass(frozen=True, slots=True)
class Delta:
    """Holds both sides of the change, so it can be drawn, applied and inverted.

    `changed` and `info` are pairs of before and after. A changed node keeps its id and its edges.
    """

    removed: tuple[Node, ...] = ()
    added: tuple[Node, ...] = ()
    changed: tuple[tuple[Node, Node], ...] = ()
    removed_edges: tuple[Edge, ...] = ()
    added_edges: tuple[Edge, ...] = ()
    info: tuple[ModelInfo, ModelInfo] | None = None

    @staticmethod
    def composed(deltas: Iterable[Delta]) -> Delta:
        """The net effect of deltas that fit one after another. What cancels out is left out."""
        first: dict[int, Node | None] = {}
        last: dict[int, Node | None] = {}
        balance: Counter[Edge] = Counter()
        infos: list[ModelInfo] = []
        for delta in deltas:
            moves: list[tuple[int, Node | None, Node | None]] = [
                *((node.id, node, None) for node in delta.removed),
                *((before.id, before, after) for before, after in delta.changed),
                *((node.id, None, node) for node in delta.added),
            ]
            for node, was, becomes in moves:
                first.setdefault(node, was)
                last[node] = becomes
            balance.subtract(delta.removed_edges)
            balance.update(delta.added_edges)
            infos += delta.info or ()
        ends = [(first[node], last[node]) for node in sorted(first)]
        return Delta(
            removed=tuple(old for old, new in ends if old and not new),
            added=tuple(new for old, new in ends if new and not old),
            changed=tuple((old, new) for old, new in ends if old and new and old != new),
            removed_edges=tuple(sorted(-balance)),
            added_edges=tuple(sorted(+balance)),
            info=(infos[0], infos[-1]) if infos and infos[0] != infos[-1] else None,
        )

    def inverse(self) -> Delta:
        return Delta(
            removed=self.added,
            added=self.removed,
            changed=tuple((after, before) for before, after in self.changed),
            removed_edges=self.added_edges,
            added_edges=self.removed_edges,
            info=self.info and (self.info[1], self.info[0]),
        )

    def renumbered(self, ids: Mapping[int, int]) -> Delta:
        """The same change, with other ids for some nodes."""

        def rejoined(edge: Edge) -> Edge:
            source, target = ids.get(edge.source, edge.source), ids.get(edge.target, edge.target)
            return edge._replace(source=source, target=target)

        def moved(node: Node) -> Node:
            scope = node.scope
            if node.id not in ids and not (scope and scope.owner in ids):
                return node
            scope = scope and scope._replace(owner=ids.get(scope.owner, scope.owner))
            return replace(node, id=ids.get(node.id, node.id), scope=scope)

        return replace(
            self,
            removed=tuple(map(moved, self.removed)),
            added=tuple(map(moved, self.added)),
            changed=tuple((moved(before), moved(after)) for before, after in self.changed),
            removed_edges=tuple(map(rejoined, self.removed_edges)),
            added_edges=tuple(sorted(map(rejoined, self.added_edges))),
        )

    def ids_in(self, other: Delta) -> dict[int, int] | None:
        """If the other is the same change but for the ids of new nodes, its id for each of ours."""
        if len(self.added) != len(other.added):
            return None
        ids = {node.id: twin.id for node, twin in zip(self.added, other.added, strict=True)}
        ours, theirs = self.renumbered(ids), other.renumbered({})
        return ids if ours._in_order() == theirs._in_order() else None

    def _in_order(self) -> Delta:
        return replace(
            self,
            removed=tuple(sorted(self.removed, key=lambda node: node.id)),
            changed=tuple(sorted(self.changed, key=lambda pair: pair[0].id)),
            removed_edges=tuple(sorted(self.removed_edges)),
        )

    def __bool__(self) -> bool:
        edges = self.removed_edges or self.added_edges
        return bool(self.removed or self.added or self.changed or edges or self.info)

    @property
    def ops_gained(self) -> int:
        """How many more operations come than go."""
        come, go = (sum(n.kind is Kind.OP for n in nodes) for nodes in (self.added, self.removed))
        return come - go

    @property
    def touched(self) -> set[int]:
        """The nodes that come, go, change, or read something else afterwards."""
        nodes = (*self.removed, *self.added, *(after for _, after in self.changed))
        edges = (*self.removed_edges, *self.added_edges)
        return {node.id for node in nodes} | {edge.target for edge in edges}
