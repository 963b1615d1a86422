"""Hooks the module that an FX graph belongs to: its layers, its weights, and calls of it.

Dynamo traces whatever a compiled function calls, so each hook here first asks if that is going on.
"""

from __future__ import annotations

import functools
import json
import sys
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any

import torch

from ..recorder import Recorder
from .fx_graphs import Graphs, graphs_of
from .fx_items import stated
from .fx_watcher import FxWatcher

_WRITES = """add_ addcmul_ clamp_ clip_ copy_ detach div_ fill_ index_copy_ index_fill_ masked_fill_
    mul_ neg_ round_ set_ sub_ t_ transpose_ zero_ __iadd__ __imul__ __isub__ __itruediv__
    __setitem__"""
_UNTRACED: list[CodeType] = []


def hook(graphs: Graphs) -> None:
    hooks = graphs.recorder.hooks
    with graphs.hooking("swapped layers"):
        for kind in ("module", "parameter", "buffer"):
            register = getattr(torch.nn.modules.module, f"register_module_{kind}_registration_hook")
            hooks.on_removal(register(_registration_hook(graphs)).remove)
    with graphs.hooking("changed weights"):
        parameter, data = torch.nn.Parameter, torch.Tensor.data
        for name in _WRITES.split():
            hooks.replace(parameter, name, _writing(graphs, getattr(parameter, name)))
        # Whoever asks for `.data` may be about to write to it.
        get, put = (_writing(graphs, each) for each in (data.__get__, data.__set__))
        hooks.replace(parameter, "data", property(get, put))
    with graphs.hooking("calls of a module"):
        calls = _Calls(graphs)
        hooks.before_call(torch.fx.Interpreter, "run", calls.interpreting)
        wrapper = torch.fx.graph_module._WrappedCall
        hooks.replace(wrapper, "__call__", calls.around(wrapper.__call__))


def hook_dynamo(recorder: Recorder, module: ModuleType) -> None:
    """Between the graphs of a compiled function, Dynamo would compile the hooks themselves."""
    with graphs_of(recorder).hooking("keeping Dynamo out of the probe"):
        for code in _UNTRACED:
            module.eval_frame.skip_code(code)


def _outside_dynamo(graphs: Graphs, hook: Callable[..., None]) -> Callable[..., None]:
    guarded, is_tracing = graphs.recorder.hooks.guarded(hook), torch.compiler.is_dynamo_compiling
    set_callback = torch._C._dynamo.eval_frame.set_eval_frame

    def call(*args: Any) -> None:
        if not is_tracing():
            callback = set_callback(None)
            try:
                guarded(*args)
            finally:
                set_callback(callback)

    return _untraced(call)


def _untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    if function.__code__ not in _UNTRACED:
        _UNTRACED.append(function.__code__)
    return function


def _announce(graphs: Graphs, holder: object, name: str = "") -> None:
    for found in graphs.holding(holder) if graphs.recorder.is_listening else ():
        graph = found.graph()
        if watcher := graphs.before_edit(graph):
            for path in list(watcher.holders.get(id(holder), ())):
                watcher.touch_path(f"{path}.{name}".strip("."))


def _registration_hook(graphs: Graphs) -> Callable[..., None]:
    def registering(module: Any, name: str, value: object) -> None:
        # A model's own `forward` may set a buffer.
        if not graphs.running:
            _announce(graphs, module, name)

    return _outside_dynamo(graphs, registering)


def _writing(graphs: Graphs, original: Callable[..., Any]) -> Callable[..., Any]:
    def before(parameter: Any) -> None:
        # An optimiser's step is no rewrite, and neither is one that is written by hand.
        caller = sys._getframe(4).f_code.co_filename
        if graphs.recorder.stack.shows(caller) and not graphs.running and parameter.grad is None:
            _announce(graphs, parameter)

    announce = _outside_dynamo(graphs, before)

    def write(parameter: Any, /, *args: Any, **kwargs: Any) -> Any:
        announce(parameter)
        return original(parameter, *args, **kwargs)

    return functools.wraps(original)(_untraced(write))


class _Calls:
    """A call tells the shapes of the inputs, and may change the buffers, which is no rewrite."""

    def __init__(self, graphs: Graphs) -> None:
        self._graphs = graphs

    def around(self, original: Callable[..., Any]) -> Callable[..., Any]:
        before, after = (_outside_dynamo(self._graphs, each) for each in (self._enter, self._leave))

        def call(wrapper: Any, module: Any, /, *args: Any, **kwargs: Any) -> Any:
            stamps: list[Any] = []
            before(module, args, kwargs, stamps)
            try:
                return original(wrapper, module, *args, **kwargs)
            finally:
                after(stamps)

        return functools.wraps(original)(_untraced(call))

    def interpreting(self, interpreter: Any, *args: Any) -> None:
        if self._graphs.recorder.is_listening:
            graph = getattr(interpreter, "graph", None) or interpreter.module.graph
            if watcher := self._graphs.watcher_of(graph):
                self._state_inputs(watcher, graph, args, {})

    def _enter(self, module: Any, args: Any, kwargs: Any, stamps: list[Any]) -> None:
        graphs = self._graphs
        watcher = graphs.watcher_of(module.graph) if graphs.recorder.is_listening else None
        if watcher is None or watcher.graph() is not module.graph:
            return
        if graphs.unsettle(watcher) or not watcher.was_called:
            graphs.compare(watcher)
        self._state_inputs(watcher, module.graph, args, kwargs)
        stamps += watcher, watcher.buffer_stamps()
        graphs.running += 1

    def _leave(self, stamps: list[Any]) -> None:
        if stamps:
            self._graphs.running -= 1
            watcher, before = stamps
            after = watcher.buffer_stamps()
            watcher.weights.state.update(key for key in after if after[key] != before.get(key))

    def _state_inputs(self, watcher: FxWatcher, graph: Any, args: Any, kwargs: Any) -> None:
        if watcher.was_called or self._graphs.is_body(graph):
            return
        inputs = [node for node in graph.nodes if node.op == "placeholder"]
        given = {**dict(zip((node.target for node in inputs), args)), **kwargs}
        known = (n for n in inputs if not isinstance(given.get(n.target), torch.fx.Proxy))
        found = {node.name: stated(given.get(node.target)) for node in known}
        if any(found.values()):
            watcher.was_called = True
            self._graphs.recorder.called(watcher, json.dumps(found).encode())
