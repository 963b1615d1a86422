"""An operator's options as attributes, under the names that the schema gives them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from passlens.core.dialects.tflite.files import schema
from passlens.core.dialects.tflite.functions import SUBGRAPH_ATTRS
from passlens.core.dialects.tflite.tables import Table, name_for, numbers, text_of
from passlens.core.dialects.tflite.tensors import TYPE_NAMES
from passlens.core.errors import one_line

RAW = "custom_options"
"""Holds a custom op's options, if they are not a flat map."""

_SHARED_OPTIONS = {
    "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D": "Pool2D",
    "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL": "Reducer",
    "MAXIMUM MINIMUM": "MaximumMinimum",
    "L2_NORMALIZATION": "L2Norm",
    "CONV_3D_TRANSPOSE": "Conv3D",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
    "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL": "Random",
}
_MOST_DECODED_BYTES = 4096


@cache
def kind_for(op: str) -> str | None:
    """The table of options that a builtin op takes."""
    stem = next((kind for ops, kind in _SHARED_OPTIONS.items() if op in ops.split()), op)
    wanted = f"{stem}Options".replace("_", "").lower()
    kinds = (*schema.members("BuiltinOptions"), *schema.members("BuiltinOptions2"))
    return next((kind for kind in kinds if kind.lower() == wanted), None)


@cache
def fields_of(kind: str | None) -> dict[str, str]:
    """By attribute. One that holds a subgraph has its name, and not its index."""
    fields = schema.defaults(kind) if kind else ()
    spelled = {re.sub(r"[A-Z]", r"_\g<0>", field).lower(): field for field in fields}
    return {re.sub(r"(?<=subgraph)_ind(ex|ices)$", "", k): field for k, field in spelled.items()}


def read_builtin(options: Table, subgraph: Callable[[int], str]) -> dict[str, Any]:
    attrs: dict[str, Any] = {}
    for name, field in fields_of(options.kind).items():
        value: Any = options.fields.get(field)
        if isinstance(value, np.ndarray):
            value = value.tobytes() if value.dtype == np.uint8 else tuple(numbers(value))
        elif isinstance(value, bytes):
            value = text_of(value)
        if value is not None and name in SUBGRAPH_ATTRS:
            value = tuple(map(subgraph, value)) if isinstance(value, tuple) else subgraph(value)
        if value is not None:
            attrs[name] = value
    return attrs


def why_unfit(op: str, kind: str | None, attrs: Mapping[str, Any]) -> str:
    """Why these attributes are not options of this op."""
    fields = fields_of(kind)
    for name, value in attrs.items():
        if kind is None or name not in fields:
            return f'{op} has no attribute "{name}"; it has {", ".join(fields) or "none"}'
        enum = schema.enum_of(kind, fields[name])
        if enum and isinstance(value, str) and value not in schema.members(enum):
            return f"{name} is one of {', '.join(schema.members(enum))}, not {one_line(value, 40)}"
    return ""


def write_builtin(was: Table, attrs: Mapping[str, Any], subgraph: Callable[[str], int]) -> Table:
    fields: dict[str, Any] = {}
    for name, value in attrs.items():
        field = fields_of(was.kind)[name]
        if name in SUBGRAPH_ATTRS:
            value = tuple(map(subgraph, value)) if isinstance(value, tuple) else subgraph(value)
        if isinstance(value, np.dtype):
            value = TYPE_NAMES[value]
        elif isinstance(value, str) and not schema.enum_of(was.kind, field):
            value = name_for(value, was.fields.get(field))
        elif isinstance(value, tuple | bytes):
            value = list(value)
        fields[field] = value
    return Table(was.kind, **fields)


def read_custom(data: bytes) -> dict[str, Any]:
    """Only a small, flat map is decoded, since a flexbuffer's parts can unfold without bound."""
    if not data:
        return {}
    try:
        root = flexbuffers.GetRoot(data)
        if len(data) <= _MOST_DECODED_BYTES and root.IsMap and 0 < len(root.AsMap) <= len(data):
            keys, items = root.AsMap.Keys, root.AsMap.Values
            return {keys[at].AsKey: _flat(items[at], len(data)) for at in range(len(items))}
    except schema.MALFORMED:
        pass
    return {RAW: data}


def _flat(item: Any, most: int) -> Any:
    if item.IsBool or item.IsInt or item.IsFloat or item.IsString:
        return item.Value
    if item.IsTypedVector and len(item.AsTypedVector) <= most:
        return tuple(item.Value)
    raise ValueError("it is nested")


def write_custom(was: bytes | None, attrs: Mapping[str, Any]) -> bytes | None:
    if RAW in attrs:
        return bytes(attrs[RAW])
    if repr(read_custom(was or b"")) == repr(dict(attrs)):
        return was
    builder = flexbuffers.Builder()
    with builder.Map():
        for name, value in attrs.items():
            builder.Key(name)
            (builder.TypedVectorFromElements if isinstance(value, tuple) else builder.Add)(value)
    return bytes(builder.Finish())
