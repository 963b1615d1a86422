"""Keeps a native library in a process of its own, where a crash or a hang costs one request."""

from __future__ import annotations

import math
import os
import pickle
import subprocess
import sys
import time
import weakref
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Thread
from typing import IO, Any, cast

from passlens.core.errors import PasslensError, one_line
from passlens.core.process import serving

_START_SECONDS = 120
_WATCH_SECONDS = 0.1
_QUIET = {
    "CI": "true",  # turns off OpenVINO's telemetry
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class CrashError(PasslensError):
    """The child died, ran out of time or was stopped."""


class RefusalError(PasslensError):
    """The library raised an exception."""


class Child:
    """Starts when it is first needed, and again after a crash. Any thread may use it.

    It runs in `python` if that is given, which may be 3.9 and have another numpy, or else in ours.
    """

    def __init__(self, name: str, worker: Path, timeout: float, python: Path | None = None) -> None:
        self._python = python
        self._name = name
        self._worker = worker
        self._timeout = timeout
        self._process: _Process | None = None
        self._closed = False
        self._asking = Lock()
        self._starting = Lock()

    def start(self) -> int:
        """Return the process's id, without waiting for it to be ready."""
        return self._running().popen.pid

    def ask(self, *request: object) -> Any:
        """Call the worker's `answer`."""
        with self._asking:
            process = self._running()
            try:
                answered, reply = process.exchange(request, self._timeout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
                process.end()
                raise CrashError(f"{self._name} {self._fate(process)}") from error
            except BaseException:  # the reply that is still to come would answer the next request
                process.end()
                raise
        if not answered:
            raise RefusalError(f"{self._name}: {one_line(reply)}")
        return reply

    def close(self) -> None:
        """End the process for good, and with it any request that it is working on."""
        with self._starting:
            self._closed = True
            if self._process is not None:
                self._process.end()

    def _running(self) -> _Process:
        with self._starting:
            if self._closed:
                raise CrashError(f"{self._name} was stopped")
            if self._process is None or self._process.popen.poll() is not None:
                if self._process is not None:
                    self._process.end()
                try:
                    self._process = _Process(self._worker, self._python)
                except OSError as error:
                    raise CrashError(f"{self._name} cannot start: {error.strerror}") from error
                weakref.finalize(self, self._process.end)
            return self._process

    def _fate(self, process: _Process) -> str:
        if self._closed:
            return "was stopped"
        if process.overdue:
            return f"did not finish in {self._timeout:g} s"
        code = process.popen.returncode
        return f"crashed with signal {-code}" if code < 0 else f"crashed with exit code {code}"


class _Process:
    def __init__(self, worker: Path, python: Path | None) -> None:
        environment = {**os.environ, **_QUIET}
        if python is None:
            environment["PYTHONPATH"] = os.pathsep.join(str(entry) for entry in sys.path if entry)
        self.popen = subprocess.Popen(
            [python or sys.executable, serving.__file__, worker],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
        )
        self.overdue = False
        self._requests = cast(IO[bytes], self.popen.stdin)
        self._replies = cast(IO[bytes], self.popen.stdout)
        self._parent = os.getpid()
        self._ready = False
        self._deadline = math.inf
        self._ended = Event()
        Thread(target=self._watch, name="passlens-watchdog", daemon=True).start()

    def exchange(self, request: object, timeout: float) -> Any:
        try:
            if not self._ready:
                self._deadline = time.monotonic() + _START_SECONDS
                self._ready, problem = pickle.load(self._replies)
                if not self._ready:
                    self.end()
                    return False, problem
            self._deadline = time.monotonic() + timeout
            serving.send(self._requests, request)
            return pickle.load(self._replies)
        finally:
            self._deadline = math.inf

    def end(self) -> None:
        if os.getpid() != self._parent:  # a fork inherits this object, but not the child
            return
        self._ended.set()
        self.popen.kill()
        self.popen.wait()
        for pipe in (self._requests, self._replies):
            with suppress(OSError, ValueError):
                pipe.close()

    def _watch(self) -> None:
        while not self._ended.wait(_WATCH_SECONDS):
            if time.monotonic() > self._deadline:
                self.overdue = True
                self.popen.kill()
                return
