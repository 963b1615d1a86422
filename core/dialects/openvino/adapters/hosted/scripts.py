"""Runs a file as far as it defines passes, and finds them."""

from __future__ import annotations
import __future__

import ast
import inspect
import linecache
import sys
import traceback
from collections import Counter
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from openvino import passes

from .hooks import Hooks, Registered, WorkBegins

_DEFINITIONS = ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef
_COMMAND_LINE = {"argv", "parse_args", "parse_known_args"}
_WRITERS = passes.Serialize, passes.VisualizeTree


@dataclass(frozen=True)
class Found:
    """A pass with no `matchers` works on the whole model."""

    name: str
    instance: Any
    matchers: tuple[Registered, ...]
    enabled: bool


def passes_in(path: Path, source: bytes, hooks: Hooks) -> list[Found]:
    """Each instance that the file makes, and one of each class that it leaves without."""
    hooks.is_loading = True
    try:
        variables = _run(path, source)
        for kind in _classes(variables):
            if not any(type(each) is kind for each in hooks.made):
                _instantiate(kind, variables)
    finally:
        hooks.is_loading = False
    return _named(hooks, variables)


def located(error: BaseException, path: Path) -> str:
    """With the last line that it passed in the file, or in a module beside it."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent == path.parent]
    where = f"{Path(own[-1].filename).name}, line {own[-1].lineno}: " if own else ""
    lines = (
        line
        for line in str(error).splitlines()
        if not line.startswith(("Exception from", "Check '"))
    )
    return f"{where}{type(error).__name__}: {' '.join(lines).strip() or error}"


def _run(path: Path, source: bytes) -> dict[str, Any]:
    """A script's own work is left out: what needs its command line, and all from its first run."""
    module = sys.modules["passlens_rules"] = ModuleType("passlens_rules")
    module.__file__ = name = str(path)
    sys.argv[:] = [name]
    sys.path.append(str(path.parent))
    linecache.cache[name] = len(source), None, decode_source(source).splitlines(True), name
    variables, flags, has_begun = vars(module), 0, False
    withheld = set(_COMMAND_LINE)
    for statement in ast.parse(source, name).body:
        inner = list(ast.walk(statement))
        names = [node for node in inner if isinstance(node, ast.Name)]
        used = {node.id for node in names if isinstance(node.ctx, ast.Load)}
        used |= {node.attr for node in inner if isinstance(node, ast.Attribute)} & _COMMAND_LINE
        bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        is_definition = isinstance(statement, _DEFINITIONS)
        if (
            has_begun
            and not is_definition
            and not isinstance(statement, (ast.Assign, ast.AnnAssign))
        ):
            withheld |= bound
            continue
        code = compile(ast.Module([statement], []), name, "exec", flags, dont_inherit=True)
        flags |= code.co_flags & __future__.annotations.compiler_flag
        try:
            exec(code, variables)
        except WorkBegins:
            has_begun = True
            withheld |= bound
        except (Exception, SystemExit) as error:
            calls = traceback.extract_tb(error.__traceback__)
            needs_more = used & withheld or any(
                word in (call.line or "") for call in calls for word in _COMMAND_LINE
            )
            if is_definition or not (has_begun or needs_more):
                raise
            withheld |= bound
    return variables


def _classes(variables: dict[str, Any]) -> list[type]:
    kinds = (each for each in variables.values() if inspect.isclass(each))
    return [
        kind
        for kind in dict.fromkeys(kinds)
        if issubclass(kind, passes.PassBase) and kind.__module__.partition(".")[0] != "openvino"
    ]


def _instantiate(kind: type, variables: dict[str, Any]) -> None:
    try:
        if inspect.isfunction(start := kind.__init__):  # type: ignore[misc]
            inspect.signature(start).bind(None)
    except TypeError:
        if not any(other is not kind and issubclass(other, kind) for other in _classes(variables)):
            advice = f"make one in the file, as in `mine = {kind.__name__}(...)`"
            print(f"warning: {kind.__name__} needs arguments; {advice}", file=sys.stderr)
    else:
        kind()


def _named(hooks: Hooks, variables: dict[str, Any]) -> list[Found]:
    """A member of a `GraphRewrite` is off, so that the whole runs as it does in OpenVINO."""
    held = {id(each): name for name, each in reversed(variables.items())}
    members = {id(member) for each in hooks.made for member in _members(each)}
    kinds = Counter(map(type, hooks.made))
    seen: Counter[str] = Counter()
    found = []
    for each in hooks.made:
        owners = _members(each) or [each]
        matchers = tuple(r for owner in owners for r in hooks.registered if r.owner is owner)
        if _works_whole(each):
            matchers = ()
        elif not matchers:
            continue
        name = type(each).__name__
        if type(each) in (passes.MatcherPass, passes.GraphRewrite):
            name = held.get(id(each)) or (
                name if _members(each) else matchers[0].matcher.get_name()
            )
        elif kinds[type(each)] > 1:
            name = held.get(id(each), name)
        seen[name] += 1
        name += f"-{seen[name]}" if seen[name] > 1 else ""
        found.append(Found(name, each, matchers, id(each) not in members))
    return found


def _members(each: Any) -> list[Any]:
    return list(each.passes_list) if isinstance(each, passes.GraphRewrite) else []


def _works_whole(each: Any) -> bool:
    if inspect.isfunction(getattr(type(each), "run_on_model", None)):
        return True
    is_native = type(each).__module__.startswith("openvino.")
    parts = passes.GraphRewrite, passes.MatcherPass
    return is_native and not isinstance(each, (*parts, *_WRITERS))
