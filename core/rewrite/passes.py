"""What every kind of pass has in common."""

from __future__ import annotations

import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import ClassVar, TypedDict

from passlens.core.errors import unknown_name
from passlens.core.graph import Dialect
from passlens.core.rewrite.outcome import Outcome, Verdict, verdict_of
from passlens.core.rewrite.views import GraphView
from passlens.core.rewrite.workspace import Workspace

_BUILT_IN = re.compile(r"passlens\.core\.(dialects\.\w+\.)?passes\.")


class Phase(StrEnum):
    FRONT = "front"
    INFER = "infer"
    MIDDLE = "middle"
    BACK = "back"


class Options(TypedDict, total=False):
    """What may be said about any pass. See `Pass`."""

    name: str
    phase: str
    after: Sequence[str]
    before: Sequence[str]
    formats: Sequence[str]
    enabled: bool
    condition: Callable[[GraphView], bool | None]
    clean_up: bool
    tolerance: float
    example: str


class Finder(ABC):
    """Keeps one pass's outcomes current on one graph."""

    @abstractmethod
    def first(self, settled: Container[int]) -> Outcome | None:
        """The earliest match or error whose anchor is not settled."""

    @abstractmethod
    def outcomes(self, verdict: Verdict) -> dict[int, Outcome]:
        """All the matches, refusals or errors, by anchor. Do not change the result."""

    @abstractmethod
    def at(self, anchor: int) -> Outcome:
        """The outcome at one node, with a delta that fits the graph as it stands."""

    @abstractmethod
    def revisit(self, anchor: int) -> None:
        """Hear that an anchor has been settled, or is settled no longer."""

    def work(self, nodes: int) -> bool:
        """Look at up to this many nodes, and say whether any are left."""
        return False

    def seek(self, nodes: int) -> bool:
        """Like `work`, but only until there is a first match."""
        return False


@dataclass(frozen=True, eq=False)
class Pass(ABC):
    """A named rewrite and its place in the schedule.

    `after` and `before` name passes or phase markers. `formats` is empty for a pass that suits all.
    `condition` skips the pass by returning something false other than None, or by refusing.
    `clean_up` asks for dead nodes to be removed after it. `tolerance` is the relative error that
    checks allow a pass that approximates on purpose. `example` is a small model in ONNX's text
    syntax on which it fires.
    """

    function: Callable[..., object]
    name: str
    phase: Phase = Phase.MIDDLE
    after: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    formats: tuple[Dialect, ...] = ()
    enabled: bool = True
    condition: Callable[[GraphView], bool | None] | None = None
    clean_up: bool = False
    tolerance: float = 0.0
    example: str = ""
    finite: ClassVar[bool] = False  # whether it is sure to end, so that no run need stop it
    may_narrow: ClassVar[bool] = False  # whether it may store a layer in a coarser float type

    @abstractmethod
    def finder(self, space: Workspace) -> Finder: ...

    @cached_property
    def is_built_in(self) -> bool:
        return bool(_BUILT_IN.match(self.function.__module__ or ""))

    def sees(self, space: Workspace) -> Workspace:
        """What to make this pass's views from. A built-in pass is never shown a hint."""
        return space.without_hints if self.is_built_in else space

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        """The docstring's first paragraph."""
        return " ".join(self.doc.split("\n\n")[0].split())

    @property
    def source_file(self) -> str:
        return self.function.__code__.co_filename

    @property
    def source_line(self) -> int:
        return self.function.__code__.co_firstlineno

    @cached_property
    def pattern_ops(self) -> frozenset[str]:
        """The ops that its pattern names, if it has one."""
        return frozenset()

    @property
    def source(self) -> str:
        """The function's text with its decorator, or nothing if it was typed at a prompt."""
        try:
            lines, start = inspect.findsource(self.function.__code__)
        except OSError:
            return ""
        return "".join(inspect.getblock(lines[start:]))

    def verdict_of(self, error: BaseException) -> tuple[Verdict, str]:
        return verdict_of(error, self.source_file, built_in=self.is_built_in)

    def suits(self, dialect: Dialect) -> bool:
        return not self.formats or dialect in self.formats

    def misfit(self, dialect: Dialect) -> str:
        return f"it is for {' and '.join(self.formats)} models, and this one is {dialect}"

    def obstacle(self, graph: GraphView) -> str:
        """Why the pass does not run on this graph, if it does not."""
        if not self.suits(graph.format):
            return self.misfit(graph.format)
        return "" if self.condition is None else self.unmet_condition(graph)

    def unmet_condition(self, graph: GraphView) -> str:
        try:
            holds = self.condition and self.condition(GraphView(self.sees(graph._space)))
            if holds is not None and not holds:
                return "its condition on the graph does not hold"
        except Exception as error:
            return self.verdict_of(error)[1]
        return ""


def check_parameters(function: Callable[..., object], *names: str) -> None:
    """Fail where the pass is defined, since a bad call would have no line in the user's file."""
    try:
        inspect.signature(function).bind(*names)
    except TypeError:
        raise TypeError(f"{function.__name__} must take ({', '.join(names)})") from None
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        raise TypeError(f"{function.__name__} must be a plain function, with no yield or async")


def pass_fields(function: Callable[..., object], options: Options) -> dict[str, object]:
    """Check a decorator's options, and turn them into the fields of a `Pass`."""
    fields: dict[str, object] = {"name": function.__name__.replace("_", "-"), **options}
    for name in options.keys() - Options.__annotations__.keys():
        raise unknown_name("option", name, Options.__annotations__)
    if "phase" in options:
        fields["phase"] = _member("phase", Phase, options["phase"])
    fields["after"] = _names(options.get("after", ()))
    fields["before"] = _names(options.get("before", ()))
    formats = _names(options.get("formats", ()))
    fields["formats"] = tuple(_member("format", Dialect, name) for name in formats)
    return {"function": function, **fields}


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _member(what: str, choices: type[StrEnum], name: str) -> StrEnum:
    try:
        return choices(name)
    except ValueError:
        raise unknown_name(what, name, choices) from None
