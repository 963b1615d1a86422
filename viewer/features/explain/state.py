"""Costly answers, worked out when they are first shown and kept until they go stale."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from passlens.core.debugger import Debugger, Lineage, internals
from passlens.core.errors import UsageError
from passlens.core.graph import Graph, Kind, Value
from passlens.core.rewrite.explain import Explanation, Fit
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.viewer.session.view import Mode

if TYPE_CHECKING:
    from passlens.viewer.session.session import Session


@dataclass(frozen=True, slots=True)
class Misses:
    refusals: list[Outcome]
    nearest: list[Explanation]


class Answers:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._parts = internals(debugger)
        self._moment: tuple[object, ...] = ()
        self._explanations: dict[tuple[str, int], Explanation] = {}
        self._lineages: dict[int, Lineage | None] = {}
        self._misses: dict[str, Misses] = {}
        self._readers: dict[Value, list[int]] = {}

    def explain(self, pass_name: str, node: int) -> Explanation:
        self._drop_stale()
        if (pass_name, node) not in self._explanations:
            self._explanations[pass_name, node] = self._debugger.explain(pass_name, node)
        return self._explanations[pass_name, node]

    def lineage(self, node: int) -> Lineage | None:
        """None for a node that no step in force has made yet."""
        self._drop_stale()
        if node not in self._lineages:
            try:
                self._lineages[node] = self._debugger.lineage(node)
            except UsageError:
                self._lineages[node] = None
        return self._lineages[node]

    def misses(self, pass_name: str) -> Misses:
        self._drop_stale()
        if pass_name not in self._misses:
            refusals = self._debugger.outcomes(pass_name, Verdict.REFUSED)
            self._misses[pass_name] = Misses(refusals, self._debugger.near_misses(pass_name))
        return self._misses[pass_name]

    def readers(self, value: Value) -> list[int]:
        self._drop_stale()
        if value not in self._readers:
            edges = self._debugger.graph.out_edges(value.node)
            self._readers[value] = list(dict.fromkeys(e.target for e in edges if e.value == value))
        return self._readers[value]

    def _drop_stale(self) -> None:
        moment = (
            self._parts.history.last,
            self._debugger.pipeline,
            self._parts.facts,
        )
        if list(map(id, moment)) != list(map(id, self._moment)):
            self._moment = moment
            self._explanations, self._lineages, self._misses, self._readers = {}, {}, {}, {}


def marks_of(graph: Graph, why: Explanation) -> dict[int, str]:
    """Tag the nodes that fit, and the first that does not."""

    def has_box(node: int | None) -> bool:
        return node is not None and node in graph and graph[node].kind is not Kind.CONSTANT

    marks = {part.node: part.fit.value for part in why.parts if part.fit is Fit.FITS}
    failed = next((at for at, part in enumerate(why.parts) if part.fit is Fit.MISFIT), None)
    # A constant is drawn inside all its readers, and only the one in the pattern is to blame.
    readers = [part.node for part in why.parts if any(at == failed for _, at in part.inputs)]
    if why.culprit is not None:
        blamed = next(filter(has_box, [why.culprit, *readers]), why.anchor)
        marks[blamed] = Fit.MISFIT.value
    elif why.verdict in (Verdict.REFUSED, Verdict.ERROR):
        marks[why.anchor] = why.verdict.value
    return {node: mark for node, mark in marks.items() if node is not None and has_box(node)}


def is_asking(session: Session) -> bool:
    """Whether a pass is being held against a node."""
    node, is_explaining = session.view.inspected, session.view.is_in(Mode.EXPLAINING)
    if not is_explaining or node is None or session.running or not session.pass_name:
        return False
    return node in session.graph or session.state(Answers).lineage(node) is not None


def explanation_of(session: Session) -> Explanation | None:
    name, node = session.pass_name, session.view.inspected
    if not is_asking(session) or name is None or node is None or session.listing is None:
        return None
    return session.state(Answers).explain(name, node)
