"""Ops that pick, repeat or overwrite parts of a tensor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from passlens.core.dialects.kernels import Function, UnsettledError, ignoring_node
from passlens.core.dialects.openvino.inference.attributes import element_type, word
from passlens.core.graph import Array, Node


def _require_within(indices: Array, size: int) -> None:
    if indices.size and not -size <= indices.min() <= indices.max() < size:
        raise UnsettledError("devices disagree on an index that is out of range")


def _gather(node: Node, x: Array, indices: Array, axis: Array) -> Any:
    along, batch = range(x.ndim)[axis.item()], int(node.attrs.get("batch_dims", 0))
    batch += indices.ndim * (batch < 0)
    _require_within(indices, x.shape[along])
    if node.version in ("opset1", "opset7") and (indices < 0).any():
        raise UnsettledError(f"the Gather of {node.version} takes no negative index")
    shape = *x.shape[:along], *indices.shape[batch:], *x.shape[along + 1 :]
    taken = np.empty(shape, x.dtype)
    for at in np.ndindex(x.shape[:batch]):
        taken[at] = np.take(x[at], indices[at], along - batch)
    return taken


def _gather_elements(node: Node, x: Array, indices: Array) -> Array:
    _require_within(indices, x.shape[axis := int(node.attrs["axis"])])
    return np.take_along_axis(x, indices, axis)


def _slice(x: Array, start: Array, stop: Array, step: Array, axes: Array | None = None) -> Array:
    index = [slice(None)] * x.ndim
    named = range(len(start)) if axes is None else axes.tolist()
    for axis, *bounds in zip(named, start.tolist(), stop.tolist(), step.tolist(), strict=True):
        index[axis] = _clamped(x.shape[axis], *bounds)
    return x[tuple(index)]


def _clamped(size: int, start: int | None, stop: int | None, step: int) -> slice:
    if step < 0 and start is not None and start < -size:
        raise UnsettledError("devices disagree on a backward slice that starts before the tensor")
    return slice(start, stop, step)


def _strided_slice(
    node: Node, x: Array, begin: Array, end: Array, step: Array | None = None
) -> Any:
    def masked(name: str, at: int) -> bool:
        bits = word(node, f"{name}_mask").strip("()[]").split(",")
        return at < len(bits) and bits[at].strip() == "1"

    index: list[Any] = []
    steps = [1] * len(begin) if step is None else step.tolist()
    for at, (first, last, by) in enumerate(zip(begin.tolist(), end.tolist(), steps, strict=True)):
        if masked("ellipsis", at):
            index.append(...)
        elif masked("new_axis", at):
            index.append(None)
        elif masked("shrink_axis", at):
            index.append(0 if masked("begin", at) else first)
        else:
            ends = None if masked("begin", at) else first, None if masked("end", at) else last
            if by < 0 and ends[0] is not None and ends[0] < -1:
                _clamped(min(x.shape), *ends, by)
            index.append(slice(*ends, by))
    return x[tuple(index)]


def _broadcast(node: Node, x: Array, target: Array, axes: Array | None = None) -> Array:
    mode, shape = word(node, "mode", "numpy"), tuple(target.tolist())
    if mode == "bidirectional":
        shape = np.broadcast_shapes(x.shape, shape)
    elif mode in ("explicit", "none") and axes is not None:
        x = np.expand_dims(x, [at for at in range(len(shape)) if at not in axes.tolist()])
    elif mode != "numpy":
        raise UnsettledError(f"there is no built-in kernel for {mode} broadcasting")
    return np.broadcast_to(x, shape).copy()


def _variadic_split(x: Array, axis: Array, lengths: Array) -> list[Array]:
    sizes, total = lengths.reshape(-1).tolist(), x.shape[axis.item()]
    sizes = [total - sum(sizes) - 1 if size == -1 else size for size in sizes]
    if sum(sizes) != total or min(sizes) < 0:
        raise ValueError(f"{total} cannot be split into {lengths.tolist()}")
    return np.split(x, np.cumsum(sizes)[:-1], axis.item())


def _pad(node: Node, x: Array, before: Array, after: Array, value: Array | None = None) -> Any:
    mode: Any = word(node, "pad_mode", "constant")
    margins = list(zip(before.tolist(), after.tolist(), strict=True))
    if mode != "constant" and min(map(min, margins), default=0) < 0:
        raise UnsettledError(f"there is no built-in kernel for negative {mode} padding")
    fill = {"constant_values": value.item()} if mode == "constant" and value is not None else {}
    padded = np.pad(x, np.maximum(margins, 0), mode, **fill)
    return padded[tuple(slice(max(-a, 0), b if b < 0 else None) for a, b in margins)]


def _scatter_update(x: Array, indices: Array, updates: Array, axis: Array) -> Array:
    along, result = range(x.ndim)[axis.item()], x.copy()
    _require_within(indices, x.shape[along])
    if np.unique(indices % x.shape[along]).size < indices.size:
        raise UnsettledError("devices disagree on which of two updates to one place wins")
    index: Any = *[slice(None)] * along, indices
    result[index] = updates
    return result


def _reverse_sequence(node: Node, x: Array, lengths: Array) -> Array:
    axes = int(node.attrs.get("batch_axis", 0)), int(node.attrs.get("seq_axis", 1))
    rows = np.moveaxis(result := x.copy(), axes, (0, 1))
    if ((lengths < 1) | (lengths > rows.shape[1])).any():
        raise UnsettledError("devices disagree on a length that is outside the sequence")
    for row, length in zip(rows, lengths.astype(int).tolist(), strict=True):
        row[:length] = row[:length][::-1]
    return result


def _range(node: Node, start: Array, stop: Array, step: Array) -> Array:
    dtype = element_type(node, "output_type") or start.dtype
    bounds = [each.item() for each in (start, stop, step)]
    if dtype.kind in "iu" and any(bound != int(bound) for bound in bounds):
        raise UnsettledError("devices disagree on a range of integers with fractions for bounds")
    return np.arange(bounds[0], bounds[1], bounds[2]).astype(dtype)


FUNCTIONS: Mapping[str, Function] = {
    "Broadcast": _broadcast,
    "Gather": _gather,
    "GatherElements": _gather_elements,
    "Pad": _pad,
    "Range": _range,
    "ReverseSequence": _reverse_sequence,
    "ScatterUpdate": ignoring_node(_scatter_update),
    "Slice": ignoring_node(_slice),
    "Split": lambda node, x, axis: np.split(x, int(node.attrs["num_splits"]), axis.item()),
    "StridedSlice": _strided_slice,
    "Tile": lambda node, x, repeats: np.tile(x, repeats.tolist()),
    "VariadicSplit": ignoring_node(_variadic_split),
}
