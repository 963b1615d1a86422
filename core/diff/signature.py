"""What a node is, whatever it is called and however the file spells it."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Mapping
from functools import cache

from google.protobuf.message import Message

from passlens.core.dialects.openvino.files.parsing import thaw
from passlens.core.dialects.openvino.files.weights import Stored
from passlens.core.graph import Dialect, Kind, Node, Opaque, Tensor

_NOTES = ("_output_shapes", "_class")  # TensorFlow's record of shapes and of other nodes' names
_NOT_BODY = ("data", "input", "output", "rt_info")


def signature(node: Node, opsets: Mapping[str, int]) -> Hashable:
    """Equal for two nodes that compute the same from the same inputs."""
    if node.kind is Kind.CONSTANT:
        return node.native if node.data is None else _key(node.data)
    if node.kind is not Kind.OP:
        return () if node.scope else _interface(node)
    attrs = {name: _key(value) for name, value in node.attrs.items() if name not in _NOTES}
    if node.dialect is Dialect.ONNX:
        usual = _defaults(node.op, node.domain, opsets.get(node.domain, 1)) if attrs else {}
        attrs = {name: key for name, key in attrs.items() if usual.get(name) != key}
    body = _ir_body(node) if node.dialect is Dialect.OPENVINO and b"body" in node.native else ()
    return node.version, len(node.outputs), tuple(sorted(attrs.items())), body


def _interface(node: Node) -> Hashable:
    """Tools restate the outputs' shapes and the names of free sizes, which changes no result."""
    stated = node.outputs[0].stated if node.outputs and node.kind is Kind.INPUT else None
    if stated is None:
        return node.name
    sizes = stated.shape and tuple(size if isinstance(size, int) else -1 for size in stated.shape)
    return node.name, str(stated.dtype), sizes, stated.container, _key(node.data)


def _key(value: object) -> Hashable:
    if isinstance(value, Tensor):
        return value.dtype, value.shape, value.digest if value.readable else _stored(value)
    if isinstance(value, Opaque):
        return value.data
    if isinstance(value, tuple):
        return tuple(map(_key, value))
    return repr(value)  # so that NaN equals itself, and -0.0 is not 0.0


def _stored(tensor: Tensor) -> Hashable:
    """What the file holds for a constant that numpy cannot hold, or that is too large to expand."""
    origin = tensor.origin
    if isinstance(origin, Stored) and not tensor.problem:
        return origin.element_type, hashlib.sha256(origin.content).digest()
    if isinstance(origin, Message) and not tensor.problem:
        return hashlib.sha256(origin.SerializeToString(deterministic=True)).digest()
    return None


@cache
def _defaults(op: str, domain: str, opset: int) -> dict[str, Hashable]:
    from onnx import defs

    from passlens.core.dialects.onnx.files.attributes import decode

    if not defs.has(op, opset, domain):
        return {}
    declared = defs.get_schema(op, opset, domain).attributes
    values = {name: attribute.default_value for name, attribute in declared.items()}
    return {
        name: _key(decode(value, lambda tensor: Tensor.of(())))
        for name, value in values.items()
        if value.type and not value.HasField("t")
    }


def _ir_body(node: Node) -> Hashable:
    """IR keeps a body inside its layer. Its weights are among the node's attributes."""
    parts = (part for part in thaw(node.native) if part.tag not in _NOT_BODY)
    return tuple(
        (each.tag, *sorted(i for i in each.items() if i[0] not in ("name", "names", "offset")))
        for part in parts
        for each in part.iter()
    )
