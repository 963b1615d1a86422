"""Hooks tools that no hook can look into: C++ code, and programs that are not Python.

Each is a model in and a model out, and the diff is left to find the steps between the two.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from ..hooks import Call
from ..recorder import Recorder, Watcher


def hook_converter(recorder: Recorder, module: ModuleType) -> None:
    recorder.hooks.around(module, "convert_version", partial(_calling, recorder, "convert_version"))


def hook_onnxoptimizer(recorder: Recorder, module: ModuleType) -> None:
    recorder.stack.hide(Path(module.__file__ or "").parent)
    recorder.hooks.around(module, "optimize", partial(_calling, recorder, "onnxoptimizer"))


def hook_onnxsim(recorder: Recorder, module: ModuleType) -> None:
    recorder.hooks.around(module, "simplify", partial(_calling, recorder, "onnxsim"))


def hook_onnxruntime(recorder: Recorder, module: ModuleType) -> None:
    recorder.hooks.around(module.InferenceSession, "__init__", partial(_in_session, recorder))


def hook_shape_inference(recorder: Recorder, module: ModuleType) -> None:
    """It is Python, but edits only scratch copies, one node at a time."""
    if inference := getattr(module, "SymbolicShapeInference", None):
        recorder.hooks.around(
            inference, "infer_shapes", partial(_calling, recorder, "infer_shapes")
        )
        for name in ("_preprocess", "_infer_impl"):
            recorder.hooks.around(inference, name, lambda _: recorder.quietly())


def hook_subprocess(recorder: Recorder, module: ModuleType) -> None:
    for name in ("run", "call"):
        recorder.hooks.around(module, name, partial(_in_child, recorder))


@contextmanager
def _calling(recorder: Recorder, tool: str, call: Call) -> Iterator[None]:
    model = next(iter((*call.args, *call.kwargs.values())), None)
    model = call.kwargs.get("model", model)
    parent = _watched(recorder, model)
    with recorder.quietly():
        yield
    if parent is not None and call.result is not None:
        from .onnx_proto import watch

        result = call.result[0] if isinstance(call.result, tuple) else call.result
        watch(recorder, result, "native", parent, tool)


@contextmanager
def _in_session(recorder: Recorder, call: Call) -> Iterator[None]:
    target = getattr(call.argument(2, "sess_options"), "optimized_model_filepath", "")
    was = _stamp(target)
    yield
    if target and _stamp(target) != was and not target.endswith(".ort"):
        parent = _watched(recorder, call.argument(1, "path_or_bytes"))
        _watch_result(recorder, Path(target), parent, "onnxruntime")


@contextmanager
def _in_child(recorder: Recorder, call: Call) -> Iterator[None]:
    """A command that names a model that it leaves alone, and one that it writes."""
    words, folder = _words(call.argument(0, "args")), os.fsdecode(call.kwargs.get("cwd") or "")
    paths = (Path(folder, word.rpartition("=")[2]) for word in words if word.endswith(".onnx"))
    stamps = {path: _stamp(path) for path in paths}
    logs = len(stamps) > 1 and recorder.log.count_of_processes()
    yield
    if len(stamps) > 1 and logs == recorder.log.count_of_processes():  # else it recorded itself
        written = [path for path, was in stamps.items() if _stamp(path) not in (was, None)]
        read = [path for path, was in stamps.items() if was and path not in written]
        if len(written) == len(read) == 1:
            _watch_result(recorder, written[0], _watched(recorder, read[0]), Path(words[0]).name)


def _words(command: Any) -> list[str]:
    if isinstance(command, (list, tuple)):
        return [str(word) for word in command]
    with suppress(ValueError):
        return shlex.split(str(command))
    return []


def _stamp(path: str | Path) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size


def _watched(recorder: Recorder, model: Any) -> Watcher | None:
    """`model` is a ModelProto, its bytes or its path."""
    if not recorder.is_listening:
        return None
    origin, folder = "built", None
    if isinstance(model, (str, bytes, os.PathLike)):
        if (read := _read(recorder, model)) is None:
            return None
        from .onnx_proto import origin_of

        origin = "bytes" if isinstance(model, bytes) else origin_of(Path(model))
        model, folder = read
    from .onnx_proto import watch

    return watch(recorder, model, origin, folder=folder)


def _watch_result(recorder: Recorder, path: Path, parent: Watcher | None, tool: str) -> None:
    if parent is not None and (read := _read(recorder, path)) is not None:
        from .onnx_proto import watch

        watch(recorder, read[0], "native", parent, tool, read[1])


def _read(recorder: Recorder, stored: Any) -> tuple[Any, Path] | None:
    """The model and the folder of its weights. The program itself may have no need of onnx."""
    try:
        with recorder.quietly():
            import onnx

            if isinstance(stored, bytes):
                return onnx.load_from_string(stored), Path.cwd()
            return onnx.load(stored, load_external_data=False), Path(stored).absolute().parent
    except Exception as error:
        recorder.note(f"what a native tool did is left out, as its model cannot be read: {error}")
        return None
