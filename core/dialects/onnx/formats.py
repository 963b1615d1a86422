"""ONNX's files, and its models in memory."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from passlens.core.dialects.foreign import screen
from passlens.core.dialects.formats import FactLookup, Format
from passlens.core.graph import Graph


class OnnxFormat(Format):
    suffixes = (".onnx", ".onnxtxt", ".onnxtext")
    side_suffixes = (".data",)
    memory_type = "onnx.ModelProto"

    def read(self, path: Path, outputs: Sequence[str]) -> Graph:
        screen(path, text=path.suffix.lower() != ".onnx")
        from passlens.core.dialects.onnx.files import read

        return read(path, outputs)

    def write(self, graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
        from passlens.core.dialects.onnx.files import write

        return write(graph, path, facts)

    def side_files(self, graph: Graph, path: Path) -> list[Path]:
        from passlens.core.dialects.onnx.files.weights import weights_path

        return [weights_path(graph, path)] if path.suffix.lower() == ".onnx" else []

    def parse(self, text: str) -> object | None:
        if "=>" not in text or "{" not in text:
            return None
        from passlens.core.dialects.onnx.files import parse_text

        return parse_text(text.removeprefix("\ufeff"))

    def name_for_text(self, text: str) -> str:
        from passlens.core.dialects.onnx.files import from_proto, parse_text

        from_proto(parse_text(text), Path("the text"))
        return "new.onnxtxt"

    def adopt(self, model: object, outputs: Sequence[str]) -> Graph | None:
        from onnx import ModelProto

        from passlens.core.dialects.onnx.files import from_proto

        if not isinstance(model, ModelProto):
            return None
        own = ModelProto()
        own.CopyFrom(model)  # weights load lazily, and the caller may go on changing theirs
        return from_proto(own, outputs=outputs)
