"""TensorFlow's own messages, in traces and diffs. It is asked about other dialects' tensors too."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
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
from passlens.core.trace.fields import Fields

if TYPE_CHECKING:
    from passlens.core.trace.archive import DataSink

_NOTES = ("_output_shapes", "_class")  # a record of shapes, and of other nodes' names


class TensorFlowData(NativeData):
    def check_info(self, info: ModelInfo) -> None:
        from tensorboard.compat.proto.graph_pb2 import GraphDef

        parse_message(GraphDef, info.native)

    def check_node(self, node: Node) -> None:
        from tensorboard.compat.proto import attr_value_pb2, function_pb2, node_def_pb2

        is_function = node.kind is Kind.FUNCTION
        parse_message(
            function_pb2.FunctionDef if is_function else node_def_pb2.NodeDef, node.native
        )
        for value in node.attrs.values():
            if isinstance(value, Opaque):
                parse_message(attr_value_pb2.AttrValue, value.data)

    def significant_attrs(self, node: Node, opsets: Mapping[str, int]) -> Mapping[str, Any]:
        return {name: value for name, value in node.attrs.items() if name not in _NOTES}

    def owns(self, origin: object) -> bool:
        return message_type(origin) == "tensorboard.TensorProto"

    def fingerprint(self, origin: Any) -> Hashable:
        return message_digest(origin)

    def store(self, origin: Any, sink: DataSink) -> dict[str, Any]:
        return {"proto": sink.add(origin.SerializeToString())}

    def restore(self, fields: Fields, shape: tuple[int, ...], span: Span, trace: Path) -> Tensor:
        from tensorboard.compat.proto.tensor_pb2 import TensorProto

        from passlens.core.dialects.tensorflow.files.tensors import decode_tensor

        return decode_tensor(parse_message(TensorProto, fields.need("proto", span)), trace.name)
