"""The session's lock. Whoever holds it does not wait for users' code, so the page stays live."""

from __future__ import annotations

import threading
from contextlib import AbstractContextManager

from passlens.core.process.tasks import Patience


class SessionLock:
    """Reentrant. Inside it, a call that needs a slow rule or tool raises `StillRunning`."""

    def __init__(self) -> None:
        self.patience = Patience()
        self._lock = threading.RLock()
        self._entered: list[AbstractContextManager[None]] = []

    def __enter__(self) -> None:
        self._lock.acquire()
        self._entered.append(self.patience.limited())
        self._entered[-1].__enter__()

    def __exit__(self, *raised: object) -> None:
        self._entered.pop().__exit__(None, None, None)
        self._lock.release()
