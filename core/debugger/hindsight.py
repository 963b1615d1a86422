"""Finds the step that destroyed a match, by asking the same question at earlier points."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from passlens.core.debugger.default_values import blame_default_values
from passlens.core.debugger.history import Step
from passlens.core.rewrite.explain import Explanation
from passlens.core.rewrite.outcome import Verdict
from passlens.core.rewrite.workspace import Workspace

_MOST_SUSPECTS = 12


def with_hindsight(
    now: Explanation,
    node: int,
    steps: Sequence[Step],
    space: Workspace,
    ask: Callable[[int], Explanation],
) -> Explanation:
    """Add to an explanation the latest step before which the pass did match at the node.

    If there is none, add whether an input with a default value is the cause.
    """
    with space.trial() as apply:
        position = len(steps)
        for number, stand_ins in _suspects({node, *now.nodes}, node, steps):
            while position >= number:
                position -= 1
                apply(steps[position].delta.inverse())
            if any(
                ask(each).verdict is Verdict.MATCHES for each in stand_ins if each in space.graph
            ):
                step = steps[number - 1]
                where = f"step {number}" + (f" at {step.names[0]}" if step.names else "")
                if step.pass_name == now.pass_name:
                    cause = f"it was applied already, in {where}"
                else:
                    cause = f"it matched until {step.pass_name} changed the graph, in {where}"
                return replace(now, reason=f"{now.reason}; {cause}", step=number)
    return blame_default_values(now, node, space, ask) if node in space.graph else now


def _suspects(near: set[int], node: int, steps: Sequence[Step]) -> list[tuple[int, list[int]]]:
    """The steps that touched the place, latest first, each with what stood for the node then."""
    found: list[tuple[int, list[int]]] = []
    stand_ins = [node]
    for number in range(len(steps), 0, -1):
        step = steps[number - 1]
        delta = step.delta
        if delta.info or not near.isdisjoint(delta.touched | {e.source for e in delta.added_edges}):
            near.update(each.id for each in delta.removed)
            if any(each.id in stand_ins for each in delta.added):
                stand_ins = [*stand_ins, step.anchor]
            found.append((number, stand_ins))
            if len(found) == _MOST_SUSPECTS:
                break
    return found
