"""Ops that pick elements by position."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    INT32,
    INT64,
    ShapeRule,
    axis_in,
    checked_sizes,
    elements,
    exactly,
    operand,
    ranked,
    scalar,
    type_attr,
    unknown_sizes,
)
from passlens.core.dialects.tensorflow.inference.strided_slice import subscripts
from passlens.core.graph import UNKNOWN, Dim, Fact
from passlens.core.graph.dims import derived, floor_div, is_size
from passlens.core.inference.call import Call, InferenceError


def _strided_slice(call: Call) -> Fact:
    x = operand(call)
    begin, end, strides = (elements(call.input(port)) for port in (1, 2, 3))
    if x.shape is None or begin is None or end is None or strides is None:
        return Fact(x.dtype)
    sizes = iter(x.shape)
    shape: list[Dim] = []
    for item in subscripts(call.node, len(x.shape), begin, end, strides):
        size = 1 if item is None else next(sizes)
        if item is None:
            shape.append(size)
        elif isinstance(item, slice):
            shape.append(_slice_length(size, item.start, item.stop, item.step))
        elif isinstance(item, int) and isinstance(size, int) and not -size <= item < size:
            raise InferenceError(f"index {item} is out of range for a size of {size}")
    return Fact.of(x.dtype, shape)


def _slice_length(size: Dim, start: Dim | None, stop: Dim | None, step: Dim) -> Dim:
    if not isinstance(step, int):
        return UNKNOWN
    bounds = [bound for bound in (start, stop) if bound is not None]
    if isinstance(size, int) and all(isinstance(bound, int) for bound in bounds):
        return len(range(size)[cast(int | None, start) : cast(int | None, stop) : step])
    if not bounds or (step > 0 and start in (None, 0) and stop in (None, size)):
        return floor_div(size + (abs(step) - 1), abs(step))
    first, last = start or 0, size if stop is None else stop
    if step > 0 and all(map(is_size, (first, last - first, size - last))):
        return floor_div(last - first + (step - 1), step)
    # Bounds are clamped to the size, so `x[:5]` need not have five elements.
    name = "slice" + "_from" * (start is not None) + "_to" * (stop is not None)
    return derived(name, size, *bounds, step)


def _slice(call: Call) -> Fact:
    x, lengths = operand(call), elements(call.input(2))
    if lengths is None:
        return Fact.of(x.dtype, unknown_sizes(x.rank))
    starts = exactly(len(lengths), call.input(1), "begin")
    shape = []
    for size, start, length in zip(ranked(x, len(lengths)), starts, lengths, strict=True):
        taken = size - start if length == -1 else length
        if any(isinstance(n, int) and n < 0 for n in (start, taken, size - start - taken)):
            raise InferenceError(f"cannot take {length} from position {start} of a size of {size}")
        shape.append(taken if length == -1 or is_size(length) else UNKNOWN)
    return Fact.of(x.dtype, shape)


def _gather(call: Call) -> Fact:
    x, indices = operand(call, attr="Tparams"), call.input(1).shape
    axis = scalar(call.input(2)) if len(call.inputs) > 2 else 0
    if x.shape is None or indices is None:
        return Fact(x.dtype)
    batch = call.node.attrs.get("batch_dims", 0)
    batch += len(indices) if batch < 0 else 0
    if axis is None:
        return Fact.of(x.dtype, unknown_sizes(len(x.shape) + len(indices) - batch - 1))
    at = axis_in(len(x.shape), axis)
    if at < batch:
        raise InferenceError(f"axis {axis} is one of the {batch} batch axes")
    return Fact.of(x.dtype, (*x.shape[:at], *indices[batch:], *x.shape[at + 1 :]))


def _gather_nd(call: Call) -> Fact:
    x, indices = operand(call, attr="Tparams"), call.input(1).shape
    if x.shape is None or not indices or not isinstance(depth := indices[-1], int):
        return Fact(x.dtype)
    if depth > len(x.shape):
        raise InferenceError(f"indices of length {depth} are too long for {x.shape}")
    return Fact.of(x.dtype, (*indices[:-1], *x.shape[depth:]))


def _scatter_nd(call: Call) -> Fact:
    return Fact.of(operand(call, 1).dtype, checked_sizes(elements(call.input(2))))


def _one_hot(call: Call) -> Fact:
    dtype, indices = operand(call, 2).dtype, call.input(0).shape
    if indices is None:
        return Fact(dtype)
    at = axis_in(len(indices) + 1, call.node.attrs.get("axis", -1))
    depth = exactly(1, call.input(1), "the depth")
    return Fact.of(dtype, checked_sizes((*indices[:at], *depth, *indices[at:])))


def _where(call: Call) -> Fact:
    rank = call.input(0).rank
    return Fact.of(INT64, (UNKNOWN, UNKNOWN if rank is None else rank))


def _unique(call: Call) -> list[Fact]:
    x = operand(call)
    return [Fact.of(x.dtype, [UNKNOWN]), Fact.of(type_attr(call, "out_idx", INT32), ranked(x, 1))]


RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys(("Gather", "GatherV2"), _gather),
    "GatherNd": _gather_nd,
    "OneHot": _one_hot,
    "ScatterNd": _scatter_nd,
    "Slice": _slice,
    "StridedSlice": _strided_slice,
    "Unique": _unique,
    "Where": _where,
}
