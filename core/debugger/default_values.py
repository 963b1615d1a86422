"""Tells whether a pass declines only because a weight is also an input."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from passlens.core.advice import FREEZE_WEIGHTS
from passlens.core.dialects import definition_of
from passlens.core.graph import Graph, Kind
from passlens.core.rewrite.explain import Explanation
from passlens.core.rewrite.outcome import Verdict
from passlens.core.rewrite.workspace import Workspace

_MOST_NODES = 200


def blame_default_values(
    now: Explanation, node: int, space: Workspace, ask: Callable[[int], Explanation]
) -> Explanation:
    """Suggest freezing the weights, if doing so to those nearby changes the answer."""
    freeze = definition_of(space.graph.info.format).passes.freeze
    if freeze is None or str(FREEZE_WEIGHTS) in now.reason or now.pass_name == freeze.name:
        return now
    with space.trial() as apply:
        for weight in _defaults_upstream(space.graph, [node, *now.nodes]):
            if delta := freeze.attempt(space, weight).delta:
                apply(delta)
                frozen = ask(node)
                if frozen.verdict is Verdict.MATCHES or frozen.reason != now.reason:
                    cause = f'"{space.graph[weight].label}" is an input with a default value'
                    return replace(now, reason=f"{now.reason}; {cause}, and {FREEZE_WEIGHTS}")
    return now


def _defaults_upstream(graph: Graph, start: Iterable[int]) -> list[int]:
    """Nearest first."""
    found = list(dict.fromkeys(start))
    for node in found:
        fresh = (
            source for source in dict.fromkeys(graph.predecessors(node)) if source not in found
        )
        found += list(fresh)[: max(_MOST_NODES - len(found), 0)]
    return [n for n in found if graph[n].kind is Kind.INPUT and graph[n].data is not None]
