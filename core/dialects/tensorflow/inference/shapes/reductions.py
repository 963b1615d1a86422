"""Ops that reduce a tensor along some of its axes."""

from __future__ import annotations

from collections.abc import Mapping

from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    BOOL,
    INT32,
    INT64,
    ShapeRule,
    Sizes,
    axis_in,
    checked_sizes,
    exactly,
    operand,
    scalar,
    type_attr,
    unknown_sizes,
    with_size,
)
from passlens.core.graph import Fact
from passlens.core.inference.call import Call, InferenceError


def _reduced_shape(call: Call) -> Sizes | None:
    x, axes = call.input(0), call.input(1).ints
    keep = call.node.attrs.get("keep_dims", False)
    if x.shape is None or axes is None:
        return unknown_sizes(x.rank) if keep else None
    reduced = {axis_in(len(x.shape), axis) for axis in axes}
    if keep:
        return tuple(1 if axis in reduced else size for axis, size in enumerate(x.shape))
    return tuple(size for axis, size in enumerate(x.shape) if axis not in reduced)


def _reduce(call: Call) -> Fact:
    return Fact.of(operand(call).dtype, _reduced_shape(call))


def _position_of_extreme(call: Call) -> Fact:
    dtype, shape = type_attr(call, "output_type", INT64), call.input(0).shape
    axis = scalar(call.input(1))
    if not shape or axis is None:
        return Fact.of(dtype, unknown_sizes(len(shape) - 1) if shape else None)
    return Fact.of(dtype, with_size(shape, axis_in(len(shape), axis)))


def _top_k(call: Call) -> list[Fact]:
    x, shape = operand(call), None
    (k,) = exactly(1, call.input(1), "k") if len(call.inputs) > 1 else (call.node.attrs["k"],)
    if x.shape:
        if isinstance(spare := x.shape[-1] - k, int) and spare < 0:
            raise InferenceError(f"cannot take the top {k} of {x.shape[-1]} elements")
        shape = checked_sizes((*x.shape[:-1], k))
    return [Fact.of(x.dtype, shape), Fact.of(type_attr(call, "index_type", INT32), shape)]


RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys(("Sum", "Prod", "Mean", "Max", "Min", "EuclideanNorm"), _reduce),
    **dict.fromkeys(("All", "Any"), lambda call: Fact.of(BOOL, _reduced_shape(call))),
    **dict.fromkeys(("ArgMax", "ArgMin"), _position_of_extreme),
    **dict.fromkeys(("TopK", "TopKV2"), _top_k),
    "L2Loss": lambda call: Fact.of(operand(call).dtype, ()),
}
