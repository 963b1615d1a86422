"""Zips that hold a model's files. A trace or a .pt2 is a zip too, but is read as it is."""

from __future__ import annotations

import atexit
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from passlens.core.errors import ModelError, one_line
from passlens.core.limits import MAX_ZIP_FILES, ZIP_FREE_BYTES, ZIP_GROWTH, require_within

_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others may swell in memory unchecked
_LITTER = ("__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini")
_DEEPEST = 32
_UNREADABLE = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def unpack(archive: Path, parent: Path) -> Path:
    """Unpack into a new folder in `parent`. Returns the innermost folder that holds it all."""
    folder = parent / (archive.stem.strip(".") or "model")
    try:
        with zipfile.ZipFile(archive) as source:
            for member, parts in _members(archive, source):
                target = folder.joinpath(*parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with source.open(member) as packed, target.open("xb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
        folder.mkdir(exist_ok=True)
    except _UNREADABLE as error:
        cause = error.strerror if isinstance(error, OSError) else one_line(error)
        raise ModelError(f"{archive} cannot be unpacked: {cause}") from error
    while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():
        folder = inside[0]
    return folder


def unpack_for_this_process(archive: Path) -> Path:
    """Weights are read when they are needed, so the files stay until the process ends."""
    parent = Path(tempfile.mkdtemp(prefix="passlens-"))
    atexit.register(shutil.rmtree, parent, ignore_errors=True)
    return unpack(archive, parent)


def _members(
    archive: Path, source: zipfile.ZipFile
) -> list[tuple[zipfile.ZipInfo, tuple[str, ...]]]:
    """Each file and its path. zipfile gives no more of a file than the size that it states."""
    members = source.infolist()
    most = ZIP_FREE_BYTES + ZIP_GROWTH * archive.stat().st_size
    require_within(archive, len(members), MAX_ZIP_FILES, "files")
    require_within(archive, sum(each.file_size for each in members), most, "bytes when unpacked")
    found = []
    for member in members:
        path, name = PureWindowsPath(member.filename), one_line(member.filename, 80)
        if ".." in path.parts or any(PureWindowsPath(part).anchor for part in path.parts):
            raise ValueError(f'"{name}" leads out of its folder')
        if len(path.parts) > _DEEPEST:
            raise ValueError(f'"{name}" is more than {_DEEPEST} folders deep')
        is_litter = any(part in _LITTER or part.startswith("._") for part in path.parts)
        if is_litter or member.filename.endswith(("/", "\\")):
            continue
        if member.flag_bits & 1 or member.compress_type not in _METHODS:
            raise ValueError(f'"{name}" is encrypted, or is not compressed with Deflate')
        found.append((member, path.parts))
    return found
