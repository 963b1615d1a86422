"""What the probe writes: a file of events, one JSON object a line, and a file of bytes.

A graph is a set of *items*, such as nodes and weights, each in its format's own encoding. An item
is written once, and events name it by its number. Every event is written through at once, so a
crash loses nothing that came before it.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
import time
from pathlib import Path
from typing import IO, Any


class Log:
    """Its files are made by the first event, so a process that sees no graph leaves none."""

    def __init__(self, folder: str) -> None:
        self.size = 0
        self._stem = Path(folder, f"{time.time_ns()}-{os.getpid()}")
        self._files: tuple[IO[bytes], IO[bytes]] | None = None
        self._spans: dict[bytes, tuple[int, int]] = {}
        self._items: dict[tuple[object, ...], int] = {}
        self._unwritten: list[tuple[object, ...]] = []

    def item(self, kind: str, encoded: bytes, data: Any = b"") -> int:
        """The item's number. `data` is a buffer with a weight's values, apart from its name."""
        key = kind, *self._span(encoded), *self._span(data)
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
        events.write(json.dumps({"event": event, **fields}).encode() + b"\n")
        events.flush()

    @property
    def is_empty(self) -> bool:
        return self._files is None

    def close(self) -> None:
        for file in self._files or ():
            file.close()

    def _span(self, content: Any) -> tuple[int, int]:
        digest = hashlib.sha256(content).digest()
        if digest not in self._spans:
            length = self._opened()[1].write(content)
            self._spans[digest], self.size = (self.size, length), self.size + length
        return self._spans[digest]

    def _opened(self) -> tuple[IO[bytes], IO[bytes]]:
        if self._files is None:
            events, data = (self._stem.with_suffix(s).open("xb") for s in (".events", ".data"))
            self._files = events, data
            self.write("process", argv=getattr(sys, "argv", []))
        return self._files
