"""Ops that hand on, describe, reshape, join, split, repeat or pad tensors."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from passlens.core.dialects.kernels import Function
from passlens.core.graph import Array, Node


def _shapes(node: Node, *inputs: Array) -> list[Array]:
    return [np.array(x.shape, node.attrs.get("out_type", np.int32)) for x in inputs]


def _reshape(node: Node, x: Array, target: Array) -> Array:
    sizes = target.reshape(-1).tolist()
    if -1 in sizes and 0 in sizes:
        # TensorFlow works out the -1 as if the empty axes of both shapes were not there.
        count = math.prod(size for size in x.shape if size)
        sizes[sizes.index(-1)] = count // math.prod(size for size in sizes if size > 0)
    return x.reshape(sizes)


def _squeeze(node: Node, x: Array) -> Array:
    axes = {range(x.ndim)[axis] for axis in node.attrs.get("squeeze_dims", ())}
    return x.squeeze(tuple(axes) or None)


def _unpack(node: Node, x: Array) -> list[Array]:
    return list(np.moveaxis(x, node.attrs.get("axis", 0), 0))


def _split_v(node: Node, x: Array, sizes: Array, axis: Array) -> list[Array]:
    rest = x.shape[axis.item()] - sizes[sizes >= 0].sum()
    return list(np.split(x, np.cumsum(np.where(sizes == -1, rest, sizes))[:-1], axis.item()))


def _pad(node: Node, x: Array, pads: Array, value: Array | None = None) -> Array:
    filler = value if value is not None else b"" if x.dtype == object else 0
    padded = np.full(np.array(x.shape, int) + pads.sum(axis=1), filler, x.dtype)
    starts = pads[:, 0].tolist()
    padded[tuple(slice(at, at + size) for at, size in zip(starts, x.shape, strict=True))] = x
    return padded


def _mirror_pad(node: Node, x: Array, pads: Array) -> Array:
    reflect = node.attrs["mode"] == "REFLECT"
    if np.any(pads.max(axis=1) > np.array(x.shape) - reflect):
        raise ValueError("the padding is wider than what there is to mirror")
    return np.pad(x, pads, "reflect" if reflect else "symmetric")


def _range(node: Node, start: Array, limit: Array, delta: Array) -> Array:
    if start.dtype.kind in "iu":
        return np.arange(start.item(), limit.item(), delta.item(), dtype=start.dtype)
    count = math.ceil(abs((limit - start) / delta).item())
    return np.asarray(start + np.arange(count).astype(start.dtype) * delta)


_IDENTITIES = ("Identity", "IdentityN", "StopGradient", "PreventGradient", "Snapshot", "DeepCopy")

FUNCTIONS: Mapping[str, Function] = {
    **dict.fromkeys(_IDENTITIES, lambda node, *inputs: list(inputs)),
    "BroadcastTo": lambda node, x, shape: np.broadcast_to(x, shape.tolist()),
    "Concat": lambda node, axis, *parts: np.concatenate(parts, axis.item()),
    "ConcatV2": lambda node, *inputs: np.concatenate(inputs[:-1], inputs[-1].item()),
    "ExpandDims": lambda node, x, axis: np.expand_dims(x, axis.item()),
    "Fill": lambda node, shape, value: np.full(shape.tolist(), value, value.dtype),
    "MirrorPad": _mirror_pad,
    "Pack": lambda node, *parts: np.stack(parts, node.attrs.get("axis", 0)),
    "Pad": _pad,
    "PadV2": _pad,
    "Range": _range,
    "Rank": lambda node, x: np.array(x.ndim, np.int32),
    "Reshape": _reshape,
    "ReverseV2": lambda node, x, axes: np.flip(x, tuple(axes.tolist())),
    "Shape": _shapes,
    "ShapeN": _shapes,
    "Size": lambda node, x: np.array(x.size, node.attrs.get("out_type", np.int32)),
    "Split": lambda node, axis, x: list(np.split(x, node.attrs["num_split"], axis.item())),
    "SplitV": _split_v,
    "Squeeze": _squeeze,
    "Tile": lambda node, x, repeats: np.tile(x, repeats.tolist()),
    "Transpose": lambda node, x, order: x.transpose(order.tolist()),
    "Unpack": _unpack,
}
