"""Makes a request to end unwind as Ctrl-C does, which removes drafts of files and ends children."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 128 + signal.SIGINT

_ENDING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
_GRACE_SECONDS = 5
"""`timeout` and a closing terminal signal twice, and the second must not cut the clean-up short."""


class Interruption:
    """`status` is what a shell reports for a process that the signal has ended."""

    def __init__(self) -> None:
        self.status = INTERRUPTED
        self._deaf_until = 0.0

    def __call__(self, number: int, _frame: object) -> None:
        if time.monotonic() >= self._deaf_until:
            self.status, self._deaf_until = 128 + number, time.monotonic() + _GRACE_SECONDS
            raise KeyboardInterrupt


@contextmanager
def unwinding_on_signals() -> Iterator[Interruption]:
    """A signal that is ignored, as under `nohup`, stays so."""
    interruption = Interruption()
    taken = [each for each in _ENDING if signal.getsignal(each) is signal.SIG_DFL]
    for each in taken:
        signal.signal(each, interruption)
    try:
        yield interruption
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
