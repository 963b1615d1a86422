"""Copies a networkx graph on write. This is the only file that knows how networkx stores one.

Its own `copy` takes 2 s for 100,000 nodes, and every check and every visitor starts with a copy.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import networkx as nx

if TYPE_CHECKING:
    Network: TypeAlias = nx.MultiDiGraph[int]


def fork(network: Network) -> Network:
    """The two share their inner tables, so each needs a new `CopyOnWrite` before it changes."""
    old: Any = network
    new: Any = nx.MultiDiGraph()
    new._node.update(old._node)
    new._succ.update(old._succ)
    new._pred.update(old._pred)
    return new  # type: ignore[no-any-return]


class CopyOnWrite:
    """Gives a graph its own copy of each table that it is about to change."""

    def __init__(self, network: Network) -> None:
        self._network: Any = network
        self._copied: set[int | tuple[int, int]] = set()

    def attributes(self, node: int) -> None:
        self._network._node[node] = self._network._node[node].copy()

    def edges(self, source: int, target: int) -> list[int]:
        """Returns those of the two nodes whose tables were shared until now."""
        if (source, target) in self._copied:
            return []
        after, before = self._network._succ, self._network._pred
        shared = [node for node in {source, target} if node not in self._copied]
        for node in shared:
            after[node], before[node] = after[node].copy(), before[node].copy()
        if keys := after[source].get(target):
            after[source][target] = before[target][source] = keys.copy()
        self._copied.update((source, target, (source, target)))
        return shared
