"""Keeps a graph equal to a program's, and gives each of its edits as a delta."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from passlens.core.dialects.recorded import Fragment
from passlens.core.graph import Delta, Edge, Graph, Kind, ModelInfo, Node, Output, Scope, Value
from passlens.core.graph.bodies import with_bodies


class _Read(NamedTuple):
    node: int
    port: int
    name: str


@dataclass(frozen=True, slots=True)
class _Unit:
    """A node that is in no body, with the names that it defines and that it or its bodies read."""

    node: int
    defines: Sequence[str]
    reads: Sequence[_Read]


class Replica:
    """The program's graph is wired by names, so an edit costs what those names touch."""

    def __init__(self, info: ModelInfo) -> None:
        self.graph = Graph(info)
        self.graph.may_have_cycles = True
        self._units: dict[Hashable, _Unit] = {}
        self._producers: defaultdict[str, list[Value]] = defaultdict(list)
        self._readers: defaultdict[str, set[_Read]] = defaultdict(set)
        self._missing: dict[str, int] = {}

    def follow(self, fragment: Fragment, *, restating: bool = True) -> Delta:
        """The caller applies the delta. Without `restating`, the outputs' shapes are no change."""
        graph = self.graph
        stale = [self._units.pop(key) for key in fragment.stale if key in self._units]
        old = with_bodies(graph, [unit.node for unit in stale])
        ids = _paired(graph, [unit.node for unit in stale], fragment)
        incoming = with_bodies(fragment.graph, list(fragment.nodes.values()))
        fresh = [node for node in sorted(incoming) if node not in ids]
        ids |= {node: at for at, node in enumerate(fresh, graph.next_id)}
        units = {key: _unit_of(fragment, node, ids) for key, node in fragment.nodes.items()}
        names = self._exchange(stale, units)
        now = self._placed(fragment, ids, old)
        retyped = {ids[node] for node in fragment.retyped if node in ids}
        changed = [
            (graph[at], node)
            for at, node in now.items()
            if at in graph and (at in retyped or not _is_same(graph[at], node, restating))
        ]
        removed = [graph[node] for node in old if node not in now]
        added = [node for at, node in now.items() if at not in graph]
        before = {edge for node in old for edge in graph.in_edges(node)}
        after = {
            edge._replace(source=ids[edge.source], target=ids[edge.target])
            for node in incoming
            for edge in fragment.graph.in_edges(node)
            if fragment.graph[edge.source].scope is not None
        }
        reads = {read for unit in units.values() for read in unit.reads}
        for name in names:
            source = self._source_of(name, graph.next_id + len(added), added, removed)
            for read in (
                self._readers[name] if name in names.redefined else reads & self._readers[name]
            ):
                if read not in reads and (was := graph.inputs(read.node)[read.port]):
                    before.add(Edge(*was, read.node, read.port))
                after.add(Edge(*source, read.node, read.port))
        info = replace(fragment.graph.info, layout=graph.info.layout)
        is_restated = info != graph.info and (restating or info.opsets != graph.info.opsets)
        return Delta(
            tuple(removed),
            tuple(added),
            tuple(changed),
            tuple(sorted(before - after)),
            tuple(sorted(after - before)),
            (graph.info, info) if is_restated else None,
        )

    def producer(self, name: str) -> int | None:
        return found[-1].node if (found := self._producers.get(name)) else None

    def move_to(self, graph: Graph, ids: Mapping[int, int]) -> None:
        """Go on with an equal graph, whose nodes have other ids."""
        units = {
            key: _Unit(ids[u.node], u.defines, [r._replace(node=ids[r.node]) for r in u.reads])
            for key, u in self._units.items()
        }
        self.graph, self._missing = graph, {name: ids[at] for name, at in self._missing.items()}
        self._producers.clear()
        self._readers.clear()
        self._exchange([], units)

    def _exchange(self, stale: list[_Unit], units: Mapping[Hashable, _Unit]) -> _Names:
        names = _Names()
        for unit in stale:
            for port, name in _named(unit.defines):
                names.note(name, self._producers[name])
                self._producers[name].remove(Value(unit.node, port))
            for read in unit.reads:
                names.note(read.name, self._producers[read.name])
                self._readers[read.name].discard(read)
        for unit in units.values():
            for port, name in _named(unit.defines):
                names.note(name, self._producers[name])
                self._producers[name].append(Value(unit.node, port))
            for read in unit.reads:
                names.note(read.name, self._producers[read.name])
                self._readers[read.name].add(read)
        self._units.update(units)
        names.redefined = {n for n, was in names.items() if was != self._producers[n][-1:]}
        return names

    def _source_of(self, name: str, free_id: int, added: list[Node], removed: list[Node]) -> Value:
        """A name that is read but not defined has a missing node, for as long as that lasts."""
        producers, is_read = self._producers[name], bool(self._readers[name])
        if name in self._missing and (producers or not is_read):
            removed.append(self.graph[self._missing.pop(name)])
        elif is_read and not producers and name not in self._missing:
            self._missing[name] = free_id
            dialect, outputs = self.graph.info.format, (Output(name),)
            added.append(
                Node(
                    free_id, "Missing", dialect, name, Kind.MISSING, outputs=outputs, order=free_id
                )
            )
        return producers[-1] if producers else Value(self._missing.get(name, -1))

    def _placed(
        self, fragment: Fragment, ids: Mapping[int, int], old: list[int]
    ) -> dict[int, Node]:
        """The fragment's nodes as they are to be. New ones take the place of those that go."""
        graph = self.graph
        place = min(
            (graph[node].order for node in old if graph[node].kind is Kind.OP), default=None
        )
        now = {}
        for own, at in sorted(ids.items()):
            node = fragment.graph[own]
            is_end = node.kind in (Kind.INPUT, Kind.OUTPUT)
            order = graph[at].order if at in graph else at if is_end or place is None else place
            scope = node.scope and Scope(ids[node.scope.owner], node.scope.name)
            now[at] = replace(node, id=at, order=order, scope=scope)
        ends: defaultdict[object, list[Node]] = defaultdict(list)
        for node in now.values():
            if node.kind in (Kind.INPUT, Kind.OUTPUT):
                ends[node.kind, node.scope].append(node)
        for listed in ends.values():
            if any(first.place > second.place for first, second in pairwise(listed)):
                now |= {node.id: replace(node, order=at) for at, node in enumerate(listed)}
        return now


class _Names(dict[str, list[Value]]):
    """The names that an edit touches, each with the value that it stood for, if any."""

    redefined: set[str]

    def note(self, name: str, producers: list[Value]) -> None:
        self.setdefault(name, producers[-1:])


def _named(names: Iterable[str]) -> Iterator[tuple[int, str]]:
    return ((port, name) for port, name in enumerate(names) if name)


def _unit_of(fragment: Fragment, top: int, ids: Mapping[int, int]) -> _Unit:
    graph = fragment.graph

    def defined(node: int) -> Sequence[str]:
        return fragment.names.get(node) or [output.name for output in graph[node].outputs]

    reads = [
        _Read(ids[node], port, defined(value.node)[value.port])
        for node in with_bodies(graph, [top])
        for port, value in enumerate(graph.inputs(node))
        if value and graph[value.node].scope is None
    ]
    return _Unit(ids[top], () if graph[top].kind is Kind.OUTPUT else defined(top), reads)


_KEYS: tuple[Callable[[Node], Hashable], ...] = (
    lambda node: (node.name, node.outputs[0].name if node.outputs else ""),
    lambda node: node.name,
    lambda node: node.outputs and node.outputs[0].name and (node.op, node.outputs[0].name),
    lambda node: node.kind is Kind.CONSTANT and node.outputs[0].name,
)


def _paired(graph: Graph, stale: list[int], fragment: Fragment) -> dict[int, int]:
    """For each node of the fragment that is an old one changed, the old one's id."""
    ids: dict[int, int] = {}
    waiting = [(stale, list(fragment.nodes.values()))] if stale else []
    for old, new in waiting:
        left, coming = graph.in_order(old), fragment.graph.in_order(new)
        for key in _KEYS:
            known = {(n.kind, _body(n), key(n)): n for n in reversed(left) if key(n)}
            taken = set()
            for node in coming:
                if was := known.pop((node.kind, _body(node), key(node)), None):
                    ids[node.id] = was.id
                    taken.add(was.id)
                    if inner := list(graph.owned_by(was.id)):
                        waiting.append((inner, list(fragment.graph.owned_by(node.id))))
            left = [node for node in left if node.id not in taken]
            coming = [node for node in coming if node.id not in ids]
    return ids


def _body(node: Node) -> str:
    return node.scope.name if node.scope else ""


def _is_same(old: Node, new: Node, restating: bool) -> bool:
    """Libraries spell the rest of a node in their own ways, and restate inner shapes at will."""
    is_end = new.kind is Kind.INPUT or (new.kind is Kind.OUTPUT and restating)

    def essence(node: Node) -> object:
        outputs = [(o.name, o.stated if is_end and not node.scope else None) for o in node.outputs]
        return node.op, node.domain, node.name, node.order, outputs, node.attrs, node.data

    return essence(old) == essence(new)
