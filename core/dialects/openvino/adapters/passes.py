"""A `MatcherPass` or a `GraphRewrite` as a rule, and a `ModelPass` as a black box."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property, partial

from passlens.core.adapters.black_box import BlackBox
from passlens.core.dialects import definition_of
from passlens.core.dialects.openvino.adapters.deltas import delta_of
from passlens.core.dialects.openvino.adapters.hosted.messages import Change, Described, Tried
from passlens.core.dialects.openvino.adapters.remote import Remote
from passlens.core.errors import PasslensError
from passlens.core.formats import FactLookup
from passlens.core.graph import Delta, Dialect, Graph, Kind, Node
from passlens.core.rewrite.explain import Explanation, Fit, ForeignRule, Part, Refusal
from passlens.core.rewrite.finding import RuleFinder
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder, Pass, Phase
from passlens.core.rewrite.pattern import ANY_NODE
from passlens.core.rewrite.tracking import readers_key
from passlens.core.rewrite.workspace import Workspace

_SWEPT = "this pass has rewritten or made this layer, and OpenVINO sweeps a model once"


def passes_of(remote: Remote) -> list[Pass]:
    found: list[Pass] = []
    for each in remote.described:
        run = partial(_transformed, remote, each.name)
        kind = partial(ModelTool, transform=run) if each.roots is None else partial(MatcherRule)
        found.append(
            kind(
                _transformed,
                each.name,
                Phase.FRONT,
                formats=(Dialect.OPENVINO,),
                enabled=each.enabled,
                described=each,
                remote=remote,
            )
        )
    return found


def _transformed(remote: Remote, name: str, graph: Graph, facts: FactLookup | None) -> Graph:
    if (change := remote.ask(graph, "run", name)) is None:
        return graph
    result = graph.fork()
    result.apply(delta_of(Change(*change), graph, None)[0])
    return result


@dataclass(frozen=True, eq=False)
class _RemotePass(Pass):
    """Its code is in the other process."""

    described: Described = field(kw_only=True, repr=False)
    remote: Remote = field(kw_only=True, repr=False)

    @property
    def doc(self) -> str:
        roots = self.described.roots
        ops = " or ".join(op or "any op" for op in sorted(roots or ()))
        what = "works on the whole model" if roots is None else f"ends on {ops}"
        return self.described.doc or f"An OpenVINO pass that {what}."

    @property
    def source(self) -> str:
        return self.described.source

    @property
    def source_file(self) -> str:
        return self.described.file

    @property
    def source_line(self) -> int:
        return self.described.line


@dataclass(frozen=True, eq=False)
class ModelTool(_RemotePass, BlackBox):
    pass


@dataclass(frozen=True, eq=False)
class MatcherRule(_RemotePass, ForeignRule):
    """Each try runs the callback on a copy of the model."""

    @property
    def reach(self) -> int:
        return self.described.depth

    @cached_property
    def root_ops(self) -> frozenset[str]:
        return _spellings(*(op or ANY_NODE for op in self.described.roots or ()))

    @cached_property
    def pattern_ops(self) -> frozenset[str]:
        return _spellings(*self.described.ops)

    def may_end_on(self, node: Node) -> bool:
        is_layer = node.kind is not Kind.MISSING and node.op != "Sink"
        return node.op in self.root_ops or (is_layer and ANY_NODE in self.root_ops)

    def finder(self, space: Workspace) -> Finder:
        self._sweep(space)
        return RuleFinder(self, space)

    def attempt(self, space: Workspace, anchor: int) -> Outcome:
        return self._outcome(space, anchor, self._try(space, anchor, explained=False))

    def explain_at(self, space: Workspace, anchor: int) -> Explanation:
        tried = self._try(space, anchor, explained=True)
        outcome, culprit = self._outcome(space, anchor, tried), tried.culprit
        if culprit is None and outcome.verdict is not Verdict.MATCHES:
            culprit = anchor
        nodes = tuple(dict.fromkeys(n for n in (culprit, *outcome.nodes) if n is not None))
        return Explanation(
            self.name,
            outcome.verdict,
            outcome.reason or f"it applies at {outcome.names[0]}",
            nodes,
            tuple(space.graph[node].label for node in nodes),
            anchor,
            culprit,
            tuple(Part("", wanted, Fit(fit), *rest) for wanted, fit, *rest in tried.parts),
            refusal=None if tried.refusal is None else Refusal(*tried.refusal, inferred=True),
        )

    def _sweep(self, space: Workspace) -> _Sweep:
        if self not in space.companions:
            space.companions[self] = sweep = _Sweep()
            space.listeners.append(sweep.hear)
        found: _Sweep = space.companions[self]
        return found

    def _try(self, space: Workspace, anchor: int, *, explained: bool) -> Tried:
        if self._sweep(space).has_passed(anchor):
            return Tried(Verdict.NO_MATCH, _SWEPT)
        try:
            return Tried(*self.remote.ask(space.graph, "attempt", self.name, anchor, explained))
        except PasslensError as error:
            return Tried(Verdict.ERROR, str(error))

    def _outcome(self, space: Workspace, anchor: int, tried: Tried) -> Outcome:
        graph, verdict, reason, delta = space.graph, Verdict(tried.verdict), tried.reason, None
        self._note_reads(space, anchor)
        if tried.change is not None:
            try:
                delta, again = delta_of(Change(*tried.change), graph, graph[anchor])
            except PasslensError as error:
                verdict, reason = Verdict.ERROR, str(error)
            else:
                self._sweep(space).offer(anchor, delta, again)
                space.tracker.reads.update(node for node in delta.touched if node in graph)
        nodes = tuple(dict.fromkeys([anchor, *tried.nodes]))
        names = tuple(graph[node].label for node in nodes)
        return Outcome(self.name, verdict, anchor, nodes, names, {}, reason, delta, graph.revision)

    def _note_reads(self, space: Workspace, anchor: int) -> None:
        """What a callback reads is not seen: take it for the pattern and the layers next to it."""
        graph, level = space.graph, {anchor}
        space.tracker.reads.update(graph.successors(anchor))
        for _ in range(self.reach + 2):
            space.tracker.reads.update(level, map(readers_key, level))
            level = {source for node in level for source in graph.predecessors(node)}


class _Sweep:
    """The nodes that a pass has rewritten or made, which OpenVINO would not show it again."""

    def __init__(self) -> None:
        self._offered: dict[Hashable, tuple[int, list[bool]]] = {}
        self._taken: list[tuple[Hashable, set[int]]] = []

    def has_passed(self, node: int) -> bool:
        return any(node in nodes for _, nodes in self._taken)

    def offer(self, anchor: int, delta: Delta, again: set[int]) -> None:
        self._offered[_outline(delta)] = anchor, [node.id in again for node in delta.added]

    def hear(self, delta: Delta) -> None:
        if self._taken and self._taken[-1][0] == _outline(delta.inverse()):
            self._taken.pop()
        elif (outline := _outline(delta)) in self._offered:
            anchor, again = self._offered[outline]
            made = (node.id for node, asked in zip(delta.added, again, strict=True) if not asked)
            self._taken.append((outline, {anchor, *made}))


def _outline(delta: Delta) -> Hashable:
    """The same for a delta that is made anew, with other ids for its new nodes."""
    sides = delta.removed, delta.added, *delta.changed
    nodes = tuple(tuple((n.op, n.name, repr(n.attrs)) for n in side) for side in sides)
    return nodes, delta.removed_edges


def _spellings(*ops: str) -> frozenset[str]:
    return frozenset({*ops, *definition_of(Dialect.OPENVINO).conventions.synonyms(*ops)})
