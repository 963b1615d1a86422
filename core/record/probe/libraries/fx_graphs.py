"""Decides which FX graphs are watched.

torch makes and edits many graphs for its own ends. One is watched only if the program's own code
is given it, or edits it, or if a hook of a compiler asks for it with `watch`.
"""

from __future__ import annotations

import functools
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

import torch

from ..recorder import Recorder
from .fx_watcher import FxWatcher, weakly

_TORCH = Path(torch.__file__ or "").parent
_FX = f"{_TORCH / 'fx'}{os.sep}"
_INDUCTOR = f"{_TORCH / '_inductor'}{os.sep}"
_PASSES = """fx/experimental/optimization.py fx/experimental/const_fold.py fx/passes/dialect
    fx/passes/reinplace.py ao/quantization _inductor/fx_passes"""


@functools.cache
def graphs_of(recorder: Recorder) -> Graphs:
    return Graphs(recorder)


class Graphs:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.running = 0
        """How many calls of watched modules are under way."""
        self.compiled_name: Callable[[Any], str] = lambda graph: ""
        """The name of a graph, if `torch.compile` is at work."""
        self._watchers: weakref.WeakKeyDictionary[Any, FxWatcher] = weakref.WeakKeyDictionary()
        self._owners: weakref.WeakKeyDictionary[Any, FxWatcher] = weakref.WeakKeyDictionary()
        self._makers: weakref.WeakKeyDictionary[Any, list[tuple[int, int]]]
        self._makers = weakref.WeakKeyDictionary()
        self.decomposed: dict[str, list[tuple[int, int]]] = {}
        """While a graph is decomposed, the program's own function for a node, by its name."""
        self._interpreted: weakref.WeakKeyDictionary[Any, tuple[int, str]]
        self._interpreted = weakref.WeakKeyDictionary()
        self._unsettled: weakref.WeakSet[FxWatcher] = weakref.WeakSet()
        recorder.stack.hide(_TORCH, but=tuple(str(Path(each)) for each in _PASSES.split()))
        recorder.stack.hide("<eval_with_key>")

    @contextmanager
    def hooking(self, what: str) -> Iterator[None]:
        """One hook that this version of torch lacks does not cost the others."""
        try:
            yield
        except (AttributeError, ImportError, TypeError) as error:
            self.recorder.note(
                f"this version of torch lacks a hook for {what}, so its steps are coarser: {error}"
            )

    def is_asked_for(self) -> bool:
        """Whether the program itself called into FX, and not some other part of torch."""
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            file = frame.f_code.co_filename
            if self.recorder.stack.shows(file):
                return not file.startswith(_INDUCTOR)
            is_passing_on = file.startswith(_FX) or file.endswith("_contextlib.py")
            if file.startswith(f"{_TORCH}{os.sep}") and not is_passing_on:
                return False
            frame = frame.f_back
        return False

    def watcher_of(self, graph: Any) -> FxWatcher | None:
        """For a body, that of the graph around it."""
        owner = self._owners.get(graph)
        found = owner if owner and graph in owner.bodies else self._watchers.get(graph)
        return None if found is None or found.is_closed else found

    def is_body(self, graph: Any) -> bool:
        return graph not in self._watchers

    def watch(
        self,
        graph: Any,
        origin: str = "file",
        source: FxWatcher | None = None,
        maker: str = "",
        program: Any = None,
    ) -> FxWatcher | None:
        """The graph's watcher, which is new unless it has one.

        With the origin "file", its history starts here. Else it carries on that of `source`.
        """
        if not self.recorder.is_listening:
            return None
        if (watcher := self.watcher_of(graph)) is not None:
            return watcher
        watcher = FxWatcher(graph, source or self._watchers.get(graph), program)
        if graph.owning_module is not None:
            watcher.root = weakly(graph.owning_module)
            watcher.name = _name_of(graph.owning_module)
        watcher.name = self.compiled_name(graph) or watcher.name
        watcher.makers = {node.name: places for node, places in self._makers_in(graph)}
        if origin == "rebuilt" and source is not None:
            watcher.origins = _origins(graph, source.graph(), self._interpreted)
            lines = self.decomposed
            watcher.makers = {
                **watcher.makers,
                **{new: lines[old] for new, old in watcher.origins.items() if old in lines},
            }
        parent = None if origin == "file" else source
        watcher.has_changed = parent is not None and (parent.has_changed or origin != "copy")
        self._watchers[graph] = watcher
        self._unsettled.add(watcher)
        self.recorder.watch(watcher, origin if parent else "file", parent, maker)
        self._adopt_bodies(watcher)
        return None if watcher.is_closed else watcher

    def before_edit(self, graph: Any) -> FxWatcher | None:
        """Tell the recorder, if the graph is watched or should be from now on."""
        if not self.recorder.is_listening:
            return None
        watcher = self.watcher_of(graph)
        if watcher is None and is_whole(graph) and self.is_asked_for():
            for each in list(self._watchers.values()):
                self._adopt_bodies(each)
            watcher = self.watch(graph)
        watcher = watcher and self.settled(watcher)
        if watcher is not None:
            self.recorder.before_edit(watcher)
        return watcher

    def holding(self, thing: object) -> list[FxWatcher]:
        """Those that read a module or a tensor. A graph that has been remade is left behind."""
        found = [w for w in self._watchers.values() if id(thing) in w.holders and not w.is_closed]
        for watcher in list(found):
            source = watcher.source
            while source is not None:
                if source in found:
                    found.remove(source)
                    self.recorder.let_go(source)
                source = source.source
        return found

    def settled(self, watcher: FxWatcher) -> FxWatcher | None:
        """Training is no rewrite, so the history of a model starts anew after it."""
        if watcher in self._unsettled:
            self._unsettled.discard(watcher)
            is_stale = bool(watcher.weights.state) and not watcher.has_changed
            if (is_stale or watcher.has_been_trained()) and (graph := watcher.graph()) is not None:
                self.recorder.let_go(watcher)
                fresh = self.watch(graph)
                if fresh is not None:
                    self._unsettled.discard(fresh)
                return fresh
        return watcher

    def unsettle(self, watcher: FxWatcher) -> bool:
        """The model is being run. Returns whether it was edited since the last time."""
        was_settled = watcher not in self._unsettled
        self._unsettled.add(watcher)
        return was_settled

    def compare(self, watcher: FxWatcher) -> None:
        """Look for what the hooks have missed, but trust large weights that bear no mark."""
        watcher.is_thorough = False
        self.recorder.compare(watcher)
        watcher.is_thorough = True

    def rehome(self, watcher: FxWatcher) -> None:
        """The graph has been given to another module, whose layers may differ."""
        self.recorder.flush()
        watcher.note_mode()
        self.compare(watcher)

    def note_maker(self, node: Any) -> None:
        """A graph that the program builds may turn out to be a rewrite of another."""
        if self._watchers and self.recorder.is_listening and self.is_asked_for():
            stack = self.recorder.stack
            self._makers[node] = stack.places(stack.frames()[0])
            if (old := _node_being_run()) is not None:
                self._interpreted[node] = id(old.graph), old.name

    def _makers_in(self, graph: Any) -> list[tuple[Any, list[tuple[int, int]]]]:
        return [(node, self._makers.pop(node)) for node in graph.nodes if node in self._makers]

    def _adopt_bodies(self, watcher: FxWatcher) -> None:
        for body in list(watcher.bodies):
            self._owners[body] = watcher
            if (own := self._watchers.pop(body, None)) is not None:
                self.recorder.let_go(own)


def _node_being_run() -> Any:
    """A Transformer notes where a node came from only if the old one has metadata."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code is not torch.fx.Interpreter.run_node.__code__:
        frame = frame.f_back
    return frame and frame.f_locals.get("n")


def _origins(graph: Any, old: Any, interpreted: Mapping[Any, tuple[int, str]]) -> dict[str, str]:
    """`from_node` is a tree, with a level for each graph that a node has been through."""
    found = {}
    for node in graph.nodes:
        if (known := interpreted.get(node)) and known[0] == id(old):
            found[node.name] = known[1]
            continue
        sources = list(node.meta.get("from_node") or ())
        for source in sources:
            if getattr(source, "graph_id", None) == id(old):
                found[node.name] = source.name
                break
            sources += getattr(source, "from_node", ())
    # A node that was merely copied keeps the tree that it had, and so says nothing.
    return found if 2 * len(found) > sum(n.op.startswith("call") for n in graph.nodes) else {}


def _name_of(module: Any) -> str:
    name = type(module).__name__
    return "" if name.startswith("GraphModule") else name


def is_whole(graph: Any) -> bool:
    """A graph is being built until it has its output."""
    last = next(iter(reversed(graph.nodes)), None)
    return last is not None and last.op == "output"
