"""Makes valid values for integer inputs, from what they index."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from passlens.core.dialects.hints import hints
from passlens.core.graph import NOTHING_KNOWN, Array, Dim, Fact, Graph, Node, Value

_MOST_FOLLOWED = 64


def valid_indices(
    graph: Graph, facts: Callable[[Value], Fact], value: Value, like: Array, seed: int
) -> Array:
    """Indices in place of `like`, if the tensor indexes anything."""
    if like.dtype.kind not in "iu":
        return like
    rng = np.random.default_rng([seed, value.node])
    limits: list[Dim] = []
    for reader, port in _uses(graph, value):
        inputs = [facts(v) if v else NOTHING_KNOWN for v in graph.inputs(reader.id)[:3]]
        inputs += [NOTHING_KNOWN] * 2
        table, dense = inputs[0].shape or (), inputs[1].ints or ()
        if reader.op in hints(reader).gathers and port == 1:
            axis = (inputs[2].ints or reader.attr_ints("axis") or (0,))[0]
            limits += table[axis:][:1]
        elif index := hints(reader).index_at(reader, port):
            indexed = dict(enumerate(graph.inputs(reader.id))).get(index.port)
            limits += ((indexed and facts(indexed).shape) or ())[index.axis :][:1]
        elif hints(reader).is_size_at(reader, port) and not facts(value).symbolic:
            return np.full_like(like, 2 + seed)
        elif reader.op in hints(reader).crops and port == 2:
            limits += table[:1]
        elif reader.op in hints(reader).sparse and port == 0 and _has_room(dense, like):
            places = np.sort(rng.choice(math.prod(dense), len(like), replace=False))
            return np.stack(np.unravel_index(places, dense), axis=1).astype(like.dtype)
    if not limits:
        return like
    # All that is known of a dynamic size is that it holds a first item.
    limit = min(max(size, 1) if isinstance(size, int) else 1 for size in limits)
    drawn = rng.integers(0, min(limit, np.iinfo(like.dtype).max), like.shape)
    return np.asarray(drawn, like.dtype)


def _has_room(dense: tuple[int, ...], indices: Array) -> bool:
    fitting = indices.shape[1:] == (len(dense),) and min(dense, default=0) > 0
    return fitting and len(indices) <= math.prod(dense)


def _uses(graph: Graph, value: Value) -> Iterator[tuple[Node, int]]:
    """The readers and their ports, looking through ops that only move the values about."""
    values = [value]
    for each in values:
        for edge in graph.readers(each):
            reader = graph[edge.target]
            if reader.op not in hints(reader).keep_values:
                yield reader, edge.target_port
            elif edge.target_port == 0 and len(values) < _MOST_FOLLOWED:
                values.append(Value(reader.id))
