"""Frozen graphs, binary or text."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from passlens.core.dialects.foreign import screen
from passlens.core.dialects.formats import FactLookup, Format
from passlens.core.graph import (
    Graph,
)


class GraphDefFormat(Format):
    suffixes = (".pb", ".pbtxt")

    def read(self, path: Path, outputs: Sequence[str]) -> Graph:
        screen(path, text=path.suffix.lower() != ".pb")
        from passlens.core.dialects.tensorflow.files import read

        return read(path, outputs)

    def write(self, graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
        from passlens.core.dialects.tensorflow.files import write

        return write(graph, path, facts)
