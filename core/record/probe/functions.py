"""The functions that make up a program's rule: their code, and the line at which they return."""

from __future__ import annotations

import functools
import inspect
import sys
from types import CodeType, FrameType
from typing import Any

_ANY_RULE = """_ <lambda> <locals> <module> __call__ __init__ fn func handler inner pattern register
    search search_fn search_pattern wrapper"""


def function_of(given: Any) -> Any:
    while isinstance(given, functools.partial):
        given = given.func
    return inspect.unwrap(getattr(given, "__func__", given))


def code_of(given: Any) -> CodeType | None:
    """Of a function, or of an object that is called."""
    function = function_of(given)
    if callable(function) and not inspect.isroutine(function):
        function = function_of(getattr(function, "forward", None) or function.__call__)
    return getattr(function, "__code__", None)


def rule_name(given: Any) -> str:
    """A function that any rule might have, such as `pattern`, goes by what it is defined in."""
    function = function_of(given)
    names: list[str] = getattr(function, "__qualname__", type(function).__name__).split(".")
    telling = [name for name in names if name not in _ANY_RULE.split()]
    return (telling or names)[-1].strip("<>")


def start_of(code: CodeType | None) -> tuple[CodeType, int] | None:
    return None if code is None else (code, code.co_firstlineno)


class FrameCatcher:
    """Catches a function's next frame, which keeps the line at which it returned or raised."""

    def __init__(self) -> None:
        self._awaited: CodeType | None = None
        self._frame: FrameType | None = None

    def wait_for(self, code: CodeType | None) -> None:
        self.stop()
        if code is not None and sys.getprofile() is None:
            self._awaited = code
            sys.setprofile(self._profile)

    def stop(self) -> tuple[CodeType, int] | None:
        """Where the function ended, if it ran."""
        if self._awaited is not None:
            self._awaited = None
            sys.setprofile(None)
        frame, self._frame = self._frame, None
        return None if frame is None else (frame.f_code, frame.f_lineno or 1)

    def _profile(self, frame: FrameType, event: str, argument: object) -> None:
        if frame.f_code is self._awaited:
            self.stop()
            self._frame = frame
