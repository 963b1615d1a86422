"""Notices when the open model's files change on disk."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from passlens.core.debugger import Debugger, Step, internals
from passlens.core.errors import ModelError
from passlens.core.formats import signatures_of
from passlens.core.trace.saving import starting_graph
from passlens.core.trace.tensors import tensors_in
from passlens.viewer.session.messages import Notice

_STILL_WHOLE = "The page still has the model as it was opened, and Save writes that one."
_HISTORY_IS_KEPT = (
    "Your steps and notes are kept, and can be saved as a trace, without those weights. "
    "Steps, checks and saves that need the weights will fail."
)


class OpenFiles:
    """Each change is told once."""

    def __init__(self, debugger: Debugger) -> None:
        nodes = (
            starting_graph(internals(debugger))[1]
            if internals(debugger).history.position
            else debugger.graph
        )
        self._weights = {file for tensor in tensors_in(nodes) if (file := tensor.file)}
        self._path = internals(debugger).path
        self.saved_at: Step | None = None
        """The last step in force when the model or its trace was last saved."""
        self._stamps = {path: _stamp(path) for path in debugger.graph.files}

    @cached_property
    def signatures(self) -> list[str]:
        with suppress(ModelError):  # the model has been moved or overwritten since
            return signatures_of(self._path) if self._path else []
        return []

    def changes(self) -> Notice | None:
        """An error if weights are lost. A file that was only replaced can still be read."""
        changed = [path for path, stamp in self._stamps.items() if _stamp(path) != stamp]
        for path in changed:
            del self._stamps[path]
        if lost := {file for file in self._weights if file.check()}:
            self._weights -= lost
            self._stamps.clear()  # the rest of the new export is no longer news
            return Notice(min(file.problem for file in lost), (_HISTORY_IS_KEPT,), is_error=True)
        if changed:
            return Notice(f"{min(changed).name} has changed on disk.", (_STILL_WHOLE,))
        return None


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
