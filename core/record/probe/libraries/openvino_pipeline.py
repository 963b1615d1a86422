"""Follows OpenVINO's C++ pipelines pass by pass.

OpenVINO can write an IR after each pass, but only into the current folder, and the writing can
fail or change the model. So a child process repeats the call that way, in a private folder, and
the program's own call runs untouched.
"""

from __future__ import annotations

import json
import os
import re
import signal
import sys
import tempfile
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..hooks import Call
from ..recorder import Recorder
from . import openvino_compile
from .openvino_items import Layer, as_live, layers_in_file
from .openvino_watcher import LayersWatcher, Models

NATIVE = "native code made these changes"
SECONDS = "PASSLENS_OPENVINO_SECONDS"
MOST_COMPILES = 4
MOST_WAITING_BYTES = 2 << 30
_DEFAULT_SECONDS = 60
_BYTES_A_SECOND = 2 << 20
"""Of a model's weights, which are written some hundreds of times."""
_POLL_SECONDS = 0.02
_DUMP = re.compile(r".*?_(\d+)_(.*)\.xml")


class _State(NamedTuple):
    maker: str
    layers: Mapping[str, Layer]


class Pipelines:
    def __init__(self, recorder: Recorder, models: Models) -> None:
        self._recorder, self._models = recorder, models
        given = os.environ.get(SECONDS, "")
        self._allowed = int(given) if given.isdecimal() else _DEFAULT_SECONDS
        self._spent = 0.0
        self._compiled: list[object] = []
        self._settings: weakref.WeakKeyDictionary[Any, list[Any]] = weakref.WeakKeyDictionary()

    @classmethod
    def of(cls, recorder: Recorder, models: Models) -> Pipelines:
        """They share their time."""
        if models.pipelines is None:
            models.pipelines = cls(recorder, models)
        own: Pipelines = models.pipelines
        return own

    def before_setting(self, core: Any, *args: Any) -> None:
        if args and isinstance(args[-1], (dict, tuple)):
            given = args[-1] if isinstance(args[-1], dict) else dict([args[-1]])
            self._settings.setdefault(core, []).append([*args[:-1], _spelt(given)])

    @contextmanager
    def transforming(self, name: str, function: Callable[..., Any], call: Call) -> Iterator[None]:
        """The passes' steps join the model's own history."""
        recorder, model = self._recorder, call.argument(0, "model")
        if (watcher := self._models.started(model)) is None:
            yield
            return
        recorder.compare(watcher)
        before, run = watcher.layers, partial(function, *call.args, **call.kwargs)
        states = self._states(name, _size(model), partial(openvino_compile.dumping, model, run))
        yield
        with recorder.in_pass(name):
            if states and call.has_returned:
                with recorder.quietly():
                    after = watcher.read(recorder.log, whole=True)
                shown = as_live([state.layers for state in states], before, after)
                for state, layers in zip(states[1:], shown[1:]):
                    watcher.shown = layers
                    self._take_step(watcher, state.maker)
                watcher.shown = None
            recorder.compare(watcher, name, NATIVE)

    @contextmanager
    def compiling(self, call: Call) -> Iterator[None]:
        """A plugin works on a copy of the model, which has a history of its own."""
        model, device = call.argument(1, "model"), call.argument(2, "device_name")
        if self._recorder.is_listening and self._allowed and isinstance(device or "", str):
            self._compile(call.args[0], model, device, _spelt(call.argument(3, "config") or {}))
        yield

    def _compile(self, core: Any, model: Any, device: str | None, config: object) -> None:
        recorder, watcher = self._recorder, self._models(model)
        if watcher is not None:
            recorder.compare(watcher)
            name, size = watcher.name, _size(model)
            identity: object = model.get_name(), watcher.layers
        elif isinstance(model, (str, os.PathLike)) and Path(model).is_file():
            model = Path(model).absolute()
            files = [each for each in {model, model.with_suffix(".bin")} if each.is_file()]
            name, size = model.stem, sum(each.stat().st_size for each in files)
            identity = model, model.stat().st_mtime_ns
        else:
            return
        options = json.dumps([device, config, self._settings.get(core, [])])
        if (identity, options) in self._compiled:
            return
        if len(self._compiled) >= MOST_COMPILES:
            recorder.note(f"only the first {MOST_COMPILES} calls of compile_model are followed")
            return
        self._compiled.append((identity, options))
        states = self._states(
            "compile_model", size, partial(openvino_compile.start, model, options)
        )
        if len(states) > 1:
            copy = LayersWatcher(f"{name} compiled for {device or 'AUTO'}")
            copy.layers = states[0].layers
            recorder.watch(copy, "internal")
            with recorder.in_pass("compile_model"):
                for state in states[1:]:
                    copy.layers = state.layers
                    self._take_step(copy, state.maker)
            recorder.let_go(copy)

    def _take_step(self, watcher: LayersWatcher, maker: str) -> None:
        with self._recorder.in_pass(maker):
            self._recorder.compare(watcher, maker, NATIVE)

    def _states(self, name: str, size: int, work: Callable[[], object]) -> list[_State]:
        """The model before the first pass, and after each that changes it."""
        left, states, problem = self._allowed - self._spent, list[_State](), ""
        if not hasattr(os, "fork"):
            problem = "this system cannot fork"
        elif size >= left * _BYTES_A_SECOND:
            problem = self._lack_of_time
        else:
            began, folder = time.monotonic(), self._recorder.log.folder
            with self._recorder.quietly(), tempfile.TemporaryDirectory(dir=folder) as private:
                dumps = _Dumps(self._recorder, Path(private))
                problem, states = self._follow(work, dumps, began + left), dumps.states
            self._spent += time.monotonic() - began
        if problem and self._allowed:
            extent = f"only up to {states[-1].maker}" if len(states) > 1 else "not"
            self._recorder.note(f"the passes of {name} are {extent} followed: {problem}")
        return states

    @property
    def _lack_of_time(self) -> str:
        return f"that takes more than the {self._allowed} s that {SECONDS} allows"

    def _follow(self, work: Callable[[], object], dumps: _Dumps, deadline: float) -> str:
        """Why the child did not get to the end, if it did not."""
        child, status = _forked(work, dumps.folder), None
        try:
            while (status := _status(child)) is None:
                if time.monotonic() > deadline:
                    return self._lack_of_time
                if dumps.waiting_bytes() > MOST_WAITING_BYTES:
                    return f"its dumps took more than {MOST_WAITING_BYTES >> 30} GiB of disk"
                if not dumps.take_one(but_last=True):
                    time.sleep(_POLL_SECONDS)
        finally:
            if status is None:
                os.kill(child, signal.SIGKILL)
                with suppress(ChildProcessError):
                    os.waitpid(child, 0)
        while dumps.take_one(but_last=status != 0):
            pass
        complaint = dumps.folder / openvino_compile.COMPLAINT
        if complaint.exists():
            return f"when it was run again, {complaint.read_text(errors='replace')}"
        return "it crashed when it was run again" if status else ""


class _Dumps:
    """Reads the dumps in order and deletes them. Most are equal to the one before."""

    def __init__(self, recorder: Recorder, folder: Path) -> None:
        self.folder, self.states = folder, list[_State]()
        self._log, self._last = recorder.log, (b"", b"")

    def waiting_bytes(self) -> int:
        size = 0
        for path in self.folder.iterdir():
            with suppress(FileNotFoundError):
                size += path.stat().st_size
        return size

    def take_one(self, *, but_last: bool) -> bool:
        """The last may still be being written."""
        found = filter(None, (_DUMP.fullmatch(path.name) for path in self.folder.iterdir()))
        waiting = sorted(found, key=lambda m: (m[0] != openvino_compile.FIRST, int(m[1])))
        if len(waiting) <= but_last:
            return False
        xml = self.folder / waiting[0][0]
        files = xml, xml.with_suffix(".bin")
        text, weights = (path.read_bytes() if path.exists() else b"" for path in files)
        for path in files:
            path.unlink(missing_ok=True)
        # Bodies, and what a plugin cuts out of the model, are dumped as models too.
        if (text, weights) != self._last and openvino_compile.NAME.encode() in text[:200]:
            self._last, layers = (text, weights), layers_in_file(self._log, text, weights)
            if not self.states or layers != self.states[-1].layers:
                self.states.append(_State(_pass_name(waiting[0][2]), layers))
        return True


def _forked(work: Callable[[], object], folder: Path) -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of threads, which the child has no need of
        child = os.fork()
    if child:
        return child
    try:
        os.chdir(folder)
        sys.settrace(None)
        for stream in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        openvino_compile.exit_after(work)
    finally:
        os._exit(1)


def _status(child: int) -> int | None:
    try:
        ended, status = os.waitpid(child, os.WNOHANG)
    except ChildProcessError:  # the program reaps children itself
        return 0
    return status if ended else None


def _pass_name(spelt: str) -> str:
    return spelt.rpartition("::")[2] or spelt


def _size(model: Any) -> int:
    return sum(op.get_byte_size() for op in model.get_ops() if hasattr(op, "get_byte_size"))


def _spelt(value: Any) -> Any:
    """A property as text, which OpenVINO takes for any. A cache would hide the passes."""
    if isinstance(value, dict):
        named = ((_spelt(key() if callable(key) else key), each) for key, each in value.items())
        return {key: _spelt(each) for key, each in named if not key.startswith("CACHE_")}
    if isinstance(value, bool):
        return "YES" if value else "NO"
    if hasattr(value, "get_type_name"):
        return value.get_type_name()
    return str(getattr(value, "name", value))
