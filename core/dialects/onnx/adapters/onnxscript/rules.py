"""An onnxscript rule, or a set of them, as a pass."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from onnxscript.rewriter import MatchStatus, RewriteRule
from onnxscript.rewriter._pattern_ir import StringConstantPattern

from passlens.core.adapters.sources import written_function
from passlens.core.dialects.onnx.adapters.onnxscript.attempts import Attempt, attempt
from passlens.core.dialects.onnx.adapters.onnxscript.explaining import Diagnosis
from passlens.core.dialects.onnx.adapters.onnxscript.mirror import Mirror
from passlens.core.dialects.onnx.adapters.onnxscript.refusals import refusal_in
from passlens.core.dialects.onnx.adapters.onnxscript.replacement import with_initializers
from passlens.core.graph import Dialect, Kind, Node
from passlens.core.rewrite.explain import Explanation, ForeignRule, Refusal
from passlens.core.rewrite.finding import RuleFinder
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Finder, Phase
from passlens.core.rewrite.pattern import ANY_OP
from passlens.core.rewrite.workspace import Workspace


@dataclass(frozen=True, eq=False)
class ScriptRule(ForeignRule):
    """At each node the first of `rules` that matches wins, as in a `RewriteRuleSet`.

    A `built_in` rule works as it does inside onnxscript's optimiser, which infers shapes.
    """

    rules: tuple[RewriteRule, ...] = field(kw_only=True)
    built_in: bool = field(kw_only=True)

    @classmethod
    def of(
        cls,
        name: str,
        rules: Sequence[RewriteRule],
        *,
        enabled: bool = True,
        built_in: bool = False,
    ) -> ScriptRule:
        function = written_function(replacement_of(rules[0]))
        return cls(
            function,
            name,
            Phase.FRONT,
            formats=(Dialect.ONNX,),
            enabled=enabled,
            rules=tuple(rules),
            built_in=built_in,
        )

    @property
    def doc(self) -> str:
        count = len(set(map(origin_of, self.rules)))
        ops = " or ".join(sorted(self.root_ops)).replace(ANY_OP, "any op")
        what = "An onnxscript rule" if count == 1 else f"A set of {count} onnxscript rules"
        return f"{what} that ends on {ops}."

    @property
    def reach(self) -> int:
        return max(len(rule._target_pattern) for rule in self.rules)

    @cached_property
    def root_ops(self) -> frozenset[str]:
        return frozenset(self._roots)

    @cached_property
    def _roots(self) -> list[str]:
        return [_root_op(rule) for rule in self.rules]

    def may_end_on(self, node: Node) -> bool:
        is_op = node.kind is Kind.OP
        return (is_op and ANY_OP in self.root_ops) or (
            (is_op or node.op == "Constant") and node.full_op in self.root_ops
        )

    def finder(self, space: Workspace) -> Finder:
        return RuleFinder(self, space)

    def attempt(self, space: Workspace, anchor: int) -> Outcome:
        graph, mirror = space.graph, Mirror.of(space)
        if not self.may_end_on(graph[anchor]):
            label = graph[anchor].label
            return Outcome(self.name, Verdict.NO_MATCH, anchor, (anchor,), (label,))
        return self._outcome(mirror, anchor, self._best(mirror, graph[anchor]))

    def explain_at(self, space: Workspace, anchor: int) -> Explanation:
        mirror, node = Mirror.of(space), space.graph[anchor]
        diagnoses = (Diagnosis.of(mirror, tried, anchor) for tried in self._attempts(mirror, node))
        best = max(diagnoses, key=lambda each: each.progress)
        tried = replace(best.tried, reason=best.reason)
        outcome, culprit = self._outcome(mirror, anchor, tried), best.culprit
        if culprit is None and tried.verdict is not Verdict.MATCHES:
            culprit = anchor
        involved = (culprit, *outcome.nodes, *best.nodes)
        nodes = tuple(dict.fromkeys(n for n in involved if n is not None))
        names = tuple(space.graph[each].label for each in nodes)
        reason = outcome.reason or f"it applies at {outcome.names[0]}"
        found = Explanation(
            self.name, tried.verdict, reason, nodes, names, anchor, culprit, best.parts
        )
        if tried.verdict is not Verdict.REFUSED:
            return found
        return replace(found, refusal=self._refusal(mirror, tried, node))

    def _refusal(self, mirror: Mirror, tried: Attempt, anchor: Node) -> Refusal | None:
        rule, match = tried.rule, tried.match
        checks = [part.check_method for part in match.node_bindings]
        checks += [value.check_method for value in match.value_bindings]
        functions = [rule._condition_function, *filter(None, checks)]
        if tried.status is MatchStatus.REPLACEMENT_FAILED:
            functions = [replacement_of(rule)]
        elif tried.status is not MatchStatus.CONDITION_FAILED:
            return None
        return refusal_in(
            lambda: attempt(mirror, rule, anchor, "").match, functions, infers=self.built_in
        )

    def _best(self, mirror: Mirror, anchor: Node) -> Attempt:
        return max(self._attempts(mirror, anchor), key=lambda tried: tried.progress)

    def _attempts(self, mirror: Mirror, anchor: Node) -> list[Attempt]:
        """The one that decides, or else all the failures."""
        mirror.catch_up()
        mirror.infers = self.built_in
        fitting = zip(self.rules, self._roots, strict=True)
        failures = []
        for rule in [r for r, op in fitting if op in (anchor.full_op, ANY_OP)] or self.rules[:1]:
            file = written_function(replacement_of(rule)).__code__.co_filename
            tried = attempt(mirror, rule, anchor, file)
            if tried.verdict in (Verdict.MATCHES, Verdict.ERROR):
                return [tried]
            failures.append(tried)
        return failures

    def _outcome(self, mirror: Mirror, anchor: int, tried: Attempt) -> Outcome:
        graph, reason = mirror.space.graph, tried.reason
        if tried.rule.name and len({rule.name for rule in self.rules}) > 1:
            reason = f"{tried.rule.name}: {reason}" if reason else f"{tried.rule.name} matches"
        nodes = tuple(dict.fromkeys([anchor, *tried.nodes(mirror)]))
        names, roles = tuple(graph[node].label for node in nodes), tried.roles(mirror)
        delta = with_initializers(tried.delta) if tried.delta and self.built_in else tried.delta
        roles = {role: node for role, node in roles.items() if node in nodes}
        return Outcome(
            self.name,
            tried.verdict,
            anchor,
            nodes,
            names,
            roles,
            reason,
            delta,
            graph.revision,
        )


def origin_of(rule: RewriteRule) -> object:
    """What a rule shares with its commuted forms, and with no other."""
    return rule._replacement_pattern


def replacement_of(rule: RewriteRule) -> Callable[..., object]:
    function: Callable[..., object] = rule._replacement_pattern._function
    return function


def _root_op(rule: RewriteRule) -> str:
    root = rule._target_pattern.output_nodes[0]
    if all(isinstance(part, StringConstantPattern) for part in (root.domain, root.op)):
        return f"{root.domain}.{root.op}".removeprefix(".")
    return ANY_OP
