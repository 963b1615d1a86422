"""The thread that carries on with a session's work between requests."""

from __future__ import annotations

import threading

from passlens.viewer.session.session import Session

_SLICE_SECONDS = 0.03
_PAUSE_SECONDS = 0.002  # locks are not fair, so a waiting request needs a gap to get in


class Worker:
    """The thread lives only while there is work."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def wake(self) -> None:
        """Call this with the session's lock held."""
        if self._thread is None and self._session.busy:
            self._thread = threading.Thread(target=self._work, name="passlens-work", daemon=True)
            self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if thread := self._thread:
            thread.join(timeout=2)

    def _work(self) -> None:
        while not self._closed.wait(_PAUSE_SECONDS):
            with self._session.lock:
                self._session.work(_SLICE_SECONDS)
                if not self._session.busy:
                    self._thread = None
                    return
