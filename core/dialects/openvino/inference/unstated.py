"""Shapes as they follow from the model's inputs alone.

OpenVINO ignores the sizes that a file states on its layers' ports, so they may be stale.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from passlens.core.dialects.openvino.inference import infer
from passlens.core.graph import UNKNOWN, Fact, Kind, Output
from passlens.core.graph.dims import anonymous
from passlens.core.inference.call import Call, InferenceError, Inferred
from passlens.core.rewrite import ValueView

_MAX_DEPTH = 48


def worked_out(goal: ValueView) -> Fact:
    """Far ancestors count as unknown, which keeps the cost off the graph's size."""
    found: dict[ValueView, Fact] = {}

    def fact(value: ValueView, depth: int) -> Fact:
        node = value.producer
        if node.kind is not Kind.OP or node.dialect != goal.producer.graph.format:
            return value.fact
        if value not in found:
            inferred = Inferred()
            if depth < _MAX_DEPTH:
                inputs = [fact(each, depth + 1) if each else None for each in node.inputs]
                types = tuple(Output(stated=Fact(output.dtype)) for output in node.outputs)
                call = Call(replace(node.record, outputs=types), inputs, node.graph.info)
                with suppress(InferenceError):
                    inferred = infer(call)
            found[value] = _with_symbols(value, inferred.output(value.port))
        return found[value]

    return fact(goal, 0)


def _with_symbols(value: ValueView, fact: Fact) -> Fact:
    """Each unknown size gets its own symbol, so that it equals only its copies."""
    if fact.shape is None or UNKNOWN not in fact.shape:
        return fact
    place = f"unstated {value.producer.id}.{value.port}"
    sizes = enumerate(fact.shape)
    named = (anonymous(f"{place}.{axis};") if size == UNKNOWN else size for axis, size in sizes)
    return Fact.of(fact.dtype, named)
