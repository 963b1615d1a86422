"""IR's own XML and weights, in traces and diffs."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError

from passlens.core.dialects.native import NativeData, Span
from passlens.core.dialects.openvino.files.parsing import thaw
from passlens.core.dialects.openvino.files.weights import HeldWeights, Stored
from passlens.core.graph import Kind, ModelInfo, Node, Opaque, Tensor
from passlens.core.trace import fields as f
from passlens.core.trace.fields import DamageError, Fields

if TYPE_CHECKING:
    from passlens.core.trace.archive import DataSink


class OpenVinoData(NativeData):
    def check_info(self, info: ModelInfo) -> None:
        _check_xml(info.native)

    def check_node(self, node: Node) -> None:
        _check_xml(node.native)
        for value in node.attrs.values():
            _check_xml(value.data if isinstance(value, Opaque) else b"")
        for output in node.outputs:
            if node.kind is not Kind.OUTPUT:
                _check_xml(output.native)
            elif output.native.decode(errors="ignore").encode() != output.native:
                raise DamageError("an output's names are not UTF-8")

    def owns(self, origin: object) -> bool:
        return isinstance(origin, Stored)

    def weights_file(self, origin: Stored) -> Path | None:
        return origin.file.path

    def fingerprint(self, origin: Stored) -> Hashable:
        return origin.element_type, hashlib.sha256(origin.content).digest()

    def store(self, origin: Stored, sink: DataSink) -> dict[str, Any]:
        return {"element_type": origin.element_type, "data": sink.add(origin.content)}

    def restore(self, fields: Fields, shape: tuple[int, ...], span: Span, trace: Path) -> Tensor:
        data = fields.need("data", span)
        described = {
            "element_type": fields.need("element_type", f.text),
            "shape": ",".join(map(str, shape)),
            "offset": "0",
            "size": str(len(data)),
        }
        return HeldWeights(trace, data).tensor(described, f"in {trace.name}")


def _check_xml(data: bytes) -> None:
    try:
        if data:
            thaw(data)
    except (ParseError, LookupError, ValueError):
        raise DamageError("it holds invalid XML") from None
