"""Hooks FX's own ways to run passes: its pass managers, `PassBase` and `replace_pattern`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

import torch

from ..hooks import Call
from ..recorder import Recorder
from .fx_graphs import Graphs, graphs_of
from .subgraph_misses import Search


def hook_pass_base(recorder: Recorder, module: ModuleType) -> None:
    graphs = graphs_of(recorder)
    recorder.hooks.around(module.PassBase, "__call__", lambda call: _in_pass(graphs, call))


def hook_pass_manager(recorder: Recorder, module: ModuleType) -> None:
    graphs = graphs_of(recorder)
    recorder.hooks.around(module.PassManager, "__call__", lambda call: _in_pass(graphs, call))


def hook_rewriter(graphs: Graphs) -> None:
    with graphs.hooking("replace_pattern"):
        _Matches(graphs).hook(torch.fx.subgraph_rewriter)


@contextmanager
def _in_pass(graphs: Graphs, call: Call) -> Iterator[None]:
    graph = getattr(call.args[1], "graph", None) if len(call.args) > 1 else None
    watcher = graphs.watcher_of(graph) if isinstance(graph, torch.fx.Graph) else None
    if not graphs.recorder.is_listening:
        yield
        return
    with graphs.recorder.in_pass(type(call.args[0]).__name__.lstrip("_")):
        yield
        if watcher is not None:
            graphs.compare(watcher)


class _Matches:
    """The rewrite of each match starts with a copy of the replacement, and lasts until the next."""

    def __init__(self, graphs: Graphs) -> None:
        self._graphs, self._recorder = graphs, graphs.recorder
        self._runs: list[tuple[Any, str, ExitStack, Search]] = []
        self._has_matcher = False

    def hook(self, rewriter: Any) -> None:
        self._recorder.hooks.around(rewriter, "_replace_pattern", self._replacing)
        self._recorder.hooks.before(torch.fx.Graph, "graph_copy", self._copying)

    def _hook_matcher(self) -> None:
        """The rewriter imports it only now."""
        from torch.fx.passes.utils.matcher_utils import SubgraphMatcher

        self._recorder.hooks.around(SubgraphMatcher, "match", self._matching)
        self._has_matcher = True

    @contextmanager
    def _replacing(self, call: Call) -> Iterator[None]:
        graphs, graph = self._graphs, call.argument(0, "gm").graph
        is_wanted = self._recorder.is_listening and graphs.is_asked_for()
        watcher = graphs.watch(graph) if is_wanted else graphs.watcher_of(graph)
        watcher = watcher and graphs.settled(watcher)
        if watcher is None or not self._recorder.is_listening:
            yield
            return
        # The module is given the replacement's layers only after the last match.
        watcher.spare = call.argument(2, "replacement")
        name = self._name_of(call.argument(1, "pattern"))
        search = Search(self._recorder, watcher, graph, name, call.argument(1, "pattern"))
        if filters := call.argument(3, "match_filters"):
            call.give(3, "match_filters", [*map(search.followed, filters)])
        if not self._has_matcher:
            self._hook_matcher()
        with self._recorder.in_pass(name), ExitStack() as step:
            self._runs.append((graph, name, step, search))
            yield
            self._runs.pop()
        watcher.spare = None

    @contextmanager
    def _matching(self, call: Call) -> Iterator[None]:
        yield
        if self._runs and call.result is not None:
            self._runs[-1][3].explain(call.args[0], call.argument(1, "graph"), call.result)

    def _copying(self, graph: Any) -> None:
        if self._runs and self._runs[-1][0] is graph:
            _, name, step, _ = self._runs[-1]
            step.close()
            step.enter_context(self._recorder.in_rule(name))

    def _name_of(self, pattern: Any) -> str:
        """Many patterns are just called `pattern`, in a function that says what they are for."""
        callers = (frame.f_code.co_name for frame in self._recorder.stack.frames()[0][-1:])
        names = (getattr(pattern, "__name__", ""), *callers)
        telling = (name for name in names if name.strip("_") not in ("", "pattern", "main", "call"))
        return next((name for name in telling if name[0] != "<"), "replace_pattern")
