"""Convolutions, matrix products and reductions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from passlens.core.dialects.kernels import Function, UnsettledError, wide
from passlens.core.dialects.openvino.inference.attributes import flag, word
from passlens.core.graph import Array, Node


def margins(node: Node, axis: int, size: int, span: int, stride: int) -> tuple[int, int]:
    padding = word(node, "auto_pad", "explicit")
    if padding == "valid":
        return 0, 0
    if not padding.startswith("same"):
        return node.attr_ints("pads_begin")[axis], node.attr_ints("pads_end")[axis]
    total = max((size - 1) // stride * stride + span - size, 0)
    less, more = total // 2, total - total // 2
    return (less, more) if padding == "same_upper" else (more, less)


def _convolve_groups(node: Node, x: Array, weights: Array) -> Array:
    groups, filters, channels, *window = weights.shape
    strides, dilations = node.attr_ints("strides"), node.attr_ints("dilations")
    spans = [(size - 1) * step + 1 for size, step in zip(window, dilations, strict=True)]
    geometry = enumerate(zip(x.shape[2:], spans, strides, strict=True))
    image = np.pad(wide(x), [(0, 0), (0, 0), *(margins(node, at, *g) for at, g in geometry)])
    views: Any = np.lib.stride_tricks.sliding_window_view
    windows = views(image, spans, range(2, x.ndim))
    windows = windows[:, :, *(slice(None, None, step) for step in (*strides, *dilations))]
    sizes = windows.shape[2 : x.ndim]
    count, taps = int(np.prod(sizes)), wide(weights)
    total = np.zeros((len(x), groups, filters, count), image.dtype)
    for offset in np.ndindex(*window):
        total += taps[..., *offset] @ windows[..., *offset].reshape(len(x), groups, channels, count)
    return total.reshape(len(x), groups * filters, *sizes).astype(x.dtype)


def _spread_groups(node: Node, x: Array, weights: Array, wanted: Array | None = None) -> Array:
    """A transposed convolution: each input element adds a window to the result."""
    groups, channels, filters, *window = weights.shape
    strides, dilations = node.attr_ints("strides"), node.attr_ints("dilations")
    extra = node.attr_ints("output_padding") if word(node, "output_padding") else [0] * len(window)
    reach = [(size - 1) * stride + 1 for size, stride in zip(x.shape[2:], strides, strict=True)]
    full = [reach[at] + (size - 1) * dilations[at] + extra[at] for at, size in enumerate(window)]
    image, taps = wide(x).reshape(len(x), groups, channels, -1), wide(weights)
    total = np.zeros((len(x), groups * filters, *full), image.dtype)
    for offset in np.ndindex(*window):
        places = zip(np.multiply(offset, dilations), reach, strides, strict=True)
        part = (taps[..., *offset].mT @ image).reshape(*total.shape[:2], *x.shape[2:])
        total[:, :, *(slice(at, at + size, step) for at, size, step in places)] += part
    kept = (_kept(node, axis, size, wanted) for axis, size in enumerate(full))
    return total[:, :, *kept].astype(x.dtype)


def _kept(node: Node, axis: int, full: int, wanted: Array | None) -> slice:
    """What a transposed convolution's padding leaves of an axis."""
    padding = word(node, "auto_pad", "explicit")
    before, after = (0, 0) if padding.startswith("same") else margins(node, axis, 0, 0, 1)
    size = full - before - after if wanted is None else int(wanted[axis])
    if padding.startswith("same"):
        before = (full - size + (padding == "same_upper")) // 2
    if before < 0 or before + size > full:
        raise UnsettledError("there is no built-in kernel for a result larger than its windows")
    return slice(before, before + size)


def _multiply(node: Node, a: Array, b: Array) -> Any:
    left = a.mT if flag(node, "transpose_a") and a.ndim > 1 else a
    right = b.mT if flag(node, "transpose_b") and b.ndim > 1 else b
    return (wide(left) @ wide(right)).astype(a.dtype)


def _reduce(function: Callable[..., Any], node: Node, x: Array, axes: Array) -> Any:
    named = tuple({range(x.ndim)[axis] for axis in axes.reshape(-1).tolist()})
    return function(wide(x), named, keepdims=flag(node, "keep_dims")).astype(x.dtype)


def _softmax(node: Node, x: Array) -> Any:
    axis = int(node.attrs.get("axis", 1))
    powers = np.exp(wide(x) - x.max(axis, keepdims=True, initial=-np.inf))
    return (powers / powers.sum(axis, keepdims=True)).astype(x.dtype)


FUNCTIONS: Mapping[str, Function] = {
    "Convolution": lambda node, x, weights: _convolve_groups(node, x, weights[None]),
    "ConvolutionBackpropData": lambda node, x, w, *size: _spread_groups(node, x, w[None], *size),
    "GroupConvolution": _convolve_groups,
    "GroupConvolutionBackpropData": _spread_groups,
    "MatMul": _multiply,
    "ReduceL1": partial(_reduce, lambda x, axes, **kept: np.abs(x).sum(axes, **kept)),
    "ReduceL2": partial(_reduce, lambda x, axes, **kept: np.square(x).sum(axes, **kept) ** 0.5),
    "ReduceLogicalAnd": partial(_reduce, np.all),
    "ReduceLogicalOr": partial(_reduce, np.any),
    "ReduceMax": partial(_reduce, np.max),
    "ReduceMean": partial(_reduce, np.mean),
    "ReduceMin": partial(_reduce, np.min),
    "ReduceProd": partial(_reduce, np.prod),
    "ReduceSum": partial(_reduce, np.sum),
    "SoftMax": _softmax,
    "Softmax": _softmax,
}
