"""Starts the process for files of rules. It imports little, so that a command can do so first."""

from __future__ import annotations

import mmap
import os
import signal
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from passlens.core.process.groups import kill_group

NODE, SHAPE_FUNCTION, SHAPE_NODE = range(3)
"""Where the child says, in shared memory, what it is at. That outlives a crash."""
NOWHERE = -1
_MARKS_BYTES = 3 * 8

_started_early: list[Process] = []


class Process:
    """It ends, with all that it has started, once nothing refers to it."""

    def __init__(self) -> None:
        descriptor, name = tempfile.mkstemp(prefix="passlens-")
        os.write(descriptor, b"\xff" * _MARKS_BYTES)
        os.close(descriptor)
        self.marks = open_marks(Path(name))
        program = "from passlens.core.process.rules.server import main; main()"
        path = [str(entry) for entry in sys.path]
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import sys; sys.path[:] = {path!a}; {program}", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.requests = cast(IO[bytes], self._popen.stdin)
        self.replies = cast(IO[bytes], self._popen.stdout)
        self._parent = os.getpid()
        self.end = weakref.finalize(self, _end, self._popen, self._parent, Path(name))

    @property
    def is_alive(self) -> bool:
        return os.getpid() == self._parent and self._popen.poll() is None

    def kill(self) -> None:
        kill_group(self._popen)

    @property
    def fate(self) -> str:
        """How it ended, once it has."""
        code = self._popen.returncode
        if code >= 0:
            return f"ended its process with exit code {code}"
        return f"crashed with signal {-code} ({signal.strsignal(-code)})"


def start_early() -> None:
    """Let a process do its imports while this one does its own."""
    if not _started_early:
        _started_early.append(Process())


def start() -> Process:
    return _started_early.pop() if _started_early else Process()


def open_marks(path: Path) -> memoryview:
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), _MARKS_BYTES)).cast("q")


def _end(process: subprocess.Popen[bytes], parent: int, marks: Path) -> None:
    if os.getpid() != parent:  # a fork inherits the object, but not the child
        return
    kill_group(process)
    process.wait()
    for pipe in (process.stdin, process.stdout):
        with suppress(OSError, ValueError):
            cast(IO[bytes], pipe).close()
    with suppress(OSError):
        marks.unlink()
