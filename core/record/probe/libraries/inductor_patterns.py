"""Hooks Inductor's pattern matcher: a step for each rewrite, and an attempt for each near miss."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import torch
from torch._inductor import pattern_matcher

from ..functions import FrameCatcher, code_of, function_of, rule_name, start_of
from ..hooks import Call
from ..recorder import Recorder, Watcher
from .compile_hooks import watch_unless_scratch
from .fx_graphs import graphs_of
from .fx_misses import Miss, nodes_to_come_near, refusal
from .inductor_misses import miss_of, size_of

_TORCH = f"{Path(torch.__file__).parent}{os.sep}"
_BUILT_IN_LEAST = 3
"""So many ops of one of Inductor's own patterns must match, and half of them, to keep a miss."""


class _Rule(NamedTuple):
    """A rule that is `traced` is matched loosely, then exactly, and only then checked."""

    name: str
    code: CodeType | None
    replacement: CodeType | None
    check: CodeType | None
    is_traced: bool
    is_built_in: bool
    least: int


def hook(recorder: Recorder, matcher: Any) -> None:
    _Patterns(recorder, matcher).hook()


class _Patterns:
    def __init__(self, recorder: Recorder, matcher: Any) -> None:
        self._recorder, self._matcher = recorder, matcher
        self._loop = matcher.PatternMatcherPass.apply.__code__
        self._runs: list[_Run | None] = []
        self._rules: dict[int, tuple[Any, _Rule]] = {}

    def hook(self) -> None:
        hooks, matcher = self._recorder.hooks, self._matcher
        for kind in (
            matcher.GraphPatternEntry,
            matcher.LoweringPatternEntry,
            matcher.ReplacementPatternEntry,
        ):
            hooks.around(kind, "apply", self._rewriting)
        hooks.around(matcher.PatternMatcherPass, "apply", self._running)
        for kind in (matcher.PatternExpr, matcher.MultiOutputPattern):
            hooks.replace(kind, "match", self._followed(kind.match))

    def rule_of(self, entry: Any) -> _Rule:
        if id(entry) not in self._rules:
            self._rules[id(entry)] = entry, _described(entry)
        return self._rules[id(entry)][1]

    def _followed(self, match: Any) -> Any:
        runs, loop, guarded = self._runs, self._loop, self._recorder.hooks.guarded
        tried, retried = guarded(_Run.tried), guarded(_Run.retried)

        @functools.wraps(match)
        def matching(pattern: Any, node: Any) -> Any:
            found = match(pattern, node)
            if runs and runs[-1] is not None:
                is_outermost = sys._getframe(1).f_code is loop
                (tried if is_outermost else retried)(runs[-1], pattern, node, found)
            return found

        return matching

    @contextmanager
    def _running(self, call: Call) -> Iterator[None]:
        patterns, given = call.args[0], call.argument(1, "gm")
        graph = getattr(given, "graph", given)
        watcher = patterns.patterns and watch_unless_scratch(graphs_of(self._recorder), graph)
        run = _Run(self._recorder, watcher, patterns, self) if watcher else None
        self._runs.append(run)
        yield
        self._runs.pop()
        if run is not None:
            run.leave_root(has_raised=call.result is None)

    def _rewriting(self, call: Call) -> AbstractContextManager[None]:
        if self._runs and (run := self._runs[-1]) is not None:
            run.fired()
        rule = self.rule_of(call.args[0])
        return self._recorder.in_rule(rule.name, start_of(rule.code), rule.replacement or rule.code)


class _Run:
    """One run of a pass of patterns, which tries them all at one root and then at the next.

    At each root it keeps the nearest miss of each of the user's rules, and of Inductor's only one.
    """

    def __init__(
        self, recorder: Recorder, watcher: Watcher, patterns: Any, hooks: _Patterns
    ) -> None:
        self._recorder, self._watcher, self._patterns = recorder, watcher, patterns.patterns
        self._rule_of = hooks.rule_of
        self._root: Any = None
        self._entries: Iterator[Any] = iter(())
        self._checked: tuple[_Rule, list[Any]] | None = None
        """The rule whose pattern has matched, and those nodes."""
        self._catcher = FrameCatcher()
        self._misses: dict[str, tuple[_Rule, Miss, tuple[CodeType, int] | None]] = {}

    def tried(self, pattern: Any, root: Any, found: Any) -> None:
        if root is not self._root:
            self.leave_root()
            target = pattern_matcher.extract_target(root)
            self._root, self._entries = root, iter(self._patterns.get((root.op, target), ()))
        self._end_check()
        entry = next((each for each in self._entries if each.pattern is pattern), None)
        if entry is None or not (rule := self._rule_of(entry)).least:
            return
        if found:
            self._checked = rule, [root, *found.nodes]
            self._catcher.wait_for(None if rule.is_traced else rule.check)
        elif miss := miss_of(pattern, root, rule.least):
            self._offer(rule, miss, start_of(rule.code))

    def retried(self, pattern: Any, root: Any, found: Any) -> None:
        """A traced rule's exact pattern has its literals, which its loose one lacks."""
        if self._checked is None or not (rule := self._checked[0]).is_traced:
            return
        if found:
            self._catcher.wait_for(rule.check)
        elif miss := miss_of(pattern, root, 0):
            nodes, self._checked = self._checked[1], None
            self._offer(rule, Miss([*miss.nodes, *nodes], miss.reason), start_of(rule.code))

    def fired(self) -> None:
        """Another variant of the rule may have missed here, but that is no news."""
        self._catcher.stop()
        if self._checked is not None:
            self._misses.pop(self._checked[0].name, None)
        self._misses.pop("", None)
        self._checked = None
        self._keep()

    def leave_root(self, *, has_raised: bool = False) -> None:
        self._end_check(has_raised=has_raised)
        self._keep()

    def _end_check(self, *, has_raised: bool = False) -> None:
        """The pattern matched, and yet the rule was not applied."""
        if self._checked is None:
            return
        (rule, nodes), self._checked, ending = self._checked, None, self._catcher.stop()
        if has_raised:
            reason = "it matches, but checking it raised an exception"
        elif len({node.meta.get("mutation_region_id") for node in nodes}) > 1:
            reason = "it matches, but an op that mutates lies between its nodes"
        elif ending is not None:
            reason = refusal(ending[0])
        elif rule.is_traced:
            reason = "it matches, but Inductor could not trace it with these shapes and types"
        else:
            reason = "it matches, but was refused"
        self._offer(rule, Miss(nodes, reason), ending or start_of(rule.code))

    def _offer(self, rule: _Rule, miss: Miss, source: tuple[CodeType, int] | None) -> None:
        key = "" if rule.is_built_in else rule.name
        if key not in self._misses or len(miss.names) > len(self._misses[key][1].names):
            self._misses[key] = rule, miss, source

    def _keep(self) -> None:
        misses, self._misses = self._misses, {}
        for rule, miss, source in misses.values():
            self._recorder.attempt(self._watcher, rule.name, miss.names, miss.reason, source)


def _described(entry: Any) -> _Rule:
    """`register_replacement` keeps its functions only in a closure."""
    held = {} if hasattr(entry, "handler") else _closure(entry.extra_check)
    function = _unbound(held.get("search_fn") or getattr(entry, "handler", entry.extra_check))
    code, size = code_of(function), size_of(entry.pattern)
    is_built_in = code is not None and code.co_filename.startswith(_TORCH)
    least = nodes_to_come_near(size)
    if is_built_in:
        least = max(_BUILT_IN_LEAST, size // 2) if size >= _BUILT_IN_LEAST else 0
    name = (not is_built_in and getattr(entry, "pattern_name", None)) or rule_name(function)
    replacement = code_of(_unbound(held.get("replace_fn")))
    check = code_of(held.get("extra_check", entry.extra_check))
    return _Rule(name, code, replacement, check, "search_fn" in held, is_built_in, least)


def _unbound(function: Any) -> Any:
    """Inductor puts a function of its own around a method."""
    is_wrapper = getattr(function, "__qualname__", "").startswith("_wrap_bound_method.")
    return _closure(function)["fn"] if is_wrapper else function


def _closure(given: Any) -> dict[str, Any]:
    function = function_of(given)
    cells = getattr(function, "__closure__", None) or ()
    return {function.__code__.co_freevars[at]: cell.cell_contents for at, cell in enumerate(cells)}
