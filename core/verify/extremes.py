"""Feeds a region the integers at which types overflow, where the model would accept them.

They enter at the model's inputs, so only a region within 64 nodes of those gets them.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from passlens.core.dialects.hints import hints
from passlens.core.graph import Array, Graph, Kind, Value
from passlens.core.verify.compare import is_float
from passlens.core.verify.dependence import follows_data
from passlens.core.verify.evaluation import Evaluator, Results

_MOST_NODES = 64
_ROUNDS = 8
# Each is just past what some type holds: 8, 16 and 32 bits, and the digits of the float types.
_EDGES = [sign * (2**bits + 1) for bits in (7, 8, 11, 15, 16, 24, 31, 32, 53) for sign in (1, -1)]


def extreme_inputs(
    graph: Graph, evaluator: Evaluator, real: Mapping[Value, Results], fed: Mapping[Value, Results]
) -> dict[Value, Results] | None:
    """What reaches a region in place of `real` when the model's inputs, `fed`, are extreme.

    They are computed from the model's inputs, so they are tensors that can really occur.
    """
    integers = [v for v, results in real.items() if _is_integer(results[0])]
    integers = [value for value in integers if follows_data(graph, value)]
    if not integers or (sources := _inputs_behind(graph, integers)) is None:
        return None
    free = {v for v in sources if v in fed and _takes_any_number(graph, v, fed[v][0])}
    if not free:
        return None
    given: dict[Value, Results] = {}
    for value, results in fed.items():
        rounds = ((at, results[at % len(results)]) for at in range(_ROUNDS))
        given[value] = tuple(
            _extreme(data, at + value.node)
            if value in free and isinstance(data, np.ndarray)
            else data
            for at, data in rounds
        )
    inputs = {v: tuple(r[at % len(r)] for at in range(_ROUNDS)) for v, r in real.items()}
    # The others must follow suit, since one tensor may be computed from another.
    moved = [v for v in real if v in integers or free & (_inputs_behind(graph, [v]) or set())]
    return inputs | dict(
        zip(moved, evaluator.compute(graph, moved, given.get, _ROUNDS), strict=True)
    )


def _is_integer(data: object) -> bool:
    return isinstance(data, np.ndarray) and data.dtype.kind in "iu"


def _inputs_behind(graph: Graph, values: list[Value]) -> set[Value] | None:
    """None if the way back to them is long."""
    nodes = list(dict.fromkeys(value.node for value in values))
    for node in nodes:
        nodes += {value.node for value in graph.inputs(node) if value}.difference(nodes)
        if len(nodes) > _MOST_NODES:
            return None
    return {Value(node) for node in nodes if graph[node].kind is Kind.INPUT}


def _takes_any_number(graph: Graph, value: Value, like: object) -> bool:
    """Whether nothing makes an index, a size, a count or a divisor of it."""
    if not isinstance(like, np.ndarray) or "mask" in graph[value.node].label.lower():
        return False
    if not (_is_integer(like) or like.dtype in (np.float32, np.float64)):
        return False
    values = [value]
    for each in values:
        for edge in graph.readers(each):
            reader = graph[edge.target]
            ops = hints(reader)
            loses_the_size = reader.op in ops.read_sizes or reader.op in ops.comparisons
            if loses_the_size or (reader.kind is Kind.OUTPUT and not reader.scope):
                continue
            first = edge.target_port == 0 and reader.op in ops.first_is_a_number | ops.keep_values
            if not (first or reader.op in ops.arithmetic) or len(values) > _MOST_NODES:
                return False
            values += {Value(reader.id, port) for port in range(len(reader.outputs))} - {*values}
    return True


def _extreme(like: Array, turn: int) -> Array:
    # A float is here to be cast to an integer, which is undefined out of range.
    limits = np.iinfo(np.int16 if is_float(like.dtype) else like.dtype)
    # The very lowest is left out: dividing it by -1 kills the process.
    numbers = [limits.max, limits.min + (limits.min < 0)]
    numbers += [edge for edge in _EDGES if limits.min < edge < limits.max]
    stride = max(len(numbers) // _ROUNDS, 1) | 1
    return np.resize(np.roll(np.array(numbers, like.dtype), -turn * stride), like.shape)
