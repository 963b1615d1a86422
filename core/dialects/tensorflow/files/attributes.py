"""AttrValue to Python and back. What has no exact Python form stays `Opaque`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from google.protobuf import text_format
from tensorboard.compat.proto import attr_value_pb2, tensor_shape_pb2

from passlens.core.dialects.tensorflow.files.tensors import (
    DTYPES,
    decode_tensor,
    encode_tensor,
    type_code,
)
from passlens.core.errors import ModelError, one_line
from passlens.core.graph import UNKNOWN, Dim, Opaque, Shape, Tensor


def decode_attribute(attribute: Any, owner: str) -> Any:
    field = attribute.WhichOneof("value")
    if field == "list":
        lists = attribute.list.ListFields()
        items = [_decode(kind.name, item, owner) for kind, held in lists for item in held]
        if len(lists) <= 1 and all(item is not None for item in items):
            return tuple(items)
    elif field and (value := _decode(field, getattr(attribute, field), owner)) is not None:
        return value
    text = text_format.MessageToString(attribute, as_one_line=True)
    if field == "placeholder":
        text = f"@{attribute.placeholder}"
    return Opaque(attribute.SerializeToString(deterministic=True), one_line(text))


def encode_attribute(value: Any) -> Any:
    if isinstance(value, Opaque):
        return attr_value_pb2.AttrValue.FromString(value.data)
    if isinstance(value, Shape) or not isinstance(value, tuple):
        field, item = _encode(value)
        return attr_value_pb2.AttrValue(**{field: item})
    lists: dict[str, list[Any]] = {}
    fractional = any(isinstance(item, float) for item in value)
    for field, item in map(_encode, value):
        lists.setdefault("f" if fractional and field == "i" else field, []).append(item)
    return attr_value_pb2.AttrValue(list=attr_value_pb2.AttrValue.ListValue(**lists))


def decode_shape(proto: Any) -> Shape | None:
    if proto.unknown_rank:
        return None
    return Shape(dim.size if dim.size >= 0 else UNKNOWN for dim in proto.dim)


def encode_shape(shape: Iterable[Dim] | None) -> Any:
    if shape is None:
        return tensor_shape_pb2.TensorShapeProto(unknown_rank=True)
    sizes = [{"size": size if isinstance(size, int) else -1} for size in shape]
    return tensor_shape_pb2.TensorShapeProto(dim=sizes)


def _decode(field: str, item: Any, owner: str) -> Any:
    match field:
        case "i" | "f" | "b":
            return item
        case "s":
            try:
                return item.decode()
            except UnicodeDecodeError:
                return item
        case "type":
            return DTYPES.get(item)
        case "shape" if not any(dim.name or dim.size < -1 for dim in item.dim):
            return decode_shape(item)
        case "tensor":
            return decode_tensor(item, owner)
    return None


def _encode(value: Any) -> tuple[str, Any]:
    match value:
        case bool():
            return "b", value
        case int():
            return "i", value
        case float():
            return "f", value
        case str():
            return "s", value.encode()
        case bytes():
            return "s", value
        case Shape():
            return "shape", encode_shape(value)
        case Tensor():
            return "tensor", encode_tensor(value)
        case np.dtype() | type():
            return "type", type_code(np.dtype(value))
    raise ModelError(f"TensorFlow has no attribute like {one_line(repr(value), 60)}")
