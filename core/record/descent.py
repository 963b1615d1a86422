"""Splits the rebuilding of a graph into a step for each old node, by where new ones came from.

The diff cannot do that where neighbours all change, as they do when a model is decomposed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from passlens.core.graph import CONTROL, Delta, Edge, Graph, Kind, Node, Scope, Value, topological
from passlens.core.graph.bodies import with_bodies


class Piece(NamedTuple):
    """`nodes` are the old ones that it replaces, and `names` those of the new ones."""

    delta: Delta
    nodes: tuple[int, ...] = ()
    names: tuple[str, ...] = ()


class Descent:
    """Each piece must be applied to `graph` before the next is asked for.

    `origins` has, by a new node's name, the old one's. `ids` ends up with the id in `graph` of
    every node of `target`. The two already agree on the ids of what is no operation.
    """

    def __init__(self, graph: Graph, target: Graph, origins: Mapping[str, str]) -> None:
        self._graph, self._target = graph, target
        ends = (n for n in target if n.scope is None and n.kind is not Kind.OP and n.id in graph)
        self.ids = {node.id: node.id for node in ends}
        self._turns = {node: turn for turn, node in enumerate(topological(target))}
        self._heirs: defaultdict[str, list[Node]] = defaultdict(list)
        for node in _operations(target):
            self._heirs[origins.get(node.name, "")].append(node)

    def pieces(self, ordered: Callable[[Delta], Delta]) -> Iterator[Piece]:
        """`ordered` gives a delta its control edges."""
        for node in _operations(self._graph):
            heirs = [each for each in self._heirs[node.name] if each.id not in self.ids]
            if node.id not in self._graph or not heirs:
                continue
            if same := next((each for each in heirs if self._is_same(node, each)), None):
                self.ids[same.id] = node.id
            elif piece := self._replacing(node, heirs):
                yield piece._replace(delta=ordered(piece.delta))
        if rest := self._rest():
            yield Piece(rest)

    def _is_same(self, old: Node, new: Node) -> bool:
        def essence(node: Node) -> object:
            return node.full_op, node.version, node.attrs, len(node.outputs)

        inputs = [
            v and Value(self.ids.get(v.node, -1), v.port) for v in self._target.inputs(new.id)
        ]
        is_wired_alike = inputs == list(self._graph.inputs(old.id))
        return is_wired_alike and not old.isolated and essence(old) == essence(new)

    def _replacing(self, old: Node, heirs: list[Node]) -> Piece | None:
        """None if the results do not pair off. The node then goes when its readers do."""
        graph, own = self._graph, {heir.id for heir in heirs}
        reads = [edge for edge in graph.out_edges(old.id) if edge.carries_data]
        ports = sorted({edge.source_port for edge in reads})
        leaving = (e for heir in heirs for e in self._target.out_edges(heir.id) if e.carries_data)
        results = sorted(
            {edge.value for edge in leaving if edge.target not in own},
            key=lambda value: (self._turns[value.node], value.port),
        )
        if not ports or len(ports) != len(results):
            return None
        coming = self._with_sources(own)
        self.ids |= {node: at for at, node in enumerate(coming, graph.next_id)}
        made = [self._edge(e) for n in coming for e in self._target.in_edges(n) if _is_real(e)]
        for edge in reads:
            result = results[ports.index(edge.source_port)]
            made.append(edge._replace(source=self.ids[result.node], source_port=result.port))
        going = self._with_unread(old.id, {edge.source for edge in made})
        cut = {*reads, *(edge for node in going for edge in graph.in_edges(node))}
        freed = {output.name for node in going for output in graph[node].outputs}
        freed |= {graph[node].name for node in going}
        added = (self._adopted(self._target[node], old.order, freed) for node in coming)
        removed = tuple(graph[node] for node in going)
        delta = Delta(removed, tuple(added), (), tuple(sorted(cut)), tuple(sorted(made)))
        nodes = (n.id for n in removed if n.kind is Kind.OP and n.scope is None)
        return Piece(delta, tuple(nodes), tuple(heir.name for heir in heirs))

    def _with_sources(self, heirs: Iterable[int]) -> list[int]:
        found, waiting = set(), list(heirs)
        while waiting:
            if (node := waiting.pop()) not in found and node not in self.ids:
                found.add(node)
                waiting += (value.node for value in self._target.inputs(node) if value)
        return with_bodies(self._target, sorted(found, key=self._turns.__getitem__))

    def _with_unread(self, first: int, still_read: set[int]) -> list[int]:
        graph, going, kept = self._graph, [first], still_read.union(self.ids.values())
        for node in going:
            for source in dict.fromkeys(value.node for value in graph.inputs(node) if value):
                readers = {edge.target for edge in graph.out_edges(source) if edge.carries_data}
                if source not in kept and source not in going and readers <= set(going):
                    going += [source] * (graph[source].kind is not Kind.INPUT)
        return with_bodies(graph, going)

    def _adopted(self, node: Node, order: int, freed: set[str]) -> Node:
        """A name that an old node still has is taken in the last step."""

        def free(name: str) -> str:
            return f"{name}~new" if self._graph.name_count(name) and name not in freed else name

        if node.scope is not None:
            return self._moved(node)
        outputs = tuple(replace(output, name=free(output.name)) for output in node.outputs)
        return replace(self._moved(node), name=free(node.name), outputs=outputs, order=order)

    def _moved(self, node: Node) -> Node:
        scope = node.scope and Scope(self.ids[node.scope.owner], node.scope.name)
        return replace(node, id=self.ids[node.id], scope=scope)

    def _edge(self, edge: Edge) -> Edge:
        return edge._replace(source=self.ids[edge.source], target=self.ids[edge.target])

    def _rest(self) -> Delta:
        graph, target = self._graph, self._target
        kept = dict(self.ids)
        fresh = [node for node in target if node.id not in kept]
        self.ids |= {node.id: at for at, node in enumerate(fresh, graph.next_id)}
        pairs = ((graph[at], self._moved(target[node])) for node, at in kept.items())
        changed = [
            (old, replace(new, order=old.order))
            for old, new in pairs
            if _names(old) != _names(new) or old.data != new.data
        ]
        staying, edges = set(kept.values()), set(map(self._edge, target.edges()))
        return Delta(
            tuple(node for node in graph if node.id not in staying),
            tuple(map(self._moved, fresh)),
            tuple(changed),
            tuple(sorted(set(graph.edges()) - edges)),
            tuple(sorted(edges - set(graph.edges()))),
        )


def _operations(graph: Graph) -> list[Node]:
    nodes = map(graph.__getitem__, topological(graph))
    return [node for node in nodes if node.kind is Kind.OP and node.scope is None]


def _is_real(edge: Edge) -> bool:
    return edge.target_port != CONTROL


def _names(node: Node) -> list[str]:
    return [node.name, *(output.name for output in node.outputs)]
