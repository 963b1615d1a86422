"""The traces of one recording's graphs: `run.passlens`, `run.2.passlens` and so on.

A trace holds only its siblings' numbers. Their paths follow from the path that the user gave.
"""

from __future__ import annotations

from pathlib import Path

from passlens.core.debugger.debugger import Debugger, internals
from passlens.core.errors import UsageError


def numbered(first: Path, number: int) -> Path:
    return first if number == 1 else first.with_stem(f"{first.stem}.{number}")


def is_numbered(path: Path, first: Path) -> bool:
    number = path.name.removeprefix(f"{first.stem}.").removesuffix(first.suffix)
    return number.isdecimal() and path == numbered(first, int(number))


def open_sibling(debugger: Debugger, number: int) -> Debugger:
    """Another graph of the recording, from memory or from the trace beside this one."""
    from passlens.core.trace.opening import open_trace

    parts = internals(debugger)
    program, path = parts.record.program, parts.path
    if number in parts.record.siblings:
        return parts.record.siblings[number]
    listed = {each.number: each for each in program.graphs} if program else {}
    if program is None or path is None or number not in listed:
        raise UsageError(f"the recording has no graph {number}")
    problem = f'cannot open "{listed[number].name}"'
    if (first := _first(path, program.number)) is None:
        own = numbered(Path(f"NAME{path.suffix}"), program.number)
        raise UsageError(f"{problem}: this trace must be called {own} for the others to be found")
    if not (path := numbered(first, number)).is_file():
        raise UsageError(f"{problem}: {path.name} is not beside this trace")
    sibling = open_trace(path, parts.finders.extensions, path.parent)
    found = internals(sibling).record.program
    if found is None or (found.identity, found.number) != (program.identity, number):
        raise UsageError(f"{problem}: {path.name} is of another recording or graph")
    return sibling


def _first(path: Path, number: int) -> Path | None:
    names = path.name, path.stem, path.stem.removesuffix(f".{number}") + path.suffix
    paths = (path.parent / name for name in names if name.strip("."))
    return next((each for each in paths if numbered(each, number) == path), None)
