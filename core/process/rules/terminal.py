"""The child's standard streams are the parent's, so `print` and `breakpoint()` work as ever."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable
from typing import Any


class ForwardedOutput(io.TextIOWrapper):
    """What bypasses `write`, as a native library's output does, goes to standard error."""

    def __init__(self, forward: Callable[[str], None]) -> None:
        super().__init__(io.FileIO(os.dup(2), "w"), "utf-8", "backslashreplace", write_through=True)
        self._forward, self._process = forward, os.getpid()

    def write(self, text: str) -> int:
        if os.getpid() != self._process or not isinstance(text, str):
            return super().write(text)
        self._forward(str(text))
        return len(text)


class ForwardedInput(io.TextIOBase):
    def __init__(self, read_line: Callable[[], str]) -> None:
        self._read_line = read_line

    def readline(self, size: int | None = -1, /) -> Any:
        return self._read_line()


def show(is_error: bool, text: str) -> None:
    """The parent's side of `ForwardedOutput`."""
    print(text, end="", file=sys.stderr if is_error else sys.stdout, flush=True)
