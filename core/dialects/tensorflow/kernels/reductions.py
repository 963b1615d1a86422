"""Ops that combine the elements along some axes, matrix products among them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from passlens.core.dialects.kernels import Function
from passlens.core.graph import Array, Node


def _axes(x: Array, axes: Array) -> tuple[int, ...]:
    return tuple({range(x.ndim)[axis] for axis in axes.reshape(-1).tolist()})


def _reduce(operation: np.ufunc, node: Node, x: Array, axes: Array, **start: Any) -> Any:
    keep = node.attrs.get("keep_dims", False)
    return operation.reduce(x, _axes(x, axes), x.dtype, keepdims=keep, **start)


def _extreme(operation: np.ufunc, node: Node, x: Array, axes: Array) -> Any:
    low, high = (-np.inf, np.inf)
    if x.dtype.kind in "iu":
        low, high = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    return _reduce(operation, node, x, axes, initial=low if operation is np.maximum else high)


def _sum(node: Node, x: Array, axes: Array) -> Any:
    if x.dtype.kind in "iuO":
        return _reduce(np.add, node, x, axes)
    return _reduce(np.add, node, _widened(x), axes).astype(x.dtype)


def _mean(node: Node, x: Array, axes: Array) -> Any:
    count = math.prod(x.shape[axis] for axis in _axes(x, axes))
    if x.dtype.kind not in "iu":
        return (_reduce(np.add, node, _widened(x), axes) / count).astype(x.dtype)
    total = _reduce(np.add, node, x.astype(np.int64), axes)
    return (np.sign(total) * (np.abs(total) // count)).astype(x.dtype)


def _widened(x: Array) -> Array:
    """numpy adds along an outer axis one by one, which loses more digits than TensorFlow does."""
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)


def _position(find: Callable[..., Any], node: Node, x: Array, axis: Array) -> Any:
    _refuse_nan(x)
    return find(x, axis.item()).astype(node.attrs.get("output_type", np.int64))


def _top_k(node: Node, x: Array, k: Array | None = None) -> list[Array]:
    _refuse_nan(x)
    count = node.attrs["k"] if k is None else k.item()
    # Sorting the reversed row puts the first of equal elements first, and negates nothing.
    order = x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1][..., :count]
    if count > 1 and not node.attrs.get("sorted", True):
        raise ValueError("the order of an unsorted result is not defined")
    return [np.take_along_axis(x, order, -1), order.astype(node.attrs.get("index_type", np.int32))]


def _refuse_nan(x: Array) -> None:
    if np.any(x != x):
        raise ValueError("NaN has no defined place in an order")


def _scan(operation: np.ufunc, node: Node, x: Array, axis: Array) -> Array:
    step = -1 if node.attrs.get("reverse") else 1
    rows = np.moveaxis(x, axis.item(), 0)[::step]
    if node.attrs.get("exclusive"):
        rows = np.concatenate([np.full_like(rows[:1], operation.identity), rows[:-1]])
    return np.moveaxis(operation.accumulate(rows, dtype=x.dtype)[::step], 0, axis.item())


def _log_softmax(x: Array) -> Any:
    shifted = _widened(x) - _widened(x).max(axis=-1, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def _mat_mul(node: Node, x: Array, y: Array) -> Any:
    left = x.T if node.attrs.get("transpose_a") else x
    return (left @ (y.T if node.attrs.get("transpose_b") else y)).astype(x.dtype)


def _batch_mat_mul(node: Node, x: Array, y: Array) -> Any:
    dtype = node.attrs.get("Tout", x.dtype)
    left = x.mT.conj() if node.attrs.get("adj_x") else x
    right = y.mT.conj() if node.attrs.get("adj_y") else y
    return (left.astype(dtype) @ right.astype(dtype)).astype(dtype)


FUNCTIONS: Mapping[str, Function] = {
    **dict.fromkeys(("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"), _batch_mat_mul),
    "All": partial(_reduce, np.logical_and),
    "Any": partial(_reduce, np.logical_or),
    "ArgMax": partial(_position, np.argmax),
    "ArgMin": partial(_position, np.argmin),
    "Cumprod": partial(_scan, np.multiply),
    "Cumsum": partial(_scan, np.add),
    "Einsum": lambda node, *terms: np.einsum(node.attrs["equation"], *terms, optimize=True),
    "LogSoftmax": lambda node, x: _log_softmax(x).astype(x.dtype),
    "MatMul": _mat_mul,
    "Max": partial(_extreme, np.maximum),
    "Mean": _mean,
    "Min": partial(_extreme, np.minimum),
    "Prod": partial(_reduce, np.multiply),
    "Softmax": lambda node, x: np.exp(_log_softmax(x)).astype(x.dtype),
    "Sum": _sum,
    "TopK": _top_k,
    "TopKV2": _top_k,
}
