"""Convolutions and pools."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    INT64,
    ShapeRule,
    agreed_size,
    checked_sizes,
    elements,
    operand,
    ranked,
    type_attr,
)
from passlens.core.dialects.tensorflow.inference.windows import (
    from_channels_last,
    slides,
    to_channels_last,
)
from passlens.core.graph import UNKNOWN, Fact
from passlens.core.inference.call import Call, InferenceError


def _convolution(call: Call, rank: int, depthwise: bool = False) -> Fact:
    node, x = call.node, operand(call)
    batch, *image, channels = to_channels_last(node, ranked(x, rank))
    *window, expected, filters = ranked(call.input(1), rank, "the filter")
    if depthwise:
        filters *= agreed_size([channels, expected], "the input's and the filter's channels")
    elif isinstance(channels, int) and isinstance(expected, int) and channels % max(expected, 1):
        raise InferenceError(f"the input has {channels} channels, but the filter takes {expected}")
    axes = zip(slides(node, rank)[1:-1], image, window, strict=True)
    positions = [slide.positions(size, extent) for slide, size, extent in axes]
    return Fact.of(x.dtype, from_channels_last(node, (batch, *positions, filters)))


def _transposed_convolution(call: Call, rank: int) -> Fact:
    node, x = call.node, operand(call, 2)
    batch, *_ = ranked(x, rank)
    *_, channels, _ = ranked(call.input(1), rank, "the filter")
    sizes = checked_sizes(elements(call.input(0))) or (UNKNOWN,) * rank
    if len(sizes) == rank - 2:
        return Fact.of(x.dtype, from_channels_last(node, (batch, *sizes, channels)))
    if len(sizes) != rank:
        raise InferenceError(f"the output's shape must have {rank} elements, not {len(sizes)}")
    return Fact.of(x.dtype, (agreed_size([batch, sizes[0]], "the batch sizes"), *sizes[1:]))


def _pool(call: Call, rank: int) -> Fact:
    node, x = call.node, operand(call)
    shape, window = (to_channels_last(node, s) for s in (ranked(x, rank), node.attrs["ksize"]))
    axes = zip(slides(node, rank), shape, window, strict=True)
    positions = [slide.positions(size, extent) for slide, size, extent in axes]
    return Fact.of(x.dtype, from_channels_last(node, positions))


def _max_pool_v2(call: Call) -> Fact:
    window, strides = call.input(1).ints, call.input(2).ints
    if window is None or strides is None:
        return Fact.of(operand(call).dtype, (UNKNOWN,) * 4)
    node = replace(call.node, attrs={**call.node.attrs, "ksize": window, "strides": strides})
    return _pool(replace(call, node=node), 4)


def _max_pool_with_argmax(call: Call) -> list[Fact]:
    pooled = _pool(call, 4)
    return [pooled, Fact(type_attr(call, "Targmax", INT64), pooled.shape)]


def _image_patches(call: Call) -> Fact:
    x, attrs = operand(call), call.node.attrs
    batch, height, width, channels = ranked(x, 4)
    _, rows, columns, _ = attrs["ksizes"]
    _, down, across, _ = slides(replace(call.node, attrs={**attrs, "dilations": attrs["rates"]}), 4)
    image = down.positions(height, rows), across.positions(width, columns)
    return Fact.of(x.dtype, (batch, *image, channels * rows * columns))


RULES: Mapping[str, ShapeRule] = {
    **dict.fromkeys(("MaxPool", "AvgPool"), partial(_pool, rank=4)),
    **dict.fromkeys(("MaxPool3D", "AvgPool3D"), partial(_pool, rank=5)),
    **dict.fromkeys(("Conv2D", "_FusedConv2D"), partial(_convolution, rank=4)),
    **dict.fromkeys(("Conv3D", "_FusedConv3D"), partial(_convolution, rank=5)),
    "Conv2DBackpropInput": partial(_transposed_convolution, rank=4),
    "Conv3DBackpropInputV2": partial(_transposed_convolution, rank=5),
    "DepthwiseConv2dNative": partial(_convolution, rank=4, depthwise=True),
    "DepthwiseConv2dNativeBackpropInput": partial(_transposed_convolution, rank=4),
    "ExtractImagePatches": _image_patches,
    "MaxPoolV2": _max_pool_v2,
    "MaxPoolWithArgmax": _max_pool_with_argmax,
    "_FusedDepthwiseConv2dNative": partial(_convolution, rank=4, depthwise=True),
}
