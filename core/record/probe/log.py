"""What the probe writes: a file of events, one JSON object a line, and a file of bytes.

A graph is a set of *items*, such as nodes and weights, each in its format's own encoding. An item
is written once, and events name it by its number. Every event is written through at once, so a
crash loses nothing that came before it.
"""

from __future__ import annotations

import errno
import hashlib
import json
import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

_CHUNK = 1 << 20


class Log:
    """Its files are made by the first event, so a process that sees no graph leaves none."""

    def __init__(self, folder: str) -> None:
        self.size = 0
        self._stem = Path(folder, f"{time.time_ns()}-{os.getpid()}")
        self._files: tuple[IO[bytes], IO[bytes]] | None = None
        self._spans: dict[bytes, tuple[int, int]] = {}
        self._items: dict[tuple[object, ...], int] = {}
        self._unwritten: list[tuple[object, ...]] = []
        self._inherited: Path | None = None

    def forked(self) -> Log:
        """A forked child's own log, in which the items so far have the same numbers."""
        log = Log(str(self._stem.parent))
        log.size, log._spans, log._items = self.size, self._spans, self._items
        log._unwritten = list(self._items)
        log._inherited = self._stem.with_suffix(".data") if self._files else self._inherited
        return log

    def item(self, kind: str, encoded: bytes, data: Any = b"") -> int:
        """The item's number. `data` is a buffer with a weight's values, apart from its name."""
        key = kind, *self.store(encoded), *self.store(data)
        if key not in self._items:
            self._items[key] = len(self._items)
            self._unwritten.append(key)
        return self._items[key]

    def write(self, event: str, **fields: object) -> None:
        events, data = self._opened()
        if self._unwritten:
            items, self._unwritten = self._unwritten, []
            self.write("items", items=items)
        data.flush()
        _append(events, {"event": event, **fields})

    def note(self, text: str) -> None:
        """It needs no data, which may be what cannot be written."""
        _append(self._opened()[0], {"event": "note", "text": text})

    def flush(self) -> None:
        for file in self._files or ():
            file.flush()

    @property
    def folder(self) -> Path:
        return self._stem.parent

    @property
    def is_empty(self) -> bool:
        return self._files is None

    def count_of_processes(self) -> int:
        """How many have written a log so far."""
        return sum(1 for _ in self._stem.parent.glob("*.events"))

    def close(self) -> None:
        for file in self._files or ():
            with suppress(OSError):  # a full disk, which has been reported
                file.close()

    def store(self, content: Any) -> tuple[int, int]:
        """The offset and length of these bytes in the data, where they are written once."""
        digest = hashlib.sha256(content).digest()
        if digest not in self._spans:
            self._require_room(memoryview(content).nbytes)
            length = self._opened()[1].write(content)
            self._spans[digest], self.size = (self.size, length), self.size + length
        return self._spans[digest]

    def _require_room(self, length: int) -> None:
        """Leave as much as the log takes, for the program's own results and for the trace."""
        size = self.size + length
        is_due = size // _CHUNK > self.size // _CHUNK
        if is_due and shutil.disk_usage(self._stem.parent).free < length + size:
            raise OSError(errno.ENOSPC, f"{self._stem.parent.parent} is nearly full")

    def _opened(self) -> tuple[IO[bytes], IO[bytes]]:
        if self._files is None:
            events, data = (self._stem.with_suffix(s).open("xb") for s in (".events", ".data"))
            self._files = events, data
            _append(events, {"event": "process", "argv": list(map(str, getattr(sys, "argv", [])))})
            if self._inherited is not None:
                with self._inherited.open("rb") as parents:
                    for at in range(0, self.size, _CHUNK):
                        data.write(parents.read(min(_CHUNK, self.size - at)))
        return self._files


def _append(events: IO[bytes], record: dict[str, object]) -> None:
    events.write(json.dumps(record).encode() + b"\n")
    events.flush()
