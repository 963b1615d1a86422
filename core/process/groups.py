"""Ends a process together with those that it started."""

import os
import signal
import subprocess
from contextlib import suppress


def kill_group(process: "subprocess.Popen[bytes]") -> None:
    """The process must have been given a session of its own."""
    if process.returncode is None:
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
