"""Between flatbuffers and tables, through the classes that LiteRT generates from its schema.

Those classes verify nothing, so the walk over a file is ours, and is bounded by the file's size.
"""

from __future__ import annotations

import struct
from functools import cache
from mmap import mmap
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as generated

from passlens.core.dialects.tflite.tables import Table
from passlens.core.limits import MAX_TENSORS

IDENTIFIER = b"TFL3"
ALIGNMENT = 16
MALFORMED = (struct.error, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""What the generated classes raise for a bad offset, or a value that does not fit its field."""

_UNIONS = {
    "builtinOptions": "BuiltinOptions",
    "builtinOptions2": "BuiltinOptions2",
    "details": "QuantizationDetails",
    "arraySegments": "SparseIndexVector",
    "arrayIndices": "SparseIndexVector",
}
_TYPE_FIELDS = """Tensor.type inDataType outDataType outputType outType idxOutType quantizedBiasType
    keyDtype valueDtype"""
_ENUMS = {
    **dict.fromkeys(_TYPE_FIELDS.split(), "TensorType"),
    "padding": "Padding",
    "fusedActivationFunction": "ActivationFunctionType",
    "weightsFormat": "FullyConnectedOptionsWeightsFormat",
    "kernelType": "LSTMKernelType",
    "combiner": "CombinerType",
    "MirrorPadOptions.mode": "MirrorPadMode",
}
_TABLE_BYTES = 16
_MOST_REUSE = 4
"""A file may refer to one part from many places, but not so that it unfolds without bound."""


@cache
def members(enum: str) -> dict[str, int]:
    return {k: v for k, v in vars(getattr(generated, enum)).items() if not k.startswith("_")}


@cache
def names(enum: str) -> dict[int, str]:
    return {number: name for name, number in members(enum).items()}


@cache
def defaults(kind: str) -> dict[str, Any]:
    """Every field of a kind of table."""
    blank = vars(getattr(generated, f"{kind}T")())
    return {field: _named(kind, field, value) for field, value in blank.items()}


def enum_of(kind: str, field: str) -> str | None:
    if kind.startswith("Stablehlo"):
        return None
    return _ENUMS.get(f"{kind}.{field}") or _ENUMS.get(field)


def _named(kind: str, field: str, value: Any) -> Any:
    enum = enum_of(kind, field)
    return names(enum).get(value, value) if enum else value


class Unpacker:
    """Reads one file. A buffer's `data` is the range of the file that holds it."""

    def __init__(self, content: mmap | bytes) -> None:
        self._content = content
        self._address = np.frombuffer(content, np.uint8).ctypes.data
        self._bytes_left = _MOST_REUSE * len(content) + (1 << 20)
        self._tables_left = 4 * MAX_TENSORS
        self.unknown: set[str] = set()
        """The kinds of table that hold more than the installed schema describes."""

    def model(self) -> Table:
        return self._table(generated.Model.GetRootAs(self._content))

    def _table(self, view: Any) -> Table:
        kind = type(view).__name__
        self._spend(_TABLE_BYTES)
        raw = view._tab
        vtable = raw.Pos - struct.unpack_from("<i", raw.Bytes, raw.Pos)[0]
        size, length = struct.unpack_from("<HH", raw.Bytes, vtable)
        if vtable < 0 or max(vtable + size, raw.Pos + length) > len(self._content):
            raise ValueError("a table lies outside the file")
        if any(raw.Bytes[vtable + 4 + 2 * _slots(kind) : vtable + size]):
            self.unknown.add(kind)
        return Table(kind, **{field: self._field(view, kind, field) for field in defaults(kind)})

    def _field(self, view: Any, kind: str, field: str) -> Any:
        name = field[0].upper() + field[1:]
        if not hasattr(view, f"{name}IsNone"):
            value = getattr(view, name)()
            if value is not None and field in _UNIONS:
                return self._member(kind, _UNIONS[field], getattr(view, f"{name}Type")(), value)
            return _named(kind, field, self._value(value))
        if getattr(view, f"{name}IsNone")():
            return None
        if hasattr(view, f"{name}AsNumpy"):
            array = getattr(view, f"{name}AsNumpy")()
            self._spend(array.nbytes)
            if kind != "Buffer":
                return array.copy()
            start = array.ctypes.data - self._address if array.size else 0
            return range(start, start + array.size)
        count = getattr(view, f"{name}Length")()
        self._tables_left -= count
        if count > len(self._content) // 4 or self._tables_left < 0:
            raise ValueError("a list is too long")
        return [self._value(getattr(view, name)(at)) for at in range(count)]

    def _value(self, value: Any) -> Any:
        if isinstance(value, bytes):
            self._spend(len(value))
        return value if isinstance(value, bytes | int | float | None) else self._table(value)

    def _member(self, owner: str, union: str, number: int, raw: Any) -> Table | None:
        if not number:
            return None
        if number not in names(union):
            self.unknown.add(owner)
            return None
        view = getattr(generated, names(union)[number])()
        view.Init(raw.Bytes, raw.Pos)
        return self._table(view)

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise ValueError("its parts overlap")


@cache
def _slots(kind: str) -> int:
    """How many fields the schema has for a table, deprecated ones included."""
    builder = flatbuffers.Builder(0)
    getattr(generated, f"{kind}Start")(builder)
    return len(builder.current_vtable)


def pack(model: Table, *, aligned: bool) -> bytearray:
    """The converter does not align buffers, though the schema asks for it."""
    packable = _packable(model)
    if aligned:
        packable.buffers = [_AlignedBuffer(buffer) for buffer in packable.buffers]
    size = sum(buffer.data.size for buffer in model.buffers if buffer.data is not None)
    builder = flatbuffers.Builder(size + (1 << 16))
    builder.Finish(packable.Pack(builder), IDENTIFIER)
    return bytearray(builder.Output())


class _AlignedBuffer:
    def __init__(self, buffer: Any) -> None:
        self._buffer = buffer

    def Pack(self, builder: Any) -> Any:  # noqa: N802
        if self._buffer.data is not None:
            builder.Prep(ALIGNMENT, self._buffer.data.size)
        return self._buffer.Pack(builder)


def _packable(value: Any) -> Any:
    if isinstance(value, list):
        return [_packable(item) for item in value]
    if not isinstance(value, Table):
        return value
    result = getattr(generated, f"{value.kind}T")()
    for field in defaults(value.kind).keys() & value.fields.keys():
        held, enum = value.fields[field], enum_of(value.kind, field)
        setattr(
            result, field, members(enum)[held] if enum and type(held) is str else _packable(held)
        )
    for field in _UNIONS.keys() & value.fields.keys():
        setattr(result, f"{field}Type", members(_UNIONS[field])[value.fields[field].kind])
    return result
