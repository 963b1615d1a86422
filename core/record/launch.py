"""Runs a command with the probe in every Python that it starts."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from passlens.core.errors import UsageError

_STARTUP = Path(__file__).with_name("startup")
_PASSED_ON = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def launch(command: Sequence[str], folder: Path, meanwhile: Callable[[], object]) -> int:
    """The command's exit status, which is negative if a signal ended it."""
    path = os.pathsep.join(filter(None, (str(_STARTUP), os.environ.get("PYTHONPATH"))))
    environment = {**os.environ, "PYTHONPATH": path, "PASSLENS_RECORDING": str(folder)}
    try:
        program = subprocess.Popen(command, env=environment)
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}") from error
    with program, _signals_left_to(program):
        meanwhile()
        return program.wait()


@contextmanager
def _signals_left_to(program: subprocess.Popen[bytes]) -> Iterator[None]:
    """The terminal sends Ctrl-C to the program too, and what was recorded must outlive it."""
    before = {signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN)}
    for number in _PASSED_ON:
        before[number] = signal.signal(number, lambda sent, _: program.send_signal(sent))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
