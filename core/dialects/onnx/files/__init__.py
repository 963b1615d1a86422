"""ONNX, in its binary form and its text syntax."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import onnx
import onnx.parser
import onnx.printer
from google.protobuf.message import DecodeError

from passlens.core.dialects.onnx.files.reader import from_proto
from passlens.core.dialects.onnx.files.weights import (
    WeightSink,
    tensors_to_keep_apart,
    weights_path,
)
from passlens.core.dialects.onnx.files.writer import to_proto
from passlens.core.errors import ModelError, one_line
from passlens.core.formats import FactLookup
from passlens.core.formats.files import atomic_write, atomic_writes
from passlens.core.graph import Graph
from passlens.core.graph.storage import DataFile
from passlens.core.limits import MAX_BODY_DEPTH, require_shallow_text

__all__ = ["from_proto", "parse_text", "read", "to_proto", "write"]

_DEFAULT_OPSET = 21


def read(path: Path, outputs: Sequence[str]) -> Graph:
    try:
        if _is_text(path):
            model = parse_text(path.read_text(encoding="utf-8-sig"), str(path))
        else:
            model = onnx.ModelProto.FromString(_contents(path))
    except UnicodeDecodeError as error:
        raise ModelError(f"{path} is not ONNX text: it is not UTF-8") from error
    except DecodeError as error:
        deep = f", or nests bodies more than {MAX_BODY_DEPTH} deep" * ("Depth" in str(error))
        raise ModelError(f"{path} is cut off, or is not an ONNX model{deep}") from error
    return from_proto(model, path, outputs)


def parse_text(text: str, source: str = "the text") -> onnx.ModelProto:
    require_shallow_text(source, text)
    try:
        model = onnx.parser.parse_model(text)
    except Exception as error:  # numbers out of range escape the parser as C++ errors
        detail = error.args[0] if error.args else error
        detail = detail.decode(errors="replace") if isinstance(detail, bytes) else detail
        # The parser quotes the whole line, which may be megabytes of weights, before the cause.
        cause = " ".join(one_line(line, 120) for line in str(detail).splitlines())
        raise ModelError(f"{source} is not valid ONNX text: {one_line(cause)}") from error
    if not model.ir_version:  # the header is optional
        if not model.opset_import:
            model.opset_import.add(domain="", version=_DEFAULT_OPSET)
        needed = onnx.helper.find_min_ir_version_for(model.opset_import, ignore_unknown=True)
        model.ir_version = max(needed, 4)
    return model


def write(graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
    if _is_text(path):
        text = onnx.printer.to_text(to_proto(graph, facts))
        parse_text(text, f"cannot save as {path}; use .onnx, because this model's text form")
        with atomic_write(path) as stream:
            stream.write(text.encode())
        return ["the text syntax leaves out doc strings and node metadata; .onnx keeps them"]
    if not (apart := tensors_to_keep_apart(graph)):
        with atomic_write(path) as stream:
            stream.write(to_proto(graph, facts, WeightSink()).SerializeToString(deterministic=True))
        return []
    weights = weights_path(graph, path)
    with atomic_writes(path, weights) as (stream, data):
        sink = WeightSink(data, weights.name, apart)
        stream.write(to_proto(graph, facts, sink).SerializeToString(deterministic=True))
    return [f"the weights are in {weights.name}, which must stay beside it"]


def _contents(path: Path) -> bytes:
    file = DataFile(path)
    return file.read(0, file.size)


def _is_text(path: Path) -> bool:
    return path.suffix.lower() != ".onnx"
