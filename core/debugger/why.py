"""Answers why a pass does or does not fire at a node."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from passlens.core.debugger.finders import Finders
from passlens.core.debugger.hindsight import with_hindsight
from passlens.core.debugger.history import Step
from passlens.core.debugger.lineage import lineage
from passlens.core.graph import Node
from passlens.core.rewrite.explain import Explanation, explain
from passlens.core.rewrite.outcome import Verdict


def why(finders: Finders, steps: Sequence[Step], pass_name: str, node: Node) -> Explanation:
    """`steps` are those in force, one of which may have removed the node."""
    each, space = finders.pipeline[pass_name], finders.space

    def ask(at: int) -> Explanation:
        if obstacle := finders.obstacle(pass_name):
            return Explanation(pass_name, Verdict.SKIPPED, obstacle, (at,), (node.label,))
        return explain(each, finders[pass_name], space, at)

    if node.id in space.graph:
        now = ask(node.id)
    elif obstacle := finders.obstacle(pass_name):
        return Explanation(pass_name, Verdict.SKIPPED, obstacle, names=(node.label,))
    else:
        number = lineage(space.graph, steps, node.id).removed_by or 0
        reason = f"{steps[number - 1].pass_name} removed {node.label} in step {number}"
        now = Explanation(pass_name, Verdict.NO_MATCH, reason, names=(node.label,), step=number)
    if now.verdict in (Verdict.NO_MATCH, Verdict.REFUSED):
        return with_hindsight(now, node.id, steps, space, ask)
    if now.verdict is Verdict.MATCHES and pass_name not in finders.pipeline.on:
        return replace(now, reason=f"{now.reason}, but the pass is switched off")
    return now
