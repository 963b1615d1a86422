"""Quantisers that only the new graph has. What they hand on stands for what they read."""

from __future__ import annotations

from passlens.core.dialects import definition_of
from passlens.core.dialects.quantisation import Conversion
from passlens.core.diff.pairing import Pairing
from passlens.core.graph import Kind, Node, Value

_MOST_ABSORBED = 8
_ROUNDING = Conversion.QUANTISE, Conversion.DYNAMIC, Conversion.FAKE
_TO_REAL = Conversion.DEQUANTISE, Conversion.FAKE


def quantisers_of(pairing: Pairing, now: Value) -> list[int]:
    """The new nodes that read a tensor in order to round it."""
    readers = (edge.target for edge in pairing.new.graph.readers(now) if edge.target_port == 0)
    return [node for node in readers if _new_conversion(pairing, node) in _ROUNDING]


def requantised(pairing: Pairing, was: Value, now: Value) -> Value | None:
    """The tensor of which `now` is a rounded copy, if that is `was` or a little above it.

    A quantiser's range often takes the place of a Relu or a Clip.
    """
    before, after = pairing.old.graph, pairing.new.graph
    if not is_dequantised(pairing, now):
        return None
    source = now
    for _ in range(_MOST_ABSORBED):
        if _new_conversion(pairing, source.node) in (*_ROUNDING, *_TO_REAL):
            source = next(iter(after.inputs(source.node)), None) or source
    if pairing.new.is_constant(source):
        return None
    above = [was]
    for value in above:
        if value == pairing.counterpart(source):
            return source
        if value.node not in pairing.new_of and len(above) < _MOST_ABSORBED:
            above += (v for v in before.inputs(value.node) if v and not pairing.old.is_constant(v))
    return None


def is_dequantised(pairing: Pairing, now: Value) -> bool:
    """Whether a tensor is what a new dequantiser gives."""
    return _new_conversion(pairing, now.node) in _TO_REAL


def conversion_of(node: Node) -> Conversion | None:
    if node.kind is not Kind.OP:
        return None
    return definition_of(node.dialect).quantisation.conversion(node)


def _new_conversion(pairing: Pairing, node: int) -> Conversion | None:
    return None if node in pairing.old_of else conversion_of(pairing.new.graph[node])
