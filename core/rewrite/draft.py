"""A change under construction, and the checks that it must pass to become a delta."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from passlens.core.errors import EditError
from passlens.core.graph import (
    BODY,
    CONTROL,
    Delta,
    Dialect,
    Edge,
    Graph,
    Kind,
    ModelInfo,
    Node,
    Scope,
)
from passlens.core.rewrite.outcome import refuse

_BRANCHES = ("Switch", "RefSwitch")
_MERGES = ("Merge", "RefMerge")
_GATES = (*_BRANCHES, *_MERGES, "Enter", "RefEnter", "Exit", "RefExit")
_MAX_BYPASSED = 256  # far more than a pattern spans; it keeps a step's cost off the graph's size


class Draft:
    """The graph as it would be, laid over the graph as it is."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.info: ModelInfo = graph.info
        self.nodes: dict[int, Node] = {}  # new and changed
        self.doomed: list[int] = []
        self.lasting: tuple[Kind, ...] = (Kind.INPUT, Kind.OUTPUT)  # these stay, even unread
        self._gone: dict[int, None] = {}
        self._in_branch: set[int] = set()
        self._cut: dict[Edge, None] = {}
        self._joined_in: defaultdict[int, dict[Edge, None]] = defaultdict(dict)
        self._joined_out: defaultdict[int, dict[Edge, None]] = defaultdict(dict)

    def __getitem__(self, node: int) -> Node:
        return self.nodes.get(node) or self.graph[node]

    def in_edges(self, node: int) -> Iterator[Edge]:
        if node in self.graph:
            yield from (edge for edge in self.graph.in_edges(node) if edge not in self._cut)
        yield from self._joined_in.get(node, ())

    def out_edges(self, node: int) -> Iterator[Edge]:
        if node in self.graph:
            yield from (edge for edge in self.graph.out_edges(node) if edge not in self._cut)
        yield from self._joined_out.get(node, ())

    def join(self, edge: Edge) -> None:
        if edge in self._cut:
            del self._cut[edge]
        elif not self.graph.has_edge(edge):
            self._joined_in[edge.target][edge] = self._joined_out[edge.source][edge] = None

    def cut(self, edge: Edge) -> None:
        if edge in self._joined_in.get(edge.target, ()):
            del self._joined_in[edge.target][edge], self._joined_out[edge.source][edge]
        else:
            self._cut[edge] = None

    def finish(self) -> Delta:
        """Remove what the change leaves unread, and reject it whole if the rest is invalid."""
        graph = self.graph
        fresh = [node for node in self.nodes if node not in graph]
        self._sweep([*fresh, *(edge.source for edge in self._cut)], set(self.doomed))
        if graph.info.format is Dialect.TENSORFLOW:
            self._keep_conditions()
        for node in self.doomed:
            if node not in self._gone:
                reader = self[next(self.out_edges(node)).target]
                raise EditError(f"{self[node].label} cannot go, as {reader.label} still reads it")
        joined = [edge for edges in self._joined_in.values() for edge in edges]
        kept = [node for node in self.nodes.values() if node.id not in self._gone]
        self._check_scopes(joined, kept)
        self._check_cycles(joined)
        changed = ((graph[node.id], node) for node in kept if node.id in graph)
        return Delta(
            removed=tuple(graph[node] for node in sorted(self._gone) if node in graph),
            added=tuple(node for node in kept if node.id not in graph),
            changed=tuple((before, after) for before, after in changed if before != after),
            removed_edges=tuple(sorted(self._cut)),
            added_edges=tuple(sorted(joined)),
            info=None if self.info == graph.info else (graph.info, self.info),
        )

    def _sweep(self, suspects: list[int], doomed: set[int]) -> None:
        suspects += doomed
        heirs: list[int] | None = None
        while suspects:
            node = suspects.pop()
            if node in self._gone or next(self.out_edges(node), None) is not None:
                continue
            if self[node].kind in self.lasting and node not in doomed:
                continue
            if self._only_fed_merges(node):
                self._in_branch.add(node)
            for member in self._with_bodies(node):
                self._gone[member] = None
                for edge in list(self.in_edges(member)):
                    self.cut(edge)
                    suspects.append(edge.source)
                    if edge.target_port == CONTROL and node not in self._in_branch:
                        heirs = self._heirs() if heirs is None else heirs
                        self._bequeath(edge.source, heirs)

    def _only_fed_merges(self, node: int) -> bool:
        """A branch that goes with its Merge takes its conditions along, or they would stop all."""
        edges = list(self.graph.out_edges(node)) if node in self.graph else []
        return bool(edges) and all(
            edge.target in self._in_branch
            or (edge.carries_data and edge.target in self._gone and self[edge.target].op in _MERGES)
            for edge in edges
        )

    def _with_bodies(self, owner: int) -> list[int]:
        family = [owner]
        for node in family:
            members = [self[member] for member in self.graph.owned_by(node)]
            if node not in self.graph and any(e.target_port == BODY for e in self.in_edges(node)):
                members = list(self.nodes.values())
            family += [m.id for m in members if m.scope is not None and m.scope.owner == node]
        return family

    def _heirs(self) -> list[int]:
        """The nodes that take over the work of those that go: the new ones, else the readers."""
        fed = [node for node, edges in self._joined_in.items() if edges]
        return [node for node in fed if node not in self.graph] or fed

    def _keep_conditions(self) -> None:
        """A node that is bypassed, but stays for other readers, hands on its control edges too."""
        heirs = [heir for heir in self._heirs() if heir not in self._gone]
        rerouted = (edge.source for edge in self._cut if edge.target not in self._gone)
        if not heirs or any(self[node].op in _GATES for node in rerouted):
            return  # a rule that reroutes a Switch or a Merge itself means to change the flow
        for node in self._gone:
            if self[node].op in _GATES and node not in self.doomed:
                refuse(f"it would remove {self[node].label}, which is part of a branch or a loop")
        fed = (node for node, edges in self._joined_in.items() if edges and node in self.graph)
        seen = {edge.value for node in {*heirs, *fed} for edge in self.in_edges(node)}
        bypassed = deque(edge.value for edge in self._cut if edge.carries_data)
        prerequisites: dict[int, None] = {}
        limit = len(seen) + _MAX_BYPASSED
        while bypassed and len(seen) < limit:
            value = bypassed.popleft()
            if value in seen or value.node in self._gone:
                continue
            seen.add(value)
            source = self[value.node]
            if source.op in _BRANCHES:
                refuse(f"the result would no longer depend on the branch taken at {source.label}")
            for edge in () if source.op in _GATES else self.in_edges(source.id):
                if edge.carries_data:
                    bypassed.append(edge.value)
                else:
                    prerequisites[edge.source] = None
        for prerequisite in prerequisites:
            self._bequeath(prerequisite, heirs)

    def _bequeath(self, prerequisite: int, heirs: Iterable[int]) -> None:
        """What had to run before a removed node must still run before its work is used."""
        for heir in heirs:
            if heir in self._gone or heir == prerequisite:
                continue
            if self[heir].op == "Merge":
                refuse(f"the control edge from {self[prerequisite].label} cannot move to a Merge")
            self.join(Edge(prerequisite, CONTROL, heir, CONTROL))

    def _check_scopes(self, joined: list[Edge], kept: list[Node]) -> None:
        graph = self.graph
        moved = [n.id for n in kept if n.id in graph and n.scope != graph[n.id].scope]
        around = (e for node in moved for e in (*self.in_edges(node), *self.out_edges(node)))
        for edge in (*joined, *around):
            source, target = self[edge.source], self[edge.target]
            if not edge.carries_data:
                continue
            if source.kind is Kind.OUTPUT or edge.source_port >= len(source.outputs):
                raise EditError(f"{source.label} has no output {edge.source_port}")
            if source.scope is not None and source.scope not in self._enclosing(target.scope):
                raise EditError(f"{target.label} cannot read {source.label}, which is in a body")

    def _enclosing(self, scope: Scope | None) -> Iterator[Scope]:
        while scope is not None:
            yield scope
            scope = self[scope.owner].scope

    def _check_cycles(self, joined: list[Edge]) -> None:
        """A new cycle holds a new edge, and dips no lower than the lowest such edge's reader."""
        graph, levels = self.graph, self.graph.levels
        floor = min((levels[e.target] for e in joined if e.target in graph), default=None)
        finished: set[int] = set()

        def sources(node: int) -> Iterator[int]:
            for edge in self.in_edges(node):
                old = edge.source in graph
                too_low = old and (floor is None or levels[edge.source] < floor)
                if not too_low and not self[edge.source].closes_loop:
                    yield edge.source

        for start in dict.fromkeys(edge.source for edge in joined):
            if start in graph and (floor is None or levels[start] < floor):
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
