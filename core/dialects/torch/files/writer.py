"""From a graph to an exported program."""

from __future__ import annotations

from pathlib import Path

from passlens.core.dialects.formats import FactLookup
from passlens.core.errors import ModelError
from passlens.core.graph import Graph


def write(graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
    raise ModelError(f"cannot save {path}: passlens does not write .pt2 files yet")
