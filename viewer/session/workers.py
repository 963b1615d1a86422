"""The two threads that carry on with a session's jobs between requests."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from passlens.core.errors import PasslensError
from passlens.viewer.session.jobs import Job
from passlens.viewer.session.session import Session
from passlens.viewer.session.turns import Cost, Share, Turns

_SLICE_SECONDS = 0.03
_PAUSE_SECONDS = 0.002  # locks are not fair, so a waiting request needs a gap to get in
_BUSY_PAUSE_SECONDS = 0.01
_LONGEST_REST_SECONDS = 0.2


class Workers:
    """One takes the jobs that go in slices, and one the verifier's. Each lives while needed."""

    def __init__(self, session: Session, turns: Turns | None = None) -> None:
        self._session = session
        self._slices, self._checks = Share(turns, Cost.JOB), Share(turns, Cost.JOB)
        self._closed = threading.Event()
        self._threads: dict[str, threading.Thread] = {}

    def wake(self) -> None:
        """Call this with the session's lock held, and only after the first picture."""
        if self._session.busy:
            self._start("work", self._work)
        if self._may_have_checks():
            self._start("check", self._check)

    def close(self) -> None:
        self._closed.set()
        self._session.importer.stop()
        for job in self._session.jobs:  # one of them may be holding the lock
            job.cancel()
        with self._session.lock:
            self._session.drop_jobs()
            threads = list(self._threads.values())
        for thread in threads:
            thread.join(timeout=2)

    def _start(self, name: str, loop: Callable[[], None]) -> None:
        if name not in self._threads and not self._closed.is_set():
            self._threads[name] = threading.Thread(
                target=loop, name=f"passlens-{name}", daemon=True
            )
            self._threads[name].start()

    def _may_have_checks(self) -> bool:
        return not self._closed.is_set() and (self._session.busy or self._session.checks.pending)

    def _work(self) -> None:
        session, pause = self._session, _PAUSE_SECONDS
        while not self._closed.wait(pause):
            with self._slices.turn(), session.lock:
                if not self._closed.is_set():
                    session.work(_SLICE_SECONDS)
                pause = _SLICE_SECONDS if session.slow_task else _PAUSE_SECONDS
                if not session.busy:
                    del self._threads["work"]
                    return

    def _check(self) -> None:
        session, pause = self._session, 0.0
        while not self._closed.wait(pause):
            with session.lock:
                if not self._may_have_checks():
                    del self._threads["check"]
                    return
                checks = session.checks
                busy = session.busy if checks.is_huge else session.running is not None
                job = checks.next_job(page_is_busy=busy)
            started = time.monotonic()
            if job is not None:
                with self._checks.turn():
                    self._run_whole(job)
                pause = _PAUSE_SECONDS
            else:  # in a class, many threads that only look would crowd out those with work
                pause = _LONGEST_REST_SECONDS if self._checks.is_contested else _BUSY_PAUSE_SECONDS
            if checks.is_huge:  # Python runs one thread at a time, so leave the page its share
                pause += min(time.monotonic() - started, _LONGEST_REST_SECONDS)

    def _run_whole(self, job: Job[Any]) -> None:
        try:
            job.advance()
        except PasslensError:
            pass  # the job keeps it, and its panel shows it
        except (Exception, SystemExit):
            logging.getLogger(__name__).exception("a check failed")
        with self._session.lock, self._session.reporting():
            self._session.version += 1
            self._session.jobs.settle()
