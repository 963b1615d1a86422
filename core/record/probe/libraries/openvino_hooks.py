"""Hooks OpenVINO's edits, and the passes that are written or run in Python."""

from __future__ import annotations

import importlib
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from ..functions import FrameCatcher, code_of, rule_name, start_of
from ..hooks import Call
from ..recorder import Recorder
from .openvino_pipeline import NATIVE, Pipelines
from .openvino_watcher import Models, ModelWatcher

_EDITS = {
    "Input": "replace_source_output",
    "Node": "set_argument set_arguments set_attribute set_friendly_name",
    "Output": "add_names replace set_names",
    "op.Parameter": "set_element_type set_partial_shape",
}
_SETTERS = {"Node": "friendly_name", "op.Parameter": "element_type partial_shape"}
_MODEL_EDITS = "remove_parameter remove_result remove_sink replace_parameter"
_ADDITIONS = "add_outputs add_parameters add_results add_sinks"


def hook(recorder: Recorder, module: ModuleType) -> None:
    recorder.stack.hide(Path(module.__file__ or "").parent)
    recorder.node_types += (module.Node, module.Input, module.Output)
    hooks, bindings = recorder.hooks, module._pyopenvino
    models = _models(recorder)
    edits = _Edits(recorder, models, module)
    hooks.around(bindings.Model, "__init__", edits.making)
    for path, names in _EDITS.items():
        for name in names.split():
            hooks.before_call(_class(bindings, path), name, edits.before)
    for path, names in _SETTERS.items():
        for name in names.split():
            was = getattr(owner := _class(bindings, path), name)
            setter = hooks.wrapped(was.fset, edits.editing)
            hooks.replace(owner, name, property(was.fget, setter, doc=was.__doc__))
    for name in ("replace_node", "replace_output_update_name"):
        hooks.around(bindings.util, name, edits.editing)
        hooks.replace(module.utils, name, getattr(bindings.util, name))
    for name in _MODEL_EDITS.split():
        hooks.before(bindings.Model, name, edits.before_model_edit)
    for name in _ADDITIONS.split():
        hooks.before(bindings.Model, name, edits.before_addition)
    for name in ("save_model", "serialize"):
        hooks.around(module, name, edits.saving)
    hooks.around(bindings.Model, "reshape", partial(edits.natively, "reshape"))
    hooks.around(module, "set_batch", partial(edits.natively, "set_batch"))
    hooks.around(module.preprocess.PrePostProcessor, "__init__", edits.preparing)
    hooks.around(module.preprocess.PrePostProcessor, "build", edits.building)
    pipelines = _pipelines(recorder)
    hooks.around(module.Core, "compile_model", pipelines.compiling)
    hooks.before_call(module.Core, "set_property", pipelines.before_setting)
    _Passes(recorder, models, edits, importlib.import_module("openvino.passes"))


def hook_offline(recorder: Recorder, module: ModuleType) -> None:
    pipelines = _pipelines(recorder)
    for name, function in list(vars(module).items()):
        if name.endswith(("_transformation", "_transformations")):
            recorder.hooks.around(module, name, partial(pipelines.transforming, name, function))


def _models(recorder: Recorder) -> Models:
    """Either module may be hooked first."""
    if not any(isinstance(each, Models) for each in recorder.finders):
        model_type = importlib.import_module("openvino._pyopenvino").Model
        recorder.finders.append(Models(recorder, model_type))
    return next(each for each in recorder.finders if isinstance(each, Models))


def _pipelines(recorder: Recorder) -> Pipelines:
    return Pipelines.of(recorder, _models(recorder))


def _class(bindings: Any, path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(getattr(bindings, module) if module else bindings, name)


class _Edits:
    def __init__(self, recorder: Recorder, models: Models, openvino: Any) -> None:
        self.count = 0
        self._recorder, self._models, self._openvino = recorder, models, openvino
        self._processed: weakref.WeakKeyDictionary[Any, ModelWatcher | None]
        self._processed = weakref.WeakKeyDictionary()

    @contextmanager
    def making(self, call: Call) -> Iterator[None]:
        yield
        if call.has_returned and self._recorder.is_listening:
            self._models(call.args[0])

    @contextmanager
    def editing(self, call: Call) -> Iterator[None]:
        self.before(*call.args, *call.kwargs.values())
        yield

    def before(self, *args: Any) -> None:
        """The first argument is the node or port that changes."""
        if not self._recorder.is_listening or not (nodes := self._nodes(args[:1])):
            return
        if not (watchers := self._models.holding(nodes[0])):
            self._recorder.before_unknown_edit()
            watchers = self._models.holding(nodes[0])
        nodes = self._nodes(args)
        readers = [i.get_node() for o in nodes[0].outputs() for i in o.get_target_inputs()]
        for watcher in watchers:
            self.count += 1
            self._recorder.before_edit(watcher)
            watcher.mark(node.get_instance_id() for node in (*nodes, *readers))

    def before_model_edit(self, model: Any) -> None:
        if (watcher := self._models.started(model)) is not None:
            self._recorder.before_edit(watcher)
            watcher.mark(None)

    def before_addition(self, model: Any) -> None:
        """Before any rewrite, it only goes on building the model."""
        if (watcher := self._models(model)) is not None and watcher.is_started:
            self.before_model_edit(model)
        elif watcher is not None:
            watcher.forget_nodes()

    @contextmanager
    def saving(self, call: Call) -> Iterator[None]:
        """The model may be a new one, made of the nodes of one that is being followed."""
        if self._models.is_any_started and (own := self._models.started(call.argument(0, "model"))):
            own.encoder.forget_weights()
            self._recorder.compare(own)
        yield

    def natively(self, name: str, call: Call) -> Any:
        return self.in_native_code(name, self._models.started(call.argument(0, "model")))

    @contextmanager
    def preparing(self, call: Call) -> Iterator[None]:
        yield
        if call.has_returned:
            self._processed[call.args[0]] = self._models(call.argument(1, "model"))

    def building(self, call: Call) -> Any:
        own = self._processed.get(call.args[0])
        return self.in_native_code("PrePostProcessor", self._models.started(own and own.model))

    @contextmanager
    def in_native_code(self, name: str, watcher: ModelWatcher | None) -> Iterator[None]:
        if watcher is None:
            yield
            return
        self._recorder.compare(watcher)
        with self._recorder.in_pass(name):
            yield
            self._recorder.compare(watcher, name, NATIVE)

    def _nodes(self, args: tuple[Any, ...]) -> list[Any]:
        ports = self._openvino.Input, self._openvino.Output
        nodes = (each.get_node() if isinstance(each, ports) else each for each in args)
        return [node for node in nodes if isinstance(node, self._openvino.Node)]


class _Passes:
    """A Manager runs its passes from C++, so each is preceded by one that says whose turn it is."""

    def __init__(self, recorder: Recorder, models: Models, edits: _Edits, passes: Any) -> None:
        self._recorder, self._models, self._edits = recorder, models, edits
        self._runs: list[tuple[ModelWatcher | None, ExitStack]] = []
        self._markers: weakref.WeakKeyDictionary[Any, list[Any]] = weakref.WeakKeyDictionary()
        self._passes, hooks = passes, recorder.hooks
        self._register = passes.Manager.__base__.register_pass
        self._marker = type("Marker", (passes.ModelPass,), {"run_on_model": _announce})
        hooks.around(passes.Manager, "register_pass", self._registering)
        hooks.around(passes.Manager, "run_passes", self._running)
        hooks.around(passes.ModelPass, "run_on_model", self._running_alone)
        for name in ("__init__", "register_matcher"):
            hooks.around(passes.MatcherPass, name, self._taking_callback)

    @contextmanager
    def _registering(self, call: Call) -> Iterator[None]:
        manager, given = call.args[0], call.argument(1, "transformation")
        if self._recorder.is_listening and isinstance(given, self._passes.PassBase):
            marker = self._marker()
            marker.announce = partial(self._recorder.hooks.guarded(self._begin), *_about(given))
            self._markers.setdefault(manager, []).append(marker)
            self._register(manager, marker)
        yield

    @contextmanager
    def _running(self, call: Call) -> Iterator[None]:
        watcher = self._models.started(call.argument(1, "model"))
        if watcher is not None:
            self._recorder.compare(watcher)
        with ExitStack() as current:
            self._runs.append((watcher, current))
            try:
                yield
            finally:
                self._runs.pop()

    def _begin(self, name: str, is_native: bool) -> None:
        watcher, current = self._runs[-1] if self._runs else (None, ExitStack())
        current.close()
        if watcher is not None:
            current.enter_context(self._recorder.in_pass(name))
            current.callback(self._recorder.compare, watcher, name, NATIVE * is_native)

    def _running_alone(self, call: Call) -> Any:
        watcher = self._models.started(call.argument(1, "model"))
        return self._edits.in_native_code(type(call.args[0]).__name__, watcher)

    @contextmanager
    def _taking_callback(self, call: Call) -> Iterator[None]:
        at = 3 if isinstance(call.argument(1, "name"), str) else 2
        matcher = call.argument(at - 1, "matcher") or call.kwargs.get("m")
        if callable(callback := call.argument(at, "callback")) and matcher is not None:
            own = type(call.args[0])
            fallback = rule_name(callback) if own is self._passes.MatcherPass else own.__name__
            name = matcher.get_name() or fallback
            hook = partial(self._matching, name, callback)
            call.give(at, "callback", self._recorder.hooks.wrapped(callback, hook))
            if own is self._passes.MatcherPass:
                _NAMES[call.args[0]] = name
        yield

    @contextmanager
    def _matching(self, name: str, callback: Callable[..., Any], call: Call) -> Iterator[None]:
        recorder, matcher = self._recorder, call.args[0]
        watchers = self._models.holding(matcher.get_match_root()) if recorder.is_listening else []
        nodes = [matcher.get_match_root(), *matcher.get_match_nodes()]
        names = [node.get_friendly_name() for node in nodes]
        del nodes
        code, catcher, count = code_of(callback), FrameCatcher(), self._edits.count
        with recorder.in_rule(name, start_of(code), code):
            catcher.wait_for(code)
            yield
            ending = catcher.stop()
            for watcher in watchers if self._edits.count == count else ():
                if call.result:  # it has edited through a function that has no hook
                    recorder.before_edit(watcher)
                    watcher.mark(None)
                else:
                    reason = f"the callback returned {call.result}"
                    reason = reason if call.has_returned else "the callback raised an exception"
                    recorder.attempt(watcher, name, names, reason, ending or start_of(code))


_NAMES: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
"""Of the passes that are made of a matcher and a callback, with no class of their own."""


def _about(given: Any) -> tuple[str, bool]:
    """A pass's name, and whether it is one of OpenVINO's own."""
    own = type(given)
    return _NAMES.get(given, own.__name__), own.__module__.startswith("openvino.")


def _announce(marker: Any, model: object) -> bool:
    marker.announce()
    return False
