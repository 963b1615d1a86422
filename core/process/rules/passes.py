"""The parent's stand-ins for the passes of a file. Their finders ask the child."""

from __future__ import annotations

from collections.abc import Collection, Container
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

from passlens.core.adapters.black_box import BlackBox
from passlens.core.errors import PasslensError
from passlens.core.graph import Graph
from passlens.core.process.rules.host import HaltedError, Host, Request
from passlens.core.process.rules.link import Link
from passlens.core.process.rules.messages import OpDescription, PassDescription
from passlens.core.process.rules.ops import HostedKernel, HostedShapeFunction, elsewhere, own_shapes
from passlens.core.process.rules.replica import LISTED
from passlens.core.rewrite import GraphView
from passlens.core.rewrite.explain import ExplainingFinder, Explanation
from passlens.core.rewrite.finding import LoggingFinder
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder, Pass
from passlens.core.rewrite.workspace import Workspace


def stand_in(host: Host, thing: PassDescription | OpDescription) -> object:
    if isinstance(thing, OpDescription):
        return (HostedKernel if thing.is_kernel else HostedShapeFunction)(
            thing.op, elsewhere, host=host
        )
    fields: dict[str, Any] = {"function": elsewhere, "host": host, "described": thing}
    fields |= {**thing.options, "condition": elsewhere if thing.has_condition else None}
    if thing.is_black_box:
        return HostedTool(transform=thing.program or elsewhere, **fields)  # type: ignore[arg-type]
    return HostedPass(**fields)


@dataclass(frozen=True, eq=False)
class HostedPass(Pass):
    host: Host = field(kw_only=True, repr=False)
    described: PassDescription = field(kw_only=True, repr=False)

    @property
    def doc(self) -> str:
        return self.described.doc

    @property
    def source(self) -> str:
        return self.described.source

    @property
    def source_file(self) -> str:
        return self.described.source_file

    @property
    def source_line(self) -> int:
        return self.described.source_line

    @cached_property
    def pattern_ops(self) -> frozenset[str]:
        return self.described.pattern_ops

    def finder(self, space: Workspace) -> Finder:
        return HostedFinder(self.name, Link.of(self.host, space), space)

    def unmet_condition(self, graph: GraphView) -> str:
        """A halted pass gets its turn, which is an error step."""
        with suppress(HaltedError):
            return Link.of(self.host, graph._space).obstacle(self.name)
        return ""


@dataclass(frozen=True, eq=False)
class HostedTool(HostedPass, BlackBox):
    """A program needs nothing of the file that names it, so the parent starts that itself."""

    def run(self, space: Workspace) -> Graph | Outcome:
        if self.described.program is not None:
            return BlackBox.run(self, space)
        message = "transform", self.name, space.graph, own_shapes(self.host, space.custom)
        request = Request(self.name, lambda _: message, lambda _: None, shapes=space.custom)
        try:
            result: Graph | Outcome = self.host.ask(request)
        except PasslensError as error:
            return self.failure(space.graph, str(error))
        return result


class HostedFinder(LoggingFinder, ExplainingFinder):
    """Mirrors the outcomes of a finder in the child. Once that is halted, it has only errors."""

    def __init__(self, name: str, link: Link, space: Workspace) -> None:
        self._name, self._link, self._space = name, link, space
        self._found: dict[Verdict, dict[int, Outcome]] = {verdict: {} for verdict in LISTED}
        self._replica, self._read = -1, 0
        self._mirrored: tuple[int, int] | None = None
        self.log = []

    def first(self, settled: Container[int]) -> Outcome | None:
        try:
            return self._link.first(self._name, frozenset(cast(Collection[int], settled)))
        except HaltedError:
            errors = self._link.failures(self._name).values()
            return next((error for error in errors if error.anchor not in settled), None)

    def outcomes(self, verdict: Verdict) -> dict[int, Outcome]:
        link, now = self._link, self._space.graph.revision
        if link.is_halted(self._name) or self._mirrored != (link.key, now):
            try:
                self._mirror()
                self._mirrored = link.key, now
            except HaltedError:
                self._replica, self._mirrored = -1, None
                self._replace_all(list(link.failures(self._name).values()))
        return self._found[verdict]

    def at(self, anchor: int) -> Outcome:
        try:
            outcome: Outcome = self._link.ask("at", self._name, anchor)
        except HaltedError as halt:
            skipped = Outcome(self._name, Verdict.SKIPPED, anchor, reason=str(halt))
            return self._link.failures(self._name).get(anchor, skipped)
        return outcome

    def revisit(self, anchor: int) -> None:
        self._mirrored = None
        self._link.revisit(self._name, anchor)

    def work(self, nodes: int) -> bool:
        return self._slice("work", nodes)

    def seek(self, nodes: int) -> bool:
        return self._slice("seek", nodes)

    def explain(self, node: int) -> Explanation:
        try:
            found: Explanation = self._link.ask("explain", self._name, node)
        except HaltedError as halt:
            label = self._space.graph[node].label
            return Explanation(self._name, Verdict.ERROR, str(halt), (node,), (label,))
        return found

    def near_misses(self, limit: int) -> list[Explanation]:
        with suppress(HaltedError):
            return list(self._link.ask("near_misses", self._name, limit))
        return []

    def _slice(self, method: str, nodes: int) -> bool:
        with suppress(HaltedError):
            return bool(self._link.ask(method, self._name, nodes))
        return False

    def _mirror(self) -> None:
        link = self._link
        since = self._read if self._replica == link.key else 0
        read, anchors, outcomes = link.ask("outcomes", self._name, since)
        if since and self._replica != link.key:  # the child was replaced meanwhile
            self._mirror()
            return
        self._replica, self._read = link.key, read or 0
        if since:
            self._replace(anchors, outcomes)
        else:
            self._replace_all(outcomes)

    def _replace_all(self, outcomes: list[Outcome]) -> None:
        if outcomes != [each for found in self._found.values() for each in found.values()]:
            self._replace([anchor for found in self._found.values() for anchor in found], outcomes)

    def _replace(self, anchors: list[int], outcomes: list[Outcome]) -> None:
        for anchor in anchors:
            for found in self._found.values():
                found.pop(anchor, None)
        for outcome in outcomes:
            self._found[outcome.verdict][outcome.anchor] = outcome
        self.log += dict.fromkeys([*anchors, *(outcome.anchor for outcome in outcomes)])
