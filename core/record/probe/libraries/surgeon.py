"""Hooks onnx-graphsurgeon, or the copy of it that onnxslim carries."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from ..hooks import Call
from ..recorder import Recorder, Watcher
from . import onnx_proto
from .surgeon_containers import ContainerAttribute
from .surgeon_graph import Part, SurgeonWatcher, parts_with, watcher_of

_FIELDS = {"op", "name", "domain", "attrs", "inputs", "outputs", "dtype", "shape", "type"}
_FIELDS |= {"nodes", "functions", "opset", "import_domains", "ir_version"}
_LIST_EDITS = "__setitem__ __delitem__ append extend insert remove pop clear sort reverse"


def hook(recorder: Recorder, gs: Any) -> None:
    recorder.stack.hide(Path(gs.__file__).parent)
    recorder.node_types += (gs.Node, gs.Tensor)
    edits = _Edits(recorder, gs)
    births = _Births(recorder, gs)
    recorder.finders.append(births.watch)
    hook_each(recorder, gs, births.hook, edits.hook, _Passes(recorder, gs, births).hook)


def hook_each(recorder: Recorder, module: ModuleType, *hooks: Callable[[], None]) -> None:
    """A version that lacks one kind of hook keeps the others."""
    for each in hooks:
        try:
            each()
        except AttributeError as error:
            name = module.__name__
            recorder.note(f"this version of {name} lacks a hook, so its steps are coarser: {error}")


class _Edits:
    """Tells the watchers what is about to change."""

    def __init__(self, recorder: Recorder, gs: Any) -> None:
        self._recorder, self._gs = recorder, gs
        self._exposed: dict[int, Any] = {}
        self._before_unknown_edit = recorder.hooks.guarded(recorder.before_unknown_edit)
        self._package = gs.__name__.partition(".")[0]

    def hook(self) -> None:
        gs, hooks = self._gs, self._recorder.hooks
        for owner in (gs.Node, gs.Tensor, gs.Graph):
            hooks.before_call(owner, "__setattr__", self._setting)
        for owner in (gs.Variable, gs.Constant):
            for name in ("to_constant", "to_variable"):
                hooks.before(owner, name, self._revaluing)
        callbacks = self._is_watched, hooks.guarded(self.edit), hooks.guarded(self._expose)
        lists = ((gs.Graph, name) for name in ("nodes", "inputs", "outputs"))
        for owner, name in (*lists, (gs.Node, "attrs")):
            hooks.replace(owner, name, ContainerAttribute(name, *callbacks))
        for name in _LIST_EDITS.split():
            hooks.before_call(gs.util.misc.SynchronizedList, name, self._rewiring)
        values, reading = gs.Constant.values, hooks.guarded(self._reading_values)

        def read_values(constant: Any) -> Any:
            # The library itself never writes into an array.
            if not sys._getframe(1).f_globals.get("__name__", "").startswith(self._package):
                reading(constant)
            return values.fget(constant)

        hooks.replace(gs.Constant, "values", values.getter(read_values))

    def edit(self, key: int) -> None:
        if not self._parts_with(key):
            return
        if self._exposed and self._recorder.is_listening:
            # A step's line is that of its first edit, and not of a read that came before.
            exposed, self._exposed = self._exposed, {}
            self._recorder.flush()
            for each, constant in exposed.items():
                self._mark(each, constant)
        self._mark(key)

    def _mark(self, key: int, constant: Any = None) -> None:
        if self._recorder.is_listening:
            for watcher in {part.watcher for part in parts_with(key)}:
                self._recorder.before_edit(watcher)
        for part in parts_with(key):  # looking at the last edit may have changed who has it
            part.watcher.touched[part] = None
            if constant is not None:
                part.watcher.forget_values(constant)

    def _expose(self, key: int, constant: Any = None) -> None:
        """The program has something in hand that it can change without a hook."""
        if self._recorder.is_listening:
            self._mark(key, constant)
            self._exposed[key] = constant
            if len(self._exposed) > 8:
                del self._exposed[next(iter(self._exposed))]

    def _parts_with(self, key: int) -> list[Part]:
        if not parts_with(key) and self._recorder.is_listening:
            self._before_unknown_edit()
        return parts_with(key)

    def _is_watched(self, key: int) -> bool:
        return self._recorder.is_listening and bool(self._parts_with(key))

    def _setting(self, thing: object, name: str, value: object) -> None:
        if name == "values":
            self._revaluing(thing)
        elif name in _FIELDS and (name in vars(thing) or name == "functions"):
            self.edit(id(thing))

    def _revaluing(self, tensor: object) -> None:
        self.edit(id(tensor))
        for part in parts_with(id(tensor)):
            part.watcher.forget_values(tensor)

    def _reading_values(self, constant: Any) -> None:
        parts = self._parts_with(id(constant))
        if parts and parts[0].watcher.may_reread(constant):
            self._expose(id(constant), constant)

    def _rewiring(self, listed: Any, *args: Any) -> None:
        """A tensor's list of nodes changes the lists of the nodes that join it, too."""
        self.edit(id(listed.parent_obj))
        if args and isinstance(listed.parent_obj, self._gs.Tensor):
            for node in args[-1] if isinstance(args[-1], (list, tuple)) else args[-1:]:
                self.edit(id(node))


class _Births:
    """Hooks the ways in which a program comes by a graph, and hands one on."""

    def __init__(self, recorder: Recorder, gs: Any) -> None:
        self._recorder, self._gs = recorder, gs

    def hook(self) -> None:
        gs, around = self._gs, self._recorder.hooks.around
        around(gs, "import_onnx", self._importing)
        around(gs, "export_onnx", self._exporting)
        around(gs.Graph, "__init__", self._building)
        around(gs.Graph, "copy", self._copying)

    def watch(
        self, graph: Any, origin: str = "built", parent: Watcher | None = None, maker: str = ""
    ) -> SurgeonWatcher | None:
        """The watcher of the graph, or of the one that it is inside. It may be new."""
        if not self._recorder.is_listening or not isinstance(graph, self._gs.Graph):
            return None
        if parts := parts_with(id(graph)):
            return parts[0].watcher
        if isinstance(graph, getattr(self._gs, "Function", ())):
            return None
        watcher = SurgeonWatcher(self._gs, graph, getattr(parent, "folder", Path.cwd()))
        if isinstance(parent, SurgeonWatcher):
            watcher.encoder.outer = parent.encoder.outer
        elif isinstance(parent, onnx_proto.ProtoWatcher) and parent.model is not None:
            watcher.encoder.outer = frozenset(each.name for each in parent.model.graph.initializer)
        watcher.name = graph.name or ""
        self._recorder.watch(watcher, origin, parent, maker)
        return watcher

    @contextmanager
    def _building(self, call: Call) -> Iterator[None]:
        yield
        if "name_idx" in vars(call.args[0]):  # or else it has raised
            self.watch(call.args[0])

    @contextmanager
    def _importing(self, call: Call) -> Iterator[None]:
        parent = onnx_proto.watch(self._recorder, call.argument(0, "onnx_model"), "built")
        with self._recorder.quietly():
            yield
        self.watch(call.result, "converted", parent, "import_onnx")

    @contextmanager
    def _exporting(self, call: Call) -> Iterator[None]:
        self.watch(graph := call.argument(0, "graph"))
        if (parent := watcher_of(graph)) is not None:
            self._recorder.compare(parent)
        with self._recorder.quietly():
            yield
        onnx_proto.watch(self._recorder, call.result, "converted", parent, "export_onnx")

    @contextmanager
    def _copying(self, call: Call) -> Iterator[None]:
        with self._recorder.quietly():
            yield
        if (parent := watcher_of(call.args[0])) is not None:
            self.watch(call.result, "copy", parent)


class _Passes:
    """The library's own passes. They make scratch graphs, so they run with the recorder deaf."""

    def __init__(self, recorder: Recorder, gs: Any, births: _Births) -> None:
        self._recorder, self._gs, self._births = recorder, gs, births
        self._deaf = ExitStack()
        self._running: SurgeonWatcher | None = None
        self._step = ""

    def hook(self) -> None:
        hooks = self._recorder.hooks
        for name in ("cleanup", "toposort", "fold_constants"):
            hooks.around(self._gs.Graph, name, partial(self._passing, name))
        hooks.before(self._gs.Variable, "to_constant", self._folding)

    @contextmanager
    def _passing(self, name: str, call: Call) -> Iterator[None]:
        recorder = self._recorder
        if self._running or (watcher := self._births.watch(call.args[0])) is None:
            yield
            return
        recorder.flush()
        _mark_graph(recorder, watcher, call.args[0])  # the pass is not to blame for unheard edits
        recorder.flush()
        with recorder.in_pass(name):
            self._running, self._step = watcher, name
            self._deaf.enter_context(recorder.quietly())
            try:
                yield
            finally:
                self._deaf.close()
                self._running = None
                with recorder.in_rule(self._step):
                    _mark_graph(recorder, watcher, call.args[0])

    def _folding(self, tensor: Any) -> None:
        """Each folded tensor is a step, but for those of Constant nodes, which are one."""
        watcher = self._running
        if watcher is None or not any(part.watcher is watcher for part in parts_with(id(tensor))):
            return
        is_stored = any(node.op == "Constant" for node in tensor.inputs)
        step = "constant_nodes_to_weights" if is_stored else "fold_constants"
        if not (is_stored and step == self._step):
            self._deaf.close()
            with self._recorder.in_rule(self._step):
                self._recorder.before_edit(watcher)
            self._deaf.enter_context(self._recorder.quietly())
        self._step = step


def _mark_graph(recorder: Recorder, watcher: SurgeonWatcher, graph: object) -> None:
    recorder.before_edit(watcher)
    parts = parts_with(id(graph))
    watcher.touched.update((part, None) for part in parts if part.watcher is watcher)
