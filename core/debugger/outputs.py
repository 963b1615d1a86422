"""The one check of where results may go: not over a file that was read, nor over each other."""

from __future__ import annotations

import os
import stat
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import combinations, product
from pathlib import Path

from passlens.core.errors import UsageError
from passlens.core.formats import (
    all_formats,
    dialect_named_by,
    files_written,
)
from passlens.core.graph import Graph
from passlens.core.trace.archive import SUFFIX, is_trace

_REPRODUCER_STEMS = ("before", "after", "inputs", "README", "run", "check")


class Role(Enum):
    """What a file was read as, in the words of a message."""

    MODEL = "is the model that is open"
    WEIGHTS = "holds the model's weights"
    OTHER_MODEL = "is a model that this one is compared with"
    OTHER_WEIGHTS = "holds the weights of a model that this one is compared with"
    TRACE = "is a trace that is open"
    RULES = "holds the rules"
    FEEDS = "holds the feeds"


_MODEL_ROLES = (Role.MODEL, Role.WEIGHTS, Role.OTHER_MODEL, Role.OTHER_WEIGHTS)


@dataclass(frozen=True, slots=True)
class InputFile:
    """The path is absolute, since the working folder may change."""

    path: Path
    role: Role


@dataclass(frozen=True, slots=True)
class Output:
    """The files of one result. `name` is the option or call that asks for it.

    With leave to overwrite, it may replace the inputs whose roles are in `replaces`.
    """

    name: str
    files: Sequence[Path]
    replaces: Sequence[Role] = ()
    is_reproducer: bool = False

    @classmethod
    def model(cls, name: str, graph: Graph, path: Path) -> Output:
        _require_writable(path)
        side_files = (file for file in files_written(graph, path) if file != path)
        return cls(name, [path, *side_files], _MODEL_ROLES)

    @classmethod
    def trace(cls, name: str, path: Path) -> Output:
        if any(path.suffix.lower() in (*f.suffixes, *f.side_suffixes) for f in all_formats()):
            raise UsageError(f"{path} is a name for a model; let a trace's name end in {SUFFIX}")
        return cls(name, [path], [Role.TRACE])

    @classmethod
    def reproducer(cls, name: str, folder: Path) -> Output:
        return cls(name, [folder], is_reproducer=True)


def model_files(path: Path | None, graph: Graph, *, other: bool = False) -> list[InputFile]:
    """The model or trace that a graph was read from, and the files that came with it."""
    model, weights = (Role.OTHER_MODEL, Role.OTHER_WEIGHTS) if other else (Role.MODEL, Role.WEIGHTS)
    roles = {
        file: model if dialect_named_by(file) or file.is_dir() else weights for file in graph.files
    }
    if path is not None:
        roles[path.absolute()] = Role.TRACE if is_trace(path) else model
    return [InputFile(file, roles[file]) for file in sorted(roles)]


def check_outputs(
    outputs: Sequence[Output],
    inputs: Sequence[InputFile],
    *,
    overwrite: bool = False,
    leave: str = "",
) -> None:
    """Refuse outputs that would lose a file or cannot be written. `leave` is how to ask for it."""
    for read, output in product(inputs, outputs):
        # Weights go only with their model, which would otherwise be left beside another's.
        replaceable = read.role in output.replaces and is_among(output.files[0], inputs)
        for file in () if overwrite or not read.path.is_dir() else output.files:
            if Path(os.path.realpath(file)).is_relative_to(os.path.realpath(read.path)):
                loss = f"{output.name} would write into {read.path}, which {read.role.value}"
                raise UsageError(f"{loss}; choose a place outside it")
        for file in () if overwrite and replaceable else output.files:
            if _is_same_existing(file, read.path):
                advice = f", or add {leave}" if leave and replaceable else ""
                loss = f"{output.name} would overwrite {file}, which {read.role.value}"
                raise UsageError(f"{loss}; choose another name{advice}")
    for output in outputs:
        for file in output.files:
            (_require_free_folder if output.is_reproducer else _require_writable)(file)
    written = [(output, file) for output in outputs for file in output.files]
    for (first, one), (second, other) in combinations(written, 2):
        if _takes(first, one, other) or _takes(second, other, one):
            shared = other if first.is_reproducer else one
            raise UsageError(f"{first.name} and {second.name} would both write {shared}")


def is_among(path: Path, inputs: Iterable[InputFile]) -> bool:
    return any(_is_same_existing(path, read.path) for read in inputs)


def _is_same_existing(one: Path, other: Path) -> bool:
    """It sees through symbolic and hard links."""
    try:
        return one.samefile(other)
    except (OSError, ValueError):  # one of them does not exist, or cannot
        return False


def _takes(output: Output, own: Path, other: Path) -> bool:
    """Whether writing `own` needs the place of `other`."""
    own, other = Path(os.path.realpath(own)), Path(os.path.realpath(other))
    if output.is_reproducer and other.parent == own:
        return other.name.partition(".")[0] in _REPRODUCER_STEMS
    if output.is_reproducer:  # the folders on its way are made too
        return own.is_relative_to(other)
    return own == other or _is_same_existing(own, other)


def _require_writable(path: Path) -> None:
    try:
        if not path.parent.is_dir():
            raise UsageError(f"cannot write {path}: there is no folder {path.parent}")
        if path.exists():
            if not stat.S_ISREG(mode := path.stat().st_mode):
                kind = "a folder" if stat.S_ISDIR(mode) else "not an ordinary file"
                raise UsageError(f"cannot write {path}: it is {kind}")
            if not os.access(path, os.W_OK):
                raise UsageError(f"cannot write {path}: it is read-only")
        _try_writing_in(path.parent)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def _require_free_folder(folder: Path) -> None:
    from passlens.core.verify.reproducer import check_folder

    try:
        check_folder(folder)
        _try_writing_in(next(filter(os.path.lexists, (folder, *folder.absolute().parents))))
    except OSError as error:
        raise UsageError(f"cannot write {folder}: {error.strerror}") from error


def _try_writing_in(folder: Path) -> None:
    """Permissions do not tell: a disk may be mounted read-only."""
    tempfile.TemporaryFile(prefix=".passlens-", dir=folder).close()
