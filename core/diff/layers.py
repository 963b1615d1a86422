"""Cuts a change of number format into layers, where each would be invalid without the next."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects import definition_of
from passlens.core.dialects.hints import hints
from passlens.core.diff.parts import Part, Parts
from passlens.core.diff.rewiring import rewirings
from passlens.core.errors import UsageError
from passlens.core.graph import DType, Kind, Value

if TYPE_CHECKING:
    from passlens.core.dialects.quantisation import Encoding

_SHORTEST_WEIGHT = 2


@dataclass(frozen=True)
class Crossing:
    """A tensor that a layer gives in another `dtype`, or as integers in an `encoding`."""

    was: Value
    now: Value
    dtype: DType | None = None
    encoding: Encoding | None = None


@dataclass(frozen=True)
class Layer:
    """`lead` is the old node that it is named for."""

    parts: list[Part]
    crossings: tuple[Crossing, ...] = ()
    lead: int | None = None


class Layering:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._pairing = parts, parts.pairing
        self._before, self._after = parts.pairing.old.graph, parts.pairing.new.graph
        self._dialect = definition_of(self._after.info.format)

    def cut(self, own: list[Part]) -> list[Layer]:
        """A layer begins at each fused integer op, or each node whose weights take another type.

        The group stays whole if more than the format changes, or the dialect cannot convert back.
        """
        if not self._may_differ_in_format:
            return [Layer(own)]
        nodes, old_of = dict.fromkeys(part.node for part in own), self._pairing.old_of
        retyped = {n: old_of[n] for n in nodes if n in old_of and self._has_retyped_weights(n)}
        if len(retyped) > 1 and self._is_flat(nodes):
            heads, crossings = retyped, self._casts(nodes)
        elif len(fused := [n for n in nodes if self._is_fused(n)]) > 1 and self._is_flat(nodes):
            heads, crossings = self._leads(fused), self._encodings(nodes, fused)
        else:
            return [Layer(own)]
        if crossings is None or not heads:
            return [Layer(own)]
        numbers = self._numbered(nodes, heads)
        leads = {numbers[node]: lead for node, lead in heads.items()}
        layers = [Layer([], (), leads.get(at)) for at in range(max(numbers.values()) + 1)]
        for part in own:
            layers[numbers[part.node]].parts.append(part)
        for each in crossings:
            layer = layers[at := numbers[each.now.node]]
            layers[at] = replace(layer, crossings=(*layer.crossings, each))
        return layers

    @cached_property
    def _may_differ_in_format(self) -> bool:
        """Whether the constants that go and come have two float types, or a narrow type comes."""
        pairing = self._pairing
        old, new = (
            {data.dtype for n in side.order if n not in paired and (data := side.graph[n].data)}
            for side, paired in ((pairing.old, pairing.new_of), (pairing.new, pairing.old_of))
        )
        floats = ({t for t in types if t is not None and "float" in t.name} for types in (old, new))
        return len(set().union(*floats)) > 1 or any(t is not None and t.itemsize <= 2 for t in new)

    def _numbered(self, nodes: Collection[int], heads: Collection[int]) -> dict[int, int]:
        """An old node joins the latest layer that it reads.

        A new one, or one that only prepares a weight, joins that of its first reader.
        """
        after, old_of = self._after, self._pairing.old_of
        order = sorted(nodes, key=self._places.__getitem__)
        layer: dict[int, int] = {}
        count = 0
        joining = {n for n in order if n not in heads and (n not in old_of or self._prepares(n))}
        for node in order:
            above = max((layer.get(source, -1) for source in after.predecessors(node)), default=-1)
            if node in heads or (above < 0 and node not in joining):
                above, count = count, count + 1
            layer[node] = above
        for node in reversed(order):
            if node in joining:
                readers = (layer[reader] for reader in after.successors(node) if reader in nodes)
                layer[node] = min(readers, default=max(layer[node], 0))
        return layer

    def _prepares(self, new: int) -> bool:
        after = self._after
        return all(after[source].kind is Kind.CONSTANT for source in after.predecessors(new))

    @cached_property
    def _places(self) -> dict[int, int]:
        return {node: at for at, node in enumerate(self._pairing.new.order)}

    def _is_flat(self, nodes: Collection[int]) -> bool:
        after = self._after
        return not any(after[n].scope or after[n].closes_loop or after.owned_by(n) for n in nodes)

    def _has_retyped_weights(self, new: int) -> bool:
        pairing, retyped = self._pairing, False
        for _, was, now in rewirings(pairing, new):
            if was is None or now is None:
                return False
            source = self._before[was.node]
            old, other = source.data, self._after[now.node].data
            if old is not None and other is not None:
                retyped |= _is_other_float(old.dtype, other.dtype) and old.size >= _SHORTEST_WEIGHT
            elif was.node not in pairing.new_of and source.op not in hints(source).conversions:
                return False  # what stood here was folded into a node above
        return retyped and not self._prepares(new)

    def _results(self, nodes: Collection[int]) -> list[tuple[Value, Value]]:
        """The tensors of the altered nodes that were read, before and after."""
        return [
            (Value(old, port), Value(node, port))
            for node in sorted(self._parts.altered.intersection(nodes))
            for old in [self._pairing.old_of[node]]
            for port in {e.source_port for e in self._before.out_edges(old) if e.carries_data}
        ]

    def _casts(self, nodes: Collection[int]) -> list[Crossing] | None:
        found = []
        for was, now in self._results(nodes):
            if now.port >= len(self._after[now.node].outputs):
                return None
            old, new = self._parts.facts[0](was), self._parts.facts[1](now)
            if old.dtype is None or new.dtype is None:
                return None
            if replace(old, dtype=new.dtype, data=None, symbolic=None).contradicts(new):
                return None
            if old.dtype != new.dtype:
                cast = self._dialect.builder.cast(new.dtype, old.dtype)
                if cast is None or not _is_other_float(old.dtype, new.dtype):
                    return None
                found.append(Crossing(was, now, new.dtype))
        return found

    def _is_fused(self, new: int) -> bool:
        node = self._after[new]
        if new in self._pairing.old_of or node.kind is not Kind.OP:
            return False
        operation = self._dialect.quantisation.operation(self._after, node)
        return len(operation.ports) < len(self._after.inputs(new)) and not operation.tail

    def _leads(self, fused: list[int]) -> dict[int, int]:
        """Empty unless each stands for an op that goes."""
        leads = {node: self._integers[1].get(node, -1) for node in fused}
        are_gone = all(n in self._before and n not in self._pairing.new_of for n in leads.values())
        return leads if are_gone else {}

    def _encodings(self, nodes: Collection[int], fused: list[int]) -> list[Crossing] | None:
        stored = self._integers[0]
        found = [stored.get(Value(node)) for node in fused]
        for was, now in self._results(nodes):
            found.append(each if (each := stored.get(now)) and each.was == was else None)
        if None in found or self._dialect.builder.dequantiser() is None:
            return None
        return [each for each in found if each]

    @cached_property
    def _integers(self) -> tuple[dict[Value, Crossing], dict[int, int]]:
        """The new tensors that hold quantised numbers, and the old op that each new op replaces."""
        from passlens.core.accuracy.pairing import pair

        try:
            counterparts = pair(self._before, self._after).counterparts
        except UsageError:
            return {}, {}
        stored = {
            each.after: Crossing(each.before, each.after, encoding=each.encoding)
            for counterpart in counterparts
            for each in counterpart.results
            if each.is_stored and each.encoding and each.encoding.axis is None
        }
        for counterpart in counterparts:  # a result that only its own dequantiser reads
            for each in counterpart.results:
                if each.encoding and each.encoding.axis is None and not each.is_stored:
                    head = Value(counterpart.head)
                    stored.setdefault(head, Crossing(each.before, head, encoding=each.encoding))
        return stored, {each.head: each.lead for each in counterparts}


def _is_other_float(was: DType | None, now: DType | None) -> bool:
    return was != now and all(t is not None and "float" in t.name for t in (was, now))
