"""A pattern and a function that says what to do where it fits."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Unpack

from passlens.core.errors import unknown_name
from passlens.core.graph import Delta, Kind, Node
from passlens.core.rewrite.edit import Edit
from passlens.core.rewrite.finding import RuleFinder
from passlens.core.rewrite.functions import require_every_call
from passlens.core.rewrite.matcher import Binding, bindings
from passlens.core.rewrite.outcome import (
    ACTIONABLE,
    Outcome,
    Stop,
    Verdict,
    no_match,
    refuse,
)
from passlens.core.rewrite.outline import Outline, outlines
from passlens.core.rewrite.passes import Finder, Options, Pass, check_parameters, pass_fields
from passlens.core.rewrite.pattern import (
    ANY_NODE,
    ANY_OP,
    OpFamily,
    OpPattern,
    Pattern,
    roles,
    roots,
)
from passlens.core.rewrite.siblings import extensions, twin_before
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

    def also(self, *ends: OpPattern, once: bool = False) -> None:
        """Fit more patterns, each sharing a role with the rest, or else there is no match.

        With `once`, nodes that fit in several ways, because ends are alike, are one match.
        """
        wider = next(extensions(ends, self._binding), None)
        self._take(wider or no_match(f"{self.root.name} lacks the pattern's other ends"))
        if once and (twin := twin_before(ends, self._binding)):
            no_match(f"the match at {twin.name} holds the same nodes")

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
        return RuleFinder(self, space, partial(self.search, space))

    @property
    def root_ops(self) -> frozenset[str]:
        """Not kept, since a dialect that is registered later adds to a family."""
        return self._named_ops.union(*(family.op_names() for family in self._families))

    @cached_property
    def _families(self) -> list[OpFamily]:
        ends = (root for root in roots(self.pattern) if isinstance(root, OpPattern))
        return [end.family for end in ends if end.family is not None]

    @cached_property
    def _named_ops(self) -> frozenset[str]:
        ends = (
            root.spellings if isinstance(root, OpPattern) else [ANY_OP]
            for root in roots(self.pattern)
        )
        return frozenset(op for ops in ends for op in ops)

    @cached_property
    def pattern_ops(self) -> frozenset[str]:
        parts = (part for part in roles(self.pattern) if isinstance(part, OpPattern))
        names = (part.family.op_names() if part.family else part.ops for part in parts)
        return frozenset(op for ops in names for op in ops)

    @cached_property
    def _role_names(self) -> list[str]:
        return [part.role for part in roles(self.pattern) if part.role]

    @cached_property
    def _outlines(self) -> list[Outline]:
        return outlines(self.pattern)

    def may_end_on(self, node: Node) -> bool:
        if node.kind is Kind.FUNCTION:
            return False
        ops = self._named_ops
        if node.full_op in ops or ANY_NODE in ops or (ANY_OP in ops and node.kind is Kind.OP):
            return True
        return bool(self._families) and any(each.includes(node) for each in self._families)

    def attempt(self, space: Workspace, anchor: int) -> Outcome:
        found = self.search(space, anchor, explained=True)
        return found or Outcome(self.name, Verdict.NO_MATCH, anchor)

    def search(self, space: Workspace, anchor: int, explained: bool = False) -> Outcome | None:
        """Try each way in which the pattern fits until the function accepts one.

        Nearly every try is no match, which is None unless the rule's reason is to be `explained`.
        """
        graph = space.graph
        if self._outlines:
            for outline in self._outlines:
                if outline.allows(graph, anchor, space.tracker.reads):
                    break
            else:
                return None
        space = self.sees(space)
        root = NodeView(space, graph[anchor])
        best: Outcome | None = None
        try:
            for binding in bindings(self.pattern, root):
                outcome = self._call(space, root, binding, explained)
                if outcome is None:
                    continue
                if outcome.verdict in ACTIONABLE:
                    return outcome
                if best is None or (best.verdict, outcome.verdict) == _WEAKER_THEN_STRONGER:
                    best = outcome
        except Exception as error:  # from a test in the pattern
            return self._outcome(space, root, Binding(), *self.verdict_of(error))
        return best

    def _call(
        self, space: Workspace, root: NodeView, binding: Binding, explained: bool
    ) -> Outcome | None:
        edit, match = Edit(space, root), Match(root, binding, self._role_names)
        try:
            returned = self.function(match, edit)
            delta = edit.delta() or refuse(_why_unchanged(returned))
            require_every_call(space, root.record, delta)
        except (Exception, SystemExit) as error:
            if not explained and isinstance(error, Stop) and error.verdict is Verdict.NO_MATCH:
                return None
            return self._outcome(space, root, binding, *self.verdict_of(error))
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
