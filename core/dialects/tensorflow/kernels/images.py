"""Resizing, cropping and moving blocks of pixels.

Coordinates are worked out in float32 and in TensorFlow's order of operations, since one rounding
step decides which pixel is nearest.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from passlens.core.dialects.batching import batch_to_space, space_to_batch
from passlens.core.dialects.kernels import Function, ignoring_node
from passlens.core.dialects.tensorflow.kernels.indexing import check_indices
from passlens.core.dialects.tensorflow.kernels.layout import channels_last, own_layout
from passlens.core.graph import Array, Node


def _source_positions(node: Node, old: int, new: int) -> Any:
    corners, centres = node.attrs.get("align_corners"), node.attrs.get("half_pixel_centers")
    if corners and centres:
        raise ValueError("align_corners and half_pixel_centers exclude each other")
    ends = 1 if corners and new > 1 else 0
    scale = np.float32(old - ends) / np.float32(new - ends)
    return (np.arange(new, dtype=np.float32) + np.float32(0.5 if centres else 0)) * scale


def _rounded(positions: Array) -> Array:
    """Halves go up, where numpy would take the even neighbour."""
    return np.asarray(np.floor(positions.astype(np.float64) + 0.5))


def _pixels(image: Array, whole_positions: Array, axis: int) -> Array:
    return image.take(whole_positions.astype(np.intp), axis, mode="clip")


def _blended(image: Array, positions: Array, axis: int) -> Array:
    below = np.floor(positions)
    low, high = _pixels(image, below, axis), _pixels(image, np.ceil(positions), axis)
    share = (positions - below).reshape(-1, *[1] * (image.ndim - axis - 1))
    return np.asarray(low + (high - low) * share)


def _resize_nearest(node: Node, x: Array, size: Array) -> Array:
    whole = _rounded if node.attrs.get("align_corners") else np.floor
    for axis, new in enumerate(size.tolist(), 1):
        x = _pixels(x, whole(_source_positions(node, x.shape[axis], new)), axis)
    return x


def _resize_bilinear(node: Node, x: Array, size: Array) -> Array:
    shift = np.float32(0.5 if node.attrs.get("half_pixel_centers") else 0)
    image, (height, width) = x.astype(np.float32), size.tolist()
    if image.shape[1:3] == (height, width):
        return image
    for axis, new in ((2, width), (1, height)):
        image = _blended(image, _source_positions(node, x.shape[axis], new) - shift, axis)
    return image


def _box_positions(start: np.float32, stop: np.float32, old: int, new: int) -> Any:
    last = np.float32(old - 1)
    if new == 1:
        return np.array([0.5 * float(start + stop) * float(last)], np.float32)
    step = (stop - start) * last / np.float32(new - 1)
    return start * last + np.arange(new, dtype=np.float32) * step


def _crop_and_resize(node: Node, x: Array, boxes: Array, owners: Array, size: Array) -> Array:
    check_indices(owners, len(x))
    if not np.isfinite(boxes).all():
        raise ValueError("a box has a corner that is not finite")
    (_, old_height, old_width, channels), (height, width) = x.shape, size.tolist()
    crops = np.empty((len(boxes), height, width, channels), np.float32)
    for crop, (top, left, bottom, right), owner in zip(crops, boxes, owners, strict=True):
        rows = _box_positions(top, bottom, old_height, height)
        columns = _box_positions(left, right, old_width, width)
        image = x[owner].astype(np.float32)
        if node.attrs.get("method") == "nearest":
            crop[:] = _pixels(_pixels(image, _rounded(columns), 1), _rounded(rows), 0)
        else:
            crop[:] = _blended(_blended(image, columns, 1), rows, 0)
        outside = node.attrs.get("extrapolation_value", 0.0)
        crop[(rows < 0) | (rows > old_height - 1)] = outside
        crop[:, (columns < 0) | (columns > old_width - 1)] = outside
    return crops


def _space_to_depth(node: Node, x: Array) -> Array:
    image, block = channels_last(node, x), node.attrs["block_size"]
    batch, height, width, channels = image.shape
    tiles = image.reshape(batch, height // block, block, width // block, block, channels)
    shape = batch, height // block, width // block, block * block * channels
    return own_layout(node, tiles.swapaxes(2, 3).reshape(shape))


def _depth_to_space(node: Node, x: Array) -> Array:
    image, block = channels_last(node, x), node.attrs["block_size"]
    batch, height, width, depth = image.shape
    tiles = image.reshape(batch, height, width, block, block, depth // block**2)
    shape = batch, height * block, width * block, depth // block**2
    return own_layout(node, tiles.swapaxes(2, 3).reshape(shape))


FUNCTIONS: Mapping[str, Function] = {
    "BatchToSpaceND": ignoring_node(batch_to_space),
    "CropAndResize": _crop_and_resize,
    "DepthToSpace": _depth_to_space,
    "ResizeBilinear": _resize_bilinear,
    "ResizeNearestNeighbor": _resize_nearest,
    "SpaceToBatchND": ignoring_node(space_to_batch),
    "SpaceToDepth": _space_to_depth,
}
