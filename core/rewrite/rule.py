"""A pattern and a function that says what to do where it fits."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, Unpack

from passlens.core.errors import unknown_name
from passlens.core.graph import Delta, Kind, Node
from passlens.core.rewrite.edit import Edit
from passlens.core.rewrite.matcher import Binding, bindings
from passlens.core.rewrite.outcome import Outcome, Verdict, no_match, refuse, verdict_of
from passlens.core.rewrite.passes import Finder, Options, Pass, check_parameters, pass_fields
from passlens.core.rewrite.pattern import ANY_NODE, ANY_OP, OpPattern, Pattern, roles, roots
from passlens.core.rewrite.siblings import extensions
from passlens.core.rewrite.tracking import Worklist
from passlens.core.rewrite.views import GraphView, NodeView, ValueView
from passlens.core.rewrite.workspace import Workspace


class Match:
    """Gives each role by name: a node for `op`, a tensor for `value` and `const`.

    A role in an optional or alternative part that was not used is None.
    `root` is the node that the pattern ends on.
    """

    def __init__(self, root: NodeView, binding: Binding, role_names: Iterable[str]) -> None:
        self.root = root
        self._found_later: dict[str, NodeView] = {}
        self._roles: dict[str, Any] = dict.fromkeys(role_names)
        self._take(binding)

    def also(self, *ends: OpPattern) -> None:
        """Fit more patterns, each sharing a role with the rest, or else there is no match."""
        wider = next(extensions(ends, self._binding), None)
        self._take(wider or no_match(f"{self.root.name} lacks the pattern's other ends"))

    def _take(self, binding: Binding) -> None:
        self._binding = binding
        for part, found in binding.bound.values():
            if part.role:
                self._roles[part.role] = found.producer if isinstance(part, OpPattern) else found

    @property
    def graph(self) -> GraphView:
        return self.root.graph

    def bind(self, role: str, node: NodeView) -> None:
        """Give a role to a node that the rule found for itself, so that the page shows it."""
        self._roles[role] = self._found_later[role] = node

    def __getitem__(self, role: str) -> Any:
        if role not in self._roles:
            raise unknown_name("role", role, self._roles)
        return self._roles[role]

    def __getattr__(self, role: str) -> Any:
        if role.startswith("__"):
            raise AttributeError(role)
        return self[role]


@dataclass(frozen=True, eq=False)
class Rule(Pass):
    pattern: Pattern = field(kw_only=True)

    def finder(self, space: Workspace) -> Finder:
        return RuleFinder(self, space)

    @cached_property
    def root_ops(self) -> frozenset[str]:
        ends = (
            root.ops if isinstance(root, OpPattern) else [ANY_OP] for root in roots(self.pattern)
        )
        return frozenset(op for ops in ends for op in ops)

    @cached_property
    def _role_names(self) -> list[str]:
        return [part.role for part in roles(self.pattern) if part.role]

    def may_end_on(self, node: Node) -> bool:
        ops = self.root_ops
        return node.full_op in ops or ANY_NODE in ops or (ANY_OP in ops and node.kind is Kind.OP)

    def attempt(self, space: Workspace, anchor: int) -> Outcome:
        """Try each way in which the pattern fits until the function accepts one."""
        root = NodeView(space, space.graph[anchor])
        best: Outcome | None = None
        try:
            for binding in bindings(self.pattern, root):
                outcome = self._call(space, root, binding)
                if outcome.verdict in (Verdict.MATCHES, Verdict.ERROR):
                    return outcome
                if best is None or (best.verdict, outcome.verdict) == _WEAKER_THEN_STRONGER:
                    best = outcome
        except Exception as error:  # from a test in the pattern
            return self._outcome(space, root, Binding(), *verdict_of(error, self.source_file))
        return best or Outcome(self.name, Verdict.NO_MATCH, anchor)

    def _call(self, space: Workspace, root: NodeView, binding: Binding) -> Outcome:
        edit, match = Edit(space, root), Match(root, binding, self._role_names)
        try:
            returned = self.function(match, edit)
            delta = edit.delta() or refuse(_why_unchanged(returned))
        except (Exception, SystemExit) as error:
            return self._outcome(space, root, binding, *verdict_of(error, self.source_file))
        binding = match._binding
        for role, node in match._found_later.items():
            binding = binding.with_part(OpPattern(role, (node.op,)), node.output)
        for node in edit.rewired.values():
            binding = binding.with_part(OpPattern("", (node.op,)), node.output)
        return self._outcome(space, root, binding, Verdict.MATCHES, "", delta)

    def _outcome(
        self,
        space: Workspace,
        root: NodeView,
        binding: Binding,
        verdict: Verdict,
        reason: str,
        delta: Delta | None = None,
    ) -> Outcome:
        nodes, named = {root.id: root.name}, {}
        for part, found in binding.bound.values():
            node = found.producer
            if isinstance(part, OpPattern) or part.constant:
                nodes[node.id] = node.name
            if part.role:
                named[part.role] = node.id
        ids, names, revision = tuple(nodes), tuple(nodes.values()), space.graph.revision
        return Outcome(self.name, verdict, root.id, ids, names, named, reason, delta, revision)


_WEAKER_THEN_STRONGER = Verdict.NO_MATCH, Verdict.REFUSED


def _why_unchanged(returned: object) -> str:
    if isinstance(returned, NodeView | ValueView):
        return f"the rule returns {returned}, which does nothing; pass it to edit.replace_uses"
    return "the rule would change nothing"


def _check_roles(pattern: Pattern) -> None:
    """`m.root`, `m.graph` and `m.bind` would silently hide a role of the same name."""
    for part in roles(pattern):
        is_root = part is pattern and isinstance(part, OpPattern)
        if part.role in ("graph", "bind", "also") or (part.role == "root" and not is_root):
            raise TypeError(f"m.{part.role} is taken, so give that role another name")


def rule(
    pattern: Pattern, **options: Unpack[Options]
) -> Callable[[Callable[[Match, Edit], None]], Rule]:
    """Make a pass from a function. Its name, with hyphens, and its docstring are what users see."""
    if not isinstance(pattern, Pattern):
        raise TypeError('@rule needs a pattern, as in @rule(op("Relu"))')
    _check_roles(pattern)

    def build(function: Callable[[Match, Edit], None]) -> Rule:
        check_parameters(function, "m", "edit")
        fields: dict[str, Any] = pass_fields(function, options)
        return Rule(pattern=pattern, **fields)

    return build


class Matcher(Protocol):
    """What it takes to look for matches node by node."""

    @property
    def root_ops(self) -> frozenset[str]: ...

    def may_end_on(self, node: Node) -> bool: ...

    def attempt(self, space: Workspace, anchor: int) -> Outcome: ...


class RuleFinder(Finder):
    """Tries each candidate once, and again only when something that the try read has changed."""

    def __init__(self, rule: Matcher, space: Workspace) -> None:
        self._rule = rule
        self._space = space
        graph = space.graph
        candidates: Iterable[int]
        if rule.root_ops.isdisjoint((ANY_OP, ANY_NODE)):
            candidates = (node for op in rule.root_ops for node in graph.with_op(op))
        else:
            candidates = (node.id for node in graph if rule.may_end_on(node))
        self._stale = Worklist(graph, candidates)
        self._pending = Worklist(graph)
        self._found: dict[Verdict, dict[int, Outcome]] = {
            verdict: {} for verdict in (Verdict.MATCHES, Verdict.REFUSED, Verdict.ERROR)
        }
        space.listeners.append(self._update)

    def first(self, settled: Container[int]) -> Outcome | None:
        settled_everything = False
        while True:
            stale, pending = self._stale.first(), self._pending.first()
            if stale is not None and (pending is None or stale <= pending):
                self._try(stale[1])
            elif pending is None:
                if settled_everything:
                    return None
                self._space.settle()
                settled_everything = True
            elif pending[1] in settled:
                self._pending.discard(pending[1])
            elif (outcome := self.at(pending[1])).verdict in (Verdict.MATCHES, Verdict.ERROR):
                return outcome

    def outcomes(self, verdict: Verdict) -> dict[int, Outcome]:
        while self.work(1000):
            pass
        return self._found[verdict]

    def at(self, anchor: int) -> Outcome:
        outcome = self._found[Verdict.MATCHES].get(anchor)
        if outcome is not None and outcome.revision == self._space.graph.revision:
            return outcome
        return self._try(anchor)

    def revisit(self, anchor: int) -> None:
        self._stale.add(anchor)

    def work(self, nodes: int) -> bool:
        self._space.settle()
        for _ in range(nodes):
            if (stale := self._stale.first()) is None:
                return False
            self._try(stale[1])
        return True

    def seek(self, nodes: int) -> bool:
        return self._pending.first() is None and self.work(nodes)

    def _try(self, anchor: int) -> Outcome:
        self._stale.discard(anchor)
        self._forget(anchor)
        space = self._space
        outcome = space.tracker.track(self._stale, anchor, lambda a: self._rule.attempt(space, a))
        if outcome.verdict in self._found:
            self._found[outcome.verdict][anchor] = outcome
        if outcome.verdict in (Verdict.MATCHES, Verdict.ERROR):
            self._pending.add(anchor)
        return outcome

    def _forget(self, anchor: int) -> None:
        self._pending.discard(anchor)
        for outcomes in self._found.values():
            outcomes.pop(anchor, None)

    def _update(self, delta: Delta) -> None:
        for node in delta.removed:
            self._forget(node.id)
        for node in (*delta.added, *(after for _, after in delta.changed)):
            if self._rule.may_end_on(node):
                self._stale.add(node.id)
