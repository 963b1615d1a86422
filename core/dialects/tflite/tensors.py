"""Types and constants. An output's `native` is its Tensor table, with `index`, its place."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise

import ml_dtypes
import numpy as np

from passlens.core.dialects.tflite.tables import Table, numbers
from passlens.core.errors import ModelError
from passlens.core.graph import UNKNOWN, Array, DType, Fact, Shape, Tensor
from passlens.core.graph.storage import Content, Span, held_if_small

_PLAIN = """FLOAT16 FLOAT32 FLOAT64 INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 BOOL COMPLEX64
    COMPLEX128"""
_NARROW = "BFLOAT16 FLOAT8_E4M3FN FLOAT8_E5M2 INT2 INT4 UINT4"
DTYPES: dict[str, DType] = {
    **{name: np.dtype(name.lower()) for name in _PLAIN.split()},
    **{name: np.dtype(getattr(ml_dtypes, name.lower())) for name in _NARROW.split()},
    "STRING": np.dtype(object),
}
TYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
HANDLES = ("RESOURCE", "VARIANT")
_BITS = {"INT2": 2, "INT4": 4, "UINT4": 4}


@dataclass(frozen=True, slots=True)
class Stored:
    """A constant as its file holds it. With no `type`, it is in a layout that is not decoded."""

    type: str
    content: Content


def stated_by(tensor: Table) -> Fact:
    if tensor.type in HANDLES:
        return Fact(container=tensor.type.encode())
    sizes = numbers(tensor.shapeSignature) or numbers(tensor.shape)
    shape = Shape(UNKNOWN if size < 0 else size for size in sizes)
    return Fact(DTYPES.get(tensor.type), shape)


def restated(tensor: Table, fact: Fact) -> Table:
    """Where a size is free, `shape` has the one that LiteRT starts with."""
    if fact.shape is None:
        return tensor.but(shape=np.zeros(0, np.int32), shapeSignature=None, hasRank=False)
    signature = [size if isinstance(size, int) else -1 for size in fact.shape]
    return tensor.but(
        shape=np.array([1 if size < 0 else size for size in signature], np.int32),
        shapeSignature=np.array(signature, np.int32) if -1 in signature else None,
        hasRank=True,
    )


def constant(stored: Stored, shape: tuple[int, ...], name: str) -> Tensor:
    dtype, content = DTYPES.get(stored.type), held_if_small(stored.content)
    count, problem = math.prod(shape), ""
    if stored.type == "STRING":
        least = 4 * (count + 2) if count else 0
    else:
        least = 0 if dtype is None else -(-count * _BITS.get(stored.type, 8 * dtype.itemsize) // 8)
    if len(content) < least:
        problem = f"the constant {name} has {len(content):,} bytes, but needs {least:,}"

    def load() -> Array:
        assert dtype is not None
        if stored.type == "STRING":
            return _strings(bytes(content), count, name).reshape(shape)
        if bits := _BITS.get(stored.type):
            packed = np.frombuffer(bytes(content), np.uint8, least)[:, None]
            fields = (packed >> np.arange(0, 8, bits, dtype=np.uint8)) & (2**bits - 1)
            return np.reshape(fields.reshape(-1)[:count].view(dtype), shape)
        return np.frombuffer(bytes(content), dtype, count).reshape(shape)

    external = content if isinstance(content, Span) else None
    return Tensor(dtype, shape, load, Stored(stored.type, content), problem, external=external)


def content_of(data: Tensor) -> Content:
    """The bytes of a constant's buffer."""
    if isinstance(data.origin, Stored):
        return data.origin.content
    array = data.array.reshape(-1)
    if array.dtype.kind in "OSU":
        items = [item.encode() if isinstance(item, str) else bytes(item) for item in array]
        offsets = accumulate(map(len, items), initial=4 * (len(items) + 2))
        return memoryview(np.array([len(items), *offsets], "<i4").tobytes() + b"".join(items))
    if bits := _BITS.get(TYPE_NAMES.get(array.dtype, "")):
        fields = np.pad(array.view(np.uint8) & (2**bits - 1), (0, -array.size % (8 // bits)))
        shifted = fields.reshape(-1, 8 // bits) << np.arange(0, 8, bits, dtype=np.uint8)
        array = shifted.sum(axis=1, dtype=np.uint8)
    return memoryview(array.tobytes())


def _strings(data: bytes, count: int, name: str) -> Array:
    offsets = np.frombuffer(data, "<i4", count + 1, 4).tolist() if count else [0]
    if offsets != sorted(offsets) or offsets[0] < 0 or offsets[-1] > len(data):
        raise ModelError(f"the strings of the constant {name} are damaged")
    return np.array([data[start:end] for start, end in pairwise(offsets)], object)
