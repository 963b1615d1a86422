"""Ops on sparse tensors, and on segments of rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from passlens.core.dialects.kernels import Function
from passlens.core.dialects.tensorflow.kernels.indexing import check_indices
from passlens.core.graph import Array, Node


def _sparse_reshape(node: Node, indices: Array, old_shape: Array, new_shape: Array) -> list[Array]:
    old, new = old_shape.tolist(), new_shape.tolist()
    if -1 in new:
        new[new.index(-1)] = math.prod(old) // -math.prod(new)
    if math.prod(old) != math.prod(new) or min(*old, *new, 0, 0) < 0:
        raise ValueError(f"cannot reshape {old} to {new_shape.tolist()}")
    if new != old:
        places = indices @ _strides(old)
        indices = np.empty((len(indices), len(new)), np.int64)
        for axis, stride in enumerate(_strides(new)):
            indices[:, axis], places = np.divmod(places, stride)
    return [indices, np.array(new, np.int64)]


def _strides(shape: list[int]) -> Array:
    return np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))], np.int64)


def _sparse_to_dense(node: Node, indices: Array, shape: Array, values: Array, fill: Array) -> Array:
    dense = np.full(shape.tolist(), fill, values.dtype)
    rows = indices if indices.ndim == 2 else indices.reshape(-1, 1)
    check_indices(rows, dense.shape)
    places = rows @ _strides(shape.tolist())
    if node.attrs.get("validate_indices", True) and np.any(np.diff(places) <= 0):
        raise ValueError("the indices are repeated or out of order")
    dense.reshape(-1)[places] = values
    return dense


def _segment_sum(node: Node, x: Array, ids: Array, count: Array) -> Array:
    """Rows with a negative id are dropped."""
    kept = ids >= 0
    total = np.zeros((count.item(), *x.shape[ids.ndim :]), x.dtype)
    np.add.at(total, ids[kept], x[kept])
    return total


def _sorted_segment_sum(node: Node, x: Array, ids: Array, count: Array | None = None) -> Array:
    if np.any(np.diff(ids, prepend=0) < 0):
        raise ValueError("the segment ids are negative or out of order")
    return _segment_sum(node, x, ids, ids.max(initial=-1) + 1 if count is None else count)


def _sparse_segments(
    divisor: Callable[[Array], Any] | None,
    node: Node,
    x: Array,
    indices: Array,
    ids: Array,
    count: Array | None = None,
) -> Array:
    check_indices(indices, len(x))
    total = _sorted_segment_sum(node, x[indices], ids, count)
    if divisor is None:
        return total
    members = np.maximum(np.bincount(ids, minlength=len(total)), 1)
    return np.asarray(total.T / divisor(members)).T.astype(x.dtype)


_DIVISORS: Mapping[str, Callable[[Array], Any] | None] = {
    "Sum": None,
    "Mean": np.positive,
    "SqrtN": np.sqrt,
}

FUNCTIONS: Mapping[str, Function] = {
    **{
        f"SparseSegment{reduction}{suffix}": partial(_sparse_segments, divisor)
        for reduction, divisor in _DIVISORS.items()
        for suffix in ("", "WithNumSegments")
    },
    "SegmentSum": _sorted_segment_sum,
    "SparseReshape": _sparse_reshape,
    "SparseToDense": _sparse_to_dense,
    "UnsortedSegmentSum": _segment_sum,
}
