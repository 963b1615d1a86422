"""The ways in which a process ends, or splits, without running its `atexit` functions."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

from .recorder import Recorder


def hook_exits(recorder: Recorder) -> None:
    """`multiprocessing` ends a forked child with `os._exit`."""
    for name in ("_exit", "abort", "execv", "execve"):
        recorder.hooks.replace(os, name, _after(recorder.catch_up, getattr(os, name)))
    flush = functools.partial(recorder.catch_up, whole=False)
    recorder.hooks.replace(os, "kill", _after(flush, os.kill))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=flush, after_in_child=recorder.start_afresh)


def _after(first: Callable[[], None], original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        first()
        return original(*args, **kwargs)

    hooked.__module__ = "os"  # where pickle will find it
    return hooked
