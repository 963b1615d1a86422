"""Operations that rearrange a tensor's dimensions."""

from __future__ import annotations

from collections.abc import Sequence

from passlens.core.dialects.openvino.inference.attributes import flag
from passlens.core.graph import UNKNOWN, Dim, Fact, Shape, Tensor
from passlens.core.graph.dims import exact_div, product
from passlens.core.inference.call import Call, Infer, InferenceError, Inferred
from passlens.core.inference.squeeze import infer_squeeze


def _reshape(call: Call) -> Inferred:
    source, target = call.input(0), call.input(1).ints
    if target is None:
        return Inferred((Fact(source.dtype),))
    copies = flag(call.node, "special_zero")
    copied = [axis for axis, size in enumerate(target) if copies and size == 0]
    if source.shape is None:
        sizes = (UNKNOWN if size < 0 or at in copied else size for at, size in enumerate(target))
        return Inferred((Fact.of(source.dtype, sizes),))
    shape = _reshaped(source.shape, target, copied)
    data, static = source.data, shape.static
    if data is None or static is None:
        return Inferred((Fact(source.dtype, shape, symbolic=source.symbolic if static else None),))
    lazy = Tensor(data.dtype, static, lambda: data.array.reshape(static))
    return Inferred((Fact.constant(lazy),))


def _reshaped(shape: Shape, target: Sequence[int], copied: Sequence[int]) -> Shape:
    misfit = InferenceError(f"cannot reshape {shape} to {Shape(target)}")
    if target.count(-1) > 1 or min(target, default=0) < -1 or max(copied, default=-1) >= len(shape):
        raise misfit
    # Copied sizes are on both sides, so they cancel even if they are symbolic or zero.
    count = product(size for axis, size in enumerate(shape) if axis not in copied)
    given = product(size for axis, size in enumerate(target) if size >= 0 and axis not in copied)
    rest: Dim | None = exact_div(count, given)
    fits = rest is not None if -1 in target else count == given
    if isinstance(count, int) and not fits and 0 not in shape:
        raise misfit
    return Shape(
        shape[axis] if axis in copied else size if size >= 0 else UNKNOWN if rest is None else rest
        for axis, size in enumerate(target)
    )


def _squeeze(call: Call) -> Inferred:
    source = call.input(0)
    axes = () if call.optional_input(1) is None else call.input(1).ints
    shape = source.shape
    if axes and shape:
        # OpenVINO leaves an axis alone if its size is not 1.
        named = {axis: shape[axis] for axis in axes if -len(shape) <= axis < len(shape)}
        if flag(call.node, "allow_axis_skip") and Shape(named.values()).static is None:
            note = "note", "allow_axis_skip is set, so the rank depends on sizes that are unknown"
            return Inferred((Fact(source.dtype),), (note,))
        kept = {axis for axis, size in named.items() if isinstance(size, int) and size != 1}
        axes = tuple(axis for axis in axes if axis not in kept)
        if not axes:
            return Inferred((source,), (("note", "none of the axes has size 1, so none goes"),))
    return infer_squeeze(source, axes, call.info.layout)


def _transpose(call: Call) -> Inferred:
    source, order = call.input(0), call.input(1).ints
    if order is None or source.shape is None:
        rank = len(order) if order else source.rank
        return Inferred((Fact.of(source.dtype, None if rank is None else [UNKNOWN] * rank),))
    axes = list(range(len(source.shape)))
    if order and sorted(order) != axes:
        raise InferenceError(f"{Shape(order)} is no order of the axes of {source.shape}")
    return Inferred((Fact.of(source.dtype, (source.shape[axis] for axis in order or axes[::-1])),))


SHAPES: dict[str, Infer] = {"Reshape": _reshape, "Squeeze": _squeeze, "Transpose": _transpose}
