"""Constants. Those read from a model keep their format's own encoding, so none is altered."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from passlens.core.dialects.native import owner_of
from passlens.core.dialects.registry import definition_of
from passlens.core.errors import FileChangedError
from passlens.core.graph import DType, Node, Tensor
from passlens.core.limits import MAX_RANK
from passlens.core.trace import fields as f
from passlens.core.trace.archive import DataSink, TraceError
from passlens.core.trace.fields import DamageError, Fields

_NUMPY = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64
    complex64 complex128"""
_NARROW = """bfloat16 float8_e3m4 float8_e4m3 float8_e4m3b11fnuz float8_e4m3fn float8_e4m3fnuz
    float8_e5m2 float8_e5m2fnuz float8_e8m0fnu float6_e2m3fn float6_e3m2fn float4_e2m1fn
    int2 int4 uint2 uint4"""
_DTYPES: dict[str, DType] = {
    "string": np.dtype(object),
    **{name: np.dtype(name) for name in _NUMPY.split()},
    **{name: np.dtype(getattr(ml_dtypes, name)) for name in _NARROW.split()},
}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}

Lookup = Callable[[DType, tuple[int, ...], str], Tensor]
"""Finds a constant of the model that a trace refers to, by its type, shape and SHA-256."""


def spell_dtype(dtype: DType | None) -> str | None:
    if dtype is None:
        return None
    if dtype.kind in "SU":
        return "string"
    if dtype not in _NAMES:
        raise TraceError(f"a trace cannot hold the type {dtype}")
    return _NAMES[dtype]


def read_dtype(value: object) -> DType:
    if (name := f.text(value)) not in _DTYPES:
        raise DamageError(f"there is no type {name[:40]!a}")
    return _DTYPES[name]


def tensors_in(nodes: Iterable[Node]) -> Iterator[Tensor]:
    for node in nodes:
        if node.data is not None:
            yield node.data
        for value in node.attrs.values():
            if isinstance(value, Tensor):
                yield value
            elif isinstance(value, tuple) and value and isinstance(value[0], Tensor):
                yield from (item for item in value if isinstance(item, Tensor))


class TensorTable:
    """Numbers tensors as they are met, after those that the reader will already have."""

    def __init__(self, known: Iterable[Tensor] = ()) -> None:
        self.tensors = list({id(tensor): tensor for tensor in known}.values())
        self._numbers = {id(tensor): at for at, tensor in enumerate(self.tensors)}

    def keep(self, count: int) -> None:
        """Forget all but the first so many."""
        while len(self.tensors) > count:
            del self._numbers[id(self.tensors.pop())]

    def number(self, tensor: Tensor) -> int:
        if id(tensor) not in self._numbers:
            self._numbers[id(tensor)] = len(self.tensors)
            self.tensors.append(tensor)
        return self._numbers[id(tensor)]


def spell_reference(tensor: Tensor) -> dict[str, Any]:
    return {"encoding": "model", **_spell_type(tensor), "sha256": tensor.digest.hex()}


def spell_tensor(tensor: Tensor, sink: DataSink) -> dict[str, Any]:
    """Weights whose file has changed are recorded as missing, so that the history is still kept."""
    owner = owner_of(tensor) if (problem := tensor.problem) else None
    if not problem or (owner and owner.native.is_whole(tensor.origin)):
        try:
            return _spell_values(tensor, sink)
        except FileChangedError as error:
            problem = str(error)
    return {"encoding": "missing", **_spell_type(tensor), "problem": problem}


def _spell_values(tensor: Tensor, sink: DataSink) -> dict[str, Any]:
    if owner := owner_of(tensor):
        stored = owner.native.store(tensor.origin, sink)
        return {"encoding": owner.name, **stored, **_spell_type(tensor)}
    array = tensor.array
    if array.dtype.kind not in "OSU":
        return {"encoding": "array", **_spell_type(tensor), "data": sink.add(array.tobytes())}
    strings = (item.encode() if isinstance(item, str) else bytes(item) for item in array.flat)
    return {"encoding": "strings", **_spell_type(tensor), "items": [*map(f.spell_binary, strings)]}


def _spell_type(tensor: Tensor) -> dict[str, Any]:
    return {**f.present(dtype=spell_dtype(tensor.dtype)), "shape": list(map(int, tensor.shape))}


class TensorReader:
    def __init__(self, trace: Path, data: memoryview, lookup: Lookup | None = None) -> None:
        self._trace, self._data, self._lookup = trace, data, lookup
        self._unclaimed = len(data)

    def __call__(self, value: object) -> Tensor:
        fields = Fields(value)
        encoding = fields.need("encoding", f.text)
        dtype: DType | None = fields.get("dtype", read_dtype, None)
        shape = fields.need("shape", f.each(f.integer if encoding == "missing" else f.natural))
        if len(shape) > MAX_RANK or math.prod(size or 1 for size in shape) > f.LARGEST // 16:
            raise DamageError("a tensor's shape is too large")
        if encoding == "missing":
            problem = fields.need("problem", f.text) or "the constant has no values"
            return Tensor(dtype, shape, lambda: np.empty(0), problem=problem)
        if encoding not in ("strings", "array", "model"):
            return definition_of(encoding).native.restore(fields, shape, self._span, self._trace)
        if encoding == "strings":
            strings = fields.need("items", f.each(f.binary))
            if len(strings) == math.prod(shape):
                return Tensor.of(np.array(strings, object).reshape(shape))
        elif encoding == "array" and dtype is not None and dtype.kind != "O":
            data = fields.need("data", self._span)
            if len(data) == math.prod(shape) * dtype.itemsize:
                return Tensor(dtype, shape, lambda: np.frombuffer(data, dtype).reshape(shape))
        elif encoding == "model" and dtype is not None and self._lookup is not None:
            return self._lookup(dtype, shape, fields.need("sha256", f.text))
        raise DamageError("a tensor's encoding, type, shape and data do not agree")

    def _span(self, value: object) -> memoryview:
        offset, length = map(f.natural, f.items(value, 2))
        self._unclaimed -= length  # or a few bytes could be parsed into any amount of memory
        if offset + length > len(self._data) or self._unclaimed < 0:
            raise DamageError("it asks for more than data.bin holds")
        return self._data[offset : offset + length]
