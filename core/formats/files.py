"""Writing that either finishes or leaves the old files as they were."""

import errno
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    with atomic_writes(path) as (stream,):
        yield stream


@contextmanager
def atomic_writes(model: Path, *weights: Path) -> Iterator[list[BinaryIO]]:
    """A stream for each file. None is replaced until all are written and closed."""
    drafts = {path: _hidden_beside(path, "part") for path in (model, *weights)}
    try:
        with ExitStack() as stack:
            yield [stack.enter_context(draft.open("xb")) for draft in drafts.values()]
        replace_together(drafts)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def replace_together(drafts: Mapping[Path, Path]) -> None:
    """Move each draft to the path that is its key: all of them, or none. The model comes first.

    The old model leaves first and the new one arrives last, so not even a process that is killed
    leaves a graph beside another's weights.
    """
    model, *weights = drafts
    if not weights:
        drafts[model].replace(model)
        return
    for path in drafts:
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, f"{path.name} is a folder", str(path))
    old = {path: _hidden_beside(path, "old") for path in drafts if os.path.lexists(path)}
    try:
        for path, aside in old.items():
            path.replace(aside)
        for path in (*weights, model):
            drafts[path].replace(path)
        _discard(old)
    except BaseException:
        # A signal can come between any two lines, so only the disk knows how far it got.
        if drafts[model].exists():
            for path in (*weights, model):
                if path in old and os.path.lexists(old[path]):
                    old[path].replace(path)
                elif not drafts[path].exists():
                    path.unlink(missing_ok=True)
        _discard(old)
        raise


def _discard(old: Mapping[Path, Path]) -> None:
    for aside in old.values():
        aside.unlink(missing_ok=True)


def _hidden_beside(path: Path, suffix: str) -> Path:
    return path.parent / f".{secrets.token_hex(8)}.{suffix}"
