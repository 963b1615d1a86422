"""The part of the recorder that runs in the user's Python, which may be 3.9 and lack passlens.

So it imports only the standard library and, by relative name, itself. It hooks a library when the
program imports that. Hooks say when a graph changes and from which line, and the graph says how.
"""

from __future__ import annotations

import atexit
import sys

from .exits import hook_exits
from .libraries import LIBRARIES
from .recorder import Recorder


def start(folder: str) -> Recorder:
    """Record into a folder until the recorder's `stop`."""
    recorder = Recorder(folder)
    recorder.hooks.on_import(LIBRARIES, recorder)
    return recorder


def start_for_the_process(folder: str) -> None:
    recorder = start(folder)
    atexit.register(lambda: recorder.stop(getattr(sys, "last_value", None)))
    hook_exits(recorder)
