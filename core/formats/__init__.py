"""Read and write model files. Each format's libraries are imported only when it is used."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, TypeAlias, cast

from passlens.core.errors import ModelError
from passlens.core.formats.foreign import reject_foreign
from passlens.core.graph import Dialect, Fact, Graph, Value
from passlens.core.limits import require_small_file

FactLookup: TypeAlias = Callable[[Value], Fact]

SUFFIXES = {
    ".onnx": Dialect.ONNX,
    ".onnxtxt": Dialect.ONNX,
    ".onnxtext": Dialect.ONNX,
    ".pb": Dialect.TENSORFLOW,
    ".pbtxt": Dialect.TENSORFLOW,
    ".xml": Dialect.OPENVINO,
}
USUAL_SUFFIX = {dialect: suffix for suffix, dialect in reversed(SUFFIXES.items())}
_BINARY = (".onnx", ".pb")


class Format(Protocol):
    """What each format's package offers."""

    def read(self, path: Path, outputs: Sequence[str]) -> Graph:
        """`outputs` names the tensors to keep; if it is empty, the model's own are kept."""

    def write(self, graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
        """Return notes for the user. `facts` is None if the graph is as it was read."""


def read_model(path: Path, outputs: Sequence[str] = ()) -> Graph:
    try:
        reject_foreign(path)
        dialect = SUFFIXES.get(path.suffix.lower())
        if dialect is None:
            raise ModelError(f"{path} is not a model that passlens reads: {', '.join(SUFFIXES)}")
        require_small_file(path, text=path.suffix.lower() not in _BINARY)
        graph = _format(dialect).read(path, outputs)
        graph.files |= {path.absolute()}
        return graph
    except OSError as error:
        raise ModelError(f"cannot read {error.filename or path}: {error.strerror}") from error


def check_target(dialect: Dialect, path: Path) -> None:
    """Refuse a name that a model of this format cannot be saved under."""
    if SUFFIXES.get(path.suffix.lower()) is not dialect:
        fitting = " or ".join(suffix for suffix, owner in SUFFIXES.items() if owner is dialect)
        raise ModelError(f"cannot save this model as {path}: the name must end in {fitting}")
    if not path.parent.is_dir():
        raise ModelError(f"cannot write {path}: there is no folder {path.parent}")


def files_written(graph: Graph, path: Path) -> list[Path]:
    """Every file that saving under this name may create or replace, now or after rewrites."""
    match path.suffix.lower():
        case ".onnx":
            from passlens.core.dialects.onnx.files.weights import weights_path

            return [path, weights_path(graph, path)]
        case ".xml":
            return [path, path.with_suffix(".bin")]
    return [path]


def write_model(graph: Graph, path: Path, facts: FactLookup | None = None) -> list[str]:
    check_target(graph.info.format, path)
    try:
        return _format(graph.info.format).write(graph, path, facts)
    except OSError as error:
        raise ModelError(f"cannot write {path}: {error.strerror}") from error


def _format(dialect: Dialect) -> Format:
    return cast(Format, importlib.import_module(f"passlens.core.dialects.{dialect}.files"))
