"""Takes a change of float type a layer at a time, with casts where the two types meet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from passlens.core.dialects import definition_of
from passlens.core.dialects.hints import hints
from passlens.core.diff.parts import Part, Parts
from passlens.core.diff.rewiring import rewirings
from passlens.core.graph import Delta, DType, Edge, Node, Output, Value

_SHORTEST_WEIGHT = 2


def layers_of(parts: Parts, own: list[Part]) -> list[list[Part]]:
    """Cut a group of parts before each node whose weights take another type.

    It stays whole if more than types change in it, or if the dialect has no cast to offer.
    """
    pairing, after = parts.pairing, parts.pairing.new.graph
    nodes = dict.fromkeys(part.node for part in own)
    heads = {node for node in nodes if node in pairing.old_of and _starts_layer(parts, node)}
    if len(heads) < 2 or not _can_be_cut(parts, nodes):
        return [own]
    layer: dict[int, int] = {}
    count = 0
    for node in (node for node in pairing.new.order if node in nodes):
        above = max((layer.get(source, -1) for source in after.predecessors(node)), default=-1)
        if node in heads or (above < 0 and node in pairing.old_of):
            above, count = count, count + 1
        layer[node] = above
    for node in reversed(pairing.new.order):
        if node in nodes and node not in pairing.old_of:  # it comes with its first reader
            readers = (layer[reader] for reader in after.successors(node) if reader in nodes)
            layer[node] = min(readers, default=max(layer[node], 0))
    found: list[list[Part]] = [[] for _ in range(count)]
    for part in own:
        found[layer[part.node]].append(part)
    return found


def _starts_layer(parts: Parts, new: int) -> bool:
    pairing, retyped = parts.pairing, False
    before, after = pairing.old.graph, pairing.new.graph
    for _, was, now in rewirings(pairing, new):
        if was is None or now is None:
            return False
        source = before[was.node]
        old, other = source.data, after[now.node].data
        if old is not None and other is not None:
            retyped |= _is_other_float(old.dtype, other.dtype) and old.size >= _SHORTEST_WEIGHT
        elif was.node not in pairing.new_of and source.op not in hints(source).conversions:
            return False  # what stood here was folded into a node above
    return retyped


def _is_other_float(was: DType | None, now: DType | None) -> bool:
    return was != now and all(t is not None and "float" in t.name for t in (was, now))


def _can_be_cut(parts: Parts, nodes: Collection[int]) -> bool:
    pairing, after = parts.pairing, parts.pairing.new.graph
    if any(after[n].scope or after[n].closes_loop or after.owned_by(n) for n in nodes):
        return False
    builder = definition_of(after.info.format).builder
    for node in parts.altered.intersection(nodes):
        old = pairing.old_of[node]
        if len(after[node].outputs) != len(pairing.old.graph[old].outputs):
            return False
        for port in {e.source_port for e in pairing.old.graph.out_edges(old) if e.carries_data}:
            was, now = parts.facts[0](Value(old, port)), parts.facts[1](Value(node, port))
            if was.dtype is None or now.dtype is None:
                return False
            if replace(was, dtype=now.dtype, data=None, symbolic=None).contradicts(now):
                return False
            if was.dtype != now.dtype and not (
                _is_other_float(was.dtype, now.dtype) and builder.cast(now.dtype, was.dtype)
            ):
                return False
    return True


class Bridges:
    """Casts that give the layers still to come their old type. Each goes with its last reader."""

    def __init__(self, parts: Parts, next_id: int) -> None:
        self._parts, self._next_id = parts, next_id
        self._casts: dict[Value, tuple[Node, set[Edge]]] = {}
        self._cut: set[Edge] = set()

    def around(self, delta: Delta, layer: list[Part], last: bool) -> Delta:
        """Give it each delta in turn. A layer's reads from behind the casts, and adds its own."""
        self._cut.update(delta.removed_edges)
        if not (layer or self._casts):
            return delta
        pairing, cut = self._parts.pairing, self._cut
        done = {pairing.old_of[part.node] for part in layer if part.node in pairing.old_of}
        deltas = [self._lifted(lambda edge: last or edge.target in done or edge in cut), delta]
        waiting: defaultdict[Value, set[Edge]] = defaultdict(set)
        for node in () if last else sorted(done):
            for edge in pairing.old.graph.out_edges(node):
                if edge.carries_data and edge.target not in done and edge not in cut:
                    waiting[edge.value].add(edge)
        for value, edges in waiting.items():
            was = self._parts.facts[0](value).dtype
            now = self._parts.facts[1](Value(pairing.new_of[value.node], value.port)).dtype
            if was is not None and now is not None and was != now:
                deltas.append(self._laid(value, edges, now, was))
        return Delta.composed(deltas)

    def _laid(self, value: Value, edges: set[Edge], source: DType, target: DType) -> Delta:
        pairing = self._parts.pairing
        before, after = pairing.old.graph, pairing.new.graph
        made = definition_of(before.info.format).builder.cast(source, target)
        assert made is not None
        name = f"{before[value.node].label}_{value.port}_as_{target}".replace("_0_as_", "_as_")
        while before.name_count(name) or after.name_count(name):
            name += "_"
        was = before[value.node].outputs[value.port]
        outputs = (Output(name if was.name else "", was.stated),)
        order = before[value.node].order
        cast = replace(made, id=self._next_id, name=name, outputs=outputs, order=order)
        self._next_id += 1
        self._casts[value] = cast, edges
        joined = (Edge(*value, cast.id, 0), *(_behind(cast, edge) for edge in edges))
        return Delta(added=(cast,), removed_edges=tuple(edges), added_edges=joined)

    def _lifted(self, is_due: Callable[[Edge], bool]) -> Delta:
        removed, cut, joined = [], list[Edge](), list[Edge]()
        for value, (cast, edges) in list(self._casts.items()):
            due = set(filter(is_due, edges))
            edges -= due
            cut += (_behind(cast, edge) for edge in due)
            joined += due
            if not edges:
                del self._casts[value]
                removed.append(cast)
                cut.append(Edge(*value, cast.id, 0))
        return Delta(tuple(removed), removed_edges=tuple(cut), added_edges=tuple(joined))


def _behind(cast: Node, edge: Edge) -> Edge:
    return Edge(cast.id, 0, edge.target, edge.target_port)
