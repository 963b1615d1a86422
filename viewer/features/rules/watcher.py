"""Follows the user's files of rules. Their paths come from the debugger, never from a browser."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from passlens.core.errors import one_line

_SETTLE_MS = 100
_LOOK_ANYWAY_MS = 1000  # a network drive reports no changes


@dataclass(frozen=True, slots=True)
class RulesReport:
    """What the last save did. While there is an `error`, the rules from before it still run."""

    reloads: int = 0
    lines: tuple[str, ...] = ()
    error: str = ""
    unwatched: str = ""
    """Why saves are no longer noticed, if they are not."""


class RulesWatcher:
    """Calls `changed` on a new thread whenever a file's content is different.

    If it cannot go on, it calls `lost` with the reason.
    """

    def __init__(
        self, files: Sequence[Path], changed: Callable[[], None], lost: Callable[[str], None]
    ) -> None:
        self._files, self._changed, self._lost = files, changed, lost
        self._seen = self._contents()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="passlens-rules", daemon=True)
        if files:
            self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join(timeout=2)

    def _watch(self) -> None:
        why = "the watcher ended"
        try:
            self._follow()
        except Exception as error:
            why = f"{type(error).__name__}: {one_line(error)}"
        finally:
            if not self._closed.is_set():
                self._lost(why)

    def _follow(self) -> None:
        import watchfiles

        # Many editors save by renaming a new file into place, which only its folder hears of.
        paths = {path for file in self._files for path in (file, file.resolve())}
        names = {path.name for path in paths}
        for _ in watchfiles.watch(
            *{path.parent for path in paths},
            watch_filter=lambda _, path: Path(path).name in names,
            recursive=False,
            step=_SETTLE_MS,
            rust_timeout=_LOOK_ANYWAY_MS,
            yield_on_timeout=True,
            stop_event=self._closed,
        ):
            if (contents := self._contents()) != self._seen:
                self._seen = contents
                # The file may loop while it loads, and the save that mends it must be seen.
                threading.Thread(target=self._changed, name="passlens-reload", daemon=True).start()

    def _contents(self) -> list[bytes | None]:
        return [_content(file) for file in self._files]


def _content(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except OSError:
        return None
