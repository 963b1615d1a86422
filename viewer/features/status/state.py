"""What just happened, in words and as marks on the graph."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from passlens.core.debugger import Status, Step
from passlens.core.graph import Delta, Graph, Kind

_MOST_MARKS = 12


@dataclass(frozen=True, slots=True)
class StatusLine:
    """`node` is where to look."""

    headline: str
    detail: str = ""
    node: int | None = None
    marks: Mapping[int, str] = field(default_factory=dict)
    is_error: bool = False


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def effect_of(delta: Delta) -> str:
    """Sum a delta up, as in "-3 nodes, +1"."""
    gone, new = (sum(n.kind is Kind.OP for n in nodes) for nodes in (delta.removed, delta.added))
    parts = []
    if gone:
        parts.append(f"−{counted(gone, 'node')}")
    if new:
        parts.append(f"+{new:,}" if gone else f"+{counted(new, 'node')}")
    if delta.changed:
        parts.append(f"{len(delta.changed):,} changed")
    if not parts and delta.added_edges:
        parts.append(f"{counted(len(delta.added_edges), 'input')} rewired")
    if not parts and delta.removed:
        parts.append(f"−{counted(len(delta.removed), 'constant')}")
    if delta.info and delta.info[0].layout != delta.info[1].layout:
        parts.append(f"the layout is {delta.info[1].layout}")
    return ", ".join(parts)


def status_of_step(graph: Graph, step: Step, *, undone: bool = False) -> StatusLine:
    delta = step.delta.inverse() if undone else step.delta
    if step.status is Status.ERROR and not undone:
        return StatusLine(f"Error in {step.pass_name}", step.reason, step.anchor, is_error=True)
    marks = {edge.target: "rewired" for edge in delta.added_edges}
    marks |= {after.id: "changed" for _, after in delta.changed}
    marks |= {node.id: "restored" if undone else "new" for node in delta.added}
    marks = {node: tag for node, tag in marks.items() if graph[node].kind is not Kind.CONSTANT}
    nearby = (step.anchor, *marks, *(edge.source for edge in delta.removed_edges))
    node = next((node for node in nearby if node in graph), None)
    verb = "Undid" if undone else "Skipped" if step.status is Status.SKIPPED else "Applied"
    headline = ": ".join(filter(None, [f"{verb} {step.pass_name}", effect_of(delta)]))
    where = f"at {step.names[0]}" if step.names else ""
    return StatusLine(headline, where, node, marks if len(marks) <= _MOST_MARKS else {})
