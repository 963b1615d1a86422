"""ONNX's own messages, in traces and diffs. It is asked about other dialects' tensors too."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.core.dialects.native import (
    NativeData,
    Span,
    message_digest,
    message_type,
    parse_message,
)
from passlens.core.graph import Kind, ModelInfo, Node, Opaque, Tensor
from passlens.core.trace.fields import DamageError, Fields

if TYPE_CHECKING:
    from passlens.core.trace.archive import DataSink


class OnnxData(NativeData):
    def check_info(self, info: ModelInfo) -> None:
        from onnx import ModelProto

        parse_message(ModelProto, info.native)

    def check_node(self, node: Node) -> None:
        import onnx

        if node.kind is Kind.FUNCTION:
            parse_message(onnx.FunctionProto, node.native)
        else:
            is_sparse = node.op == "SparseInitializer"
            parse_message(onnx.SparseTensorProto if is_sparse else onnx.NodeProto, node.native)
        for value in node.attrs.values():
            if isinstance(value, Opaque):
                parse_message(onnx.AttributeProto, value.data)
        for output in node.outputs:
            parse_message(onnx.ValueInfoProto, output.native)
            parse_message(onnx.TypeProto, output.stated.container if output.stated else b"")

    def significant_attrs(self, node: Node, opsets: Mapping[str, int]) -> Mapping[str, Any]:
        usual = _defaults(node.op, node.domain, opsets.get(node.domain, 1)) if node.attrs else {}
        return {
            name: value
            for name, value in node.attrs.items()
            if name not in usual or usual[name] != repr(value)
        }

    def owns(self, origin: object) -> bool:
        return message_type(getattr(origin, "proto", origin)).startswith("onnx")

    def weights_file(self, origin: Any) -> Path | None:
        return getattr(origin, "file", None)

    def fingerprint(self, origin: Any) -> Hashable:
        return message_digest(origin) if message_type(origin) else None

    def store(self, origin: Any, sink: DataSink) -> dict[str, Any]:
        if message_type(origin):
            return {"proto": sink.add(origin.SerializeToString())}
        return {"proto": sink.add(origin.proto.SerializeToString()), "data": sink.add(origin.data)}

    def restore(self, fields: Fields, shape: tuple[int, ...], span: Span, trace: Path) -> Tensor:
        from onnx import TensorProto

        from passlens.core.dialects.onnx.files.weights import External, held_tensor

        proto = parse_message(TensorProto, fields.need("proto", span))
        data = fields.get("data", span, None)
        if (proto.data_location == TensorProto.EXTERNAL) != (data is not None):
            raise DamageError("a tensor's values must be in the trace, and only once")
        if min(proto.dims, default=0) < 0:
            raise DamageError("a tensor has a negative size")
        return held_tensor(proto if data is None else External(proto, trace, data))


@cache
def _defaults(op: str, domain: str, opset: int) -> dict[str, str]:
    """As text, so that -0.0 is not 0.0."""
    from onnx import defs

    from passlens.core.dialects.onnx.files.attributes import decode

    if not defs.has(op, opset, domain):
        return {}
    declared = defs.get_schema(op, opset, domain).attributes
    values = {name: attribute.default_value for name, attribute in declared.items()}
    return {
        name: repr(decode(value, lambda tensor: Tensor.of(())))
        for name, value in values.items()
        if value.type and not value.HasField("t")
    }
