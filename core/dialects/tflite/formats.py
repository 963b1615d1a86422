"""A .tflite file."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from passlens.core.dialects.foreign import reject_foreign
from passlens.core.dialects.formats import FactLookup, Format
from passlens.core.errors import ModelError
from passlens.core.graph import Graph

LIBRARY = "ai_edge_litert"


def require_litert(what: str) -> None:
    if find_spec(LIBRARY) is None:
        raise ModelError(f"{what} needs LiteRT: pip install 'passlens[tflite]'")


class TfliteFormat(Format):
    suffixes = (".tflite", ".lite")

    def read(self, path: Path, outputs: Sequence[str]) -> Graph:
        with path.open("rb") as stream:
            if stream.read(8)[4:] != b"TFL3":
                reject_foreign(path)
        require_litert(f"opening {path}")
        from passlens.core.dialects.tflite.files.reader import read

        return read(path, outputs)

    def write(self, graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
        require_litert(f"saving {path}")
        from passlens.core.dialects.tflite.files.writer import write
        from passlens.core.formats.files import atomic_write

        with atomic_write(path) as stream:
            return write(graph, stream, facts)
