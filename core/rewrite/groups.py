"""An index of nodes by any key, for rules that merge equal things."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Hashable

from passlens.core.graph import Delta, Graph
from passlens.core.rewrite.tracking import Tracker, Worklist

_MEMBER = "member"


class Groups:
    """Keeps the nodes with an equal key together, in file order. A key of None joins no group."""

    def __init__(self, graph: Graph, tracker: Tracker, key: Callable[[int], Hashable]) -> None:
        self._graph = graph
        self._tracker = tracker
        self._key = key
        self._stale = Worklist(graph, (node.id for node in graph))
        self._filed: dict[int, tuple[Hashable, tuple[int, int]]] = {}
        self._members: dict[Hashable, list[tuple[int, int]]] = {}

    def update(self, delta: Delta) -> None:
        for node in delta.removed:
            self._unfile(node.id)
        for node in delta.added:
            self._stale.add(node.id)

    def settle(self, until: tuple[int, int] | None = None) -> None:
        while (place := self._stale.first()) and (until is None or place <= until):
            node = place[1]
            self._stale.discard(node)
            try:
                key = self._tracker.track(self._stale, node, self._key)
            except Exception:  # raised again, and reported, when a rule asks about this node
                key = None
            if self._filed.get(node) == (key, place):
                continue
            self._unfile(node)
            if key is not None:
                self._filed[node] = key, place
                members = self._members.setdefault(key, [])
                bisect.insort(members, place)
                if members[-1] != place:  # a member matters only to those after it
                    self._tracker.changed((self, key))

    def earlier(self, node: int) -> int | None:
        """The first node of the group that `node` could be replaced by."""
        graph = self._graph
        own = graph[node].place
        self.settle(own)
        key = self._filed[node][0] if node in self._filed else self._key(node)
        if key is None:
            return None
        self._tracker.reads.update(((self, key), (self, _MEMBER, node)))
        visible = set(graph.visible(graph[node].scope))
        for place in self._members.get(key, ()):
            if place >= own:
                break
            other = place[1]
            if graph[other].scope in visible and not graph.levels.reaches(node, other):
                self._tracker.reads.add((self, _MEMBER, other))
                return other
        return None

    def _unfile(self, node: int) -> None:
        if node in self._filed:
            key, place = self._filed.pop(node)
            members = self._members[key]
            del members[bisect.bisect_left(members, place)]
            if not members:
                del self._members[key]
            self._tracker.changed((self, _MEMBER, node))
