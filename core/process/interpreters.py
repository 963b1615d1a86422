"""Another environment's Python, for the runtimes that only it has."""

from __future__ import annotations

import shutil
import subprocess
from functools import cache
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from passlens.core.errors import UsageError

_SECONDS = 60
_IS_RECENT = "import sys; print(sys.version_info >= (3, 9))"
_FINDS = (
    "import sys; sys.path = [entry for entry in sys.path if entry]; import importlib.util; "
    "print(importlib.util.find_spec({!r}) is not None)"
)


def checked_python(given: str | PathLike[str]) -> Path:
    """Links are not followed, since a virtual environment is known by the link to its Python."""
    path = Path(given).expanduser()
    if (found := shutil.which(path.absolute() if path.exists() else path)) is None:
        problem = "it is not a program" if path.exists() else "there is no such file"
        raise UsageError(f"cannot use {given} as Python: {problem}")
    python = Path(found).absolute()
    if not _says_yes(python, _IS_RECENT):
        raise UsageError(f"cannot use {given} as Python: it is not Python 3.9 or later")
    return python


def has_library(python: Path | None, library: str) -> bool:
    """None stands for our own Python."""
    if python is None:
        return find_spec(library) is not None
    return _says_yes(python, _FINDS.format(library))


def python_for(library: str, python: Path | None) -> Path | None:
    """The user's Python if it has the library, and otherwise ours."""
    return python if python is not None and has_library(python, library) else None


@cache
def _says_yes(python: Path, question: str) -> bool:
    try:
        answer = subprocess.run(
            [python, "-c", question],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return b"True" in answer.stdout.split()
