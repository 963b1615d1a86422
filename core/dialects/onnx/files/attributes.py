"""Converts between ONNX's attributes and plain values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, SupportsInt, cast

import numpy as np
import onnx
from onnx import AttributeProto

from passlens.core.dialects.onnx.files.types import elem_type_of
from passlens.core.dialects.onnx.files.weights import WeightSink
from passlens.core.errors import ModelError, one_line, reason_of
from passlens.core.graph import Node, Opaque, Tensor

BODY_TYPES = (AttributeProto.GRAPH, AttributeProto.GRAPHS)


def bodies_of(attribute: AttributeProto) -> Iterator[tuple[str, onnx.GraphProto]]:
    """Each graph in an attribute, with the name of its scope."""
    if attribute.type == AttributeProto.GRAPH and not attribute.ref_attr_name:
        yield attribute.name, attribute.g
    for at, body in enumerate(attribute.graphs):
        yield f"{attribute.name}[{at}]", body


def decode(attribute: AttributeProto, tensor: Callable[[onnx.TensorProto], Tensor]) -> Any:
    if attribute.ref_attr_name:
        return Opaque(attribute.SerializeToString(), f"@{attribute.ref_attr_name}")
    match attribute.type:
        case AttributeProto.INT:
            return attribute.i
        case AttributeProto.FLOAT:
            return attribute.f
        case AttributeProto.STRING:
            return _text(attribute.s)
        case AttributeProto.INTS:
            return tuple(attribute.ints)
        case AttributeProto.FLOATS:
            return tuple(attribute.floats)
        case AttributeProto.STRINGS:
            return tuple(map(_text, attribute.strings))
        case AttributeProto.TENSOR:
            return tensor(attribute.t)
    return Opaque(attribute.SerializeToString(), one_line(attribute, 80))


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def encode(node: Node, name: str, kind: int, sink: WeightSink) -> AttributeProto:
    """`kind` is the type that the attribute should have, or 0 to go by its value."""
    value = node.attrs[name]
    if isinstance(value, Opaque):
        attribute = AttributeProto.FromString(value.data)
        attribute.name = name
        return attribute
    if isinstance(value, Tensor):
        attribute = AttributeProto(name=name, type=AttributeProto.TENSOR)
        sink.store(value, attribute.t)
        return attribute
    try:
        items = [_item(item, kind) for item in (value if isinstance(value, tuple) else [value])]
        if not items and not kind:
            kind = AttributeProto.INTS
        plain = items if isinstance(value, tuple) else items[0]
        return onnx.helper.make_attribute(name, plain, attr_type=kind or None)
    except (TypeError, ValueError) as error:
        why = reason_of(error, "ONNX has no attribute of that kind")
        raise ModelError(f"{name} of {node.label} cannot be {value!r}: {why}") from error


def _item(item: Any, kind: int) -> Any:
    if isinstance(item, str):
        return item.encode(errors="surrogateescape")
    if isinstance(item, np.dtype):
        return elem_type_of(item)
    if isinstance(item, int):
        return float(item) if kind in (AttributeProto.FLOAT, AttributeProto.FLOATS) else int(item)
    return item


def declared_kind(node: Node, name: str, opset: int) -> int:
    """The type that the operator's specification gives an attribute, or 0."""
    if not onnx.defs.has(node.op, opset, node.domain):
        return 0
    declared = onnx.defs.get_schema(node.op, opset, node.domain).attributes.get(name)
    return 0 if declared is None else int(cast(SupportsInt, declared.type))
