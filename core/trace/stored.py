"""What a trace holds in a model format's own encoding. Each library is imported when needed."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from google.protobuf.message import DecodeError

from passlens.core.dialects.openvino.files.parsing import thaw
from passlens.core.dialects.openvino.files.weights import Stored, WeightsFile
from passlens.core.graph import Dialect, Kind, ModelInfo, Node, Opaque, Tensor
from passlens.core.trace import fields as f
from passlens.core.trace.archive import DataSink
from passlens.core.trace.fields import DamageError, Fields

ENCODINGS = ("onnx", "tensorflow", "openvino")
_SPARSE = "SparseInitializer"


def weights_file(tensor: Tensor) -> Path | None:
    """The file beside the model that holds the values, if one does."""
    if isinstance(tensor.origin, Stored):
        return tensor.origin.file.path
    return getattr(tensor.origin, "file", None)


def spell(tensor: Tensor, sink: DataSink) -> dict[str, Any]:
    origin: Any = tensor.origin
    if isinstance(origin, Stored):
        data = sink.add(origin.content)
        return {"encoding": "openvino", "element_type": origin.element_type, "data": data}
    if weights_file(tensor) is not None:
        proto = sink.add(origin.proto.SerializeToString())
        return {"encoding": "onnx", "proto": proto, "data": sink.add(origin.data)}
    encoding = "onnx" if origin.DESCRIPTOR.full_name.startswith("onnx") else "tensorflow"
    return {"encoding": encoding, "proto": sink.add(origin.SerializeToString())}


def read(
    encoding: str,
    fields: Fields,
    shape: tuple[int, ...],
    span: Callable[[object], memoryview],
    trace: Path,
) -> Tensor:
    if encoding == "openvino":
        data = fields.need("data", span)
        described = {
            "element_type": fields.need("element_type", f.text),
            "shape": ",".join(map(str, shape)),
            "offset": "0",
            "size": str(len(data)),
        }
        return _HeldWeights(trace, data).tensor(described, f"in {trace.name}")
    proto = fields.need("proto", span)
    if encoding == "onnx":
        return _onnx_tensor(proto, fields.get("data", span, None), trace)
    from tensorboard.compat.proto.tensor_pb2 import TensorProto

    from passlens.core.dialects.tensorflow.files.tensors import decode_tensor

    return decode_tensor(_parsed(TensorProto, proto), trace.name)


class _HeldWeights(WeightsFile):
    """Stands for a .bin, and opens none."""

    def __init__(self, trace: Path, content: memoryview) -> None:
        self.model = self.path = trace
        self.content = content


def _onnx_tensor(encoded: memoryview, data: memoryview | None, trace: Path) -> Tensor:
    import onnx

    from passlens.core.dialects.onnx.files.weights import External, held_tensor

    proto = _parsed(onnx.TensorProto, encoded)
    if (proto.data_location == onnx.TensorProto.EXTERNAL) != (data is not None):
        raise DamageError("a tensor's values must be in the trace, and only once")
    if min(proto.dims, default=0) < 0:
        raise DamageError("a tensor has a negative size")
    return held_tensor(proto if data is None else External(proto, trace, data))


def check_info(info: ModelInfo) -> None:
    """Writers and engines take it for granted that `native` parses."""
    if info.format is Dialect.ONNX:
        from onnx import ModelProto

        _parsed(ModelProto, info.native)
    elif info.format is Dialect.TENSORFLOW:
        from tensorboard.compat.proto.graph_pb2 import GraphDef

        _parsed(GraphDef, info.native)
    else:
        _check_xml(info.native)


def check_node(node: Node) -> None:
    opaque = [value.data for value in node.attrs.values() if isinstance(value, Opaque)]
    if node.dialect is Dialect.ONNX:
        import onnx

        _parsed(onnx.SparseTensorProto if node.op == _SPARSE else onnx.NodeProto, node.native)
        for data in opaque:
            _parsed(onnx.AttributeProto, data)
        for output in node.outputs:
            _parsed(onnx.ValueInfoProto, output.native)
            _parsed(onnx.TypeProto, output.stated.container if output.stated else b"")
    elif node.dialect is Dialect.TENSORFLOW:
        from tensorboard.compat.proto import attr_value_pb2, node_def_pb2

        _parsed(node_def_pb2.NodeDef, node.native)
        for data in opaque:
            _parsed(attr_value_pb2.AttrValue, data)
    else:
        _check_xml(node.native)
        for output in node.outputs:
            if node.kind is not Kind.OUTPUT:
                _check_xml(output.native)
            elif output.native.decode(errors="ignore").encode() != output.native:
                raise DamageError("an output's names are not UTF-8")


def _parsed(message: Any, data: bytes | memoryview) -> Any:
    try:
        return message.FromString(bytes(data))
    except (DecodeError, ValueError):
        raise DamageError(f"it holds an invalid {message.__name__}") from None


def _check_xml(data: bytes) -> None:
    try:
        if data:
            thaw(data)
    except (ParseError, LookupError, ValueError):
        raise DamageError("it holds invalid XML") from None
