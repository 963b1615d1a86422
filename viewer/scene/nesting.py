"""The tree of modules and bodies that a graph's nodes lie in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from typing import NamedTuple

from passlens.core.dialects.structure import Modules, common_modules, modules_of
from passlens.core.graph import Delta, Edge, Graph, Kind, Node, Scope
from passlens.viewer.scene.diagram import Diagram
from passlens.viewer.scene.geometry import FIRST_NEST

_MOST_PAIRS = 64


@dataclass(eq=False, slots=True)
class Nest:
    """A module, a name scope or a body. `size`, `ops` and `entries` cover all that is nested in it.

    `entries` are the edges that lead into it from outside.
    """

    id: int
    name: str
    parent: Nest | None = None
    body: Scope | None = None
    children: dict[str | Scope, Nest] = field(default_factory=dict)
    nodes: set[int] = field(default_factory=set)
    entries: set[Edge] = field(default_factory=set)
    size: int = 0
    ops: int = 0
    class_name: str = ""

    @property
    def can_fold(self) -> bool:
        """A box for one node, or for all that its parent holds, would only add a click."""
        if self.parent is None or not self.size:
            return False
        return self.body is not None or 1 < self.ops < self.parent.ops

    def outwards(self) -> Iterator[Nest]:
        nest: Nest | None = self
        while nest is not None:
            yield nest
            nest = nest.parent

    def inwards(self) -> list[Nest]:
        found = [self]
        for nest in found:
            found += nest.children.values()
        return found


class _Filed(NamedTuple):
    nest: Nest
    is_op: bool
    entries: list[tuple[Nest, Edge]]


class Nesting:
    """Holds the nodes that have boxes, which leaves out the constants shown in their readers."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._diagram = graph, Diagram(graph)
        self.root = Nest(FIRST_NEST, "")
        self.nests = {self.root.id: self.root}
        self._filed: dict[int, _Filed] = {}
        self._guessed: dict[int, Modules] = {}
        self._guess(node.id for node in graph)
        self._refile([node.id for node in graph])

    def nest_of(self, node: int) -> Nest | None:
        filed = self._filed.get(node)
        return filed.nest if filed else None

    def follow(self, deltas: Sequence[Delta]) -> dict[int, Nest | None]:
        """Catch up with the graph. Give the nodes that this concerns, with their former nests."""
        graph = self._graph
        nodes = {node for delta in deltas for node in delta.touched}
        nodes.update(e.source for d in deltas for e in (*d.removed_edges, *d.added_edges))
        self._guess(node for node in nodes if node in graph)
        for node in [node for node in nodes if node in graph]:
            if self._place(graph[node]) is not self.nest_of(node):
                nodes.update(graph.successors(node))
        former = {node: self.nest_of(node) for node in nodes}
        for node in nodes:
            self._unfile(node)
        self._refile([node for node in sorted(nodes) if node in graph])
        return former

    def _guess(self, nodes: Iterable[int]) -> None:
        """Put each op that has no module with its neighbours, once, so that steps never move it.

        It goes with its readers, unless that would take it out of a module that it comes back to.
        """
        graph = self._graph
        ops = (n for n in nodes if graph[n].kind is Kind.OP and n not in self._guessed)
        for node in reversed(graph.in_order(n for n in ops if modules_of(graph[n]) is None)):
            readers = self._places(node, graph.successors(node.id))
            sources = self._places(node, graph.predecessors(node.id))
            pairs = islice(product(sources, readers), _MOST_PAIRS)
            choices = (common_modules(readers or sources), *map(common_modules, pairs))
            self._guessed[node.id] = max(choices, key=len)

    def _places(self, beside: Node, nodes: Iterable[int]) -> list[Modules]:
        others = (self._graph[node] for node in nodes)
        alike = (n for n in others if n.scope == beside.scope and n.kind is not Kind.CONSTANT)
        return [place for place in dict.fromkeys(map(self._modules, alike)) if place is not None]

    def _modules(self, node: Node) -> Modules | None:
        if node.kind not in (Kind.OP, Kind.CONSTANT):
            return ()
        stated = modules_of(node)
        return self._guessed.get(node.id) if stated is None else stated

    def _refile(self, nodes: Sequence[int]) -> None:
        for node in nodes:
            if home := self._place(self._graph[node]):
                filed = self._filed[node] = _Filed(home, self._graph[node].kind is Kind.OP, [])
                home.nodes.add(node)
                for nest in home.outwards():
                    nest.size += 1
                    nest.ops += filed.is_op
        for node in nodes:
            if node in self._filed:
                self._note_entries(node, self._filed[node])

    def _note_entries(self, node: int, filed: _Filed) -> None:
        for edge in self._graph.in_edges(node):
            source = self.nest_of(edge.source)
            if source is None or source is filed.nest:
                continue
            shared = set(source.outwards())
            for nest in filed.nest.outwards():
                if nest in shared:
                    break
                nest.entries.add(edge)
                filed.entries.append((nest, edge))

    def _unfile(self, node: int) -> None:
        if filed := self._filed.pop(node, None):
            filed.nest.nodes.remove(node)
            for nest in filed.nest.outwards():
                nest.size -= 1
                nest.ops -= filed.is_op
            for nest, edge in filed.entries:
                nest.entries.discard(edge)

    def _place(self, node: Node) -> Nest | None:
        if self._diagram.is_folded(node.id):
            return None
        owners = [node]
        while scope := owners[-1].scope:
            owners.append(self._graph[scope.owner])
        nest = self.root
        for each in reversed(owners):
            if each.scope is not None:
                owner = self._graph[each.scope.owner]
                inner = "body" if owner.kind is Kind.FUNCTION else each.scope.name
                nest = self._child(nest, each.scope, f"{owner.label}/{inner}")
            for module in self._modules(each) or ():
                nest = nest.children.get(module.name) or self._child(nest, module.name, module.path)
                nest.class_name = nest.class_name or module.class_name
        return nest

    def _child(self, parent: Nest, key: str | Scope, name: str) -> Nest:
        if key not in parent.children:
            body = key if isinstance(key, Scope) else None
            nest = parent.children[key] = Nest(FIRST_NEST + len(self.nests), name, parent, body)
            self.nests[nest.id] = nest
        return parent.children[key]
