"""Runs a file of rules, and finds the passes and ops that a module defines."""

from __future__ import annotations

import importlib.util
import linecache
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType

from passlens.core.dialects.registry import definitions
from passlens.core.errors import PasslensError
from passlens.core.rewrite.custom_ops import Kernel, ShapeFunction
from passlens.core.rewrite.outcome import verdict_of
from passlens.core.rewrite.passes import Pass


class RulesError(PasslensError):
    """A file of rules cannot be loaded."""


def load_file(
    path: Path, source: bytes, python: Path | None
) -> tuple[list[Pass | ShapeFunction | Kernel], list[Path]]:
    """What a file defines, and the files that were run for it in another process."""
    try:
        hosts = (each.adapters.host(path, source, python) for each in definitions())
        hosted = next(filter(None, hosts), None)
    except PasslensError as error:
        named = str(error) if path.name in str(error) else f"{path.name}: {error}"
        raise RulesError(named) from error
    if hosted is None:
        return defined_in(vars(run_file(path, source))), []
    own = defined_in(vars(run_file(path, source))) if hosted.has_rules else []
    return [*own, *hosted.passes], list(hosted.files)


def run_file(path: Path, source: bytes) -> ModuleType:
    """Compile it anew: Python's bytecode cache misses an edit made within the same second."""
    module = ModuleType(f"passlens_rules_{path.stem}")
    module.__file__ = name = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pickle look their module up
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(source, name, "exec", dont_inherit=True), vars(module))
    except SyntaxError as error:
        where = f"{error.filename or name}, line {error.lineno or 1}"
        raise RulesError(f"{where}: SyntaxError: {error.msg}") from error
    except (Exception, SystemExit) as error:
        raise RulesError(verdict_of(error, name)[1]) from error
    # The page shows the source that is running, even once the file has moved on.
    lines = importlib.util.decode_source(source).splitlines(keepends=True)
    linecache.cache[name] = len(source), None, lines, name
    return module


def defined_in(variables: Mapping[str, object]) -> list[Pass | ShapeFunction | Kernel]:
    """Other libraries' passes count too, and built-in ones that were only imported do not."""
    for definition in definitions():
        variables = definition.adapters.adopt(variables)
    ours = [
        thing for thing in variables.values() if isinstance(thing, Pass | ShapeFunction | Kernel)
    ]
    return [thing for thing in ours if not _is_listed_built_in(thing)]


def _is_listed_built_in(thing: object) -> bool:
    if not (isinstance(thing, Pass) and thing.is_built_in):
        return False
    from passlens.core.passes import built_in_passes

    return thing in built_in_passes()


def by_name(things: Iterable[object]) -> dict[str, Pass]:
    """A pass that comes both as an object and through a file that imports it counts once."""
    named: dict[str, Pass] = {}
    for each in things:
        if isinstance(each, Pass) and (first := named.setdefault(each.name, each)) is not each:
            places = [f"{p.source_file}, line {p.source_line}" for p in (first, each)]
            if places[0] != places[1] or type(first) is type(each):
                raise RulesError(f'two passes are named "{each.name}": {" and ".join(places)}')
    return named
