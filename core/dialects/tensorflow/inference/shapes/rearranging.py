"""Ops that reshape, join, split, repeat or pad tensors."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    ShapeRule,
    Sizes,
    agreed_shape,
    agreed_size,
    axis_in,
    checked_sizes,
    divided,
    elements,
    exactly,
    input_shapes,
    operand,
    ranked,
    scalar,
    unknown_sizes,
    with_size,
)
from passlens.core.graph import UNKNOWN, Dim, Fact, Shape
from passlens.core.graph.dims import exact_div, floor_div, is_size, product
from passlens.core.inference.call import Call, InferenceError


def resolve_target(source: Sizes | None, target: Sizes) -> Sizes:
    """The shape that a tensor of shape `source` gets when it is reshaped to `target`."""
    if target.count(-1) > 1 or any(isinstance(size, int) and size < -1 for size in target):
        raise InferenceError(f"{Shape(target)} is not a valid target shape")
    count = UNKNOWN if source is None else product(source)
    if -1 in target:
        free = target.index(-1)
        rest = product(with_size(target, free))
        if isinstance(count, int) and isinstance(rest, int) and rest and count % rest:
            raise _misfit(source, target)
        return with_size(target, free, _missing_size(count, rest))
    wanted = product(target)
    if isinstance(count, int) and isinstance(wanted, int) and count != wanted:
        raise _misfit(source, target)
    # An element that is computed at run time may turn out to be -1.
    sizes = tuple(size if is_size(size) or size in (source or ()) else UNKNOWN for size in target)
    if UNKNOWN in sizes:
        free = sizes.index(UNKNOWN)
        if isinstance(rest := product(with_size(sizes, free)), int):
            return with_size(sizes, free, floor_div(count, rest))
    return sizes


def _missing_size(count: Dim, rest: Dim) -> Dim:
    if isinstance(rest, int):
        return floor_div(count, rest)
    quotient = exact_div(count, rest)
    return UNKNOWN if quotient is None else quotient


def _misfit(source: Sizes | None, target: Sizes) -> InferenceError:
    return InferenceError(f"cannot reshape {Shape(source or ())} to {Shape(target)}")


def _reshape(call: Call) -> Fact:
    x, target = operand(call), elements(call.input(1))
    return Fact.of(x.dtype, None if target is None else resolve_target(x.shape, target))


def _expand_dims(call: Call) -> Fact:
    x, axis = operand(call), scalar(call.input(1))
    if x.shape is None:
        return Fact(x.dtype)
    if axis is None:
        return Fact.of(x.dtype, unknown_sizes(len(x.shape) + 1))
    return Fact.of(x.dtype, _inserted(x.shape, axis, 1))


def _inserted(shape: Sizes, axis: int, size: Dim) -> Sizes:
    at = axis_in(len(shape) + 1, axis)
    return (*shape[:at], size, *shape[at:])


def _transpose(call: Call) -> Fact:
    x, order = operand(call), call.input(1).ints
    if order is None:
        items = elements(call.input(1))
        return Fact.of(x.dtype, unknown_sizes(x.rank if items is None else len(items)))
    shape = ranked(x, len(order))
    axes = [axis_in(len(order), axis) for axis in order]
    if len(set(axes)) < len(axes):
        raise InferenceError(f"the order {list(order)} repeats an axis")
    return Fact.of(x.dtype, [shape[axis] for axis in axes])


def _pack(call: Call) -> Fact:
    dtype, shape = operand(call).dtype, agreed_shape(input_shapes(call))
    if shape is None:
        return Fact(dtype)
    return Fact.of(dtype, _inserted(shape, call.node.attrs.get("axis", 0), len(call.inputs)))


def _unpack(call: Call) -> list[Fact]:
    x, count = operand(call), call.node.attrs["num"]
    if x.shape is None:
        return [Fact(x.dtype)] * _plausible(count)
    axis = axis_in(len(x.shape), call.node.attrs.get("axis", 0))
    agreed_size([x.shape[axis], count], "the size to unpack and the number of outputs")
    return [Fact.of(x.dtype, with_size(x.shape, axis))] * _plausible(count)


def _plausible(outputs: int) -> int:
    """A damaged attribute must not use up the memory."""
    if outputs > 1 << 20:
        raise ValueError(f"{outputs} outputs are too many to follow")
    return outputs


def _concat(call: Call, axis_first: bool) -> Fact:
    shapes = input_shapes(call)
    parts = shapes[1:] if axis_first else shapes[:-1]
    dtype = operand(call, int(axis_first)).dtype
    known = [shape for shape in parts if shape is not None]
    axis = scalar(call.input(0 if axis_first else len(parts)))
    if not known or axis is None:
        return Fact.of(dtype, unknown_sizes(len(known[0])) if known else None)
    agreed_size(map(len, known), "the inputs' ranks")
    at = axis_in(len(known[0]), axis)
    others = agreed_shape(with_size(shape, at, UNKNOWN) for shape in known) or ()
    total = sum(UNKNOWN if shape is None else shape[at] for shape in parts)
    return Fact.of(dtype, with_size(others, at, total))


def _split(call: Call) -> list[Fact]:
    x, axis = operand(call, 1), scalar(call.input(0))
    count = _plausible(call.node.attrs["num_split"])
    if x.shape is None or axis is None:
        return [Fact.of(x.dtype, unknown_sizes(x.rank))] * count
    at = axis_in(len(x.shape), axis)
    return [Fact.of(x.dtype, with_size(x.shape, at, divided(x.shape[at], count)))] * count


def _split_v(call: Call) -> list[Fact]:
    x, axis = operand(call), scalar(call.input(2))
    count = _plausible(call.node.attrs["num_split"])
    if x.shape is None or axis is None:
        return [Fact.of(x.dtype, unknown_sizes(x.rank))] * count
    at = axis_in(len(x.shape), axis)
    sizes = exactly(count, call.input(1), "the list of sizes")
    if -1 in sizes:
        free = sizes.index(-1)
        sizes = with_size(sizes, free, x.shape[at] - sum(with_size(sizes, free)))
    else:
        sizes = tuple(size if isinstance(size, int) or is_size(size) else UNKNOWN for size in sizes)
        agreed_size([x.shape[at], sum(sizes)], "the size to split and the sum of the parts")
    return [Fact.of(x.dtype, checked_sizes(with_size(x.shape, at, size))) for size in sizes]


def _tile(call: Call) -> Fact:
    x, repeats = operand(call), checked_sizes(elements(call.input(1)))
    if repeats is None:
        return Fact.of(x.dtype, unknown_sizes(x.rank))
    pairs = zip(ranked(x, len(repeats)), repeats, strict=True)
    return Fact.of(x.dtype, [size * times for size, times in pairs])


def _broadcast_to(call: Call) -> Fact:
    return Fact.of(operand(call).dtype, checked_sizes(elements(call.input(1))))


def _pad(call: Call) -> Fact:
    x, pads = operand(call), elements(call.input(1))
    if pads is None:
        return Fact.of(x.dtype, unknown_sizes(x.rank))
    if any(isinstance(pad, int) and pad < 0 for pad in pads):
        raise InferenceError(f"the paddings {Shape(pads)} must not be negative")
    shape = ranked(x, len(pads) // 2)
    return Fact.of(x.dtype, [size + sum(pads[2 * i : 2 * i + 2]) for i, size in enumerate(shape)])


RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys(("Pad", "PadV2", "MirrorPad"), _pad),
    "BroadcastTo": _broadcast_to,
    "Concat": partial(_concat, axis_first=True),
    "ConcatV2": partial(_concat, axis_first=False),
    "ExpandDims": _expand_dims,
    "Pack": _pack,
    "Reshape": _reshape,
    "Split": _split,
    "SplitV": _split_v,
    "Tile": _tile,
    "Transpose": _transpose,
    "Unpack": _unpack,
}
