"""Finds a SavedModel among uploaded files: as a folder, as a zip, or as loose files."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path

from passlens.core.dialects.tensorflow.formats import GRAPH_FILES, SavedModelFormat
from passlens.core.errors import ModelError, one_line
from passlens.core.limits import require_within

MAX_MEMBERS = 10_000
_UNPACKED_BYTES, _UNPACKED_TIMES = 64 << 20, 4


def saved_model_in(batch: Path) -> Path | None:
    """Its folder. A zip is unpacked, and loose files are put where they belong."""
    for file in sorted(batch.glob("*.zip")):
        _unpack(file)
    loose = [path for path in batch.glob("*") if path.is_file()]
    if any(map(SavedModelFormat().recognises, loose)):
        (variables := batch / "saved_model" / "variables").mkdir(parents=True, exist_ok=True)
        for path in loose:
            if path.stem == "variables" or path.name in GRAPH_FILES:
                path.replace(
                    (variables.parent if path.name in GRAPH_FILES else variables) / path.name
                )
    folders = sorted({file.parent for name in GRAPH_FILES for file in batch.rglob(name)} - {batch})
    if len(folders) > 1:
        names = " and ".join(str(folder.relative_to(batch)) for folder in folders[:3])
        raise ModelError(f"{names} are separate models; open one at a time")
    return next(iter(folders), None)


def _unpack(file: Path) -> None:
    """An archive that holds no SavedModel is left as it is."""
    if not zipfile.is_zipfile(file):
        return
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if not any(member.filename.rpartition("/")[2] in GRAPH_FILES for member in members):
                return
            most = _UNPACKED_BYTES + _UNPACKED_TIMES * file.stat().st_size
            size = sum(member.file_size for member in members)
            require_within(file.name, len(members), MAX_MEMBERS, "files")
            require_within(file.name, size, most, "bytes when unpacked")
            archive.extractall(file.parent / (file.stem.strip(".") or "model"))
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        cause = error.strerror if isinstance(error, OSError) else one_line(error)
        raise ModelError(f"{file.name} cannot be unpacked: {cause}") from error
    file.unlink()
