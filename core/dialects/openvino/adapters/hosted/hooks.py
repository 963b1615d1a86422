"""Notes what passes and patterns are made from, which OpenVINO's objects do not tell."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import openvino
from openvino import passes


class WorkBegins(BaseException):
    """A script that is being loaded has started to transform or save its own model."""


@dataclass(frozen=True)
class Wanted:
    """What one node of a pattern asks for. `types` are as given: `opset13.Add`."""

    node: Any
    types: tuple[str, ...]
    predicate: Any

    @property
    def ops(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(op_in, self.types)))


@dataclass(frozen=True)
class Registered:
    owner: Any
    matcher: Any
    pattern: Any
    callback: Callable[[Any], object]


def op_in(type_name: str) -> str:
    return type_name.replace("::", ".").rpartition(".")[2]


class Hooks:
    """They stay for the life of the process, which does nothing but run these passes."""

    def __init__(self) -> None:
        self.is_loading = False
        self.made: list[Any] = []
        self.registered: list[Registered] = []
        self.new_nodes: list[Any] = []
        self._wanted: dict[int, Wanted] = {}
        self._patterns: dict[Any, Any] = {}
        for kind in (passes.WrapType, passes.Optional, passes.AnyInput):
            _after(kind, "__init__", self._note_part)
        _after(passes.Matcher, "__init__", self._note_matcher)
        _after(passes.MatcherPass, "__init__", self._note_pass)
        _after(passes.MatcherPass, "register_matcher", self._note_callback)
        _after(passes.MatcherPass, "register_new_node", lambda _, node: self.new_nodes.append(node))
        for kind in (passes.ModelPass, passes.GraphRewrite):
            _after(kind, "__init__", self._note_pass)
        _after(passes.Manager, "register_pass", lambda _, each: self._note_pass(each))
        self._bar(passes.Manager, "run_passes")
        for name in ("save_model", "serialize", "compile_model"):
            self._bar(openvino, name)
        self._bar(openvino.Core, "compile_model")

    def wanted(self, part: Any) -> Wanted:
        return self._wanted.get(part.get_instance_id()) or Wanted(part, (), None)

    def _note_part(self, part: Any, *given: Any) -> None:
        types: list[str] = []
        if not isinstance(part, passes.AnyInput):
            types = [given[0]] if isinstance(given[0], str) else list(given[0])
        tests = (each for each in given if callable(each) or isinstance(each, passes.Predicate))
        self._wanted[part.get_instance_id()] = Wanted(part, tuple(types), next(tests, None))

    def _note_matcher(self, matcher: Any, pattern: Any, *_: Any) -> None:
        if self.is_loading:
            is_output = isinstance(pattern, openvino.Output)
            self._patterns[matcher] = pattern.get_node() if is_output else pattern

    def _note_pass(self, each: Any, *given: Any) -> None:
        if self.is_loading and all(each is not other for other in self.made):
            self.made.append(each)
        if given:
            self._note_callback(each, *given)

    def _note_callback(self, owner: Any, matcher: Any, callback: Any, *_: Any) -> None:
        if self.is_loading:
            self.registered.append(Registered(owner, matcher, self._patterns[matcher], callback))

    def _bar(self, owner: Any, name: str) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def barred(*given: Any, **named: Any) -> Any:
            if self.is_loading:
                raise WorkBegins
            return original(*given, **named)

        setattr(owner, name, barred)


def _after(kind: Any, name: str, note: Callable[..., None]) -> None:
    original = getattr(kind, name)

    def noted(self: Any, *given: Any, **named: Any) -> Any:
        result = original(self, *given, **named)
        note(self, *given, *named.values())
        return result

    setattr(kind, name, noted)
