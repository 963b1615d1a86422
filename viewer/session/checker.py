"""The one thread that uses the verifier. It holds the session's lock only between errands."""

from __future__ import annotations

import logging
import threading
import time
from typing import Any

from passlens.core.debugger import internals
from passlens.core.errors import PasslensError, one_line
from passlens.viewer.features.checks.state import Checks, Errand
from passlens.viewer.session.session import Session

_PAUSE_SECONDS = 0.002  # locks are not fair, so a waiting request needs a gap to get in
_BUSY_PAUSE_SECONDS = 0.01
_LONGEST_REST_SECONDS = 0.2
_LULL_SECONDS = 1.0


class Checker:
    """The thread lives only while there is work, or a run that may bring some."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None
        self._lull_begins = 0.0

    def hold_back(self) -> None:
        """The user is at work, so a long job that nobody waits for should not slow the page."""
        self._lull_begins = time.monotonic() + _LULL_SECONDS

    def wake(self) -> None:
        """Call this with the session's lock held, and only after the first picture."""
        if self._thread is None and self._has_work():
            self._thread = threading.Thread(target=self._work, name="passlens-check", daemon=True)
            self._thread.start()

    def close(self) -> None:
        self._closed.set()
        with self._session.lock:
            self._session.checks.forget()
            self._session.debugger.close()
        if thread := self._thread:
            thread.join(timeout=2)

    def _has_work(self) -> bool:
        return not self._closed.is_set() and (self._session.busy or self._session.checks.pending)

    def _work(self) -> None:
        session, pause = self._session, 0.0
        while not self._closed.wait(pause):
            with session.lock:
                if not self._has_work():
                    self._thread = None
                    return
                checks, era = session.checks, session.checks.era
                busy = session.busy if checks.is_huge else session.run is not None
                errand = checks.next_errand(page_is_busy=busy)
            started = time.monotonic()
            if errand is not None:
                self._run(errand, checks, era)
            pause = _PAUSE_SECONDS if errand else _BUSY_PAUSE_SECONDS
            if checks.is_huge:  # Python runs one thread at a time, so leave the page its share
                pause += min(time.monotonic() - started, _LONGEST_REST_SECONDS)

    def _wait_for_lull(self) -> None:
        while (left := self._lull_begins - time.monotonic()) > 0 and not self._closed.wait(left):
            pass

    def _run(self, errand: Errand[Any], checks: Checks, era: int) -> None:
        session, result, problem = self._session, None, ""
        gives_way = checks.is_huge and not checks.has_run and not errand.awaited
        if gives_way:
            self._wait_for_lull()
        try:
            with session.lock:
                if checks.era != era:
                    return
                verifier = internals(checks.debugger).verification.verifier
            verifier.give_way(self._wait_for_lull if gives_way else None)
            result = errand.work(verifier)
        except PasslensError as error:
            problem = str(error)
        except (Exception, SystemExit) as error:  # a user's kernel may call sys.exit
            if checks.era == era:
                logging.getLogger(__name__).exception("a check failed")
            problem = f"the check failed: {type(error).__name__}: {one_line(error)}"
        with session.lock, session.reporting():
            session.version += 1
            if checks.era == era:
                checks.has_run = True
                errand.result, errand.problem, errand.finished = result, problem, True
                if errand.then is not None:
                    errand.then(errand)
