"""Bytes that stay on disk until they are needed.

They are read, never mapped: a map shows whatever is written to the file later, and ends the
process if the file shrinks.
"""

from __future__ import annotations

import os
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

from passlens.core.errors import FileChangedError, ModelError

_CHUNK_BYTES = 4 << 20
_HELD_BYTES = 1024
_CLOCK_TICK_NS = 20_000_000
_SCRATCH_BYTES = 256 << 20


class DataFile:
    """A file as it was when it was opened. Reading gives those bytes, or raises.

    It stays open, so it outlives being renamed, replaced or deleted. Without `keep_open`, which
    spares a descriptor, it does not. `problem` is set for good once the bytes are known to be gone.
    """

    def __init__(self, path: Path, *, keep_open: bool = True) -> None:
        self.path = path.absolute()
        self.problem = ""
        stream = path.open("rb", buffering=0)
        close = weakref.finalize(self, stream.close)
        self._status = os.fstat(stream.fileno())
        self.size = self._status.st_size
        # A write in the same tick of the clock as the last one would leave the dates as they are.
        age = time.time_ns() - self._status.st_ctime_ns
        if 0 <= age < _CLOCK_TICK_NS:
            time.sleep((_CLOCK_TICK_NS - age) / 1e9)
        self._was_at_path = True
        self._stream = stream if keep_open else None
        if not keep_open:
            close()

    @property
    def is_at_path(self) -> bool:
        """Whether the path still leads to this file."""
        try:
            return os.path.samestat(self._status, self.path.stat())
        except OSError:
            return False

    def check(self) -> str:
        """Look at the file now, and return `problem`."""
        try:
            self.read(0, 0)
        except ModelError as error:
            return str(error)
        return ""

    def read(self, offset: int, size: int) -> bytes:
        try:
            if self._stream is not None:
                return self._read(self._stream, offset, size)
            if not self.is_at_path:
                raise self._lost()
            with self.path.open("rb", buffering=0) as stream:
                return self._read(stream, offset, size)
        except OSError as error:
            raise ModelError(f"cannot read {self.path}: {error.strerror}") from error

    def _read(self, stream: BinaryIO, offset: int, size: int) -> bytes:
        if not self.problem:
            data = _read_at(stream, offset, size)
            # A write changes the dates before the bytes, so looking afterwards misses none.
            if self._is_unwritten(os.fstat(stream.fileno())) and len(data) == size:
                return data
        raise self._lost()

    def _is_unwritten(self, now: os.stat_result) -> bool:
        was = self._status
        if (now.st_ino, now.st_size, now.st_mtime_ns) != (was.st_ino, was.st_size, was.st_mtime_ns):
            return False
        if now.st_ctime_ns == was.st_ctime_ns:
            return True
        # A copy can put the old mtime back, so a new ctime needs some other explanation.
        at_path = self.is_at_path
        if at_path and self._was_at_path and _entry(now) == _entry(was):
            return self._status is not was  # another thread may just have found it
        self._status, self._was_at_path = now, at_path
        return True

    def _lost(self) -> FileChangedError:
        self.problem = (
            f"{self.path.name} has changed since it was opened, so its weights can no longer be "
            "read; open the model again"
        )
        return FileChangedError(self.problem)


def _entry(status: os.stat_result) -> tuple[int, ...]:
    return status.st_nlink, status.st_mode, status.st_uid, status.st_gid


class _Scratch:
    """A nameless temporary file that only grows. It goes with its last span, or the process."""

    problem = ""

    def __init__(self) -> None:
        self._stream = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._stream.close)
        self._process = os.getpid()
        self._end = 0

    @property
    def has_room(self) -> bool:
        """A forked process may read its parent's file, but must not add to it."""
        return self._end < _SCRATCH_BYTES and self._process == os.getpid()

    def append(self, data: memoryview) -> Span:
        start, done = self._stream.seek(self._end), 0
        while done < len(data):
            done += self._stream.write(data[done:])
        self._end += done
        return Span(self, start, done)

    def read(self, offset: int, size: int) -> bytes:
        return _read_at(self._stream, offset, size)


@dataclass(frozen=True, slots=True)
class Span:
    """Part of a file. Like a memoryview, it has a length and slices, and `bytes` reads it."""

    file: DataFile | _Scratch
    offset: int
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, part: slice) -> Span:
        start, stop, _ = part.indices(self.size)
        return Span(self.file, self.offset + start, max(stop - start, 0))

    def __bytes__(self) -> bytes:
        return self.file.read(self.offset, self.size)


Content: TypeAlias = Span | memoryview


def held_if_small(content: Content) -> Content:
    """Shapes and scalars are read at once, so that inference never depends on the file."""
    return memoryview(bytes(content)) if len(content) <= _HELD_BYTES else content


def chunks(content: Content | bytes) -> Iterator[bytes]:
    for start in range(0, len(content), _CHUNK_BYTES):
        yield bytes(content[start : start + _CHUNK_BYTES])


_seeking = threading.Lock()
_scratches: weakref.WeakSet[_Scratch] = weakref.WeakSet()


def spill(data: memoryview) -> Content:
    """A copy in a temporary file, or in memory if there is no room for one."""
    try:
        with _seeking:
            scratch = next((each for each in _scratches if each.has_room), None) or _Scratch()
            _scratches.add(scratch)
            return scratch.append(data)
    except OSError:
        return memoryview(bytes(data))


def _read_at(stream: BinaryIO, offset: int, size: int) -> bytes:
    """Fewer bytes only if the file ends."""
    parts = []
    while size:
        if sys.platform == "win32":
            with _seeking:
                stream.seek(offset)
                part = stream.read(size)
        else:  # forked processes share the position
            part = os.pread(stream.fileno(), min(size, 2**31 - 2**12), offset)
        if not part:
            break
        parts.append(part)
        offset, size = offset + len(part), size - len(part)
    return b"".join(parts)
