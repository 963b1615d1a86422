"""Ops on sparse tensors, and on segments of rows."""

from __future__ import annotations

from collections.abc import Mapping

from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    BOOL,
    INT64,
    MAX_COMPUTED,
    ShapeRule,
    checked_sizes,
    elements,
    exactly,
    operand,
    ranked,
)
from passlens.core.dialects.tensorflow.inference.shapes.rearranging import resolve_target
from passlens.core.graph import UNKNOWN, Dim, Fact
from passlens.core.inference.call import Call


def _sparse_reshape(call: Call) -> list[Fact]:
    entries, _ = ranked(call.input(0), 2, "the indices")
    (rank,) = ranked(call.input(2), 1, "the new shape")
    indices, target = Fact.of(INT64, (entries, rank)), elements(call.input(2))
    if target is None:
        return [indices, Fact.of(INT64, [rank])]
    resolved = resolve_target(elements(call.input(1)), target)
    return [indices, Fact.of_elements(INT64, [len(resolved)], resolved)]


def _sparse_to_dense(call: Call) -> Fact:
    return Fact.of(operand(call, 2).dtype, checked_sizes(elements(call.input(1))))


def _sparse_fill_empty_rows(call: Call) -> list[Fact]:
    entries, rank = ranked(call.input(0), 2, "the indices")
    rows, *_ = elements(call.input(2)) or (UNKNOWN,)
    return [
        Fact.of(INT64, (UNKNOWN, rank)),
        Fact.of(operand(call, 1).dtype, [UNKNOWN]),
        Fact.of(BOOL, [rows]),
        Fact.of(INT64, [entries]),
    ]


def _segments(call: Call) -> Fact:
    x, last = operand(call), call.input(len(call.inputs) - 1)
    rows: Dim = UNKNOWN
    if call.node.op.endswith("WithNumSegments"):
        (rows,) = exactly(1, last, "the number of segments")
    elif last.data is not None and last.data.size <= MAX_COMPUTED:
        rows = int(last.data.array.max(initial=-1)) + 1
    return Fact.of(x.dtype, checked_sizes((rows, *x.shape[1:])) if x.shape else None)


def _unsorted_segments(call: Call) -> Fact:
    x, rank = operand(call), call.input(1).rank
    if x.shape is None or rank is None:
        return Fact(x.dtype)
    rows = exactly(1, call.input(2), "the number of segments")
    return Fact.of(x.dtype, checked_sizes((*rows, *x.shape[rank:])))


_SPARSE_SEGMENTS = [
    f"SparseSegment{reduction}{suffix}"
    for reduction in ("Sum", "Mean", "SqrtN")
    for suffix in ("", "WithNumSegments")
]
_SEGMENTS = [f"Segment{reduction}" for reduction in ("Sum", "Mean", "Max", "Min", "Prod")]
_UNSORTED = [f"UnsortedSegment{reduction}" for reduction in ("Sum", "Max", "Min", "Prod")]

RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys((*_SPARSE_SEGMENTS, *_SEGMENTS), _segments),
    **dict.fromkeys(_UNSORTED, _unsorted_segments),
    "SparseFillEmptyRows": _sparse_fill_empty_rows,
    "SparseReshape": _sparse_reshape,
    "SparseToDense": _sparse_to_dense,
}
