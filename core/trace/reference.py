"""A model that is too large to embed: where its files are, and whether they are the same."""

from __future__ import annotations

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from passlens.core.advice import GIVE_TRACE_MODEL
from passlens.core.debugger.record import Source
from passlens.core.dialects.native import weights_file
from passlens.core.errors import FileChangedError
from passlens.core.formats import read_model
from passlens.core.formats.archives import is_archive
from passlens.core.graph import DType, Tensor
from passlens.core.trace import fields as f
from passlens.core.trace.archive import TraceError
from passlens.core.trace.fields import DamageError, Fields
from passlens.core.trace.tensors import tensors_in


def spell_files(source: Source, tensors: Sequence[Tensor], trace: Path) -> list[dict[str, Any]]:
    """The model and its weights. Empty for a folder or a zip, or if they have changed since."""
    if source.file is None or source.file.is_dir() or is_archive(source.file):
        return []
    model = source.file
    try:
        weights = sorted({file.absolute() for file in map(weights_file, tensors) if file})
        paths = {model: Path(os.path.relpath(model.parent.resolve(), trace.parent.resolve()))}
        paths[model] /= model.name
        paths |= {file: file.relative_to(model.parent) for file in weights}
        spelled = [
            {"path": path.as_posix(), "size": file.stat().st_size, "sha256": _sha256(file)}
            for file, path in paths.items()
        ]
        for tensor in tensors:
            tensor.digest  # noqa: B018  (the tensor keeps it, so it cannot fail later)
        # Only now, or a file could change between being looked at and being hashed.
        dates = (status.st_ctime_ns for file in paths for status in (file.stat(), file.lstat()))
        opened = {tensor.file for tensor in tensors}
        is_same = all(file.is_at_path and not file.check() for file in opened if file)
        return spelled if is_same and max(dates) <= source.read_at_ns else []
    except (OSError, ValueError, FileChangedError):
        return []


@dataclass(frozen=True, slots=True)
class _File:
    path: PurePosixPath
    size: int
    sha256: str


def _read_file(value: object) -> _File:
    fields = Fields(value)
    path = fields.need("path", f.text)
    if PureWindowsPath(path).anchor or "\0" in path:
        raise DamageError("a path must be relative")
    return _File(PurePosixPath(path), fields.need("size", f.natural), fields.need("sha256", f.text))


class ReferredModel:
    """Gives out the model's constants by their content, whatever a reader calls or numbers them.

    `moved` is the model's new place, or the folder that it is now in.
    """

    def __init__(self, value: object, trace: Path, moved: Path | None) -> None:
        files = f.each(_read_file)(value)
        if not files or any(".." in PureWindowsPath(file.path).parts for file in files[1:]):
            raise DamageError("expected a model, and weights within its folder")
        model = trace.parent / files[0].path
        if moved is not None:
            model = moved / model.name if moved.is_dir() else moved
        self.source = Source.of(model)
        _require(model, files[0], f"{trace} refers to the model", str(GIVE_TRACE_MODEL))
        for file in files[1:]:
            refers = f"{trace} refers to the weights"
            _require(model.parent / file.path, file, refers, "put the original there")
        self._alike: defaultdict[object, list[Tensor]] = defaultdict(list)
        self._by_content: dict[object, Tensor] = {}
        graph = read_model(model)
        self.files = graph.files
        for tensor in tensors_in(graph):
            if tensor.readable:
                self._alike[tensor.dtype, tensor.shape].append(tensor)

    def constant(self, dtype: DType, shape: tuple[int, ...], sha256: str) -> Tensor:
        for tensor in self._alike.pop((dtype, shape), ()):
            self._by_content[dtype, shape, tensor.digest.hex()] = tensor
        if (dtype, shape, sha256) not in self._by_content:
            raise DamageError(f"{self.source.name} has no such constant")
        return self._by_content[dtype, shape, sha256]


def _require(path: Path, stated: _File, refers: str, advice: str) -> None:
    try:
        if not path.is_file():
            raise TraceError(f"{refers} {path}, which is missing; {advice}")
        if path.stat().st_size != stated.size or _sha256(path) != stated.sha256:
            raise TraceError(f"{refers} {path}, which has changed since; {advice}")
    except OSError as error:
        raise TraceError(f"{refers} {path}, which cannot be read: {error.strerror}") from error


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
