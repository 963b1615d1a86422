"""Name the files that users bring and that we do not read."""

from pathlib import Path

from passlens.core.errors import ModelError


def reject_foreign(path: Path) -> None:
    if path.stat().st_size == 0:
        raise ModelError(f"{path} is empty")
