"""Interpolate, whose three versions keep their axes, sizes and scales in different places."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from passlens.core.graph import UNKNOWN, Dialect, Dim, Fact, Shape
from passlens.core.inference.call import Call, InferenceError, Inferred

_AXES_PORT = {"opset4": 3, "opset11": 2}
_SCALES_PORT = {"opset4": 2, "opset11": 1}
_EPSILON = np.float32(1e-6)  # OpenVINO adds it to a scale, so that a third of 3 is not 0


def interpolate(call: Call) -> Inferred:
    image, node = call.input(0), call.node
    shape = image.shape
    if shape is None and call.info.format is Dialect.TENSORFLOW:
        shape = Shape([UNKNOWN] * 4)  # TensorFlow resizes nothing else
    if shape is None or (node.version != "opset1" and node.version not in _AXES_PORT):
        return Inferred((Fact(image.dtype),))
    axes = _axes(call, len(shape))
    if axes is None:
        return Inferred((Fact.of(image.dtype, [UNKNOWN] * len(shape)),))
    if not all(-len(shape) <= axis < len(shape) for axis in axes):
        raise InferenceError(f"the input {shape} does not have the axes {Shape(axes)}")
    sizes = list(shape)
    if node.version != "opset1":
        for pads in (node.attr_ints("pads_begin"), node.attr_ints("pads_end")):
            for axis, pad in enumerate(pads[: len(sizes)]):
                sizes[axis] += pad
    for axis, size in zip(axes, _new_sizes(call, [sizes[axis] for axis in axes]), strict=False):
        sizes[axis] = size
    return Inferred((Fact.of(image.dtype, sizes),))


def _axes(call: Call, rank: int) -> tuple[int, ...] | None:
    if call.node.version == "opset1":
        return tuple(sorted(call.node.attr_ints("axes")))  # it is a set, whatever the order
    given = call.optional_input(_AXES_PORT[call.node.version])
    return tuple(range(rank)) if given is None else given.ints


def _new_sizes(call: Call, old: Sequence[Dim]) -> Sequence[Dim]:
    unknown = [UNKNOWN] * len(old)
    if call.node.attrs.get("shape_calculation_mode", "sizes").lower() == "sizes":
        return call.input(1).elements or unknown
    scales = call.input(_SCALES_PORT[call.node.version]).const
    if scales is None:
        return unknown
    return [_scaled(size, float(scale)) for size, scale in zip(old, scales.flat, strict=False)]


def _scaled(size: Dim, scale: float) -> Dim:
    if scale.is_integer():
        return size * int(scale)
    if isinstance(size, int):
        return int(np.float32(size) * (np.float32(scale) + _EPSILON))
    return UNKNOWN
