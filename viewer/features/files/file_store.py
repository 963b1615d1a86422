"""Files on their way between the browser and the server."""

from __future__ import annotations

import secrets
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import IO

from passlens.core.errors import ModelError, UsageError
from passlens.core.formats import dialect_named_by, format_of, gathered_model
from passlens.core.formats.archives import is_archive, unpack
from passlens.core.formats.files import atomic_write
from passlens.core.trace.archive import is_trace
from passlens.core.trace.siblings import is_numbered

_DOWNLOADS_KEPT = 2
_DEEPEST = 8


def file_name(text: str) -> str:
    """Accept only a name that stays in the folder that it is joined to."""
    if text in ("", "..") or "\0" in text or Path(text).name != text:
        raise UsageError(f'"{text}" is not a file name; give one without a folder')
    return text


def _contents(path: Path) -> list[Path]:
    """What a zip holds takes its place."""
    if not is_archive(path) or is_trace(path):
        return [path]
    folder = unpack(path, path.parent)
    path.unlink()
    files = sorted(folder.iterdir())
    if not any(format_of(each) or is_trace(each) for each in (folder, *files)):
        raise ModelError(f"{path.name} holds no model that passlens reads")
    return files


class FileStore:
    """A temporary folder. The files that were dropped together form a batch."""

    def __init__(self) -> None:
        self._downloads: dict[str, Path] = {}

    @cached_property
    def _root(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="passlens-", ignore_cleanup_errors=True)

    def batch(self, name: str) -> Path:
        return Path(self._root.name, f"upload-{file_name(name)}")

    def receive(self, batch: str, name: str, content: IO[bytes]) -> None:
        """`name` may lead through folders, with slashes."""
        path = self.batch(batch).joinpath(*map(file_name, name.split("/", _DEEPEST)))
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as stream:
            shutil.copyfileobj(content, stream)

    def model_in(self, batch: str) -> Path:
        """The file to open. The others are taken to be its weights, or a trace's model."""
        files = [file for path in sorted(self.batch(batch).glob("*")) for file in _contents(path)]
        if not any(map(is_trace, files)) and (folder := gathered_model(self.batch(batch))):
            return folder
        models = [*filter(is_trace, files)] or [p for p in files if dialect_named_by(p)]
        first = min(models, key=lambda path: len(path.name), default=None)
        if first and is_trace(first):  # the other graphs of its recording are opened from there
            models = [path for path in models if not is_numbered(path, first)]
        if len(models) > 1:
            names = " and ".join(path.name for path in models[:3])
            raise ModelError(f"{names} are separate models; open one at a time")
        if not files:
            raise ModelError("no file arrived")
        return (models or files)[0]

    def feeds_in(self, batch: str) -> Path | None:
        found = sorted(
            path for path in self.batch(batch).glob("*") if path.suffix.lower() == ".npz"
        )
        if len(found) > 1:
            raise UsageError(f"{found[0].name} and {found[1].name} both hold feeds; give one")
        return next(iter(found), None)

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self._root.name)

    def discard(self, path: Path | None) -> None:
        """Delete a file's batch, if the file is one of ours."""
        if path is not None and self.holds(path):
            batch = path.relative_to(self._root.name).parts[0]
            shutil.rmtree(Path(self._root.name, batch), ignore_errors=True)

    def pack(self, name: str, save: Callable[[Path], list[str]]) -> tuple[str, list[str]]:
        """Save a model as one file to download. Returns its key and the writer's notes."""
        key, folder = self.reserve()
        notes = save(folder / name)
        self.offer(key, name)
        return key, notes

    def reserve(self) -> tuple[str, Path]:
        """The key of a download to come, and an empty folder for its files."""
        key = secrets.token_hex(8)
        folder = Path(self._root.name, key)
        folder.mkdir()
        return key, folder

    def offer(self, key: str, name: str) -> None:
        """Make a reserved folder's file ready to download, or a zip if there are several."""
        path = Path(self._root.name, key, name)
        files = sorted(file for file in path.parent.rglob("*") if file.is_file())
        if len(files) > 1:
            path = path.with_suffix(".zip")
            with zipfile.ZipFile(path, "w") as archive:
                for file in files:
                    archive.write(file, file.relative_to(path.parent))
                    file.unlink()
        self._downloads[key] = path
        for old in list(self._downloads)[:-_DOWNLOADS_KEPT]:
            self.discard(self._downloads.pop(old))

    def download(self, key: str) -> Path | None:
        return self._downloads.get(key)

    def close(self) -> None:
        self._root.cleanup()
