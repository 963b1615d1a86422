"""TensorLists, and TensorFlow 1's TensorArrays. Both are run as Python lists of arrays.

A TensorArray's list is carried by its flow, and its handle stands for nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from passlens.core.dialects.kernels import Kernel, UnsettledError
from passlens.core.graph import Array, Node, Shape
from passlens.core.limits import MAX_ITERATIONS
from passlens.core.wording import counted

Items: TypeAlias = list[Array]
_UNSET = np.array("unset")  # no tensor of TensorFlow's has this type


def _dtype(node: Node) -> Any:
    return node.attrs.get("element_dtype", node.attrs.get("dtype"))


def _blank(node: Node, sizes: Array) -> Array:
    """An element that was never written reads as zeros, once its shape is known."""
    if sizes.ndim == 0 or (sizes < 0).any():
        return _UNSET
    dtype = np.dtype(_dtype(node))
    return np.broadcast_to(np.array(b"" if dtype.kind == "O" else 0, dtype), sizes.tolist())


def _resized(items: Items, length: int, blank: Array = _UNSET) -> Items:
    if length < 0:
        raise ValueError("a list cannot have a negative length")
    if length > max(MAX_ITERATIONS, len(items)):
        raise UnsettledError(f"a list of more than {MAX_ITERATIONS:,} tensors is not run")
    return items[:length] + [blank] * (length - len(items))


def _is_set(item: Array) -> bool:
    return item.dtype.kind != "U"


def _read(node: Node, items: Items, indices: Sequence[int], sizes: Array) -> Items:
    if not all(0 <= at < len(items) for at in indices):
        raise ValueError("an index is out of range")
    found = [items[at] for at in indices]
    if all(map(_is_set, found)):
        return found
    if not _is_set(blank := _blank(node, sizes)):
        if len(shapes := {item.shape for item in items if _is_set(item)}) != 1:
            raise UnsettledError("the shape of an element that was never written is not known")
        blank = _blank(node, np.array(shapes.pop(), np.int64))
    return [item if _is_set(item) else blank for item in found]


def _get(node: Node, items: Items, index: Array, sizes: Array) -> Array:
    return _read(node, items, [index.item()], sizes)[0]


def _gather(node: Node, items: Items, indices: Array, sizes: Array) -> Array:
    found = _read(node, items, indices.tolist(), sizes)
    if len({item.shape for item in found}) > 1:
        raise ValueError("the list's elements differ in shape")
    if found:
        return np.stack(found)
    if not _is_set(blank := _blank(node, sizes)):
        raise UnsettledError("the shape of an empty list's elements is not known")
    return blank[None][:0]


def _stack(node: Node, items: Items, sizes: Array) -> Array:
    if (count := node.attrs.get("num_elements", -1)) not in (-1, len(items)):
        raise ValueError(f"the list has {counted(len(items), 'element')}, not {count}")
    return _gather(node, items, np.arange(len(items)), sizes)


def _concat(node: Node, items: Items, *shapes: Array) -> tuple[Array, Array]:
    if not items or not all(map(_is_set, items)):
        raise UnsettledError("the list is empty, or has elements that were never written")
    return np.concatenate(items), np.array([len(item) for item in items], np.int64)


def _rows(x: Array) -> Items:
    return [x[at, ...] for at in range(len(x))]


def _written(items: Items, indices: Sequence[int], rows: Items, grows: bool = True) -> Items:
    length = max(len(items), max(indices, default=-1) + 1)
    if min(indices, default=0) < 0 or (length > len(items) and not grows):
        raise ValueError("an index is out of range")
    items = _resized(items, length)
    for at, row in zip(indices, rows, strict=True):
        items[at] = row
    return items


def _set(node: Node, items: Items, index: Array, item: Array) -> Items:
    grows = node.attrs.get("resize_if_index_out_of_bounds", False)
    return _written(items, [index.item()], [item], grows)


def _scatter(node: Node, x: Array, indices: Array, sizes: Array, *length: Array) -> Items:
    count = length[0].item() if length else -1
    return _written(_resized([], max(count, 0)), indices.tolist(), _rows(x), count < 0)


def _pop(node: Node, items: Items, sizes: Array) -> tuple[Items, Array]:
    return items[:-1], _read(node, items, [len(items) - 1], sizes)[0]


def _split(x: Array, lengths: Array) -> Items:
    if lengths.sum() != len(x) or (lengths < 0).any():
        raise ValueError("the lengths do not add up to the tensor's")
    return np.split(x, np.cumsum(lengths))[:-1]


def _stated(node: Node) -> Array:
    shape = node.attrs.get("element_shape")
    sizes = shape.static if isinstance(shape, Shape) else None
    return np.array(-1 if sizes is None else sizes, np.int64)


def _new_array(node: Node, length: Array) -> tuple[Array, Items]:
    return np.zeros(2, np.int32), _resized([], length.item(), _blank(node, _stated(node)))


def _length(items: Items) -> Array:
    return np.array(len(items), np.int32)


# Each op, with the input that is its list.
_FUNCTIONS: Mapping[str, tuple[int | None, Callable[..., Any]]] = {
    "EmptyTensorList": (None, lambda node, sizes, most: []),
    "TensorListConcat": (0, _concat),
    "TensorListConcatV2": (0, _concat),
    "TensorListFromTensor": (None, lambda node, x, sizes: _rows(x)),
    "TensorListGather": (0, _gather),
    "TensorListGetItem": (0, _get),
    "TensorListLength": (0, lambda node, items: _length(items)),
    "TensorListPopBack": (0, _pop),
    "TensorListPushBack": (0, lambda node, items, item: [*items, item]),
    "TensorListReserve": (None, lambda node, sizes, n: _resized([], n.item(), _blank(node, sizes))),
    "TensorListResize": (0, lambda node, items, n: _resized(items, n.item())),
    "TensorListScatter": (None, _scatter),
    "TensorListScatterV2": (None, _scatter),
    "TensorListScatterIntoExistingList": (
        0,
        lambda node, items, x, at: _written(items, at.tolist(), _rows(x)),
    ),
    "TensorListSetItem": (0, _set),
    "TensorListSplit": (None, lambda node, x, sizes, lengths: _split(x, lengths)),
    "TensorListStack": (0, _stack),
    "TensorArrayV3": (None, _new_array),
    "TensorArrayCloseV3": (None, lambda node, handle: ()),
    "TensorArrayConcatV3": (1, lambda node, handle, items: _concat(node, items)),
    "TensorArrayGatherV3": (2, lambda node, _, at, items: _gather(node, items, at, _stated(node))),
    "TensorArrayReadV3": (2, lambda node, _, at, items: _get(node, items, at, _stated(node))),
    "TensorArrayScatterV3": (
        3,
        lambda node, _, at, x, items: _written(items, at.tolist(), _rows(x)),
    ),
    "TensorArraySizeV3": (1, lambda node, handle, items: _length(items)),
    "TensorArraySplitV3": (3, lambda node, handle, x, lengths, items: _split(x, lengths)),
    "TensorArrayWriteV3": (3, lambda node, _, at, x, items: _written(items, [at.item()], [x])),
}


def _run(
    port: int | None, function: Callable[..., Any], node: Node, inputs: Sequence[Any]
) -> Sequence[Array]:
    if any(isinstance(data, list) != (at == port) for at, data in enumerate(inputs)):
        raise UnsettledError(f"{node.op} is run only on a plain list of tensors")
    result = function(node, *inputs)
    return result if isinstance(result, tuple) else [result]


LIST_KERNELS: Mapping[str, Kernel] = {op: partial(_run, *entry) for op, entry in _FUNCTIONS.items()}
