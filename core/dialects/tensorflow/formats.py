"""Frozen graphs and SavedModels, binary or text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from passlens.core.dialects.foreign import screen
from passlens.core.dialects.formats import FactLookup, Format
from passlens.core.graph import (
    Graph,
)

GRAPH_FILES = ("saved_model.pb", "saved_model.pbtxt")


class GraphDefFormat(Format):
    suffixes: tuple[str, ...] = (".pb", ".pbtxt")

    def read(self, path: Path, outputs: Sequence[str]) -> Graph:
        screen(path, text=path.suffix.lower() != ".pb")
        from passlens.core.dialects.tensorflow.files import read

        return read(path, outputs)

    def write(self, graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
        from passlens.core.dialects.tensorflow.files import write
        from passlens.core.dialects.tensorflow.variables.saving import frozen
        from passlens.core.inference.facts import Facts

        result, notes = frozen(graph)
        return notes + write(result, path, facts if result is graph else Facts(result).proved)


class SavedModelFormat(GraphDefFormat):
    """It is only read. What is saved is the signature's frozen graph."""

    suffixes = ()

    def recognises(self, path: Path) -> bool:
        if path.is_dir():
            return _graph_file(path).is_file()
        if path.name not in GRAPH_FILES or not path.is_file():
            return False
        with path.open("rb") as stream:  # a frozen graph may have been given this name
            return not re.match(rb"\x0a|\s*(node|library|versions)\b", stream.read(64))

    def whole(self, path: Path) -> Path:
        folder = path if path.is_dir() else path.parent
        return folder.resolve() if folder.name in ("", "..") else folder

    def gather(self, folder: Path) -> Path | None:
        from passlens.core.dialects.tensorflow.saved_model.gathering import saved_model_in

        return saved_model_in(folder)

    def signatures(self, path: Path) -> list[str]:
        from passlens.core.dialects.tensorflow.saved_model.reader import signature_names

        return signature_names(_graph_file(path))

    def read(self, path: Path, outputs: Sequence[str]) -> Graph:
        return self.read_signature(path, None, outputs)

    def read_signature(self, path: Path, signature: str | None, outputs: Sequence[str]) -> Graph:
        from passlens.core.dialects.tensorflow.saved_model.reader import read

        return read(_graph_file(path), signature, outputs)


def _graph_file(path: Path) -> Path:
    files = [path / name for name in GRAPH_FILES] if path.is_dir() else [path]
    return next(filter(Path.is_file, files), files[0])
