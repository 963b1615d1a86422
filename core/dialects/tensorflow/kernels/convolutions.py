"""Convolutions and pools, in any number of dimensions."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from passlens.core.dialects.kernels import Function, UnsettledError, wide
from passlens.core.dialects.tensorflow.inference.windows import Slide, slides, to_channels_last
from passlens.core.dialects.tensorflow.kernels.layout import channels_last, own_layout
from passlens.core.graph import Array, Node


class _Tap(NamedTuple):
    """One element of the window: the outputs that it adds to, and the inputs that it reads."""

    offset: tuple[int, ...]
    outputs: tuple[slice, ...]
    inputs: tuple[slice, ...]


def _taps(moves: Sequence[Slide], shape: Sequence[int], window: Sequence[int]) -> Iterator[_Tap]:
    for parts in itertools.product(*map(_axis_taps, moves, shape, window)):
        yield _Tap(*zip(*parts, strict=True))


def _axis_taps(slide: Slide, size: int, window: int) -> Iterator[tuple[int, slice, slice]]:
    """Reads that fall in the padding are left out."""
    count, stride = cast(int, slide.positions(size, window)), slide.stride
    before, _ = slide.margins(size, window)
    for offset in range(window):
        shift = offset * slide.dilation - before
        first, stop = max(-(shift // stride), 0), min((size - 1 - shift) // stride + 1, count)
        if first < stop:
            read = slice(first * stride + shift, (stop - 1) * stride + shift + 1, stride)
            yield offset, slice(first, stop), read


def _positions(moves: Sequence[Slide], shape: Sequence[int], window: Sequence[int]) -> list[int]:
    return cast(list[int], list(map(Slide.positions, moves, shape, window)))


def _convolve(node: Node, x: Array, weights: Array) -> Array:
    image, moves = wide(channels_last(node, x)), slides(node, x.ndim)[1:-1]
    batch, *sizes, channels = image.shape
    *window, group_channels, filters = weights.shape
    groups = channels // group_channels
    image = image.reshape(batch, *sizes, groups, group_channels)
    grouped = wide(weights).reshape(*window, group_channels, groups, filters // groups)
    positions = _positions(moves, sizes, window)
    total = np.zeros((batch, *positions, groups, filters // groups), image.dtype)
    for offset, outputs, inputs in _taps(moves, sizes, window):
        total[:, *outputs] += np.einsum("...gc,cgf->...gf", image[:, *inputs], grouped[offset])
    return own_layout(node, total.reshape(batch, *positions, filters).astype(x.dtype))


def _convolve_depthwise(node: Node, x: Array, weights: Array) -> Array:
    *window, channels, multiplier = weights.shape
    return _convolve(node, x, weights.reshape(*window, 1, channels * multiplier))


def _convolve_transposed(node: Node, shape: Array, weights: Array, x: Array) -> Array:
    image, moves = wide(channels_last(node, x)), slides(node, x.ndim)[1:-1]
    *window, channels, _ = weights.shape
    sizes = shape.tolist()
    if len(sizes) == x.ndim:
        _, *sizes, channels = to_channels_last(node, sizes)
    if channels != weights.shape[-2] or _positions(moves, sizes, window) != [*image.shape[1:-1]]:
        raise ValueError("the filter does not turn the output's shape into the input's")
    total = np.zeros((len(image), *sizes, channels), image.dtype)
    for offset, outputs, inputs in _taps(moves, sizes, window):
        total[:, *inputs] += image[:, *outputs] @ wide(weights[offset]).T
    return own_layout(node, total.astype(x.dtype))


def _pool_windows(node: Node, image: Array) -> tuple[list[int], Iterator[_Tap]]:
    geometry = slides(node, image.ndim), image.shape, to_channels_last(node, node.attrs["ksize"])
    return _positions(*geometry), _taps(*geometry)


def _max_pool(node: Node, x: Array) -> Array:
    image = channels_last(node, x)
    if not np.isfinite(image).all():
        raise UnsettledError("devices disagree on the largest of values that are not finite")
    shape, taps = _pool_windows(node, image)
    result, reached = np.full(shape, image.min(initial=0)), np.zeros(shape, bool)
    for _, outputs, inputs in taps:
        result[outputs] = np.maximum(result[outputs], image[inputs])
        reached[outputs] = True
    if not reached.all():
        raise ValueError("a window holds nothing but padding")
    return own_layout(node, result)


def _max_pool_v2(node: Node, x: Array, window: Array, strides: Array) -> Array:
    given = {"ksize": tuple(window.tolist()), "strides": tuple(strides.tolist())}
    return _max_pool(replace(node, attrs={**node.attrs, **given}), x)


def _average_pool(node: Node, x: Array) -> Array:
    image = channels_last(node, x)
    shape, taps = _pool_windows(node, image)
    total, count = np.zeros(shape), np.zeros(shape)
    for _, outputs, inputs in taps:
        total[outputs] += wide(image[inputs])
        count[outputs] += 1
    return own_layout(node, (total / count).astype(x.dtype))


def _bias_add(node: Node, x: Array, bias: Array) -> Any:
    return own_layout(node, channels_last(node, x) + bias)


FUNCTIONS: Mapping[str, Function] = {
    "AvgPool": _average_pool,
    "AvgPool3D": _average_pool,
    "BiasAdd": _bias_add,
    "BiasAddV1": _bias_add,
    "Conv2D": _convolve,
    "Conv2DBackpropInput": _convolve_transposed,
    "Conv3D": _convolve,
    "Conv3DBackpropInputV2": _convolve_transposed,
    "DepthwiseConv2dNative": _convolve_depthwise,
    "MaxPool": _max_pool,
    "MaxPool3D": _max_pool,
    "MaxPoolV2": _max_pool_v2,
}
