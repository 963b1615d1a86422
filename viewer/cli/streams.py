"""Standard output and error that cannot stop a command, whoever prints to them."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

_NOBODY_READS = (errno.EPIPE, errno.EBADF, errno.EINVAL)  # the last is Windows's broken pipe


class TolerantStream:
    """Escapes what its encoding lacks, and drops the rest of its text once a write has failed.

    `problem` says why, unless the reader has only gone away, as `head` does.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.problem = ""

    def write(self, text: str) -> int:
        with self._surviving():
            self._stream.write(encodable(text, self._stream))
        return len(text)

    def flush(self) -> None:
        with self._surviving():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _NOBODY_READS:
                self.problem = error.strerror or str(error)
            with Path(os.devnull).open("wb") as nowhere:  # Python flushes once more as it exits
                os.dup2(nowhere.fileno(), self._stream.fileno())


def encodable(text: str, stream: TextIO) -> str:
    encoding = stream.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


@contextmanager
def tolerant_streams() -> Iterator[TolerantStream]:
    """Put them in the place of both streams, and give that of standard output."""
    _fill_closed_descriptors()
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere:
        out, err = TolerantStream(sys.stdout or nowhere), TolerantStream(sys.stderr or nowhere)
        with redirect_stdout(out), redirect_stderr(err):
            try:
                yield out
            finally:
                out.flush()
                err.flush()


def _fill_closed_descriptors() -> None:
    """Or a file that we write would get the number, and with it what a native library prints."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
