"""A change under construction, and the checks that it must pass to become a delta."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from passlens.core.dialects import definition_of
from passlens.core.dialects.control_flow import ControlFlow
from passlens.core.errors import EditError
from passlens.core.graph import (
    BODY,
    CONTROL,
    Delta,
    Edge,
    Graph,
    Kind,
    ModelInfo,
    Node,
    Scope,
    Value,
)
from passlens.core.rewrite.inheritance import handed_on


class Draft:
    """The graph as it would be, laid over the graph as it is."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.info: ModelInfo = graph.info
        self.nodes: dict[int, Node] = {}  # new and changed
        self.doomed: list[int] = []
        self.lasting: tuple[Kind, ...] = (Kind.INPUT, Kind.OUTPUT)  # these stay, even unread
        self.gone: dict[int, None] = {}
        self.cut_edges: dict[Edge, None] = {}
        self._joined_in: defaultdict[int, dict[Edge, None]] = defaultdict(dict)
        self._joined_out: defaultdict[int, dict[Edge, None]] = defaultdict(dict)

    def __getitem__(self, node: int) -> Node:
        return self.nodes.get(node) or self.graph[node]

    def in_edges(self, node: int) -> Iterator[Edge]:
        if node in self.graph:
            yield from (edge for edge in self.graph.in_edges(node) if edge not in self.cut_edges)
        yield from self._joined_in.get(node, ())

    def out_edges(self, node: int) -> Iterator[Edge]:
        if node in self.graph:
            yield from (edge for edge in self.graph.out_edges(node) if edge not in self.cut_edges)
        yield from self._joined_out.get(node, ())

    def owned_by(self, owner: int) -> Collection[int]:
        return self.graph.owned_by(owner)

    def fed(self) -> list[int]:
        """The nodes that read something new."""
        return [node for node, edges in self._joined_in.items() if edges]

    def reads(self, node: int, value: Value) -> bool:
        """Quick even if the node has thousands of inputs, and the value thousands of readers."""
        old = (e for e in self.graph.edges_between(value.node, node) if e not in self.cut_edges)
        return any(edge.value == value for edge in (*old, *self._joined_in.get(node, ())))

    def join(self, edge: Edge) -> None:
        if edge in self.cut_edges:
            del self.cut_edges[edge]
        elif not self.graph.has_edge(edge):
            self._joined_in[edge.target][edge] = self._joined_out[edge.source][edge] = None

    def cut(self, edge: Edge) -> None:
        if edge in self._joined_in.get(edge.target, ()):
            del self._joined_in[edge.target][edge], self._joined_out[edge.source][edge]
        else:
            self.cut_edges[edge] = None

    def finish(self) -> Delta:
        """Remove what the change leaves unread, and reject it whole if the rest is invalid."""
        graph = self.graph
        fresh = [node for node in self.nodes if node not in graph]
        flow = definition_of(graph.info.format).control_flow(self)
        flow.prepare()
        self._sweep([*fresh, *(edge.source for edge in self.cut_edges)], set(self.doomed), flow)
        flow.finish()
        for node in self.doomed:
            if node not in self.gone:
                reader = self[next(self.out_edges(node)).target]
                raise EditError(f"{self[node].label} cannot go, as {reader.label} still reads it")
        joined = [edge for edges in self._joined_in.values() for edge in edges]
        kept = [node for node in self.nodes.values() if node.id not in self.gone]
        self._check_scopes(joined, kept)
        self._check_cycles(joined)
        changed = ((graph[node.id], node) for node in kept if node.id in graph)
        delta = Delta(
            removed=tuple(graph[node] for node in sorted(self.gone) if node in graph),
            added=tuple(node for node in kept if node.id not in graph),
            changed=tuple((before, after) for before, after in changed if before != after),
            removed_edges=tuple(sorted(self.cut_edges)),
            added_edges=tuple(sorted(joined)),
            info=None if self.info == graph.info else (graph.info, self.info),
        )
        return handed_on(delta, graph)

    def _sweep(self, suspects: list[int], doomed: set[int], flow: ControlFlow) -> None:
        suspects += doomed
        while suspects:
            node = suspects.pop()
            if node in self.gone or next(self.out_edges(node), None) is not None:
                continue
            if self[node].kind in self.lasting and node not in doomed:
                continue
            flow.removing(node)
            for member in self._with_bodies(node):
                self.gone[member] = None
                for edge in list(self.in_edges(member)):
                    self.cut(edge)
                    suspects.append(edge.source)
                    if edge.target_port == CONTROL:
                        flow.released(edge.source, node)

    def _with_bodies(self, owner: int) -> list[int]:
        family = [owner]
        for node in family:
            members = [self[member] for member in self.graph.owned_by(node)]
            if node not in self.graph and any(e.target_port == BODY for e in self.in_edges(node)):
                members = list(self.nodes.values())
            family += [m.id for m in members if m.scope is not None and m.scope.owner == node]
        return family

    def _check_scopes(self, joined: list[Edge], kept: list[Node]) -> None:
        graph = self.graph
        moved = [n.id for n in kept if n.id in graph and n.scope != graph[n.id].scope]
        around = (e for node in moved for e in (*self.in_edges(node), *self.out_edges(node)))
        for edge in (*joined, *around):
            source, target = self[edge.source], self[edge.target]
            if not edge.carries_data:
                continue
            if source.kind in (Kind.OUTPUT, Kind.FUNCTION) or edge.source_port >= len(
                source.outputs
            ):
                raise EditError(f"{source.label} has no output {edge.source_port}")
            if source.scope not in self._visible(target.scope):
                where = "outside its body" if source.scope is None else "in a body"
                raise EditError(f"{target.label} cannot read {source.label}, which is {where}")

    def _visible(self, scope: Scope | None) -> Iterator[Scope | None]:
        while scope is not None:
            yield scope
            if self[scope.owner].isolated:
                return
            scope = self[scope.owner].scope
        yield None

    def _check_cycles(self, joined: list[Edge]) -> None:
        """A new cycle holds a new edge, and dips no lower than the lowest such edge's reader."""
        graph, levels = self.graph, self.graph.levels
        floor = min((levels[e.target] for e in joined if e.target in graph), default=None)
        finished = self._upstream_of_all({e.target for e in joined if e.target in graph})

        def sources(node: int) -> Iterator[int]:
            for edge in self.in_edges(node):
                old = edge.source in graph
                too_low = old and (floor is None or levels[edge.source] < floor)
                if not too_low and not self[edge.source].closes_loop:
                    yield edge.source

        for start in dict.fromkeys(edge.source for edge in joined):
            if start in finished or (start in graph and (floor is None or levels[start] < floor)):
                continue
            path = {start: sources(start)}
            while path:
                node = next(reversed(path))
                source = next(path[node], None)
                if source is None:
                    finished.add(path.popitem()[0])
                elif source in path:
                    raise EditError(f"the change would make {self[source].label} read itself")
                elif source not in finished:
                    path[source] = sources(source)

    def _upstream_of_all(self, readers: set[int]) -> set[int]:
        """Old nodes that led to each of these by edges that are cut, so none leads back to them.

        Levels cannot tell that where many steps at one place have left the nodes level.
        """
        graph = self.graph
        if not readers or graph.may_have_cycles:
            return set()
        fed_by: defaultdict[int, set[int]] = defaultdict(set)
        for edge in self.cut_edges:
            if not graph[edge.source].closes_loop:
                fed_by[edge.target].add(edge.source)
        found = set.intersection(*(fed_by[reader] for reader in readers))
        stack = list(found)
        while stack:
            stack += (fresh := fed_by[stack.pop()] - found)
            found |= fresh
        return found
