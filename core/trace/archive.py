"""The container: a zip of a version, one JSON document and the tensors' bytes."""

from __future__ import annotations

import json
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from passlens.core.dialects.registry import DialectError
from passlens.core.errors import ModelError, one_line
from passlens.core.formats.files import atomic_write
from passlens.core.graph.storage import Content, chunks
from passlens.core.trace.fields import DamageError, Fields, integer

FORMAT = 2
SUFFIX = ".passlens"

_VERSION, _DOCUMENT, _DATA = "passlens.json", "trace.json", "data.bin"
_NAME_AT = 30  # in a zip's first header
_LIMITS = {_VERSION: 1 << 16, _DOCUMENT: 1 << 30, _DATA: 1 << 40}
_ANY_RATIO_BELOW = 16 << 20
_RATIO = 100
_ALIGNMENT = 16


class TraceError(ModelError):
    """A trace cannot be read or written."""


def is_trace(path: Path) -> bool:
    """Whether it begins like a trace, or is named like one and so deserves a trace's errors."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            head = stream.read(_NAME_AT + len(_VERSION))
    except (OSError, ValueError):
        return False
    begins = head.startswith(b"PK\x03\x04") and head[_NAME_AT:] == _VERSION.encode()
    return begins or path.suffix.lower() == SUFFIX


class DataSink:
    """Bytes go straight to the file, so that only one tensor is in memory at a time."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._end = 0

    def add(self, data: bytes | Content) -> list[int]:
        """Returns the offset and the length."""
        start = self._end = self._end + self._stream.write(bytes(-self._end % _ALIGNMENT))
        for chunk in chunks(data):
            self._end += self._stream.write(chunk)
        return [start, self._end - start]


def write_archive(
    path: Path, compose: Callable[[DataSink], dict[str, Any]], version: int = 1
) -> None:
    try:
        with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_VERSION), json.dumps({"format": version}))
            with archive.open(zipfile.ZipInfo(_DATA), "w", force_zip64=True) as data:
                document = compose(DataSink(data))
            content = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
            if len(content) > _LIMITS[_DOCUMENT]:
                raise TraceError(f"cannot write {path}: the history is too long for a trace")
            archive.writestr(zipfile.ZipInfo(_DOCUMENT), content, _method_for(content), 1)
    except OSError as error:
        raise TraceError(f"cannot write {path}: {error.strerror}") from error


def _method_for(content: bytes) -> int:
    """What packs so well that a reader would take it for a bomb is left unpacked."""
    too_well = len(content) > _ANY_RATIO_BELOW and (
        len(content) > _RATIO // 2 * len(zlib.compress(content, 1))
    )
    return zipfile.ZIP_STORED if too_well else zipfile.ZIP_DEFLATED


@contextmanager
def reading(path: Path) -> Iterator[tuple[Fields, memoryview]]:
    """Gives the document, with its `format`, and the data. Damage in the block names the file."""
    try:
        yield _read(path)
    except DamageError as error:
        raise TraceError(f"{path} is a damaged trace: {one_line(error)}") from None
    except DialectError as error:
        raise TraceError(f"cannot open {path}: {error}") from None
    except RecursionError:
        raise TraceError(f"{path} is a damaged trace: it is nested too deeply") from None


def _read(path: Path) -> tuple[Fields, memoryview]:
    try:
        stream = path.open("rb")
    except OSError as error:
        raise TraceError(f"cannot read {path}: {error.strerror}") from error
    try:
        with stream, zipfile.ZipFile(stream) as archive:
            size = path.stat().st_size
            version = _parse(_member(archive, _VERSION, size)).need("format", _version)
            if version > FORMAT:
                raise TraceError(
                    f"{path} is a trace of format {version}, from a newer passlens; "
                    f"this one reads up to format {FORMAT}, so upgrade it"
                )
            document = _parse(_member(archive, _DOCUMENT, size), format=version)
            return document, memoryview(_member(archive, _DATA, size))
    except (
        zipfile.BadZipFile,
        zlib.error,
        struct.error,
        EOFError,
        NotImplementedError,
        OSError,
        OverflowError,
        ValueError,
    ) as error:
        raise TraceError(f"{path} is cut off or damaged, or is not a trace") from error


def _version(value: object) -> int:
    return integer(value, 1)


def _member(archive: zipfile.ZipFile, name: str, archive_size: int) -> bytes:
    found = [info for info in archive.infolist() if info.filename == name]
    if len(found) != 1:
        raise DamageError(f"it must hold {name} once")
    (info,) = found
    if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DamageError(f"{name} is encrypted, or packed by another method than deflate")
    packed = min(info.compress_size, archive_size)
    if info.file_size > min(_LIMITS[name], max(_ANY_RATIO_BELOW, _RATIO * packed)):
        raise DamageError(f"{name} would unpack to {info.file_size:,} bytes, which is too many")
    with archive.open(info) as stream:
        return stream.read(info.file_size + 1)  # unbounded, it would inflate past a false size


def _parse(content: bytes, **more: object) -> Fields:
    try:
        parsed = json.loads(content.decode("utf-8-sig"))
        return Fields(parsed | more if isinstance(parsed, dict) else parsed)
    except ValueError as error:
        raise DamageError(f"it holds invalid JSON: {error}") from None
