"""The control edges that keep writes, asserts and random draws in order, and in the graph."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from passlens.core.dialects.torch.memory import Memory, Storage
from passlens.core.graph import CONTROL, Edge, Kind, Node, Scope


def control_edges(nodes: Iterable[Node], edges: Iterable[Edge]) -> list[Edge]:
    """All that a graph needs, bodies included. Nodes run by `place`, as far as `edges` allow."""
    graph = _Listing(nodes, edges)
    memory = Memory(graph)
    acting = [n for n in graph.nodes if (does := memory.behaviour(n)).writes or does.ordered]
    if not acting:
        return []
    turns = graph.turns()
    ends: dict[Scope | None, int] = {}
    for node in turns:
        if graph[node].kind is Kind.OUTPUT:
            ends.setdefault(graph[node].scope, node)
    chains: defaultdict[Scope | None, list[int]] = defaultdict(list)
    for node in sorted(acting, key=turns.__getitem__):
        if memory.behaviour(node).ordered:
            chains[graph[node].scope].append(node)
    pairs: set[tuple[int, int]] = set()
    for scope, chain in chains.items():
        pairs.update(pairwise([*chain, ends[scope]] if scope in ends else chain))
    for storage in {each for node in acting for each in memory.written(node)}:
        if storage.shows_writes:
            users = sorted(storage.readers, key=turns.__getitem__)
            pairs.update(_around_writes(memory, storage, users))
            last = max(storage.writers, key=turns.__getitem__)
            if storage.external and graph[last].scope in ends:
                pairs.add((last, ends[graph[last].scope]))
    return [
        Edge(first, CONTROL, then, CONTROL)
        for first, then in sorted(pairs)
        if not any(edge.source == first and edge.carries_data for edge in graph.in_edges(then))
    ]


def _around_writes(memory: Memory, storage: Storage, users: list[int]) -> Iterator[tuple[int, int]]:
    """A read comes after the write before it, and before the next."""
    last: int | None = None
    since: list[int] = []
    for user in users:
        if last is not None:
            yield last, user
        if user in storage.writers:
            bases = memory.bases(user)
            for base in bases:
                bases += set(memory.bases(base)).difference(bases)
            yield from ((reader, user) for reader in since if reader not in bases)
            last, since = user, []
        else:
            since.append(user)


class _Listing:
    """Much quicker to build than a `Graph`."""

    def __init__(self, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
        self.nodes = {node.id: node for node in nodes}
        self._in: defaultdict[int, list[Edge]] = defaultdict(list)
        self._out: defaultdict[int, list[Edge]] = defaultdict(list)
        self._owned: defaultdict[int, list[int]] = defaultdict(list)
        for edge in edges:
            self._in[edge.target].append(edge)
            self._out[edge.source].append(edge)
        for node in self.nodes.values():
            if node.scope is not None:
                self._owned[node.scope.owner].append(node.id)

    def __getitem__(self, node: int) -> Node:
        return self.nodes[node]

    def in_edges(self, node: int) -> list[Edge]:
        return self._in[node]

    def out_edges(self, node: int) -> list[Edge]:
        return self._out[node]

    def owned_by(self, owner: int) -> list[int]:
        return self._owned[owner]

    def turns(self) -> dict[int, int]:
        """When each node runs. Results are handed over last, wherever they are listed."""

        def rank(node: int) -> tuple[int, int, int]:
            record = self.nodes[node]
            late = record.kind is Kind.OUTPUT
            return late if record.kind in (Kind.OP, Kind.OUTPUT) else -1, *record.place

        # Each scope is sorted apart from the others, so an owner need not wait for its bodies.
        waits = Counter(
            e.target for edges in self._in.values() for e in edges if e.target_port >= CONTROL
        )
        ready = sorted(rank(node) for node in self.nodes if not waits[node])
        order = []
        while ready:
            order.append(node := heapq.heappop(ready)[-1])
            for edge in self._out[node]:
                if edge.target_port >= CONTROL:
                    waits[edge.target] -= 1
                    if not waits[edge.target]:
                        heapq.heappush(ready, rank(edge.target))
        order += sorted(self.nodes.keys() - set(order), key=rank)  # a broken model's cycles
        return {node: turn for turn, node in enumerate(order)}
