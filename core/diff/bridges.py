"""Casts and dequantisers that keep a graph valid between the layers of a change of format."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.diff.layers import Crossing, Layer
from passlens.core.diff.parts import Parts
from passlens.core.diff.rehearsal import Rehearsal
from passlens.core.graph import Array, Delta, Edge, Kind, Node, Output, Tensor, Value


@dataclass(frozen=True)
class _Bridge:
    """`built` adds it, with its converter first. `carried` are the old edges that it stands in."""

    built: Delta
    carried: set[Edge]

    def behind(self, edge: Edge) -> Edge:
        return Edge(self.built.added[0].id, 0, edge.target, edge.target_port)


class Bridges:
    """Gives the layers still to come their tensors in the old form, for as long as they read them.

    The rehearsal knows nothing of this, so each of its deltas must pass through `around` in turn.
    """

    def __init__(self, parts: Parts, rehearsal: Rehearsal) -> None:
        self._parts, self._rehearsal, self._ids = parts, rehearsal, count(rehearsal.next_id)
        self._before, self._after = parts.pairing.old.graph, parts.pairing.new.graph
        self._builder = definition_of(self._before.info.format).builder
        self._bridges: dict[Value, _Bridge] = {}
        self._cut: set[Edge] = set()
        self._gone: set[int] = set()

    def around(self, delta: Delta, layers: list[Layer], ends_series: bool) -> Delta:
        if self._gone:
            removed = tuple(node for node in delta.removed if node.id not in self._gone)
            edges = tuple(edge for edge in delta.removed_edges if edge.target not in self._gone)
            delta = replace(delta, removed=removed, removed_edges=edges)
        cut, old_of, stays = self._cut, self._parts.pairing.old_of, self._parts.pairing.new_of
        cut.update(delta.removed_edges)
        if not (layers or self._bridges):
            return delta
        done = {old_of[p.node] for layer in layers for p in layer.parts if p.node in old_of}

        def is_due(edge: Edge) -> bool:
            return edge in cut or (edge.source in stays and (ends_series or edge.target in done))

        deltas = [self._lifted(is_due), delta]
        crossings = [each for layer in layers for each in layer.crossings]
        for each in crossings:
            if waiting := {e for e in self._before.readers(each.was) if not is_due(e)}:
                deltas.append(self._laid(each, waiting))
        deltas += self._swept(each.was.node for each in crossings)
        return Delta.composed(deltas)

    def _laid(self, crossing: Crossing, edges: set[Edge]) -> Delta:
        was, old = crossing.was, self._before[crossing.was.node]
        operands: list[Node] = []
        if (encoding := crossing.encoding) is not None:
            made, suffix = self._builder.dequantiser(), "dequantised"
            codes = np.min_scalar_type(int(encoding.least or encoding.most))
            zero = encoding.zero_point.reshape(()).astype(codes)
            operands.append(self._constant(old, "scale", encoding.scale.reshape(())))
            operands.append(self._constant(old, "zero_point", zero))
        else:
            target = self._parts.facts[0](was).dtype
            assert crossing.dtype is not None
            assert target is not None
            made, suffix = self._builder.cast(crossing.dtype, target), f"as_{target}"
        assert made is not None
        name = self._unused(old, f"{was.port}_{suffix}" if was.port else suffix)
        output = Output(name if old.outputs[was.port].name else "", old.outputs[was.port].stated)
        node = replace(made, id=next(self._ids), name=name, outputs=(output,), order=old.order)
        source = Value(self._rehearsal.id_of(crossing.now.node), crossing.now.port)
        reads = enumerate((source, *(Value(each.id) for each in operands)))
        joined = tuple(Edge(*value, node.id, port) for port, value in reads)
        bridge = self._bridges[was] = _Bridge(Delta((), (node, *operands), (), (), joined), edges)
        joined += tuple(map(bridge.behind, edges))
        return replace(bridge.built, removed_edges=tuple(edges), added_edges=joined)

    def _constant(self, beside: Node, role: str, values: Array) -> Node:
        """It is spelled like any of the new graph's."""
        like, data = self._after.of_kind(Kind.CONSTANT)[0], Tensor.of(values)
        name, attrs = (
            self._unused(beside, f"{role}_meanwhile"),
            self._builder.constant_attrs(like, data),
        )
        node = Node(next(self._ids), like.op, like.dialect, name, Kind.CONSTANT, attrs)
        return replace(node, outputs=(Output(name),), order=beside.order, data=data)

    def _unused(self, beside: Node, suffix: str) -> str:
        name = f"{beside.label}_{suffix}"
        while self._before.name_count(name) or self._after.name_count(name):
            name += "_"
        return name

    def _lifted(self, is_due: Callable[[Edge], bool]) -> Delta:
        """Restores old edges, and removes the bridges that then carry none."""
        deltas = []
        for value, bridge in list(self._bridges.items()):
            due = tuple(filter(is_due, bridge.carried))
            bridge.carried.difference_update(due)
            deltas.append(Delta(removed_edges=tuple(map(bridge.behind, due)), added_edges=due))
            if not bridge.carried:
                deltas.append(self._bridges.pop(value).built.inverse())
        return Delta.composed(deltas)

    def _swept(self, replaced: Iterable[int]) -> list[Delta]:
        """Removes old nodes whose readers have all gone, or read a bridge."""
        before, deltas, waiting = self._before, [], list(replaced)
        for node in waiting:
            is_there = node in self._rehearsal.doomed and node not in self._gone
            if is_there and all(map(self._is_unused, before.out_edges(node))):
                edges = set(before.in_edges(node))
                self._gone.add(node)
                self._cut |= edges
                deltas.append(self._lifted(edges.__contains__))
                deltas.append(Delta((before[node],), removed_edges=tuple(edges)))
                waiting += before.predecessors(node)
        return deltas

    def _is_unused(self, edge: Edge) -> bool:
        bridge = self._bridges.get(edge.value)
        return edge in self._cut or (bridge is not None and edge in bridge.carried)
