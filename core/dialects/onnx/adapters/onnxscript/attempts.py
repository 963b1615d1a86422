"""One try of an onnxscript rule at one node, and what onnxscript says about it."""

from __future__ import annotations

from dataclasses import dataclass

import onnx_ir as ir
from onnxscript.rewriter import MatchingTracer, MatchResult, MatchStatus, RewriteRule
from onnxscript.rewriter._pattern_ir import Constant

from passlens.core.dialects.onnx.adapters.onnxscript.mirror import Mirror, MirroredValue
from passlens.core.dialects.onnx.adapters.onnxscript.replacement import delta_of
from passlens.core.errors import one_line
from passlens.core.graph import Delta, Kind, Node
from passlens.core.rewrite.outcome import Verdict, verdict_of
from passlens.core.rewrite.workspace import ALL_NODES

_SILENT = {
    MatchStatus.NO_MATCH: "the pattern does not fit",
    MatchStatus.CONDITION_FAILED: "the rule's condition does not hold",
    MatchStatus.REPLACEMENT_FAILED: "the rule's replacement function declined",
}


@dataclass(frozen=True)
class Attempt:
    rule: RewriteRule
    match: MatchResult
    verdict: Verdict
    reason: str = ""
    delta: Delta | None = None
    status: MatchStatus | None = None

    @property
    def progress(self) -> tuple[bool, int]:
        """A sort key: how far it got."""
        return self.verdict is not Verdict.NO_MATCH, len(self.match.nodes)

    def roles(self, mirror: Mirror) -> dict[str, int]:
        bound = self.match.bindings.items()
        found = ((name, node_of(mirror, thing)) for name, thing in bound)
        return {name: node for name, node in found if node is not None}

    def nodes(self, mirror: Mirror) -> list[int]:
        """The matched nodes, and the constants that the pattern names."""
        graph, bound = mirror.space.graph, self.match.value_bindings.items()
        literals = [value for pattern, value in bound if isinstance(pattern, Constant)]
        named = [*(node_of(mirror, value) for value in literals), *self.roles(mirror).values()]
        constants = (n for n in named if n is not None and graph[n].kind is Kind.CONSTANT)
        return [*(mirror.ids[node] for node in self.match.nodes), *constants]

    def culprit(self, mirror: Mirror) -> int | None:
        blamed = (node_of(mirror, thing) for thing in self.match.failure_nodes_and_values)
        return next((node for node in blamed if node is not None), None)


class _LastWord(MatchingTracer):
    """onnxscript's own tracer keeps only the best attempts."""

    def __init__(self) -> None:
        super().__init__()
        self.match, self.status = MatchResult(), MatchStatus.NO_MATCH

    def log(
        self,
        rule: RewriteRule,
        container: ir.Graph | ir.Function,
        node: ir.Node,
        match_result: MatchResult,
        status: MatchStatus,
    ) -> None:
        self.match, self.status = match_result, status


def attempt(mirror: Mirror, rule: RewriteRule, anchor: Node, source_file: str) -> Attempt:
    """The mirror is left as it was."""
    home, tracer = mirror.scope(anchor.scope), _LastWord()
    for graph in (home, mirror.model.graph):  # a replacement adds the opsets that it uses
        graph.opset_imports.clear()
        graph.opset_imports.update(mirror.space.graph.info.opsets)
    mirror.note_read(anchor.id)
    if not rule._target_pattern.has_single_output_node:
        mirror.space.tracker.reads.add(ALL_NODES)
    try:
        if rule.graph_pre_visitor:
            rule.graph_pre_visitor()
        new = rule.try_rewrite(mirror.model, home, mirror.nodes[anchor.id], tracer=tracer)
        delta = new and delta_of(mirror, anchor, rule, new)
        if rule.graph_post_visitor:
            rule.graph_post_visitor()
    except (Exception, SystemExit) as error:
        return Attempt(rule, tracer.match, *verdict_of(error, source_file))
    finally:
        mirror.forget_new_readers()
    if delta:
        return Attempt(rule, tracer.match, Verdict.MATCHES, delta=delta)
    verdict = Verdict.NO_MATCH if tracer.status is MatchStatus.NO_MATCH else Verdict.REFUSED
    reason = tracer.match.reason or _SILENT.get(tracer.status, "the rule would change nothing")
    return Attempt(rule, tracer.match, verdict, one_line(reason), status=tracer.status)


def node_of(mirror: Mirror, thing: object) -> int | None:
    if isinstance(thing, MirroredValue):
        return thing.source.node
    return mirror.ids.get(thing) if isinstance(thing, ir.Node) else None
