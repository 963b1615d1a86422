"""Output shapes in terms of symbolic sizes, which onnx's own inference leaves unknown.

Each function is given onnx's answer, and returns None to leave it as it is.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from passlens.core.dialects.onnx.inference.operands import Cut, axes_of, cuts_of, operand, pads_of
from passlens.core.dialects.onnx.inference.reshape import reshaped
from passlens.core.graph import UNKNOWN, Dim, Shape
from passlens.core.graph.dims import (
    broadcast,
    derived,
    exact_div,
    floor_div,
    is_positive,
    is_size,
    is_size_given,
    product,
)
from passlens.core.inference.call import Call, InferenceError

Sizes: TypeAlias = Sequence[Dim] | None

BROADCASTING = frozenset(
    "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less "  # noqa: SIM905
    "LessOrEqual Max Mean Min Mod Mul Or Pow Sub Sum Where Xor".split()
)


def _broadcast(*shapes: Sequence[Dim]) -> Shape:
    try:
        return broadcast(*map(tuple, shapes))
    except ValueError as error:
        raise InferenceError(str(error)) from error


def _elementwise(call: Call, base: Shape | None) -> Sizes:
    shapes = [fact.shape for fact in call.inputs if fact and fact.shape is not None]
    if len(shapes) < len(call.inputs) or call.info.opsets[""] < 7:
        return None
    return _broadcast(*shapes)


def _matmul(call: Call, base: Shape | None) -> Sizes:
    a, b = call.input(0).shape, call.input(1).shape
    if a is None or b is None or min(len(a), len(b)) < 2:
        return None
    return (*_broadcast(a[:-2], b[:-2]), a[-2], b[-1])


def _listed(call: Call, port: int) -> tuple[Dim, ...] | None:
    """An input that lists sizes. If only its length is known, so is the rank."""
    fact = call.input(port)
    if fact.elements is None and fact.shape and isinstance(fact.shape[0], int):
        return (UNKNOWN,) * fact.shape[0] if fact.shape[0] <= 64 else None
    return fact.elements


def _reshape(call: Call, base: Shape | None) -> Sizes:
    target = _listed(call, 1)
    if target is None:
        return None
    source = call.input(0).shape
    sizes = reshaped(source, target, bool(call.node.attrs.get("allowzero")))
    if source is not None and source.static is not None and Shape(sizes).static is not None:
        counts = product(source), product(sizes)
        if counts[0] != counts[1] and counts[0] != 0:
            raise InferenceError(f"{source} cannot be reshaped to {Shape(target)}")
    return sizes


def _flatten(call: Call, base: Shape | None) -> Sizes:
    shape, axis = call.input(0).shape, call.node.attrs.get("axis", 1)
    return None if shape is None else (product(shape[:axis]), product(shape[axis:]))


def _expand(call: Call, base: Shape | None) -> Sizes:
    shape, target = call.input(0).shape, _listed(call, 1)
    return None if shape is None or target is None else _broadcast(shape, target)


def _constant_of_shape(call: Call, base: Shape | None) -> Sizes:
    return _listed(call, 0)


def _tile(call: Call, base: Shape | None) -> Sizes:
    shape, repeats = call.input(0).shape, call.input(1).elements
    if shape is None or repeats is None or len(shape) != len(repeats):
        return None
    return [size * times for size, times in zip(shape, repeats, strict=True)]


def _range(call: Call, base: Shape | None) -> Sizes:
    start, limit, step = (call.input(port).elements for port in range(3))
    if start is None or limit is None or step != (1,):
        return None
    length = limit[0] - start[0]
    return (
        None
        if isinstance(length, int)
        else [length if is_size(length) else derived("relu", length)]
    )


def _concat(call: Call, base: Shape | None) -> Sizes:
    shapes = [fact.shape for fact in call.inputs if fact and fact.shape is not None]
    if base is None or len(shapes) < len(call.inputs):
        return None
    sizes, axis = list(base), call.node.attrs.get("axis", 1)
    # onnxruntime does not look at the other sizes of an input that is empty.
    if any(0 in shape for shape in shapes):
        sizes = [
            column[0] if len(set(column)) == 1 else UNKNOWN for column in zip(*shapes, strict=True)
        ]
    sizes = list(next((shape for shape in shapes if all(map(is_positive, shape))), sizes))
    sizes[axis] = sum((shape[axis] for shape in shapes), start=0)
    return sizes


def _slice(call: Call, base: Shape | None) -> Sizes:
    shape, cuts, axes = call.input(0).shape, cuts_of(call), axes_of(call, 3)
    if shape is None:
        return None
    if cuts is not None:
        return [_cut(size, cuts[axis]) if axis in cuts else size for axis, size in enumerate(shape)]
    named = {axis % len(shape) for axis in axes} if axes else range(len(shape))
    return [UNKNOWN if axis in named else size for axis, size in enumerate(shape)]


def _cut(size: Dim, cut: Cut) -> Dim:
    if isinstance(size, int) and (taken := cut.indices(size)) is not None:
        return len(taken)
    if cut.step != 1:
        return derived("slice", size, *cut)
    if cut.is_open_ended or cut.end == size or is_size(cut.end - size):
        end = size
    elif is_size(cut.end) and is_size(size - cut.end):
        end = cut.end
    elif cut.start == 0 and is_size(cut.end):
        return derived("min", *((size, cut.end) if isinstance(cut.end, int) else (cut.end, size)))
    elif isinstance(cut.end, int) and cut.end < 0 and is_size(size + cut.end):
        end = size + cut.end
    else:
        return derived("slice", size, *cut)
    start = size + cut.start if isinstance(cut.start, int) and cut.start < 0 else cut.start
    inside = is_size(start) or (start == cut.start and is_size_given(start, size))
    return (
        end - start if inside and is_size_given(end - start, size) else derived("slice", size, *cut)
    )


def _pad(call: Call, base: Shape | None) -> Sizes:
    shape, pads = call.input(0).shape, pads_of(call)
    if shape is None or pads is None:
        return shape and (UNKNOWN,) * len(shape)
    return [size + before + after for size, (before, after) in zip(shape, pads, strict=True)]


def _window(call: Call, base: Shape | None) -> Sizes:
    """Convolution, its transpose and pooling."""
    shape, attrs = call.input(0).shape, call.node.attrs
    kernel = attrs.get("kernel_shape") or (call.input(1).shape or ())[2:]
    if shape is None or base is None or len(kernel) != len(shape) - 2 or "output_shape" in attrs:
        return None
    count = len(kernel)
    padding = attrs.get("auto_pad") or "NOTSET"
    pads = (attrs.get("pads") if padding == "NOTSET" else None) or (0,) * 2 * count
    sizes = list(base[:2])
    for axis, size in enumerate(shape[2:]):
        stride = (attrs.get("strides") or (1,) * count)[axis]
        dilation = (attrs.get("dilations") or (1,) * count)[axis]
        reach = (kernel[axis] - 1) * dilation + 1 - pads[axis] - pads[axis + count]
        if call.node.op == "ConvTranspose":
            extra = (attrs.get("output_padding") or (0,) * count)[axis]
            same = padding.startswith("SAME")
            sizes.append(base[axis + 2] if same else (size - 1) * stride + reach + extra)
        elif padding.startswith("SAME"):
            sizes.append(floor_div(size + stride - 1, stride) if dilation == 1 else UNKNOWN)
        elif attrs.get("ceil_mode") and exact_div(size - reach, stride) is None:
            sizes.append(_ceiled(size, reach, stride, pads[axis]))
        elif call.node.op != "Conv" and _may_overhang(size, reach, stride):
            sizes.append(derived("pool", size, reach, stride))
        elif call.node.op == "Conv" and isinstance(spare := size - reach, int) and spare < 0:
            raise InferenceError(f"the kernel {Shape(kernel)} reaches beyond the input {shape}")
        else:
            sizes.append(floor_div(size - reach + stride, stride))
    return [UNKNOWN if isinstance(size, int) and size <= 0 else size for size in sizes]


def _may_overhang(size: Dim, reach: Dim, stride: int) -> bool:
    """Where a pool's window is a little larger than its input, onnxruntime gives 1 and onnx 0."""
    fits = isinstance(size, int) or is_size(size - reach) or is_size(1 - reach)
    return not fits and exact_div(size - reach, stride) is None


def _ceiled(size: Dim, reach: Dim, stride: int, before: int) -> Dim:
    if not isinstance(size, int) or not isinstance(reach, int):
        return derived("ceil", size, reach, stride, before)
    windows = -(-(size - reach) // stride) + 1
    # Runtimes disagree about a last window that starts in the padding.
    return UNKNOWN if (windows - 1) * stride >= size + before else windows


def _resize(call: Call, base: Shape | None) -> Sizes:
    shape, attrs = call.input(0).shape, call.node.attrs
    if shape is None or attrs.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        return None
    sizes, axes = list(shape), attrs.get("axes") or range(len(shape))
    scales = call.input(1 if call.info.opsets[""] < 11 else 2).const
    if "scales" in attrs:
        scales = np.array(attrs["scales"], np.float32)
    if wanted := operand(call, "sizes", 3):
        for axis, size in zip(axes, wanted, strict=True):
            sizes[axis] = size
    elif attrs.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        return (UNKNOWN,) * len(shape)  # the specification scales by the region; runtimes do not
    elif scales is not None and scales.size:
        for axis, scale in zip(axes, scales.tolist(), strict=True):
            sizes[axis] = _scaled(shape[axis], scale)
    else:
        return None
    return sizes


def _scaled(size: Dim, scale: float) -> Dim:
    if isinstance(size, int) and max(size, size * scale) > 2**24:
        return UNKNOWN  # onnxruntime multiplies in float32, which has gaps from here on
    if scale == int(scale):
        return size * int(scale)
    if not isinstance(size, int):
        return UNKNOWN
    exact = size * scale
    # Just below a whole number, the answer depends on the precision that a runtime multiplies in.
    return int(exact) if int(exact) == int(exact * (1 + 2**-22)) else UNKNOWN


SHAPES: dict[str, Callable[[Call, Shape | None], Sizes]] = {
    **dict.fromkeys(BROADCASTING, _elementwise),
    **dict.fromkeys(["AveragePool", "Conv", "ConvTranspose", "LpPool", "MaxPool"], _window),
    "Concat": _concat,
    "ConstantOfShape": _constant_of_shape,
    "Expand": _expand,
    "Flatten": _flatten,
    "MatMul": _matmul,
    "PRelu": _elementwise,
    "Pad": _pad,
    "Range": _range,
    "Reshape": _reshape,
    "Resize": _resize,
    "Slice": _slice,
    "Tile": _tile,
    "Upsample": _resize,
}
