"""Hooks onnxslim's passes and patterns. Its graphs are graphsurgeon's, which `surgeon.py` hooks."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

from ..hooks import Call
from ..recorder import Recorder
from . import onnx_proto
from .surgeon import hook_each
from .surgeon_graph import SurgeonWatcher, parts_with

_PASSES = ("graph_fusion", "dead_node_elimination", "subexpression_elimination", "tie_weights")


def hook(recorder: Recorder, core: Any) -> None:
    passes = _Passes(recorder, core)
    hook_each(recorder, core, passes.hook, passes.hook_side_work, _Patterns(recorder, core).hook)


class _Passes:
    def __init__(self, recorder: Recorder, core: Any) -> None:
        self._recorder, self._core = recorder, core
        self._running = ""

    def hook(self) -> None:
        around = self._recorder.hooks.around
        around(self._core, "optimize", lambda call: self._recorder.in_pass("optimize"))
        for name in _PASSES:
            around(self._core.optimization, name, partial(self._passing, name))
        around(self._core.gs.Node, "replace_all_uses_with", self._merging)

    def hook_side_work(self) -> None:
        """Inference builds a model for every node, and reports and checks make copies."""
        around = self._recorder.hooks.around
        around(self._core, "shape_infer", self._inferring)
        for name in ("check_point", "summarize_model"):
            around(sys.modules["onnxslim.utils"], name, lambda call: self._recorder.quietly())

    @contextmanager
    def _passing(self, name: str, call: Call) -> Iterator[None]:
        if self._running:  # it has gone into a subgraph
            yield
            return
        self._running = name
        with self._recorder.in_pass(name):
            yield
        self._running = ""

    @contextmanager
    def _merging(self, call: Call) -> Iterator[None]:
        if self._running != "subexpression_elimination":
            yield
            return
        with self._recorder.in_rule(self._running):
            yield

    @contextmanager
    def _inferring(self, call: Call) -> Iterator[None]:
        model = call.argument(0, "model")
        parent = onnx_proto.watcher_of(model) or onnx_proto.watch(self._recorder, model, "built")
        with self._recorder.quietly():
            yield
        onnx_proto.watch(self._recorder, call.result, "converted", parent, "shape_infer")


class _Patterns:
    """A pattern's `rewrite` only disconnects nodes and describes the new ones, which are all added
    at the end. They are shown from the time of the rewrite, so that each step is a whole one.
    """

    def __init__(self, recorder: Recorder, core: Any) -> None:
        self._recorder, self._core = recorder, core
        self._hooked: set[tuple[type, str]] = set()
        self._graph = 0
        self._node: Any = None
        self._counts: Counter[str] = Counter()
        self._is_inside = False

    def hook(self) -> None:
        hooks, optimization = self._recorder.hooks, self._core.optimization
        hooks.before_call(self._core.pattern.PatternMatcher, "match", self._matching)
        hooks.before_call(optimization, "find_matches", self._searching)
        hooks.around(self._core.gs.Graph, "layer", self._adding)
        hooks.before(self._core.gs.Graph, "cleanup", self._withdraw_promises)

    def _searching(self, graph: Any, *args: Any) -> None:
        self._graph, self._counts = id(graph), Counter()

    def _matching(self, matcher: Any, node: Any) -> None:
        """Users register patterns of their own, so each class is hooked when it is first tried."""
        self._node = id(node)
        if (type(matcher), "rewrite") in self._hooked:
            return
        for name, hook in (("rewrite", self._rewriting), ("parameter_check", self._checking)):
            self._hooked.add((type(matcher), name))
            method = getattr(type(matcher), name)
            code = getattr(method, "__wrapped__", method).__code__
            self._recorder.hooks.around(type(matcher), name, partial(hook, code))

    def _watcher(self) -> SurgeonWatcher | None:
        parts = parts_with(self._node) if self._recorder.is_listening else []
        return parts[0].watcher if parts and not self._is_inside else None

    @contextmanager
    def _checking(self, code: Any, call: Call) -> Iterator[None]:
        if (watcher := self._watcher()) is None:
            yield
            return
        self._is_inside = True
        yield
        self._is_inside = False
        if not call.result:
            names = [tensor.name for tensor in call.args[0].output]
            reason = "the pattern matched, but its parameter_check refused"
            source = code, code.co_firstlineno
            self._recorder.attempt(watcher, _name_of(call.args[0]), names, reason, source)

    @contextmanager
    def _rewriting(self, code: Any, call: Call) -> Iterator[None]:
        if (watcher := self._watcher()) is None:
            yield
            return
        name, self._is_inside = _name_of(call.args[0]), True
        with self._recorder.in_rule(name, (code, code.co_firstlineno)):
            yield
            self._is_inside = False
            for layer in call.result.values() if isinstance(call.result, dict) else ():
                self._promise(watcher, name, layer)

    def _promise(self, watcher: SurgeonWatcher, pattern: str, layer: dict[str, Any]) -> None:
        node = SimpleNamespace(
            op=layer.get("op", pattern),
            name=layer.get("name", f"{pattern.lower()}_{self._counts[pattern]}"),
            domain=layer.get("domain", "ai.onnx.contrib"),
            attrs=layer.get("attrs") or {},
            inputs=layer.get("inputs", ()),
            outputs=layer.get("outputs", ()),
        )
        self._counts[pattern] += 1
        if all(isinstance(each, self._core.gs.Tensor) for each in (*node.inputs, *node.outputs)):
            self._mark_graph(self._graph)
            watcher.encoder.promised.setdefault(self._graph, []).append(node)

    @contextmanager
    def _adding(self, call: Call) -> Iterator[None]:
        key, outputs = id(call.args[0]), call.kwargs.get("outputs")
        for part in parts_with(key):
            if promised := part.watcher.encoder.promised.get(key):
                self._mark_graph(key)
                promised[:] = [node for node in promised if node.outputs is not outputs]
        yield

    def _withdraw_promises(self, graph: Any) -> None:
        for part in parts_with(id(graph)):
            if part.watcher.encoder.promised.get(id(graph)):
                self._mark_graph(id(graph))
                del part.watcher.encoder.promised[id(graph)]

    def _mark_graph(self, key: int) -> None:
        for part in parts_with(key):
            self._recorder.before_edit(part.watcher)
            part.watcher.touched[part] = None


def _name_of(matcher: Any) -> str:
    return str(getattr(matcher, "name", type(matcher).__name__))
