"""Ops that describe, reshape or join tensors."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from passlens.core.dialects.batching import batch_to_space, space_to_batch
from passlens.core.dialects.kernels import Function, ignoring_node
from passlens.core.dialects.openvino.inference.attributes import flag, word
from passlens.core.graph import Array, Node


def _reshape(node: Node, x: Array, target: Array) -> Array:
    sizes = target.reshape(-1).tolist()
    if min(sizes, default=0) < -1:
        raise ValueError(f"{sizes} is no shape")
    copied = {at for at, size in enumerate(sizes) if size == 0 and flag(node, "special_zero")}
    if -1 in sizes and not x.size:
        # Copied sizes are on both sides, so they cancel even if they are zero.
        count = np.prod([size for at, size in enumerate(x.shape) if at not in copied], dtype=int)
        sizes[sizes.index(-1)] = count // np.prod([size for size in sizes if size > 0], dtype=int)
    return x.reshape([x.shape[at] if at in copied else size for at, size in enumerate(sizes)])


def _squeeze(node: Node, x: Array, axes: Array | None = None) -> Array:
    if axes is None or not axes.size:
        return x.squeeze()
    named = {range(x.ndim)[axis] for axis in axes.reshape(-1).tolist()}
    return x.squeeze(tuple(axis for axis in named if x.shape[axis] == 1))


def _shape_of(node: Node, x: Array) -> Array:
    return np.array(
        x.shape, np.int32 if word(node, "output_type") in ("i32", "int32") else np.int64
    )


def _concat(node: Node, *parts: Array) -> Array:
    return np.concatenate(parts, int(node.attrs["axis"]))


def _transpose(node: Node, x: Array, order: Array) -> Array:
    return x.transpose(order.tolist() or None)


def _unsqueeze(node: Node, x: Array, axes: Array) -> Array:
    return np.expand_dims(x, axes.reshape(-1).tolist())


def _space_to_batch(node: Node, x: Array, blocks: Array, before: Array, after: Array) -> Array:
    return space_to_batch(x, blocks[1:], np.stack([before, after], 1)[1:])


def _batch_to_space(node: Node, x: Array, blocks: Array, before: Array, after: Array) -> Array:
    return batch_to_space(x, blocks[1:], np.stack([before, after], 1)[1:])


FUNCTIONS: Mapping[str, Function] = {
    "BatchToSpace": _batch_to_space,
    "Concat": _concat,
    "Identity": ignoring_node(np.asarray),
    "Reshape": _reshape,
    "ShapeOf": _shape_of,
    "SpaceToBatch": _space_to_batch,
    "Squeeze": _squeeze,
    "Transpose": _transpose,
    "Unsqueeze": _unsqueeze,
}
