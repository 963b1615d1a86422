"""Hooks onnx-ir: its edits, the ways in which a model comes and goes, and its passes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import onnx_ir as ir

from ..hooks import Call
from ..recorder import Recorder, Watcher
from . import onnx_proto
from .ir_watcher import IrWatcher, Part, parts_holding, watcher_of

_Hook = Callable[[Call], AbstractContextManager[object]]
_NOTHING = nullcontext()
_LIST_EDITS = "__setitem__ __delitem__ append extend insert remove pop clear sort reverse"


def watch(
    recorder: Recorder,
    subject: Any,
    origin: str = "built",
    parent: Watcher | None = None,
    folder: Path | None = None,
) -> IrWatcher | None:
    """The watcher of a model or a graph, which is new unless it has one."""
    if not recorder.is_listening or not isinstance(subject, (ir.Model, ir.Graph)):
        return None
    model, graph = (subject, subject.graph) if isinstance(subject, ir.Model) else (None, subject)
    if (watcher := watcher_of(subject)) is not None:
        return watcher
    if (watcher := watcher_of(graph)) is not None:  # a graph has been put into a model
        recorder.before_edit(watcher)
        watcher.model = model
        watcher.touch("model")
        recorder.flush()
    elif not parts_holding(graph):
        watcher = IrWatcher(model, graph, folder or getattr(parent, "folder", Path.cwd()))
        watcher.name = graph.name or ""
        recorder.watch(watcher, origin, parent)
    return watcher


def hook(recorder: Recorder, module: ModuleType) -> None:
    recorder.stack.hide(Path(module.__file__ or "").parent, but=(str(Path("passes", "common")),))
    recorder.node_types += (ir.Node, ir.Value)
    recorder.finders.append(lambda thing: watch(recorder, thing))
    _Births(recorder).hook()
    _Edits(recorder).hook()
    recorder.hooks.around(ir.passes.PassBase, "__call__", lambda call: _in_pass(recorder, call))


def hook_common_passes(recorder: Recorder, module: ModuleType) -> None:
    """Inference and the checker take the weights out for a while, and make scratch copies.

    Naming is one step, or its hundreds of renames would bury the rewrites.
    """

    def as_one_step(kind: Any) -> AbstractContextManager[None]:
        code = inspect.unwrap(kind.call).__code__
        return recorder.in_rule(kind.__name__, (code, code.co_firstlineno))

    @contextmanager
    def inferring(call: Call) -> Iterator[None]:
        watcher = watch(recorder, call.argument(1, "model"))
        if watcher is not None:
            recorder.flush()
        with recorder.quietly():
            yield
        if watcher is not None and recorder.is_listening:
            with as_one_step(module.ShapeInferencePass):
                recorder.before_edit(watcher)
                watcher.touch_types()

    recorder.hooks.around(module.ShapeInferencePass, "call", inferring)
    recorder.hooks.around(module.CheckerPass, "call", lambda call: recorder.quietly())
    recorder.hooks.around(module.NameFixPass, "call", lambda call: as_one_step(module.NameFixPass))


@contextmanager
def _in_pass(recorder: Recorder, call: Call) -> Iterator[None]:
    if not recorder.is_listening:
        yield
        return
    given = call.args[1] if len(call.args) > 1 else None
    watch(recorder, given.model if isinstance(given, ir.passes.PassResult) else given)
    with recorder.in_pass(type(call.args[0]).__name__.lstrip("_")):
        yield


class _Edits:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def hook(self) -> None:
        hooks = self._recorder.hooks
        with self._recorder.quietly():
            graph, node = ir.Graph([], [], nodes=[]), ir.Node("", "Identity", [])
        self._on_setting(ir.Node, "graph", self._moving)
        self._on_setting(ir.Node, "name domain op_type overload", self._editing)
        self._on_setting(ir.Function, "name domain overload", self._editing)
        self._on_setting(ir.Value, "name", self._renaming)
        self._on_setting(ir.Value, "const_value", self._revaluing)
        self._on_setting(ir.Value, "type dtype shape", self._restating)
        self._on_setting(ir.serde.TensorProtoTensor, "name", self._renaming_a_proto)
        self._on_reading(ir.Graph, "opset_imports")
        self._on_reading(ir.Model, "functions")
        hooks.before(ir.Node, "replace_input_with", self._touch)
        for ends in ("inputs", "outputs"):
            if hasattr(ir.Node, f"resize_{ends}"):
                hooks.around(ir.Node, f"resize_{ends}", partial(self._resizing, ends))
        for container in (type(graph.inputs), type(graph.outputs)):
            for name in _LIST_EDITS.split():
                hooks.before(container, name, self._touch)
        for name in ("__setitem__", "__delitem__"):
            hooks.before(type(node.attributes), name, self._touch)
            hooks.around(type(graph.initializers), name, self._registering)
        hooks.before(ir.Model, "__setattr__", self._touch)
        hooks.before(ir.Shape, "__setitem__", self._touch)
        self._on_setting(ir.Attr, "name", self._editing)

    def _on_setting(self, owner: type, names: str, hook: _Hook) -> None:
        for name in names.split():
            was = getattr(owner, name)
            self._recorder.hooks.around(new := SimpleNamespace(set=was.fset), "set", hook)
            self._recorder.hooks.replace(owner, name, was.setter(new.set))

    def _on_reading(self, owner: type, name: str) -> None:
        """A plain dictionary has no hooks, but whoever asks for it may be about to change it."""
        was = getattr(owner, name)
        self._recorder.hooks.before(new := SimpleNamespace(get=was.fget), "get", self._touch)
        self._recorder.hooks.replace(owner, name, was.getter(new.get))

    def _announce(self, thing: object, kinds: tuple[str, ...] = ()) -> list[Part]:
        """Tell the recorder of an edit, and return the parts that it bears on."""
        if not self._recorder.is_listening:
            return []
        self._recorder.before_unknown_edit()
        for watcher in {part.watcher for part in parts_holding(thing)}:
            if watcher.has_become_a_body():
                self._recorder.let_go(watcher)
        parts = [part for part in parts_holding(thing) if not kinds or part.kind in kinds]
        for watcher in dict.fromkeys(part.watcher for part in parts):
            self._recorder.before_edit(watcher)
        return parts

    def _touch(self, thing: object, kinds: tuple[str, ...] = ()) -> None:
        for part in self._announce(thing, kinds):
            part.watcher.touch(part.kind, part.subject)

    def _editing(self, call: Call) -> AbstractContextManager[object]:
        self._touch(call.args[0])
        return _NOTHING

    def _resizing(self, ends: str, call: Call) -> AbstractContextManager[object]:
        """The pass that removes unused nodes asks every node for the size that it has."""
        is_same = len(getattr(call.args[0], ends)) == call.argument(1, "new_size")
        return _NOTHING if is_same else self._editing(call)

    def _moving(self, call: Call) -> AbstractContextManager[object]:
        node, graph = call.args
        if graph is not node.graph:
            for part in self._announce(node.graph if graph is None else graph):
                is_main = part.kind == "model"
                part.watcher.touch(*(("node", node) if is_main else (part.kind, part.subject)))
        return _NOTHING

    def _registering(self, call: Call) -> AbstractContextManager[object]:
        initializers, name, *new = call.args
        for part in self._announce(initializers):
            if part.kind != "model":
                part.watcher.touch(part.kind, part.subject)
                continue
            for value in (initializers.get(name), *new):
                if isinstance(value, ir.Value):
                    part.watcher.touch("weight", value)
        return _NOTHING

    def _renaming(self, call: Call) -> AbstractContextManager[object]:
        value, name = call.args
        if name == value.name:
            return _NOTHING
        self._touch(value)
        return self._recorder.quietly()  # an initializer is taken out and put back

    def _revaluing(self, call: Call) -> AbstractContextManager[object]:
        value = call.args[0]
        if value.is_initializer():
            is_main = watcher_of(value.graph) is not None
            self._touch(value if is_main else value.graph, ("weight",) if is_main else ())
        return _NOTHING

    def _restating(self, call: Call) -> AbstractContextManager[object]:
        """The type of an inner value is no edit. It is written along with the next one."""
        self._touch(value := call.args[0], ("input", "output"))
        for part in parts_holding(value):
            if part.kind == "type":
                part.watcher.touch("type", value)
        return _NOTHING

    def _renaming_a_proto(self, call: Call) -> AbstractContextManager[object]:
        """onnx-ir writes into the ModelProto that it was made from. That is no rewrite of it."""
        tensor, name = call.args
        if name != tensor.name and (source := onnx_proto.watcher_holding(tensor.raw)):
            self._recorder.let_go(source)
        return self._recorder.quietly()


class _Births:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def hook(self) -> None:
        around = self._recorder.hooks.around
        around(ir, "load", self._loading)
        around(ir, "save", self._saving)
        around(ir.serde, "deserialize_model", self._deserializing)
        around(ir.serde, "deserialize_graph", self._deserializing)
        around(ir.serde, "serialize_model", self._serializing)
        around(ir.Model, "__init__", self._building)
        around(ir.Graph, "__init__", self._building_a_graph)
        for owner in (ir.Model, ir.Graph):
            if hasattr(owner, "clone"):
                around(owner, "clone", self._cloning)

    @contextmanager
    def _loading(self, call: Call) -> Iterator[None]:
        with self._recorder.quietly():
            yield
        if call.result is not None:
            path = Path(call.argument(0, "path")).absolute()
            watch(self._recorder, call.result, onnx_proto.origin_of(path), folder=path.parent)

    def _saving(self, call: Call) -> AbstractContextManager[object]:
        self._compared(call.argument(0, "model"))
        return self._recorder.quietly()  # it may move the weights out of the model for a while

    @contextmanager
    def _deserializing(self, call: Call) -> Iterator[None]:
        parent = onnx_proto.watch(self._recorder, call.argument(0, "proto"), "built")
        with self._recorder.quietly():
            yield
        watch(self._recorder, call.result, "converted" if parent else "built", parent)

    @contextmanager
    def _serializing(self, call: Call) -> Iterator[None]:
        parent = self._compared(call.argument(0, "model"))
        with self._recorder.quietly():
            yield
        onnx_proto.watch(self._recorder, call.result, "converted", parent)

    @contextmanager
    def _cloning(self, call: Call) -> Iterator[None]:
        if (parent := watcher_of(call.args[0])) is not None and self._recorder.is_listening:
            self._recorder.flush()
        with self._recorder.quietly():
            yield
        if parent is not None:
            watch(self._recorder, call.result, "copy", parent)

    @contextmanager
    def _building(self, call: Call) -> Iterator[None]:
        yield
        if hasattr(call.args[0], "metadata_props"):  # or else its constructor raised
            watch(self._recorder, call.args[0])

    def _building_a_graph(self, call: Call) -> AbstractContextManager[object]:
        """The libraries make many graphs for their own use. Only the program's own are watched."""
        is_own = self._recorder.is_listening and self._recorder.stack.frames()[1] is None
        return self._building(call) if is_own else _NOTHING

    def _compared(self, model: Any) -> IrWatcher | None:
        if (watcher := watcher_of(model)) is None:
            return watch(self._recorder, model)
        self._recorder.compare(watcher)
        return watcher
