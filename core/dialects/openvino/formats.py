"""IR: an .xml, with its weights in a .bin."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from passlens.core.dialects.foreign import screen
from passlens.core.dialects.formats import FactLookup, Format
from passlens.core.graph import (
    Graph,
)


class IrFormat(Format):
    suffixes = (".xml",)
    side_suffixes = (".bin",)

    def read(self, path: Path, outputs: Sequence[str]) -> Graph:
        screen(path, text=True)
        from passlens.core.dialects.openvino.files import read

        return read(path, outputs)

    def write(self, graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
        from passlens.core.dialects.openvino.files import write

        return write(graph, path, facts)
