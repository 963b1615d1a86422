"""Runs a command with the probe in every Python that it starts."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Timer

from passlens.core.errors import UsageError

WATCHED = (
    "passlens watches onnx, onnx-ir, onnxscript, graphsurgeon, onnxslim, onnxruntime, torch.fx "
    "and OpenVINO, in any Python 3.9 or later that is started without -I, -E or -S"
)

_STARTUP = Path(__file__).with_name("startup")
_PASSED_ON = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
_FROM_KEYS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGQUIT", "SIGBREAK")]
_GRACE_SECONDS = 2


def launch(command: Sequence[str], folder: Path) -> int:
    """The command's exit status, which is negative if a signal ended it."""
    path = os.pathsep.join(filter(None, (str(_STARTUP), os.environ.get("PYTHONPATH"))))
    environment = {**os.environ, "PYTHONPATH": path, "PASSLENS_RECORDING": str(folder)}
    try:
        # The descriptors that a shell gave us, as for `<(...)`, are meant for the program.
        program = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}; {WATCHED}") from error
    with program, _signals_left_to(program):
        return program.wait()


@contextmanager
def _signals_left_to(program: subprocess.Popen[bytes]) -> Iterator[None]:
    """What was recorded must outlive the program."""

    def pass_on(number: int, _frame: object) -> None:
        if number in _PASSED_ON:
            program.send_signal(number)
        elif not _is_in_foreground():  # it may have gone to the whole group, so give that time
            timer = Timer(_GRACE_SECONDS, program.send_signal, [number])
            timer.daemon = True
            timer.start()

    before = {number: signal.signal(number, pass_on) for number in (*_PASSED_ON, *_FROM_KEYS)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    """A terminal sends its keys' signals to the program itself."""
    if os.name == "nt":
        return True
    try:
        with Path("/dev/tty").open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
