"""Interpolate, in its three versions.

Coordinates are worked out in float32, since one rounding step decides which pixel is nearest.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from passlens.core.dialects.kernels import Function, UnsettledError
from passlens.core.dialects.openvino.inference.attributes import flag, word
from passlens.core.graph import Array, Node

_EPSILON = np.float32(1e-6)
_HALF = np.float32(0.5)


@dataclass(frozen=True, slots=True)
class _Axis:
    at: int
    old: int
    new: int
    scale: np.float32


def interpolate(node: Node, x: Array, *operands: Array, in_graphdef: bool = False) -> Array:
    if node.version == "opset1":
        operands = operands[0], np.sort(node.attr_ints("axes"))
        node = _upgraded(node, x.ndim)
    elif node.version == "opset4":
        by_sizes = word(node, "shape_calculation_mode", "sizes") == "sizes"
        operands = operands[0 if by_sizes else 1], *operands[2:]
    elif node.version != "opset11":
        raise UnsettledError(f"there is no built-in kernel for Interpolate of {node.version}")
    pads = [(*node.attr_ints(end), *[0] * x.ndim)[: x.ndim] for end in ("pads_begin", "pads_end")]
    image = np.pad(x, np.transpose(pads)) if np.any(pads) else x
    mode, axes = word(node, "mode"), _axes(node, image, *operands)
    if mode not in ("nearest", "linear", "linear_onnx", "cubic"):
        raise UnsettledError(f'there is no built-in kernel for the Interpolate mode "{mode}"')
    if mode == "linear" and flag(node, "antialias"):
        raise UnsettledError("there is no built-in kernel for an antialiased Interpolate")
    if np.any(pads) and any(axis.at == 1 for axis in axes):
        raise UnsettledError("OpenVINO departs from its specification when it pads on these axes")
    if mode != "nearest":
        image = image.astype(np.result_type(np.float32, x.dtype if x.dtype.kind == "f" else "f4"))
    for axis in sorted(axes, key=lambda axis: -axis.at):
        if axis.new == axis.old and (in_graphdef or axis.scale == 1):
            continue
        positions = _positions(node, axis, in_graphdef)
        if mode == "nearest":
            image = _pixels(image, _nearest(node, axis, positions), axis)
        elif mode == "linear_onnx":
            image = _blended(image, positions, axis)
        else:
            image = _filtered(image, axis, *_taps(node, axis, positions))
    if mode != "nearest" and x.dtype.kind in "iu":
        image = np.clip(np.rint(image), np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    return image.astype(x.dtype, copy=False)


def _upgraded(node: Node, rank: int) -> Node:
    """The first version leaves much unsaid; this is how OpenVINO reads it."""
    mode, coordinates = word(node, "mode"), "asymmetric"
    padded = any(node.attr_ints("pads_begin") + node.attr_ints("pads_end"))
    if flag(node, "align_corners", True):
        coordinates = "align_corners"
    elif mode == "linear" and not padded and set(node.attr_ints("axes")) != set(range(2, rank)):
        coordinates = "half_pixel"
    if mode == "linear" and rank < 5:
        mode = "linear_onnx"
    said = {"mode": mode, "coordinate_transformation_mode": coordinates, "nearest_mode": "simple"}
    return replace(node, attrs={**node.attrs, **said})


def _axes(node: Node, x: Array, targets: Array, named: Array | None = None) -> list[_Axis]:
    axes = []
    places = range(x.ndim) if named is None else [range(x.ndim)[at] for at in named.tolist()]
    for at, target in zip(places, targets.tolist(), strict=True):
        old = x.shape[at]
        if word(node, "shape_calculation_mode", "sizes") == "sizes":
            new, scale = int(target), np.float32(target) / np.float32(old)
        else:
            scale = np.float32(target)
            whole = float(scale).is_integer()
            new = old * int(scale) if whole else int(np.float32(old) * (scale + _EPSILON))
        if new < 0:
            raise ValueError(f"axis {at} cannot have the size {new}")
        axes.append(_Axis(at, old, new, scale))
    return axes


def _positions(node: Node, axis: _Axis, in_graphdef: bool) -> Any:
    """Where each new pixel lies among the old."""
    pixels = np.arange(axis.new, dtype=np.float32)
    mode = word(node, "coordinate_transformation_mode", "half_pixel")
    if axis.old == axis.new:
        return pixels

    def scaled(values: Any) -> Any:
        if in_graphdef:
            return values * (np.float32(axis.old) / np.float32(axis.new))
        return values / axis.scale

    match mode:
        case "align_corners" | "pytorch_half_pixel" if axis.new == 1:
            return pixels
        case "align_corners":
            return pixels * (np.float32(axis.old - 1) / np.float32(axis.new - 1))
        case "half_pixel" | "pytorch_half_pixel":
            return scaled(pixels + _HALF) - _HALF
        case "tf_half_pixel_for_nn":
            return scaled(pixels + _HALF)
        case "asymmetric":
            return scaled(pixels)
    raise ValueError(f'there is no coordinate_transformation_mode "{mode}"')


def _nearest(node: Node, axis: _Axis, positions: Array) -> Any:
    exact = positions.astype(np.float64)
    match mode := word(node, "nearest_mode", "round_prefer_floor"):
        case "round_prefer_floor":
            return np.ceil(exact - 0.5)
        case "round_prefer_ceil":
            return np.floor(exact + 0.5)
        case "floor":
            return np.floor(exact)
        case "ceil":
            return np.ceil(exact)
        case "simple":
            return np.ceil(exact) if axis.scale < 1 else np.trunc(exact)
    raise ValueError(f'there is no nearest_mode "{mode}"')


def _pixels(image: Array, whole_positions: Array, axis: _Axis) -> Array:
    return image.take(whole_positions.astype(np.intp), axis.at, mode="clip")


def _along(values: Array, image: Array, axis: _Axis) -> Array:
    return values.reshape(-1, *[1] * (image.ndim - axis.at - 1))


def _blended(image: Array, positions: Array, axis: _Axis) -> Any:
    below = np.floor(positions)
    low, high = _pixels(image, below, axis), _pixels(image, np.ceil(positions), axis)
    return low + (high - low) * _along(positions - below, image, axis)


def _cubic(a: float, d: Array) -> Any:
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
    return np.where(d <= 1, near, np.where(d < 2, far, 0))


def _taps(node: Node, axis: _Axis, positions: Array) -> tuple[Array, Array]:
    """For each new pixel, a row of old pixels and a row of their weights."""
    centres = positions.astype(np.float64)[:, None]
    if word(node, "mode") == "cubic":
        pixels = np.floor(centres) + np.arange(-1, 3)
        return pixels, _cubic(float(node.attrs.get("cube_coeff", -0.75)), np.abs(pixels - centres))
    pixels = np.floor(centres) + np.arange(2)
    weights = (1 - np.abs(pixels - centres)) * ((pixels >= 0) & (pixels < axis.old))
    total = weights.sum(axis=1, keepdims=True)
    return pixels, weights / np.where(total == 0, 1, total)


def _filtered(image: Array, axis: _Axis, pixels: Array, weights: Array) -> Any:
    taps = zip(pixels.T, weights.T, strict=True)
    return sum(_pixels(image, at, axis) * _along(weight, image, axis) for at, weight in taps)


FUNCTIONS: Mapping[str, Function] = {"Interpolate": interpolate}
