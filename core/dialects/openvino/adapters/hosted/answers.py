"""Answers questions about one file's passes, on the model that was last sent."""

from __future__ import annotations

import ast
import inspect
import io
import linecache
import sys
import textwrap
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import numpy as np
import openvino
from openvino import passes

from .hooks import Hooks, Registered
from .layers import Layers
from .messages import Described, Tried
from .patterns import Walk, drawn, levels, root_ops, type_text
from .scripts import Found, located, passes_in


class Answers:
    """Each public method is a request."""

    _path: Path
    _layers: Layers

    def __init__(self) -> None:
        self._hooks, self._core = Hooks(), openvino.Core()
        self._passes: dict[str, Found] = {}
        self._weights = np.zeros(8, np.uint8)  # OpenVINO takes no empty buffer

    def __call__(self, request: str, *arguments: Any) -> tuple[Any, str, str, str]:
        """The result, what went wrong instead, and what was printed on each stream."""
        result, problem = None, ""
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            try:
                result = getattr(self, request)(*arguments)
            except (Exception, SystemExit) as error:
                problem = located(error, self._path)
        return result, problem, out.getvalue(), err.getvalue()

    def load(self, path: str, source: bytes) -> list[tuple[Any, ...]]:
        self._path = Path(path)
        self._passes = {each.name: each for each in passes_in(self._path, source, self._hooks)}
        return [tuple(self._describe(each)) for each in self._passes.values()]

    def take(self, xml: bytes, offset: int, weights: bytes) -> None:
        """The weights up to `offset` are those that were sent before."""
        if weights:
            self._weights = np.concatenate([self._weights[:offset], np.frombuffer(weights, "u1")])
        self._layers = Layers.read(self._core, xml, self._weights)

    def run(self, name: str) -> tuple[Any, ...] | None:
        def work(copy: Layers) -> None:
            manager = passes.Manager()
            manager.register_pass(self._passes[name].instance)
            manager.run_passes(copy.model)

        return self._change(work, list(self._layers.nodes))

    def attempt(self, name: str, anchor: int, explained: bool) -> tuple[Any, ...]:
        """The first matcher that changes something wins, as in a `GraphRewrite`."""
        if anchor not in self._layers.nodes:
            return tuple(Tried("no-match", "OpenVINO drops this layer, as no output needs it"))
        failures = []
        for each in self._passes[name].matchers:
            tried = self._try(each, anchor)
            if explained and tried.verdict != "error":
                tried = self._explained(each, anchor, tried)
            if tried.verdict in ("matches", "error"):
                return tuple(tried)
            failures.append(tried)
        return tuple(max(failures, key=_progress))

    def _try(self, each: Registered, anchor: int) -> Tried:
        layers, matcher = self._layers, each.matcher
        nodes: tuple[int, ...] = ()
        ending = _Ending(each.callback)

        def work(copy: Layers) -> None:
            if matcher.match(copy.nodes[anchor].output(0)):
                ending.call(matcher)

        try:
            if not matcher.match(layers.nodes[anchor].output(0)):
                return Tried("no-match")
            bound = matcher.get_pattern_value_map()
            held = [port for part, port in bound.items() if self._hooks.wanted(part).types]
            nodes = _numbers(layers, held)
            change = self._change(work, _numbers(layers, _with_sources([*bound.values()])))
        except (Exception, SystemExit) as error:
            return Tried("error", located(error, self._path), nodes)
        if change is not None:
            return Tried("matches", "", nodes, change)
        reason = f"the callback returned {ending.result} and changed nothing"
        if ending.code is None or not ending.line:
            return Tried("refused", reason, nodes)
        file, line = ending.code.co_filename, ending.line
        seen = tuple(
            (f"input {at}", port.get_node().get_friendly_name(), type_text(port))
            for at, port in enumerate(layers.nodes[anchor].input_values())
        )
        refusal = file, line, ending.code.co_name, _quoted(file, line), seen
        return Tried("refused", f"{Path(file).name}, line {line}: {reason}", nodes, refusal=refusal)

    def _change(
        self, work: Callable[[Layers], None], near: list[int] | tuple[int, ...]
    ) -> tuple[Any, ...] | None:
        """Weights that the work overwrites, among those `near`, are put back afterwards."""
        layers, copy = self._layers, self._layers.copy()
        kept = layers.weights(near)
        self._hooks.new_nodes.clear()
        try:
            work(copy)
            overwritten = {at for at, now in layers.weights(kept).items() if now != kept[at]}
            change = layers.change_to(copy, overwritten, self._hooks.new_nodes)
        finally:
            layers.restore(kept)
        return None if change is None else tuple(change)

    def _explained(self, each: Registered, anchor: int, tried: Tried) -> Tried:
        fitting = Walk(self._hooks).fit(each.pattern, self._layers.nodes[anchor].output(0))
        reason, culprit, parts = drawn(fitting, self._layers)
        if tried.verdict != "no-match":
            fitted = ((p[0], "fits" if p[1] == "misfit" else p[1], *p[2:]) for p in parts)
            return tried._replace(parts=tuple(fitted))
        reason = reason or "each part fits alone, but OpenVINO's matcher rejects them together"
        nodes = tuple(part[2] for part in parts if part[2] is not None and part[0] != "any tensor")
        return Tried("no-match", reason, nodes, None, culprit, parts)

    def _describe(self, found: Found) -> Described:
        kind, hooks = type(found.instance), self._hooks
        patterns = [each.pattern for each in found.matchers]
        rows = [list(levels(pattern)) for pattern in patterns]
        parts = (part for row in rows for level in row for part in level)
        ops = tuple({op for part in parts for op in hooks.wanted(part).ops})
        roots = tuple({op for pattern in patterns for op in root_ops(pattern, hooks)})
        is_own = not kind.__module__.startswith("openvino.")
        shown = kind if is_own or not found.matchers else found.matchers[0].callback
        return Described(
            found.name,
            found.enabled,
            inspect.cleandoc(kind.__doc__ or "") if is_own else "",
            *self._source(shown),
            roots if patterns else None,
            ops,
            max(map(len, rows), default=0),
        )

    def _source(self, thing: Any) -> tuple[str, str, int]:
        try:
            lines, start = inspect.getsourcelines(thing)
            return textwrap.dedent("".join(lines)), inspect.getfile(thing), start
        except (OSError, TypeError):
            return "", str(self._path), 1


class _Ending:
    """Calls a callback, and keeps the line on which it returned."""

    def __init__(self, callback: Callable[[Any], object]) -> None:
        self._callback = callback
        self.result: object = None
        self.code: CodeType | None = None
        self.line = 0

    def call(self, matcher: Any) -> None:
        sys.setprofile(self._hear)
        try:
            self.result = self._callback(matcher)
        finally:
            sys.setprofile(None)

    def _hear(self, frame: FrameType, event: str, _: object) -> None:
        """A lambda that only hands on an answer is passed over."""
        if event == "return" and (frame.f_code.co_name != "<lambda>" or self.code is None):
            self.code, self.line = frame.f_code, frame.f_lineno


def _progress(tried: Tried) -> tuple[bool, int]:
    return tried.verdict == "refused", sum(part[1] == "fits" for part in tried.parts)


def _numbers(layers: Layers, tensors: list[Any]) -> tuple[int, ...]:
    found = {layers.number(tensor.get_node()) for tensor in tensors}
    return tuple(sorted((at for at in found if at is not None), reverse=True))


def _with_sources(tensors: list[Any]) -> list[Any]:
    """Two layers up, which reaches a compressed weight from its reader."""
    for _ in range(2):
        tensors = tensors + [source for t in tensors for source in t.get_node().input_values()]
    return tensors


def _quoted(file: str, line: int) -> str:
    """The line, after the test of the `if` that it is directly in."""
    lines = linecache.getlines(file)
    branches = (node for node in ast.walk(ast.parse("".join(lines))) if isinstance(node, ast.If))
    start = next((each.lineno for each in branches if each.body[-1].lineno == line), line)
    return textwrap.dedent("".join(lines[start - 1 : line])).rstrip()
