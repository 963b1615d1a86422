"""Hooks `torch.compile`: the graphs that it gives to passes, its passes' names, and its caches."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import FrameType
from typing import Any

import torch

from ..hooks import Call
from ..recorder import Recorder
from .fx_graphs import Graphs, graphs_of
from .fx_watcher import FxWatcher

_STAGES = {
    "_recursive_pre_grad_passes": "pre-grad",
    "_recursive_joint_graph_passes": "joint",
    "_recursive_post_grad_passes": "post-grad",
}
_PATTERN_TRACERS = ("fwd_only", "joint_fwd_bwd")
_CACHED = (
    "torch.compile took a graph from its cache, and so skipped passes; "
    "set TORCHINDUCTOR_FORCE_DISABLE_CACHES=1 to record them"
)


def hook_dynamo(recorder: Recorder, module: Any) -> None:
    graphs, names = graphs_of(recorder), _Names()
    graphs.compiled_name = names.of

    @contextmanager
    def in_backend(call: Call) -> Iterator[None]:
        graph = call.argument(1, "gm").graph
        names.begin(call.args[0].root_tx, graph)
        watcher = _watch(graphs, graph)
        yield
        _finish(graphs, watcher)

    recorder.hooks.around(module.OutputGraph, "call_user_compiler", in_backend)


def hook_inductor(recorder: Recorder, module: Any) -> None:
    graphs = graphs_of(recorder)

    @contextmanager
    def in_stage(name: str, call: Call) -> Iterator[None]:
        graph = call.argument(0, "gm").graph
        watcher = _watch(graphs, graph)
        if watcher is None or watcher.graph() is not graph:  # a body is in its owner's stage
            yield
            return
        with recorder.in_pass(name):
            yield
            # The partitioner takes a joint graph apart, and lowering follows the last stage.
            if name == "post-grad" or _aot_stage() == "joint":
                _finish(graphs, watcher)

    for function, name in _STAGES.items():
        with graphs.hooking(f"Inductor's {name} passes"):
            recorder.hooks.around(module, function, partial(in_stage, name))
    with graphs.hooking("view_to_reshape"):
        recorder.hooks.around(module, "view_to_reshape", lambda call: recorder.in_pass("post-grad"))


def hook_observer(recorder: Recorder, module: Any) -> None:
    """Inductor runs each pass inside one of these."""
    graphs, passes = graphs_of(recorder), dict[int, ExitStack]()

    def enter(observer: Any) -> None:
        if (
            watch_unless_scratch(graphs, observer.gm.graph)
            and observer.passname != "pattern_matcher"
        ):
            passes[id(observer)] = ExitStack()
            passes[id(observer)].enter_context(recorder.in_pass(observer.passname))

    def leave(observer: Any) -> None:
        if id(observer) in passes:
            passes.pop(id(observer)).close()

    recorder.hooks.before(module.GraphTransformObserver, "__enter__", enter)
    recorder.hooks.before(module.GraphTransformObserver, "__exit__", leave)


def hook_inductor_cache(recorder: Recorder, module: Any) -> None:
    recorder.hooks.around(module.FxGraphCache, "load_with_key", partial(_loading, recorder))


def hook_autograd_cache(recorder: Recorder, module: Any) -> None:
    recorder.hooks.around(module.AOTAutogradCache, "try_load", partial(_loading, recorder))


def watch_unless_scratch(graphs: Graphs, graph: Any) -> FxWatcher | None:
    """Inductor also runs passes on the patterns and the replacements that it traces."""
    frame: FrameType | None = None if graphs.watcher_of(graph) else sys._getframe()
    while frame is not None:
        if frame.f_code.co_name in _PATTERN_TRACERS:
            return None
        frame = frame.f_back
    return _watch(graphs, graph)


def _watch(graphs: Graphs, graph: Any) -> FxWatcher | None:
    watcher = graphs.watch(graph)
    return watcher and graphs.settled(watcher)


def _finish(graphs: Graphs, watcher: FxWatcher | None) -> None:
    if watcher is not None:
        graphs.compare(watcher)
        graphs.recorder.let_go(watcher)


@contextmanager
def _loading(recorder: Recorder, call: Call) -> Iterator[None]:
    yield
    if (call.result[0] if isinstance(call.result, tuple) else call.result) is not None:
        recorder.note(_CACHED)


def _aot_stage() -> str:
    """Which of AOTAutograd's graphs is being compiled: "joint", "forward" or "backward"."""
    module = sys.modules.get("torch._functorch._aot_autograd.logging_utils")
    stages: list[str] = getattr(module, "graph_being_compiled", [])
    return "".join(stages).rpartition("_")[2].replace("inference", "forward")


class _Names:
    """Such as "Net, frame 1: backward". Frames are numbered as in torch's own logs."""

    def __init__(self) -> None:
        self._functions: dict[str, str] = {}
        self._from_dynamo = 0

    def begin(self, translator: Any, graph: Any) -> None:
        self._functions[_frame()], self._from_dynamo = _function_name(translator), id(graph)

    def of(self, graph: Any) -> str:
        frame, stage = _frame(), _aot_stage()
        if frame not in self._functions:
            return stage
        stage = stage or ("from Dynamo" if id(graph) == self._from_dynamo else "")
        return f"{self._functions[frame]}, frame {frame}: {stage}".removesuffix(": ")


def _frame() -> str:
    return str(torch._guards.CompileContext.current_compile_id()).removesuffix("/0")


def _function_name(translator: Any) -> str:
    name: str = translator.f_code.co_name
    resumed = re.fullmatch(r"torch_dynamo_resume_in_(.+?)_at_(\d+)", name)
    name = resumed[1] if resumed else name
    is_wrapper = translator.f_code.co_filename.startswith(torch.__path__[0]) and name == "inner"
    owner = translator.f_locals.get("fn" if is_wrapper else "self")
    if owner is None and name == "forward":
        owner = next(iter(translator.f_locals.values()), None)
    if issubclass(type(owner), torch.nn.Module):
        name = type(owner).__name__ + ("" if is_wrapper or name == "forward" else f".{name}")
    return f"{name} after line {resumed[2]}" if resumed else name
