"""Hooks the fusions of `onnxruntime.transformers`.

A fusion calls `fuse` on each node, which only collects nodes to add and to remove. They are applied
in one batch at the end. So meanwhile the watcher is shown the graph as the batch will leave it.

The library imports its own files a second time through `sys.path`, so each is hooked by both names.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ..hooks import Call
from ..recorder import Recorder
from .onnx_proto import ProtoWatcher, watch, watcher_of
from .ort_exits import Exit, Run

_CLEAN_UPS = ("prune_graph", "update_graph", "remove_unused_constant", "topological_sort")
_LISTS = ("nodes_to_add", "nodes_to_remove")


def hook_model(recorder: Recorder, module: ModuleType) -> None:
    if not _is_the_librarys(module):
        return
    hooked: set[type] = set()

    @contextmanager
    def wrapping(call: Call) -> Iterator[None]:
        yield
        watch(recorder, call.argument(1, "model"), "built")
        kind = type(call.args[0])
        if kind not in hooked and hasattr(kind, "optimize"):
            hooked.add(kind)
            recorder.hooks.around(kind, "optimize", lambda _: recorder.in_pass(kind.__name__))

    def one_step(name: str, _: Call) -> Any:
        return recorder.in_rule(name)

    around, model = recorder.hooks.around, module.OnnxModel
    around(model, "__init__", wrapping)
    around(model, "infer_runtime_shape", lambda _: recorder.quietly())  # it works on a copy
    for name in _CLEAN_UPS:
        around(model, name, partial(one_step, name))


def hook_fusion(recorder: Recorder, module: ModuleType) -> None:
    if _is_the_librarys(module):
        recorder.hooks.around(module.Fusion, "apply", _Fusions(recorder).applying)


def _is_the_librarys(module: ModuleType) -> bool:
    return Path(module.__file__ or "").parent.parts[-2:] == ("onnxruntime", "transformers")


class _Fusions:
    """Hooks each kind of fusion when it is first applied, since a user may have written it."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._hooked: set[object] = set()
        self._batch: _Batch | None = None

    @contextmanager
    def applying(self, call: Call) -> Iterator[None]:
        fusion = call.args[0]
        watcher = watcher_of(fusion.model.model)
        if watcher is None or self._batch or not self._recorder.is_listening:
            yield
            return
        for kind in type(fusion).__mro__:
            self._hook(kind)
        with self._recorder.in_pass(type(fusion).__name__):
            batch = self._batch = _Batch(self._recorder, watcher, fusion)
            try:
                yield
            finally:
                self._batch = None
                batch.end()

    def _hook(self, kind: type) -> None:
        if kind in self._hooked:
            return
        self._hooked.add(kind)
        for name, method in list(vars(kind).items()):
            if name.startswith("fuse") and inspect.isfunction(method):
                method = inspect.unwrap(method)
                self._recorder.hooks.around(kind, name, partial(self._fusing, method.__code__))
                logger = method.__globals__.get("logger")
                if hasattr(logger, "isEnabledFor") and logger not in self._hooked:
                    self._hooked.add(logger)
                    for level in ("debug", "info", "warning"):
                        listener = partial(self._logging, getattr(logger, level))
                        self._recorder.hooks.replace(logger, level, listener)

    def _logging(self, log: Callable[..., None], msg: object, *args: object, **more: Any) -> None:
        if self._batch and self._batch.runs:
            with suppress(TypeError, ValueError):  # logging reports a bad format itself
                self._batch.runs[-1].hear(str(msg) % args if args else str(msg))
        log(msg, *args, **{**more, "stacklevel": more.get("stacklevel", 1) + 1})

    @contextmanager
    def _fusing(self, code: CodeType, call: Call) -> Iterator[None]:
        batch = self._batch
        if batch is None:
            yield
            return
        if not batch.runs:
            batch.begin_call(next(iter((*call.args[1:], *call.kwargs.values())), None))
        batch.runs.append(Run(code))
        yield
        ending = batch.runs.pop().end()
        if batch.runs:
            batch.runs[-1].inner.append(ending)
        else:
            batch.end_call(ending)


class _Collected(list[Any]):
    """A fusion's list of nodes, which tells when it grows."""

    def __init__(self, nodes: Iterable[Any], grew: Callable[[], None]) -> None:
        super().__init__(nodes)
        self._grew = grew

    def append(self, node: Any) -> None:
        self._grew()
        super().append(node)

    def extend(self, nodes: Iterable[Any]) -> None:
        self._grew()
        super().extend(nodes)


class _Batch:
    """One `apply` of a fusion."""

    def __init__(self, recorder: Recorder, watcher: ProtoWatcher, fusion: Any) -> None:
        self.runs: list[Run] = []
        self._recorder, self._watcher, self._fusion = recorder, watcher, fusion
        self._name = type(fusion).__name__
        self._places: dict[str, tuple[CodeType, int]] = {}
        self._node: list[str] = []
        self._tally: tuple[int, ...] = ()
        self._unused: set[str] | None = None
        self._has_fused_in_a_body = False
        recorder.flush()
        self._lists = {name: getattr(fusion, name) for name in _LISTS}
        for name, nodes in self._lists.items():
            setattr(fusion, name, _Collected(nodes, partial(self._mark, name)))
        watcher.on_edit = partial(self._mark, "edit")

    def begin_call(self, node: Any) -> None:
        self._places, self._tally = {}, self._counts()
        self._node = [*filter(None, getattr(node, "output", ()))][:1]

    def end_call(self, ending: Exit) -> None:
        recorder, place = self._recorder, (ending.code, ending.line)
        has_fused, has_edited = self._counts() != self._tally, "edit" in self._places
        if not has_fused and (not has_edited or (ending.is_early and ending.is_logged)):
            nodes = dict.fromkeys(filter(None, (*self._node, *ending.reached)))
            recorder.attempt(self._watcher, self._name, nodes, ending.reason, place)
        if recorder.is_on and (has_fused or has_edited):
            places = (self._places[key] for key in (*_LISTS, "edit") if key in self._places)
            with recorder.in_rule(self._name, next(places, place)):
                recorder.before_edit(self._watcher)
                self._watcher.foresee(self._outcome())

    def end(self) -> None:
        """What the batch did beyond the forecast is a step too."""
        fusion = self._fusion
        self._watcher.on_edit = None
        for name, own in self._lists.items():
            own[:] = getattr(fusion, name)
            setattr(fusion, name, own)
        if self._recorder.is_on:
            clean_up = "prune_graph" if fusion.prune_graph else "update_graph"
            with self._recorder.in_rule(self._name if self._has_fused_in_a_body else clean_up):
                self._recorder.before_edit(self._watcher)
                self._watcher.foresee({})

    def _mark(self, what: str) -> None:
        if self.runs:
            self._places.setdefault(what, (self.runs[-1].code, self.runs[-1].line))

    def _counts(self) -> tuple[int, ...]:
        counted = sum(getattr(self._fusion, "fused_count", {}).values())
        return counted, *(len(getattr(self._fusion, name)) for name in _LISTS)

    def _outcome(self) -> dict[str, list[Any]]:
        """The nodes and weights after the batch so far, less those that it leaves unused."""
        fusion, graph = self._fusion, self._watcher.model.graph
        nodes, weights = graph.node[:], graph.initializer[:]
        self._has_fused_in_a_body |= fusion.this_graph_name != graph.name
        if self._unused is None:
            defined = {name for node in nodes for name in node.output}
            self._unused = defined - _needed(graph, nodes)
        gone, homes = set(map(id, fusion.nodes_to_remove)), fusion.node_name_to_graph_name
        nodes = [node for node in nodes if id(node) not in gone]
        nodes += (n for n in fusion.nodes_to_add if homes.get(n.name) in (None, graph.name))
        if fusion.prune_graph:
            kept = _needed(graph, nodes) | self._unused
            last = {name: node for node in nodes for name in node.output if name in kept}
            live = set(map(id, last.values()))
            nodes = [node for node in nodes if id(node) in live]
        read = {name for node in nodes for name in _reads(node)} | self._unused
        read.update(end.name for end in (*graph.input, *graph.output))
        return {
            "node": [n for n in nodes if n.op_type != "Constant" or not read.isdisjoint(n.output)],
            "weight": [weight for weight in weights if weight.name in read],
        }


def _needed(graph: Any, nodes: list[Any]) -> set[str]:
    """The tensors that the outputs depend on. Of two producers the later counts."""
    producers = {name: node for node in nodes for name in node.output}
    needed, waiting = set(), [end.name for end in graph.output]
    while waiting:
        if (name := waiting.pop()) and name not in needed:
            needed.add(name)
            waiting += _reads(producers[name]) if name in producers else ()
    return needed


def _reads(node: Any) -> list[str]:
    names: list[str] = node.input[:]
    for attribute in node.attribute:
        if attribute.HasField("g"):
            names += (name for inner in attribute.g.node for name in _reads(inner))
            names += (end.name for end in attribute.g.output)
    return names
