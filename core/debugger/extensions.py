"""Users' own passes and ops: from files, from objects and from installed packages."""

from __future__ import annotations

import importlib.metadata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TypeAlias

from passlens.core.errors import one_line
from passlens.core.process.rules.files import RulesError, by_name, defined_in
from passlens.core.process.rules.host import Host
from passlens.core.process.rules.passes import stand_in
from passlens.core.rewrite.custom_ops import Kernel, ShapeFunction
from passlens.core.rewrite.passes import Pass

__all__ = ["ENTRY_POINT", "Extensions", "RuleSource", "RulesError"]

ENTRY_POINT = "passlens.passes"

RuleSource: TypeAlias = str | Path | Pass | ShapeFunction | Kernel


@dataclass(frozen=True)
class Extensions:
    """`passes` were given by the user, and `installed` came through the entry point.

    What files define stays in the process that `host` holds, and has stand-ins here.
    `python` is the user's, for the files that need a library which it has.
    """

    sources: tuple[RuleSource, ...] = ()
    passes: tuple[Pass, ...] = ()
    installed: tuple[Pass, ...] = ()
    shapes: Mapping[str, ShapeFunction] = field(default_factory=dict)
    kernels: Mapping[str, Kernel] = field(default_factory=dict)
    host: Host | None = None
    python: Path | None = None

    @classmethod
    def load(cls, sources: Sequence[RuleSource] = (), python: Path | None = None) -> Extensions:
        distinct = {Path(s).resolve() if isinstance(s, str | Path) else id(s): s for s in sources}
        files = [Path(s).absolute() for s in distinct.values() if isinstance(s, str | Path)]
        host = Host({file: _read(file) for file in files}, python)
        if files:
            host.load()
        own = [thing for source in distinct.values() for thing in _things_in(source, host)]
        installed = list(_installed())
        return cls(
            tuple(sources),
            tuple(by_name(own).values()),
            tuple(by_name(thing for thing in installed if thing not in own).values()),
            {f.op: f for f in (*installed, *own) if isinstance(f, ShapeFunction)},
            {f.op: f for f in (*installed, *own) if isinstance(f, Kernel)},
            host if files else None,
            python,
        )

    def reloaded(self) -> Extensions:
        return self.load(self.sources, self.python)

    def rest(self) -> None:
        """End the process that holds the files. It starts again if it is needed."""
        if self.host is not None:
            self.host.rest()

    @property
    def files(self) -> list[Path]:
        return [
            Path(source).absolute() for source in self.sources if isinstance(source, str | Path)
        ]

    @property
    def files_run(self) -> list[Path]:
        """With the modules beside them that have been imported, as their helpers are."""
        loaded = self.host.loaded.values() if self.host else ()
        return [*self.files, *(Path(module) for each in loaded for module in each.modules)]


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise RulesError(f"cannot read {file}: {error.strerror}") from error


def _things_in(source: RuleSource, host: Host) -> Sequence[object]:
    if isinstance(source, Pass | ShapeFunction | Kernel):
        return [source]
    if not isinstance(source, str | Path):
        name = getattr(source, "__name__", type(source).__name__)
        if adopted := defined_in({name: source}):
            return adopted
        raise RulesError(f"{name} is neither a file nor a function under @rule or @graph_pass")
    loaded = host.loaded[Path(source).absolute()]
    if loaded.is_empty:
        raise RulesError(f"{source} defines no pass; decorate a function with @rule or @graph_pass")
    return [stand_in(host, thing) for thing in loaded.things]


def _installed() -> Iterator[object]:
    for entry in sorted(importlib.metadata.entry_points(group=ENTRY_POINT)):
        try:
            loaded = entry.load()
        except Exception as error:
            cause = f"{type(error).__name__}: {one_line(error)}"
            raise RulesError(
                f"the installed passes {entry.value} failed to load: {cause}"
            ) from error
        yield from defined_in(vars(loaded)) if isinstance(loaded, ModuleType) else [loaded]
