"""The .pt2 archive that `torch.export.save` writes."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

from passlens.core.dialects.formats import FactLookup, Format
from passlens.core.graph import Graph


class Pt2Format(Format):
    suffixes = (".pt2",)
    memory_type = "ExportedProgram or GraphModule"

    def read(self, path: Path, outputs: Sequence[str]) -> Graph:
        from passlens.core.dialects.torch.files.reader import read

        return read(path, outputs)

    def write(self, graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
        from passlens.core.dialects.torch.files.writer import write

        return write(graph, path, facts)

    def adopt(self, model: object, outputs: Sequence[str]) -> Graph | None:
        if "torch" not in sys.modules:
            return None
        from passlens.core.dialects.torch.adoption import adopt

        return adopt(model, outputs)
