"""Finds the line at which one of a rule's functions refused a match, and what it was given."""

from __future__ import annotations

import ast
import linecache
import sys
import textwrap
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import FrameType

import onnx_ir as ir
from onnxscript.rewriter import MatchResult

from passlens.core.adapters.sources import written_function
from passlens.core.rewrite.explain import Refusal


def refusal_in(
    run: Callable[[], MatchResult], functions: Iterable[Callable[..., object]], *, infers: bool
) -> Refusal | None:
    """`run` tries the rule again. The last of `functions` to end is the one that refused."""
    codes = set()
    for function in functions:
        with suppress(TypeError):
            codes.add(written_function(function).__code__)
    exits: list[tuple[str, int, str]] = []

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "return" and frame.f_code in codes:  # an exception leaves by "return" too
            exits.append((frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name))

    outer = sys.getprofile()
    sys.setprofile(note)
    try:
        match = run()
    finally:
        sys.setprofile(outer)
    if not exits:
        return None
    file, line, name = exits[-1]
    seen = tuple(
        (role, value.name or "", _type_of(value))
        for role, value in match.bindings.items()
        if isinstance(value, ir.Value)
    )
    return Refusal(file, line, name, _code_at(file, line), seen, infers)


def _type_of(value: ir.Value) -> str:
    dtype = "" if value.dtype is None else value.dtype.name.lower()
    if value.shape is None:
        return f"{dtype}, no shape" if dtype else "no shape"
    dims = (dim if isinstance(dim, int) else dim.value or "?" for dim in value.shape)
    return f"{dtype}[{','.join(map(str, dims))}]"


def _code_at(file: str, line: int) -> str:
    """The statement on this line, under the `if` that led to it: `return False` says little."""
    linecache.checkcache(file)
    lines = linecache.getlines(file)
    try:
        tree = ast.parse("".join(lines))
    except SyntaxError:  # the file is being edited
        return ""
    statements = (each for each in ast.walk(tree) if isinstance(each, ast.stmt))
    around = [each for each in statements if each.lineno <= line <= (each.end_lineno or 0)]
    if not around:
        return ""
    inner = around[-1]
    if not isinstance(inner, ast.Return | ast.Raise | ast.Expr):
        return lines[line - 1].strip()
    shown = set(range(inner.lineno, (inner.end_lineno or line) + 1))
    guard = around[-2] if len(around) > 1 else None
    if isinstance(guard, ast.If) and inner in guard.body:
        shown.update(range(guard.lineno, guard.body[0].lineno))
    return textwrap.dedent("".join(lines[at - 1] for at in sorted(shown))).rstrip()
