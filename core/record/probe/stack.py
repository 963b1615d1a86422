"""Finds the code to blame for an edit, and writes its text to the log."""

from __future__ import annotations

import dis
import functools
import inspect
import linecache
import os
import sys
import sysconfig
from pathlib import Path
from types import CodeType, FrameType, TracebackType

from .log import Log

_GENERIC_WORDS = """apply call do execute forward function graph impl model node nodes on once
    optimise optimize pass process rewrite run step subgraph to transform visit walk"""
_MOST_FRAMES = 30
_WHOLE_UP_TO = 120
"""Of a longer function, or of a module, only the lines around the one in question are kept."""
_AROUND = 25
_RUNNERS = (
    "_pytest",
    "pluggy",
    "pytest",
    "xdist",
    "execnet",
    "IPython",
    "ipykernel",
    "tornado",
    "traitlets",
)


class Stack:
    """A place is the number of an excerpt in the log, and a line."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._hidden: tuple[str, ...] = (str(Path(__file__).parent), "<frozen ")
        self._shown: tuple[str, ...] = ()
        self._standard = sysconfig.get_path("stdlib")
        self._is_shown: dict[str, bool] = {}
        self._excerpts: dict[tuple[CodeType, int, str], int] = {}

    def move_to(self, log: Log) -> None:
        self._log, self._excerpts = log, {}

    def hide(self, path: str | Path, *, but: tuple[str, ...] = ()) -> None:
        """Leave out a graph library's file or folder, apart from some of what is inside it."""
        self._hidden += (f"{path}{os.sep}" if Path(path).is_dir() else str(path),)
        self._shown += tuple(str(Path(path, name)) for name in but)
        self._is_shown.clear()

    def frames(self) -> tuple[list[FrameType], FrameType | None]:
        """The program's frames, outermost first, and the library's frame that the last called."""
        shown: list[FrameType] = []
        callee = None
        frame: FrameType | None = sys._getframe()
        while frame is not None and len(shown) < _MOST_FRAMES:
            file = frame.f_code.co_filename
            if self.shows(file):
                shown.append(frame)
            elif not shown and not file.startswith(self._hidden[0]):
                callee = frame
            frame = frame.f_back
        return shown[::-1], callee

    def places(self, frames: list[FrameType]) -> list[tuple[int, int]]:
        """Innermost first."""
        return [self.place(f.f_code, line_of(f) or 1, _entry_name(f)) for f in reversed(frames)]

    def places_of_failure(self, traceback: TracebackType | None) -> list[tuple[int, int]]:
        found = []
        while traceback is not None:
            if self.shows((code := traceback.tb_frame.f_code).co_filename):
                found.append(self.place(code, traceback.tb_lineno or 1))
            traceback = traceback.tb_next
        return found[::-1][:_MOST_FRAMES]

    def place(self, code: CodeType, line: int, name: str = "") -> tuple[int, int]:
        if (code, line, name) not in self._excerpts:
            first, lines = _excerpt(code, line)
            number = self._excerpts[code, line, name] = len(self._excerpts)
            function = name or getattr(code, "co_qualname", code.co_name)
            file = code.co_filename
            self._log.write(
                "code", id=number, file=file, function=function, first=first, lines=lines
            )
        return self._excerpts[code, line, name], line

    def shows(self, file: str) -> bool:
        if file not in self._is_shown:
            parts = Path(file).parts
            is_installed = "site-packages" in parts or "dist-packages" in parts
            is_runner = is_installed and not set(_RUNNERS).isdisjoint(parts)
            is_standard = file.startswith(self._standard) and not is_installed
            is_hidden = file.startswith(self._hidden) and not file.startswith(self._shown)
            self._is_shown[file] = not (is_hidden or is_runner or is_standard)
        return self._is_shown[file]


def line_of(frame: FrameType) -> int:
    """Python 3.9 stops updating `f_lineno` once a frame has an `f_trace`, as `Turns` gives it."""
    if sys.version_info >= (3, 10):
        return frame.f_lineno or 0
    starts = dis.findlinestarts(frame.f_code)
    return max(((at, line) for at, line in starts if at <= frame.f_lasti), default=(0, 0))[1]


@functools.cache
def is_generic(function: str) -> bool:
    """Whether any pass could have a method of this name, such as `run` or `_visit_graph`."""
    return set(function.split("_")) <= {"", *_GENERIC_WORDS.split()}


def _entry_name(frame: FrameType) -> str:
    """Passes often inherit their loop, so it is named after the class that it runs for."""
    code = frame.f_code
    if not is_generic(code.co_name) or code.co_varnames[:1] != ("self",):
        return ""
    owner = frame.f_locals.get("self")
    return "" if owner is None else f"{type(owner).__name__}.{code.co_name}"


def _excerpt(code: CodeType, line: int) -> tuple[int, list[str]]:
    """The number of the first line, and the lines."""
    lines = linecache.getlines(code.co_filename)
    start, end = 1, len(lines)
    if not code.co_name.startswith("<") and code.co_firstlineno <= end:
        start = code.co_firstlineno
        end = max(line, start + len(inspect.getblock(lines[start - 1 :])) - 1)
    if end - start >= _WHOLE_UP_TO or code.co_name.startswith("<"):
        start, end = max(start, line - _AROUND), min(end, line + _AROUND)
    return start, [text.rstrip() for text in lines[start - 1 : end]]
