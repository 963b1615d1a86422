"""Attributes, sizes and stated types, to JSON and back."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from passlens.core.graph import Dim, Fact, Opaque, Shape, Symbolic, Tensor
from passlens.core.trace import fields as f
from passlens.core.trace.archive import TraceError
from passlens.core.trace.fields import DamageError, Fields
from passlens.core.trace.tensors import TensorTable, read_dtype, spell_dtype

_MAX_DEPTH = 16
_MAX_TERMS = 64


def spell_value(value: object, table: TensorTable, depth: int = 0) -> Any:
    match value:
        case np.generic():
            return spell_value(value.item(), table, depth)
        case float() if not math.isfinite(value):
            return {"float": struct.pack(">d", value).hex()}
        case None | bool() | int() | float() | str():
            return value
        case bytes():
            return {"bytes": f.spell_binary(value)}
        case np.dtype():
            return {"dtype": spell_dtype(value)}
        case Shape():
            return {"shape": _spell_dims(value)}
        case Symbolic():
            return {"size": _spell_dims([value])[0]}
        case Tensor():
            return {"tensor": table.number(value)}
        case Opaque():
            return {"opaque": f.spell_binary(value.data), "text": value.text}
        case tuple() | list() if depth < _MAX_DEPTH:
            return [spell_value(item, table, depth + 1) for item in value]
    raise TraceError(f"a trace cannot hold an attribute of the type {type(value).__name__}")


def read_value(value: object, tensors: list[Tensor], depth: int = 0) -> Any:
    if isinstance(value, list):
        if depth >= _MAX_DEPTH:
            raise DamageError("an attribute is nested too deeply")
        return tuple(read_value(item, tensors, depth + 1) for item in value)
    if type(value) is float:
        return f.real(value)
    if type(value) is int:
        return f.integer(value, -(2**63), 2**64 - 1)
    if not isinstance(value, dict):
        return value
    fields = Fields(value)
    if "opaque" in fields:
        return Opaque(fields.need("opaque", f.binary), fields.need("text", f.text))
    if "tensor" in fields:
        return fields.need("tensor", f.entry(tensors))
    for tag, read in _TAGGED:
        if tag in fields:
            return fields.need(tag, read)
    raise DamageError("an attribute is of no known kind")


def spell_fact(fact: Fact, table: TensorTable) -> dict[str, Any]:
    spelled = f.present(
        dtype=spell_dtype(fact.dtype),
        data=None if fact.data is None else table.number(fact.data),
        container=f.spell_binary(fact.container),
    )
    for name, dims in (("shape", fact.shape), ("elements", fact.symbolic)):
        if dims is not None:
            spelled[name] = _spell_dims(dims)
    return spelled


def read_fact(value: object, tensors: list[Tensor]) -> Fact:
    fields = Fields(value)
    return Fact(
        fields.get("dtype", read_dtype, None),
        fields.get("shape", _read_shape, None),
        fields.get("data", f.entry(tensors), None),
        fields.get("elements", f.each(_read_dim), None),
        fields.get("container", f.binary, b""),
    )


def _spell_dims(dims: Sequence[Dim]) -> list[Any]:
    return [
        [[weight, *names] for names, weight in dim.terms] if isinstance(dim, Symbolic) else int(dim)
        for dim in dims
    ]


def _read_dim(value: object) -> Dim:
    if not isinstance(value, list):
        return f.integer(value, -(2**63))
    terms = f.each(f.items)(value)
    if len(terms) > _MAX_TERMS or not all(0 < len(term) <= _MAX_TERMS for term in terms):
        raise DamageError("a size has an invalid term, or too many")
    return Symbolic(tuple((tuple(map(f.text, term[1:])), f.integer(term[0])) for term in terms))


def _read_shape(value: object) -> Shape:
    return Shape(f.each(_read_dim)(value))


def _read_float(value: object) -> float:
    try:
        return float(struct.unpack(">d", bytes.fromhex(f.text(value)))[0])
    except (ValueError, struct.error):
        raise DamageError("expected 16 hexadecimal digits") from None


_TAGGED = (
    ("float", _read_float),
    ("bytes", f.binary),
    ("dtype", read_dtype),
    ("shape", _read_shape),
    ("size", _read_dim),
)
