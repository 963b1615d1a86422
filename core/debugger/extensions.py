"""Users' own passes and ops: from files, from objects and from installed packages."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import linecache
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TypeAlias

from passlens.core.adapters.adoption import adopt
from passlens.core.errors import PasslensError, one_line
from passlens.core.passes import BUILT_IN
from passlens.core.rewrite.custom_ops import Kernel, ShapeFunction
from passlens.core.rewrite.outcome import verdict_of
from passlens.core.rewrite.passes import Pass

ENTRY_POINT = "passlens.passes"

RuleSource: TypeAlias = str | Path | Pass | ShapeFunction | Kernel


class RulesError(PasslensError):
    """A file of rules cannot be loaded."""


@dataclass(frozen=True)
class Extensions:
    """`passes` were given by the user, and `installed` came through the entry point."""

    sources: tuple[RuleSource, ...] = ()
    passes: tuple[Pass, ...] = ()
    installed: tuple[Pass, ...] = ()
    shapes: Mapping[str, ShapeFunction] = field(default_factory=dict)
    kernels: Mapping[str, Kernel] = field(default_factory=dict)

    @classmethod
    def load(cls, sources: Sequence[RuleSource] = ()) -> Extensions:
        distinct = {Path(s).resolve() if isinstance(s, str | Path) else id(s): s for s in sources}
        own = [thing for source in distinct.values() for thing in _things_in(source)]
        installed = list(_installed())
        return cls(
            tuple(sources),
            _passes(own),
            _passes(thing for thing in installed if thing not in own),
            {f.op: f for f in (*installed, *own) if isinstance(f, ShapeFunction)},
            {f.op: f for f in (*installed, *own) if isinstance(f, Kernel)},
        )

    @property
    def files(self) -> list[Path]:
        return [
            Path(source).absolute() for source in self.sources if isinstance(source, str | Path)
        ]

    @property
    def files_run(self) -> list[Path]:
        """With the modules beside them that have been imported, as their helpers are."""
        folders = {file.parent for file in self.files}
        modules = [
            m for m in (list(sys.modules.values()) if folders else ()) if type(m) is ModuleType
        ]
        paths = (Path(file) for m in modules if isinstance(file := vars(m).get("__file__"), str))
        return [*self.files, *(path for path in paths if path.parent in folders)]


def _passes(things: Iterable[object]) -> tuple[Pass, ...]:
    named: dict[str, Pass] = {}
    for each in things:
        if isinstance(each, Pass) and (first := named.setdefault(each.name, each)) is not each:
            places = (
                f"{p.source_file}, line {p.function.__code__.co_firstlineno}" for p in (first, each)
            )
            raise RulesError(f'two passes are named "{each.name}": {" and ".join(places)}')
    return tuple(named.values())


def _things_in(source: RuleSource) -> list[object]:
    if isinstance(source, Pass | ShapeFunction | Kernel):
        return [source]
    if not isinstance(source, str | Path):
        name = getattr(source, "__name__", type(source).__name__)
        if adopted := [thing for thing in adopt({name: source}) if isinstance(thing, Pass)]:
            return [*adopted]
        raise RulesError(f"{name} is neither a file nor a function under @rule or @graph_pass")
    found = _defined_in(_run_file(Path(source).absolute()))
    if not found:
        raise RulesError(f"{source} defines no pass; decorate a function with @rule or @graph_pass")
    return found


def _defined_in(module: ModuleType) -> list[object]:
    ours = (
        thing for thing in adopt(vars(module)) if isinstance(thing, Pass | ShapeFunction | Kernel)
    )
    return [thing for thing in ours if thing not in BUILT_IN]


def _run_file(path: Path) -> ModuleType:
    """Compile the file anew: Python's bytecode cache misses an edit made within the same second."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise RulesError(f"cannot read {path}: {error.strerror}") from error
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


def _installed() -> Iterator[object]:
    for entry in sorted(importlib.metadata.entry_points(group=ENTRY_POINT)):
        try:
            loaded = entry.load()
        except Exception as error:
            cause = f"{type(error).__name__}: {one_line(error)}"
            raise RulesError(
                f"the installed passes {entry.value} failed to load: {cause}"
            ) from error
        yield from _defined_in(loaded) if isinstance(loaded, ModuleType) else [loaded]
