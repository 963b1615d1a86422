"""Ops that pick elements by position."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from passlens.core.dialects.kernels import Function
from passlens.core.dialects.tensorflow.inference.strided_slice import subscripts
from passlens.core.graph import Array, Node


def check_indices(indices: Array, sizes: int | tuple[int, ...]) -> None:
    """numpy would count a negative index from the end, which TensorFlow does not."""
    if np.any((indices < 0) | (indices >= np.array(sizes))):
        raise ValueError("an index is out of range")


def _strided_slice(node: Node, x: Array, begin: Array, end: Array, strides: Array) -> Any:
    index: Any = subscripts(node, x.ndim, begin.tolist(), end.tolist(), strides.tolist())
    return x[index]


def _slice(node: Node, x: Array, begin: Array, lengths: Array) -> Any:
    spans = zip(begin.tolist(), lengths.tolist(), strict=True)
    return x[tuple(slice(start, None if n == -1 else start + n) for start, n in spans)]


def _gather(node: Node, x: Array, indices: Array, axis: Array | None = None) -> Array:
    at = range(x.ndim)[0 if axis is None else axis.item()]
    batch = node.attrs.get("batch_dims", 0)
    batch += indices.ndim if batch < 0 else 0
    check_indices(indices, x.shape[at])
    count, picks = math.prod(x.shape[:batch]), indices.shape[batch:]
    outer, inner = x.shape[batch:at], x.shape[at + 1 :]
    rows = x.reshape(count, math.prod(outer), x.shape[at], math.prod(inner))
    taken = np.take_along_axis(rows, indices.reshape(count, 1, math.prod(picks), 1), 2)
    return taken.reshape((*x.shape[:at], *picks, *inner))


def _gather_nd(node: Node, x: Array, indices: Array) -> Array:
    depth = indices.shape[-1]
    check_indices(indices, x.shape[:depth])
    taken = x[(*np.moveaxis(indices, -1, 0), ...)]
    return np.broadcast_to(taken, indices.shape[:-1] + x.shape[depth:])


def _scatter_nd(node: Node, indices: Array, updates: Array, shape: Array) -> Array:
    result = np.zeros(shape.tolist(), updates.dtype)
    check_indices(indices, result.shape[: indices.shape[-1]])
    np.add.at(result, tuple(np.moveaxis(indices, -1, 0)), updates)
    return result


def _one_hot(node: Node, indices: Array, depth: Array, on: Array, off: Array) -> Array:
    hot = np.where(indices[..., None] == np.arange(depth.item()), on, off)
    return np.moveaxis(hot, -1, node.attrs.get("axis", -1))


def _unique(node: Node, x: Array) -> list[Array]:
    places: dict[object, int] = {}
    found = [places.setdefault(item, len(places)) for item in x.tolist()]
    return [np.array(list(places), x.dtype), np.array(found, node.attrs.get("out_idx", np.int32))]


def _band_part(node: Node, x: Array, below: Array, above: Array) -> Array:
    depth = np.arange(x.shape[-2])[:, None] - np.arange(x.shape[-1])
    inside = ((below < 0) | (depth <= below)) & ((above < 0) | (-depth <= above))
    return np.where(inside, x, np.zeros((), x.dtype))


FUNCTIONS: Mapping[str, Function] = {
    "Gather": _gather,
    "GatherNd": _gather_nd,
    "GatherV2": _gather,
    "MatrixBandPart": _band_part,
    "OneHot": _one_hot,
    "ScatterNd": _scatter_nd,
    "Slice": _slice,
    "StridedSlice": _strided_slice,
    "Unique": _unique,
    "Where": lambda node, x: np.argwhere(x).astype(np.int64),
}
