"""Keeps a rule's outcomes current as the graph changes."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from functools import partial
from typing import Protocol, TypeVar, cast

from passlens.core.graph import Delta, Node
from passlens.core.rewrite.outcome import ACTIONABLE, Outcome, Verdict
from passlens.core.rewrite.passes import Finder
from passlens.core.rewrite.pattern import ANY_NODE, ANY_OP
from passlens.core.rewrite.tracking import Worklist
from passlens.core.rewrite.workspace import Workspace

Found = TypeVar("Found", bound=Outcome | None)


class Matcher(Protocol):
    """What it takes to look for matches node by node."""

    @property
    def root_ops(self) -> frozenset[str]: ...

    def may_end_on(self, node: Node) -> bool: ...

    def attempt(self, space: Workspace, anchor: int) -> Outcome: ...


class LoggingFinder(Finder):
    log: list[int]
    """The anchor of each outcome that comes or goes, for views to follow."""


class RuleFinder(LoggingFinder):
    """Tries each candidate once, and again only when something that the try read has changed."""

    def __init__(
        self, rule: Matcher, space: Workspace, search: Callable[[int], Outcome | None] | None = None
    ) -> None:
        """`search` is a quicker `attempt`, which may give None for no match."""
        self._rule = rule
        self._space = space
        self._attempt = partial(rule.attempt, space)
        self._search = search or self._attempt
        graph = space.graph
        candidates: Iterable[int]
        if rule.root_ops.isdisjoint((ANY_OP, ANY_NODE)):
            candidates = (node for op in rule.root_ops for node in graph.with_op(op))
            for op in rule.root_ops:
                space.listeners_by_op[op].append(self._update)
        else:
            candidates = (node.id for node in graph if rule.may_end_on(node))
            space.listeners.append(self._update)
        self._stale = Worklist(graph, candidates)
        self._pending = Worklist(graph)
        self._found: dict[Verdict, dict[int, Outcome]] = {
            verdict: {} for verdict in (Verdict.MATCHES, Verdict.REFUSED, Verdict.ERROR)
        }
        self._filed: dict[int, Verdict] = {}
        self.log = []
        self.failed: dict[int, Outcome] = {}
        """The errors at places where trying has ended a process, and is not done again."""

    def first(self, settled: Container[int]) -> Outcome | None:
        settled_everything = False
        while True:
            pending = self._pending.first()
            while (stale := self._stale.first()) and (pending is None or stale <= pending):
                if self._try(stale[1], self._search) or pending:
                    pending = self._pending.first()
            if pending is None:
                if settled_everything:
                    return None
                self._space.settle()
                settled_everything = True
            elif pending[1] in settled:
                self._pending.discard(pending[1])
            elif (outcome := self.at(pending[1])).verdict in ACTIONABLE:
                return outcome

    def outcomes(self, verdict: Verdict) -> dict[int, Outcome]:
        while self.work(1000):
            pass
        return self._found[verdict]

    def at(self, anchor: int) -> Outcome:
        outcome = self._found[Verdict.MATCHES].get(anchor)
        if outcome is not None and outcome.revision == self._space.graph.revision:
            return outcome
        return self._try(anchor, self._attempt)

    def revisit(self, anchor: int) -> None:
        self._stale.add(anchor)

    def work(self, nodes: int) -> bool:
        self._space.settle()
        for _ in range(nodes):
            if (stale := self._stale.first()) is None:
                return False
            self._try(stale[1], self._search)
        return True

    def seek(self, nodes: int) -> bool:
        return self._pending.first() is None and self.work(nodes)

    def close(self) -> None:
        """Stop following the graph."""
        space = self._space
        for listeners in (space.listeners, *space.listeners_by_op.values()):
            if self._update in listeners:
                listeners.remove(self._update)
        space.tracker.forget(self._stale)

    def _try(self, anchor: int, search: Callable[[int], Found]) -> Found:
        self._stale.discard(anchor)
        if anchor in self._filed:
            self._forget(anchor)
        if anchor in self.failed:
            search = cast("Callable[[int], Found]", self.failed.__getitem__)
        self._space.visiting[0] = anchor
        outcome = self._space.tracker.track(self._stale, anchor, search)
        if outcome is not None and outcome.verdict in self._found:
            self._found[outcome.verdict][anchor] = outcome
            self._filed[anchor] = outcome.verdict
            self.log.append(anchor)
            if outcome.verdict in ACTIONABLE:
                self._pending.add(anchor)
        return outcome

    def _forget(self, anchor: int) -> None:
        self._pending.discard(anchor)
        del self._found[self._filed.pop(anchor)][anchor]
        self.log.append(anchor)

    def _update(self, delta: Delta) -> None:
        for node in delta.removed:
            if node.id in self._filed:
                self._forget(node.id)
        for node in delta.added:
            if self._rule.may_end_on(node):
                self._stale.add(node.id)
        for _, node in delta.changed:
            if self._rule.may_end_on(node):
                self._stale.add(node.id)
            elif node.id in self._filed:
                self._forget(node.id)
