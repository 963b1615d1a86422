"""Tells at which line a function gave up, and on what condition, without tracing it."""

from __future__ import annotations

import ast
import functools
import linecache
import sys
from types import CodeType, FrameType
from typing import Any, NamedTuple

import onnx

_LONGEST_PATH = 32  # a longer list is of candidates, not a match
_OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
}


class Exit(NamedTuple):
    """`is_early` means a `return` under a condition. `reached` has an output of each node held."""

    code: CodeType
    line: int
    reason: str
    is_early: bool
    is_logged: bool
    reached: tuple[str, ...]


class Run:
    """One call of `code`, which must be the next thing that happens."""

    def __init__(self, code: CodeType) -> None:
        self.code = code
        self.inner: list[Exit] = []
        self._frame: FrameType | None = None
        self._logged = 0, ""
        if sys.getprofile() is None:
            sys.setprofile(self._catch)

    @property
    def line(self) -> int:
        """A frame that is held still knows its last line once it has returned."""
        return (self._frame and self._frame.f_lineno) or self.code.co_firstlineno

    def hear(self, message: str) -> None:
        self._logged = self.line, message

    def end(self) -> Exit:
        """Where it returned, unless it only handed the work to others, which know better."""
        if sys.getprofile() == self._catch:
            sys.setprofile(None)
        line, reached = self.line, _nodes_in(self._frame)
        self._frame = None
        since, condition, is_early = _guard(self.code.co_filename, line)
        at, message = self._logged
        if message and since <= at <= line:
            return Exit(self.code, line, message, is_early, True, reached)
        if self.inner and not is_early:
            return max(self.inner, key=lambda each: each.line - each.code.co_firstlineno)
        return Exit(self.code, line, condition, is_early, False, reached)

    def _catch(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call" and frame.f_code is self.code:
            self._frame = frame
            sys.setprofile(None)


def _nodes_in(frame: FrameType | None) -> tuple[str, ...]:
    """A fusion keeps what it has matched so far in its variables, singly or as paths."""
    held: list[Any] = []
    for value in frame.f_locals.values() if frame else ():
        is_path = isinstance(value, (list, tuple)) and len(value) <= _LONGEST_PATH
        held += value if is_path else [value]
    return tuple(name for n in held if isinstance(n, onnx.NodeProto) for name in n.output[:1])


@functools.lru_cache(maxsize=4096)
def _guard(file: str, line: int) -> tuple[int, str, bool]:
    """The line from which messages bear on an exit, its condition, and whether it is early."""
    since, condition = line, ""
    block: list[Any] = _statements(file)
    while found := [at for at, each in enumerate(block) if each.lineno <= line <= each.end_lineno]:
        own, before = block[found[0]], block[max(found[0] - 1, 0)]
        if isinstance(own, ast.Return):
            text = condition or ast.unparse(own)
            return since, text, bool(condition)
        inner = [each for each in ast.iter_child_nodes(own) if isinstance(each, ast.stmt)]
        if isinstance(own, ast.If):
            holds = own.body[0].lineno <= line <= (own.body[-1].end_lineno or 0)
            condition = ast.unparse(own.test if holds else _negated(own.test))
            since = before.lineno if isinstance(before, ast.Assign) else own.lineno
        block = inner
    return since, condition or "it ran to its end and changed nothing", False


def _negated(test: ast.expr) -> ast.expr:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return test.operand
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and type(test.ops[0]) in _OPPOSITES:
        return ast.Compare(test.left, [_OPPOSITES[type(test.ops[0])]()], test.comparators)
    return ast.UnaryOp(ast.Not(), test)


@functools.lru_cache(maxsize=4)
def _statements(file: str) -> list[ast.stmt]:
    return ast.parse("".join(linecache.getlines(file))).body
