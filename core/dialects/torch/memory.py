"""Which tensors may share memory, and who reads and writes it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Protocol

from passlens.core.dialects.torch.behaviour import Behaviour, behaviour
from passlens.core.graph import Edge, Kind, Node


class Wiring(Protocol):
    """A graph, a draft of one, or a rule's view of one."""

    def __getitem__(self, node: int, /) -> Node: ...
    def in_edges(self, node: int, /) -> Iterable[Edge]: ...
    def out_edges(self, node: int, /) -> Iterable[Edge]: ...
    def owned_by(self, owner: int, /) -> Collection[int]: ...


@dataclass(frozen=True, slots=True)
class Storage:
    """`holders` are the nodes whose results may lie in one piece of memory.

    It is `external` if it outlives the call, as an input's or a buffer's does. It is `forked` if
    a write may be seen by other means than through the writer's own result.
    """

    holders: frozenset[int]
    readers: frozenset[int]
    writers: frozenset[int]
    external: bool
    returned: bool
    forked: bool

    @property
    def shows_writes(self) -> bool:
        return bool(self.writers) and (self.external or self.forked)


class Memory:
    """Answers for a graph that does not change meanwhile, at the cost of the part asked about.

    Unless it is `wary`, an unknown op is taken to write and alias nothing.
    """

    def __init__(self, graph: Wiring, *, wary: bool = True) -> None:
        self._graph = graph
        self._wary = wary
        self._behaviours: dict[int, Behaviour] = {}
        self._storages: dict[int, Storage] = {}

    def behaviour(self, node: int) -> Behaviour:
        if node not in self._behaviours:
            found = behaviour(self._graph[node])
            if self._graph[node].isolated and found.known:
                found = self._with_bodies(node, found)
            self._behaviours[node] = found if found.known or self._wary else Behaviour()
        return self._behaviours[node]

    def storage(self, node: int) -> Storage:
        """The memory that holds a node's results."""
        if node not in self._storages:
            found = self._explore(node)
            self._storages.update(dict.fromkeys(found.holders, found))
        return self._storages[node]

    def bases(self, node: int) -> list[int]:
        """The nodes whose memory this one may return."""
        return self._sources(node, self.behaviour(node).aliases)

    def written(self, node: int) -> list[Storage]:
        return [self.storage(each) for each in self._sources(node, self.behaviour(node).writes)]

    def around(self, node: int) -> list[Storage]:
        """The memory of a node's results and of its inputs."""
        sources = (edge.source for edge in self._graph.in_edges(node) if edge.carries_data)
        return [self.storage(each) for each in (node, *sources)]

    def _sources(self, node: int, ports: Collection[int]) -> list[int]:
        edges = self._graph.in_edges(node) if ports else ()
        return [edge.source for edge in edges if edge.target_port in ports]

    def _with_bodies(self, owner: int, own: Behaviour) -> Behaviour:
        members = self._graph.owned_by(owner)
        writes = any(each.external for member in members for each in self.written(member))
        ordered = any(self.behaviour(member).ordered for member in members)
        return Behaviour(own.aliases if writes else frozenset(), own.aliases, ordered)

    def _explore(self, start: int) -> Storage:
        graph, holders, seen = self._graph, [start], {start}
        readers: dict[int, set[int]] = {}
        writers: set[int] = set()
        for holder in holders:
            readers[holder], linked = set(), set(self.bases(holder))
            for edge in graph.out_edges(holder):
                if edge.carries_data:
                    readers[holder].add(edge.target)
                    does = self.behaviour(edge.target)
                    if edge.target_port in does.writes:
                        writers.add(edge.target)
                    if edge.target_port in does.aliases:
                        linked.add(edge.target)
            holders += linked - seen
            seen |= linked
        behind = [base for writer in writers for base in self.bases(writer)]
        earlier = set(behind)
        for holder in behind:
            behind += (further := set(self.bases(holder)) - earlier)
            earlier |= further
        everyone = frozenset().union(*readers.values())
        return Storage(
            frozenset(holders),
            everyone,
            frozenset(writers),
            external=any(graph[each].kind is not Kind.OP for each in holders),
            returned=any(graph[each].kind is Kind.OUTPUT for each in everyone),
            forked=not writers <= seen or any(len(readers.get(each, ())) > 1 for each in earlier),
        )
