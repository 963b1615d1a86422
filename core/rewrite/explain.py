"""Why a rule does, or does not, fire around a node."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import islice
from pathlib import PurePath

from passlens.core.graph import Kind, Node
from passlens.core.rewrite.matcher import Binding, Misfit, closest
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder, Pass
from passlens.core.rewrite.pattern import (
    Choice,
    OpPattern,
    Pattern,
    PortPattern,
    ValuePattern,
    parts,
    roots,
)
from passlens.core.rewrite.rule import Rule
from passlens.core.rewrite.views import NodeView
from passlens.core.rewrite.workspace import Workspace

_MOST_ANCHORS = 400
_MOST_CANDIDATES = 2000


class Fit(StrEnum):
    FITS = "fits"
    MISFIT = "misfit"  # the first role that failed
    UNMATCHED = "unmatched"


@dataclass(frozen=True, slots=True)
class Part:
    """One role of a drawn pattern. `inputs` pairs each port with the index of the part on it.

    `absent` names the optional ops that could have followed this part, and are not there.
    `alternatives` are ops that could stand in its place. `detail` is what else it asks for.
    """

    role: str
    wanted: str
    fit: Fit
    node: int | None
    inputs: tuple[tuple[int, int], ...]
    either_order: bool = False
    optional: bool = False
    absent: tuple[str, ...] = ()
    alternatives: tuple[str, ...] = ()
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Refusal:
    """Where another library's rule turned a match down.

    `seen` has the role, name and type of each tensor that `function` was given. The types are
    those that the model states, unless `inferred`.
    """

    file: str
    line: int
    function: str
    code: str
    seen: tuple[tuple[str, str, str], ...]
    inferred: bool

    @property
    def place(self) -> str:
        return f"{self.function}, at {PurePath(self.file).name}:{self.line}"

    @property
    def caption(self) -> str:
        return f"It saw these {'inferred' if self.inferred else 'stated'} shapes"

    def __str__(self) -> str:
        lines = [f"Refused in {self.place}", *(f"    {line}" for line in self.code.splitlines())]
        seen = [f"    {role} = {name}: {kind}" for role, name, kind in self.seen]
        return "\n".join([*lines, f"{self.caption}:", *seen] if seen else lines)


@dataclass(frozen=True, slots=True)
class Explanation:
    """`nodes` are those involved, starting with `culprit`, the first that did not fit, if any.

    `parts` is the pattern, root first. `step` is the number of the step that ended a match here.
    """

    pass_name: str
    verdict: Verdict
    reason: str
    nodes: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    anchor: int | None = None
    culprit: int | None = None
    parts: tuple[Part, ...] = ()
    step: int | None = None
    refusal: Refusal | None = None

    def __str__(self) -> str:
        return f"{self.pass_name}: {self.verdict}: {self.reason}"


class ForeignRule(Pass):
    """A rule that another library matches, and which gives that library's reasons."""

    @property
    @abstractmethod
    def reach(self) -> int:
        """How far upstream of its anchor a match may begin."""

    @abstractmethod
    def may_end_on(self, node: Node) -> bool: ...

    @abstractmethod
    def explain_at(self, space: Workspace, anchor: int) -> Explanation: ...


class ExplainingFinder(Finder):
    """Gives the explanations itself, since the pattern is in another process."""

    @abstractmethod
    def explain(self, node: int) -> Explanation: ...

    @abstractmethod
    def near_misses(self, limit: int) -> list[Explanation]: ...


def explain(each: Pass, finder: Finder, space: Workspace, node: int) -> Explanation:
    """`node` may be any node of the would-be match."""
    if isinstance(finder, ExplainingFinder):
        return finder.explain(node)
    for verdict in (Verdict.MATCHES, Verdict.ERROR, Verdict.REFUSED):
        outcomes = finder.outcomes(verdict)
        around = (outcome for outcome in outcomes.values() if node in outcome.nodes)
        if outcome := outcomes.get(node) or min(around, key=lambda o: o.anchor, default=None):
            return _from_outcome(each, space, outcome)
    label = space.graph[node].label
    nothing = f"{each.name} makes no edit at {label}"
    if isinstance(each, ForeignRule):
        ends = (n for n in _downstream(each.reach, space, node) if each.may_end_on(space.graph[n]))
        tries = (each.explain_at(space, anchor) for anchor in ends)
        misses = [t for t in tries if t.verdict is Verdict.NO_MATCH and node in t.nodes]
        if misses:
            return max(misses, key=_fitting_parts)
        if space.graph[node].kind is Kind.OP:
            return each.explain_at(space, node)
    if isinstance(each, Rule):
        anchors = _downstream(_depth(each.pattern, {}), space, node)
        fits = [(anchor, _closest(each, space, anchor)) for anchor in anchors]
        for anchor, fit in sorted(
            fits, key=lambda item: _relevance(item[1], item[0], node), reverse=True
        ):
            if fit.misfits or node == anchor or _involves(fit, node):
                found = _from_fit(each, space, anchor, fit)
                if found.verdict is Verdict.NO_MATCH:
                    return found
    return Explanation(each.name, Verdict.NO_MATCH, nothing, (node,), (label,))


def near_misses(each: Pass, finder: Finder, space: Workspace, limit: int) -> list[Explanation]:
    """The places where most of the pattern fits, nearest first."""
    if isinstance(finder, ExplainingFinder):
        return finder.near_misses(limit)
    if not isinstance(each, Rule | ForeignRule):
        return []
    graph = space.graph
    matched = {node for match in finder.outcomes(Verdict.MATCHES).values() for node in match.nodes}
    unmatched = (node.id for node in graph if each.may_end_on(node) and node.id not in matched)
    candidates = islice(unmatched, _MOST_CANDIDATES)
    if isinstance(each, ForeignRule):
        tries = (each.explain_at(space, node.id) for node in graph.in_order(candidates))
        misses = (miss for miss in tries if miss.verdict is Verdict.NO_MATCH)
        return sorted(misses, key=_fitting_parts, reverse=True)[:limit]
    fits = [(anchor, _closest(each, space, anchor)) for anchor in candidates]
    near = [(anchor, fit) for anchor, fit in fits if fit.misfits]
    near.sort(key=lambda item: (-item[1].score, graph[item[0]].place))
    found = (_from_fit(each, space, anchor, fit) for anchor, fit in near)
    return list(islice((miss for miss in found if miss.verdict is Verdict.NO_MATCH), limit))


def _fitting_parts(miss: Explanation) -> tuple[int, int]:
    return sum(part.fit is Fit.FITS for part in miss.parts), len(miss.nodes)


def _closest(rule: Rule, space: Workspace, anchor: int) -> Binding:
    space.visiting[0] = anchor
    view = NodeView(rule.sees(space), space.graph[anchor])
    try:
        return closest(rule.pattern, view)
    except Exception as error:  # a test that counts on the rest of the pattern having matched
        reason = rule.verdict_of(error)[1]
        return Binding().with_misfit(next(roots(rule.pattern)), view, reason)


def _downstream(depth: int, space: Workspace, node: int) -> list[int]:
    """The nodes that a match holding this one could end on, nearest first."""
    found, frontier = {node: None}, [node]
    for _ in range(depth):
        readers = (reader for each in frontier for reader in space.graph.successors(each))
        fresh = dict.fromkeys(islice((r for r in readers if r not in found), _MOST_ANCHORS))
        frontier = sorted(fresh)[: _MOST_ANCHORS - len(found)]
        found.update(dict.fromkeys(frontier))
    return list(found)


def _depth(pattern: Pattern, seen: dict[int, int]) -> int:
    if id(pattern) not in seen:
        below = max((_depth(part, seen) for part in parts(pattern)), default=0)
        seen[id(pattern)] = below + isinstance(pattern, OpPattern | ValuePattern)
    return seen[id(pattern)]


def _involves(fit: Binding, node: int) -> bool:
    return node in _nodes(fit)


def _relevance(fit: Binding, anchor: int, node: int) -> tuple[bool, bool, float]:
    """A fit that ends on the wrong op counts only if plenty else fits and nothing else fails."""
    ends_well = not fit.misfits or fit.misfits[0].node.id != anchor or _accepted(fit.misfits[0])
    convincing = len(fit.misfits) == 1 and fit.score > 2
    return ends_well or convincing, _involves(fit, node), fit.score


def _accepted(misfit: Misfit) -> bool:
    return isinstance(misfit.part, OpPattern) and misfit.part.accepts(misfit.node)


def _nodes(fit: Binding) -> dict[int, str]:
    views = [misfit.node for misfit in fit.misfits[:1]]
    for part, found in fit.bound.values():
        if isinstance(part, OpPattern) or part.constant:
            views.append(found.producer)
    return {view.id: view.name for view in views}


def _from_outcome(each: Pass, space: Workspace, outcome: Outcome) -> Explanation:
    if isinstance(each, ForeignRule):
        return each.explain_at(space, outcome.anchor)
    drawn: tuple[Part, ...] = ()
    if isinstance(each, Rule):
        drawn = _draw(each.pattern, _closest(each, space, outcome.anchor))
    reason = outcome.reason or f"it applies at {outcome.names[0]}"
    return Explanation(
        each.name,
        outcome.verdict,
        reason,
        outcome.nodes,
        outcome.names,
        outcome.anchor,
        None,
        drawn,
    )


def _from_fit(rule: Rule, space: Workspace, anchor: int, fit: Binding) -> Explanation:
    # The verdict is always the matcher's own. The lenient fit only says where it stopped.
    outcome = rule.attempt(space, anchor)
    if outcome.verdict is not Verdict.NO_MATCH or outcome.reason or not fit.misfits:
        return _from_outcome(rule, space, outcome)
    first, nodes = fit.misfits[0], _nodes(fit)
    ids, names, drawn = tuple(nodes), tuple(nodes.values()), _draw(rule.pattern, fit)
    return Explanation(
        rule.name, Verdict.NO_MATCH, first.reason, ids, names, anchor, first.node.id, drawn
    )


def _draw(pattern: Pattern, fit: Binding) -> tuple[Part, ...]:
    """List the parts. Of alternatives, only the one that the fit went through is drawn."""
    reached = {*fit.bound, *(misfit.part.key for misfit in fit.misfits)}
    bound_parts = {part for part, _ in fit.bound.values()}
    failed = fit.misfits[0] if fit.misfits else None
    optional: set[Hashable] = set()
    absent: dict[Hashable, dict[str, None]] = {}

    def resolve(part: Pattern) -> OpPattern | ValuePattern:
        if isinstance(part, PortPattern):
            return part.node
        if isinstance(part, Choice):
            options = [resolve(option) for option in part.options]
            used = [option for option in options if option.key in reached] or options[:1]
            # Alternatives may share a role, so the very part that was bound comes first.
            taken = max(used, key=lambda option: (option in bound_parts, _depth(option, {})))
            if part.optional and taken is options[0]:
                optional.add(taken.key)
            elif part.optional:
                absent.setdefault(taken.key, {})[options[0].wanted] = None
            return taken
        return part

    queue = [resolve(pattern)]
    index: dict[Hashable, int] = {queue[0].key: 0}
    drawn = []
    for part in queue:
        inputs = []
        for port, inner in enumerate(part.inputs if isinstance(part, OpPattern) else ()):
            if inner is not None:
                source = resolve(inner)
                if index.setdefault(source.key, len(queue)) == len(queue):
                    queue.append(source)
                inputs.append((port, index[source.key]))
        bound = fit.bound.get(part.key)
        state, node = Fit.UNMATCHED, None
        if failed is not None and failed.part.key == part.key:
            state, node = Fit.MISFIT, failed.node.id
        elif bound is not None and all(misfit.part.key != part.key for misfit in fit.misfits):
            state, node = Fit.FITS, bound[1].producer.id
        swaps = isinstance(part, OpPattern) and part.either_order
        drawn.append(Part(part.role, part.wanted, state, node, tuple(inputs), swaps))
    return tuple(
        replace(each, optional=part.key in optional, absent=tuple(absent.get(part.key, ())))
        for each, part in zip(drawn, queue, strict=True)
    )
