"""Makes small mistakes in a function's source, and runs the function with one of them in place."""

from __future__ import annotations

import ast
import contextlib
import copy
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from types import CodeType, FunctionType


class Mistake(StrEnum):
    GUARD = "drop a guard"
    ATTRIBUTE = "change an attribute or a constant"
    INPUTS = "swap inputs"


@dataclass(frozen=True)
class Mutant:
    function: FunctionType
    mistake: Mistake
    line: int
    code: CodeType

    def __str__(self) -> str:
        return f"{Path(self.code.co_filename).name}:{self.line} ({self.mistake})"

    @contextlib.contextmanager
    def in_place(self) -> Iterator[None]:
        original, self.function.__code__ = self.function.__code__, self.code
        try:
            yield
        finally:
            self.function.__code__ = original


_STOPS = ("refuse", "no_match", "fail")
_BUILDERS = {"add": 1, "replace": 2, "set_attrs": 1}
"""The methods of `edit` that take attributes, and where their inputs start."""
_NO_ATTRIBUTES = (None, "name", "outputs", "dialect", "opset")


def mutants_of(function: FunctionType) -> Iterator[Mutant]:
    lines, first = inspect.getsourcelines(function)
    tree = ast.parse("from __future__ import annotations\n" + "".join(lines))
    ast.increment_lineno(tree, first - 2)
    definition = tree.body[1]
    if not isinstance(definition, ast.FunctionDef):
        return
    definition.decorator_list = []
    for at, node in enumerate(ast.walk(tree)):
        for mistake, wrong in _mistakes(node):
            mutated = copy.deepcopy(tree)
            vars(list(ast.walk(mutated))[at]).update(vars(wrong))
            module = compile(ast.fix_missing_locations(mutated), inspect.getfile(function), "exec")
            codes = (each for each in module.co_consts if isinstance(each, CodeType))
            code = next(each for each in codes if each.co_name == definition.name)
            yield Mutant(function, mistake, wrong.lineno, code)


def _mistakes(node: ast.AST) -> Iterator[tuple[Mistake, ast.If | ast.Call]]:
    """Wrong versions of one node of the syntax tree."""
    if isinstance(node, ast.If) and _called(getattr(node.body[-1], "value", None)) in _STOPS:
        for test in _weaker(node.test, ast.Or, False):
            branch = copy.deepcopy(node)
            branch.test = test
            yield Mistake.GUARD, branch
    if not isinstance(node, ast.Call):
        return
    name = _called(node)
    if name == "require":
        for test in _weaker(node.args[0], ast.And, True):
            yield Mistake.GUARD, _with_argument(node, 0, test)
    elif name.startswith(("require_", "_require_")):
        call = copy.deepcopy(node)
        call.func, call.args, call.keywords = ast.Name("bool", ast.Load()), [], []
        yield Mistake.GUARD, call
    elif name == "input" and len(node.args) < 2:
        port = ast.unparse(node.args[0]) if node.args else "0"
        yield Mistake.INPUTS, _with_argument(node, 0, _parsed(f"int(not ({port}))"))
    elif name.startswith("edit."):
        yield from _wrong_edits(node, name.removeprefix("edit."))


def _wrong_edits(node: ast.Call, method: str) -> Iterator[tuple[Mistake, ast.Call]]:
    if method == "constant":
        yield Mistake.ATTRIBUTE, _with_argument(node, 0, _altered(node.args[0]))
    if method not in _BUILDERS:
        return
    for at, keyword in enumerate(node.keywords):
        if keyword.arg not in _NO_ATTRIBUTES:
            changed, dropped = copy.deepcopy(node), copy.deepcopy(node)
            changed.keywords[at].value = _altered(keyword.value)
            del dropped.keywords[at]
            yield from ((Mistake.ATTRIBUTE, call) for call in (changed, dropped))
    for at in range(_BUILDERS[method], len(node.args)):
        call = copy.deepcopy(node)
        if isinstance(argument := call.args[at], ast.Starred):
            argument.value = _parsed(f"list({ast.unparse(argument.value)})[::-1]")
            yield Mistake.INPUTS, call
        elif at + 1 < len(node.args):
            call.args[at : at + 2] = call.args[at + 1], argument
            yield Mistake.INPUTS, call


def _weaker(test: ast.expr, joint: type[ast.boolop], neutral: bool) -> Iterator[ast.expr]:
    """The condition without each of its clauses."""
    if not (isinstance(test, ast.BoolOp) and isinstance(test.op, joint)):
        yield ast.Constant(neutral)
        return
    for at in range(len(test.values)):
        weaker = copy.deepcopy(test)
        weaker.values[at] = ast.Constant(neutral)
        yield weaker


def altered(value: object) -> object:
    """A value that is a little off. Mutants call this."""
    import numpy as np

    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value ^ 1
    if isinstance(value, float):
        return value * 1.01 if value else 0.01
    if isinstance(value, list | tuple) and value:
        reverse = list(value[::-1])
        return reverse if reverse != list(value) else [*value[:-1], altered(value[-1])]
    if isinstance(value, np.ndarray | np.generic) and np.size(value):
        array = np.array(value)
        array.flat[-1] = altered(array.flat[-1].item())
        return array
    return value


def _altered(value: ast.expr) -> ast.expr:
    return _parsed(f"__import__('sys').modules[{__name__!r}].altered({ast.unparse(value)})")


def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _called(node: object) -> str:
    """`edit.add` for a method of the edit, and otherwise the bare name."""
    if not isinstance(node, ast.Call):
        return ""
    name = ast.unparse(node.func)
    return name if name.startswith("edit.") else name.rpartition(".")[2]


def _with_argument(node: ast.Call, at: int, argument: ast.expr) -> ast.Call:
    call = copy.deepcopy(node)
    call.args[at : at + 1] = [argument]
    return call
