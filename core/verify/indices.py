"""Finds how large the integers of an input may be, from what they index."""

from __future__ import annotations

from collections.abc import Callable

from passlens.core.graph import NOTHING_KNOWN, Dim, Fact, Graph, Node, Value

_GATHERS = {"Gather", "GatherBlockQuantized", "GatherElements", "GatherV2"}
_KEEP_VALUES = {"Cast", "Convert", "Expand", "ExpandDims", "Flatten", "Identity", "Reshape"}
_KEEP_VALUES |= {"Slice", "Squeeze", "StridedSlice", "Tile", "Transpose", "Unsqueeze"}
_MOST_FOLLOWED = 64


def index_limit(graph: Graph, facts: Callable[[Value], Fact], value: Value) -> int | None:
    """The size of the smallest thing that a tensor indexes, or None if it indexes nothing."""
    limits: list[Dim] = []
    values = [value]
    for each in values:
        for edge in graph.readers(each):
            reader = graph[edge.target]
            if reader.op not in _KEEP_VALUES:
                inputs = [facts(v) if v else NOTHING_KNOWN for v in graph.inputs(reader.id)[:3]]
                limits += _indexed(reader, edge.target_port, inputs + [NOTHING_KNOWN] * 2)
            elif edge.target_port == 0 and len(values) < _MOST_FOLLOWED:
                values.append(Value(reader.id))
    # All that is known of a dynamic size is that it holds a first item.
    return min((max(size, 1) if isinstance(size, int) else 1 for size in limits), default=None)


def _indexed(reader: Node, port: int, inputs: list[Fact]) -> tuple[Dim, ...]:
    table = inputs[0].shape or ()
    if reader.op in _GATHERS and port == 1:
        axis = (inputs[2].ints or reader.attr_ints("axis") or (0,))[0]
        return table[axis:][:1]
    if reader.op == "CropAndResize" and port == 2:
        return table[:1]
    if reader.op in ("SparseReshape", "SparseToDense") and port == 0:
        return inputs[1].ints or ()
    return ()
