"""Hooks torch.fx: its edits, the ways in which a graph comes to be, and calls of its module."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from ..hooks import Call
from ..recorder import Recorder
from . import fx_modules, fx_passes
from .fx_graphs import Graphs, graphs_of, is_whole
from .fx_watcher import FxWatcher, weakly

_FIELDS = frozenset({"name", "op", "target", "args", "kwargs", "_args", "_kwargs"})


def hook(recorder: Recorder, module: ModuleType) -> None:
    graphs = graphs_of(recorder)
    recorder.node_types += (torch.fx.Node,)
    births = _Births(graphs)
    recorder.finders.append(births.find)
    _Edits(graphs).hook()
    births.hook()
    fx_modules.hook(graphs)
    fx_passes.hook_rewriter(graphs)


def hook_make_fx(recorder: Recorder, module: ModuleType) -> None:
    graphs = graphs_of(recorder)
    with graphs.hooking("make_fx"):
        recorder.hooks.around(module._MakefxTracer, "trace", _Births(graphs).building)


class _Edits:
    def __init__(self, graphs: Graphs) -> None:
        self._graphs, self._hooks = graphs, graphs.recorder.hooks

    def hook(self) -> None:
        node, graph, before = torch.fx.Node, torch.fx.Graph, self._hooks.before_call
        self._hook_creation(graph)
        self._hooks.before_call(graph, "erase_node", self._erasing)
        before(node, "__setattr__", self._setting)
        before(node, "replace_all_uses_with", lambda own, *rest: self._touch(own, *own.users))
        for name in ("prepend", "append"):
            before(node, name, lambda own, *moved: self._touch(own, *moved))
        for name in ("replace_input_with", "insert_arg", "_update_args_kwargs"):
            if hasattr(node, name) and (name[0] != "_" or name in vars(node)):
                self._hooks.before(node, name, self._touch)

    def _hook_creation(self, kind: Any) -> None:
        """Tracing makes nodes by the thousand, so a graph that is not watched costs little."""
        original, graphs, guarded = kind.create_node, self._graphs, self._hooks.guarded

        def before(graph: Any, found: list[FxWatcher]) -> None:
            found += filter(None, [graphs.before_edit(graph)])

        def after(node: Any, found: list[FxWatcher]) -> None:
            for watcher in found:
                watcher.touch([node])
                watcher.suspect_around(node)
            if not found:
                graphs.note_maker(node)

        announce, note = guarded(before), guarded(after)

        @functools.wraps(original)
        def create_node(graph: Any, /, *args: Any, **kwargs: Any) -> Any:
            found: list[FxWatcher] = []
            announce(graph, found)
            node = original(graph, *args, **kwargs)
            note(node, found)
            return node

        self._hooks.replace(kind, "create_node", create_node)

    def _setting(self, node: Any, name: str, value: object) -> None:
        # A node that is still being made is not in the list, and is its own neighbour.
        if name in _FIELDS and getattr(node, "_next", node) is not node:
            self._touch(node, *(node.users if name in ("name", "op", "target") else ()))

    def _erasing(self, graph: Any, *nodes: Any) -> None:
        if watcher := self._graphs.before_edit(graph):
            watcher.touch(nodes)
            for node in nodes:
                watcher.suspect_around(node)

    def _touch(self, node: Any, *others: Any) -> None:
        if watcher := self._graphs.before_edit(node.graph):
            watcher.touch((node, *others))


class _Births:
    def __init__(self, graphs: Graphs) -> None:
        self._graphs, self._recorder = graphs, graphs.recorder
        self._copied: weakref.WeakKeyDictionary[Any, FxWatcher] = weakref.WeakKeyDictionary()

    def hook(self) -> None:
        hooks, fx, graphs = self._recorder.hooks, torch.fx, self._graphs
        hooks.around(fx.GraphModule, "__init__", self._wrapping)
        hooks.around(fx.Graph, "__deepcopy__", self._copying)
        hooks.around(fx.GraphModule, "__deepcopy__", self._copying)
        hooks.before_call(fx.Graph, "node_copy", self._copying_node)
        hooks.around(fx.Tracer, "trace", self._tracing)
        was = fx.GraphModule.graph
        hooks.around(new := SimpleNamespace(set=was.fset), "set", self._exchanging)
        hooks.replace(fx.GraphModule, "graph", was.setter(new.set))
        with graphs.hooking("torch.export"):
            program = torch.export.ExportedProgram
            for name in ("export", "load", "export_for_training", "unflatten"):
                if name in vars(torch.export):
                    hooks.around(torch.export, name, self.building)
            hooks.around(program, "__init__", self._making_program)
            hooks.around(program, "module", self._unlifting)
            hooks.around(program, "run_decompositions", self._decomposing)

    def find(self, thing: Any, origin: str = "file", source: Any = None, maker: str = "") -> None:
        kinds = [kind.__name__ for kind in type(thing).__mro__]
        if "ExportedProgram" in kinds:
            self._graphs.watch(thing.graph, origin, source, maker, thing)
        elif issubclass(type(thing), torch.fx.GraphModule):
            self._graphs.watch(thing.graph, origin, source, maker)

    def _is_wanted(self) -> bool:
        return self._recorder.is_listening and self._graphs.is_asked_for()

    def _watcher_of(self, thing: Any) -> FxWatcher | None:
        """Of a graph or what holds one, brought up to date, since another is to be made of it."""
        graph = thing if isinstance(thing, torch.fx.Graph) else getattr(thing, "graph", None)
        watcher = self._graphs.watcher_of(graph) if isinstance(graph, torch.fx.Graph) else None
        if watcher is None or watcher.graph() is not graph:
            return None
        if watcher := self._graphs.settled(watcher):
            self._graphs.compare(watcher)
        return watcher

    @contextmanager
    def building(self, call: Call) -> Iterator[None]:
        is_wanted = self._is_wanted()
        if not is_wanted:  # a compiler may run passes in there
            yield
            return
        with self._recorder.quietly():
            yield
        self.find(call.result)

    @contextmanager
    def _tracing(self, call: Call) -> Iterator[None]:
        """Tracing a GraphModule again is how some passes tidy up."""
        source = self._watcher_of(call.argument(1, "root")) if self._is_wanted() else None
        with self._recorder.quietly():
            yield
        if source is not None and source.has_changed and call.result is not None:
            self._copied[call.result] = source

    @contextmanager
    def _wrapping(self, call: Call) -> Iterator[None]:
        if not self._is_wanted():
            yield
            return
        root, graph = call.argument(1, "root"), call.argument(2, "graph")
        source = self._copied.get(graph) if isinstance(graph, torch.fx.Graph) else None
        source = source or (self._watcher_of(root) if not self._graphs.watcher_of(graph) else None)
        with self._recorder.quietly():
            yield
        if getattr(call.args[0], "_graph", None) is graph:
            self._took(graph, source)

    @contextmanager
    def _exchanging(self, call: Call) -> Iterator[None]:
        module, graph = call.args
        is_wanted = self._is_wanted() and "_graph" in vars(module) and module.graph is not graph
        source = self._graphs.watcher_of(module.graph) if is_wanted else None
        yield
        if is_wanted and module.graph is graph:
            self._took(graph, source)

    def _took(self, graph: Any, source: FxWatcher | None) -> None:
        """A module has been given this graph."""
        if watcher := self._graphs.watcher_of(graph):
            watcher.root = weakly(graph.owning_module)
            self._graphs.rehome(watcher)
        elif is_whole(graph):
            is_heir = source is not None and _has_same_inputs(graph, source.graph())
            self._graphs.watch(graph, "rebuilt" if is_heir else "file", source if is_heir else None)

    @contextmanager
    def _copying(self, call: Call) -> Iterator[None]:
        if not self._is_wanted():
            yield
            return
        source = self._watcher_of(call.args[0])
        with self._recorder.quietly():
            yield
        graph = getattr(call.result, "graph", call.result)
        if graph is not None and is_whole(graph):
            self._graphs.watch(graph, "copy", source)

    def _copying_node(self, graph: Any, *given: Any) -> None:
        is_first = given and self._recorder.is_listening and graph not in self._copied
        if is_first and (source := self._graphs.watcher_of(given[0].graph)):
            self._copied[graph] = source

    @contextmanager
    def _making_program(self, call: Call) -> Iterator[None]:
        """Passes over a program often end by making a new one of the same graph."""
        with self._recorder.quietly():
            yield
        program = call.args[0]
        if "_graph_module" not in vars(program) or not self._recorder.is_listening:
            return
        if watcher := self._graphs.watcher_of(program.graph):
            watcher.program = weakly(program)
            self._graphs.compare(watcher)

    @contextmanager
    def _unlifting(self, call: Call) -> Iterator[None]:
        if not self._is_wanted():
            yield
            return
        source = self._watcher_of(call.args[0])
        with self._recorder.quietly():
            yield
        if call.result is not None:
            origin = "converted" if source is not None and source.has_changed else "file"
            self._graphs.watch(call.result.graph, origin, source, "module", program=False)

    @contextmanager
    def _decomposing(self, call: Call) -> Iterator[None]:
        if not self._is_wanted():
            yield
            return
        self.find(call.args[0])
        source = self._watcher_of(call.args[0])
        with self._recorder.quietly():
            yield
        table, stack = call.argument(1, "decomp_table") or {}, self._recorder.stack
        # torch's own table works out all its entries as soon as one is asked for.
        table, callers = getattr(table, "decomp_table", table), stack.places(stack.frames()[0])
        for node in call.args[0].graph.nodes:
            code = getattr(table.get(node.target), "__code__", None)
            if code is not None and stack.shows(code.co_filename):
                own = stack.place(code, code.co_firstlineno)
                self._graphs.decomposed[node.name] = [own, *callers]
        self.find(call.result, "rebuilt", source, "run_decompositions")
        self._graphs.decomposed.clear()


def _has_same_inputs(graph: Any, other: Any) -> bool:
    """A part that is cut out of a graph is no later state of it."""

    def ends(own: Any) -> tuple[list[str], int]:
        leaves: list[Any] = []
        torch.fx.node.map_aggregate([n.args for n in own.nodes if n.op == "output"], leaves.append)
        return [str(n.target) for n in own.nodes if n.op == "placeholder"], len(leaves)

    return other is not None and ends(graph) == ends(other)
