"""From a NodeDef to a node."""

from __future__ import annotations

from typing import Any

from passlens.core.dialects.tensorflow.files.attributes import decode_attribute, decode_shape
from passlens.core.dialects.tensorflow.files.tensors import DTYPES
from passlens.core.graph import Dialect, Fact, Kind, Node, Output, Tensor

_LAST_VERSION_WITHOUT_SCALAR_INPUTS = 21


def placeholder_fact(proto: Any, version: int) -> Fact:
    dtype = DTYPES.get(proto.attr["dtype"].type) if "dtype" in proto.attr else None
    shape = decode_shape(proto.attr["shape"].shape) if "shape" in proto.attr else None
    if shape == () and version <= _LAST_VERSION_WITHOUT_SCALAR_INPUTS:
        shape = None  # in these versions an empty shape means any shape
    return Fact(dtype, shape)


def read_node(at: int, proto: Any, count: int, version: int) -> Node:
    """Take the NodeDef apart. What the graph does not hold, and always the op, stays `native`."""
    name, op = proto.name, proto.op
    attrs = {key: decode_attribute(proto.attr[key], name) for key in sorted(proto.attr)}
    kind, data, outputs = Kind.OP, None, (Output(),) * count
    if op == "Const" and isinstance(attrs.get("value"), Tensor):
        kind, data = Kind.CONSTANT, attrs.pop("value")
    elif op == "Placeholder":
        kind, outputs = Kind.INPUT, (Output(stated=placeholder_fact(proto, version)),)
        attrs.pop("shape", None)
    # Clearing, unlike picking, keeps the fields of newer TensorFlow versions and copies no weights.
    proto.ClearField("name")
    for key in list(proto.attr):
        if kind is not Kind.INPUT or key != "shape":
            del proto.attr[key]
    if not any(text.startswith("^") or text.endswith(":0") for text in proto.input):
        proto.ClearField("input")  # otherwise their spelling or order says more than edges do
    return Node(
        at,
        op,
        Dialect.TENSORFLOW,
        name,
        kind,
        attrs,
        outputs,
        order=at,
        data=data,
        native=proto.SerializeToString(deterministic=True),
    )
