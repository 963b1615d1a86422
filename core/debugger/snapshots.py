"""A folder of models, one for each pass of somebody's pipeline."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from passlens.core.debugger.pipeline import Pipeline
from passlens.core.dialects.foreign import is_foreign_folder
from passlens.core.errors import ModelError, UsageError, unknown_name
from passlens.core.formats import (
    dialect_named_by,
    format_of,
    usual_suffix,
    write_model,
)
from passlens.core.graph import Graph

if TYPE_CHECKING:
    from passlens.core.debugger.loading import ModelSource


def snapshot_files(folder: Path) -> list[Path]:
    """The models in a folder, with 2 before 10. Empty if it is no folder of snapshots."""
    try:
        if not folder.is_dir() or format_of(folder) or is_foreign_folder(folder):
            return []
        files = [path for path in folder.iterdir() if dialect_named_by(path)]
        visible = (path for path in files if path.is_file() and not path.name.startswith("."))
        return sorted(visible, key=_natural)
    except OSError as error:
        raise ModelError(f"cannot read {folder}: {error.strerror}") from error


def read_snapshots(files: list[Path], read: Callable[[Path], Graph]) -> dict[str, Graph]:
    """Each model by name, apart from those that are the same as the one before."""
    from passlens.core.diff import same_graph

    for path in files:
        if dialect_named_by(path) is not dialect_named_by(files[0]):
            names = f"{files[0].name} and {path.name}"
            raise ModelError(f"the snapshots in {path.parent} are not of one format: {names}")
    distinct: dict[str, Graph] = {}
    for path in files:
        graph = read(path)
        if not distinct or not same_graph(next(reversed(distinct.values())), graph):
            distinct[path.name if path.stem in distinct else path.stem] = graph
    return distinct


def leading_through(
    graph: Graph, versions: Mapping[str, Graph], only: Sequence[str] | None, skip: Sequence[str]
) -> Pipeline:
    """It has no clean-up, so that the graph ends as the last version is."""
    from passlens.core.diff.pairing import check_formats
    from passlens.core.diff.replay import replay

    for name in (*(only or ()), *skip):
        if name not in versions:
            raise unknown_name("pass", name, versions)
    for version in versions.values():
        check_formats(graph, version)
        graph.may_have_cycles |= bool(version.levels.cycles)
    chosen = (name for name in versions if name not in skip and (only is None or name in only))
    passes = replay({name: versions[name] for name in chosen})
    return Pipeline(tuple(passes), frozenset(each.name for each in passes))


def snapshot(model: ModelSource, name: str, folder: str | PathLike[str] = "snapshots") -> Path:
    """Save a model as the next snapshot in a folder, which `passlens FOLDER` opens."""
    from passlens.core.debugger.loading import read_source

    graph, folder = read_source(model), Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder {folder}: {error.strerror}") from error
    numbers = (re.match(r"\d+", path.name) for path in folder.iterdir())
    number = max((int(found[0]) + 1 for found in numbers if found), default=0)
    plain = re.sub(r"[^\w.-]+", "-", name)
    path = folder / f"{number:03}-{plain}{usual_suffix(graph.info.format)}"
    write_model(graph, path)
    return path


def _natural(path: Path) -> tuple[list[int | str], str]:
    pieces = re.split(r"(\d+)", path.stem)
    return [int(text) if at % 2 else text.lower() for at, text in enumerate(pieces)], path.name
