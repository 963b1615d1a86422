"""What just happened, in words and as marks on the graph."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from passlens.core.debugger import Status, Step
from passlens.core.graph import Delta, Graph, Kind
from passlens.core.graph.weights import replacements
from passlens.core.wording import counted

_MOST_MARKS = 12
_MOST_MEASURED = 1 << 26
"""Reading more elements than this would hold up the page."""


@dataclass(frozen=True, slots=True)
class StatusLine:
    """`node` is where to look."""

    headline: str
    detail: str = ""
    node: int | None = None
    marks: Mapping[int, str] = field(default_factory=dict)
    is_error: bool = False


def effect_of(delta: Delta) -> str:
    """Sum a delta up, as in "-3 nodes, +1"."""
    gone, new = (sum(n.kind is Kind.OP for n in nodes) for nodes in (delta.removed, delta.added))
    parts = []
    if gone:
        parts.append(f"−{counted(gone, 'node')}")
    if new:
        parts.append(f"+{new:,}" if gone else f"+{counted(new, 'node')}")
    for kind in (Kind.INPUT, Kind.OUTPUT):
        gone, new = (sum(n.kind is kind for n in nodes) for nodes in (delta.removed, delta.added))
        if gone != new:
            parts.append(f"{'+' if new > gone else '−'}{counted(abs(new - gone), kind.value)}")
    if delta.changed:
        parts.append((not parts and _change_of(delta)) or f"{len(delta.changed):,} changed")
    if not parts and delta.removed and delta.added:
        parts.append(f"{counted(len(delta.removed), 'constant')} replaced")
    if not parts and delta.added_edges:
        parts.append(f"{counted(len(delta.added_edges), 'input')} rewired")
    if not parts and delta.removed:
        parts.append(f"−{counted(len(delta.removed), 'constant')}")
    if delta.info and delta.info[0].layout != delta.info[1].layout:
        parts.append(f"the layout is {delta.info[1].layout}")
    return ", ".join(parts)


def _change_of(delta: Delta) -> str:
    """What changes, if that is only a name, one node's attributes, or an input's type."""
    for before, after in delta.changed:
        if before.kind is Kind.INPUT and before.label == after.label and not delta.added:
            return f"{after.label} has another type or shape" if before.data is after.data else ""
    before, after = delta.changed[0]
    if delta.added_edges or before.op != after.op:
        return ""
    if before.attrs != after.attrs:
        names = {**before.attrs, **after.attrs}
        differing = [name for name in names if before.attrs.get(name) != after.attrs.get(name)]
        return f"{', '.join(differing)} changed" if len(delta.changed) == 1 else ""
    renamed = {
        (old, new)
        for pair in delta.changed
        for old, new in zip(*([n.name, *(o.name for o in n.outputs)] for n in pair), strict=False)
        if old != new
    }
    if len(renamed) != 1:
        return ""
    ((old, new),) = renamed
    return f"{old or before.label} is now {new or after.label}"


def story_of(graph: Graph, delta: Delta, title: str = "") -> tuple[str, str]:
    """A delta's effect in a few words and, if it only changes weights, how the first changes."""
    nodes = (*delta.removed, *delta.added, *(node for node, _ in delta.changed))
    stored = sum(node.data.size for node in nodes if node.data is not None)
    if title or any(node.kind is Kind.OP for node in nodes) or stored > _MOST_MEASURED:
        return title or effect_of(delta), ""
    if not (weights := replacements(graph, delta)):
        return effect_of(delta), ""
    change = weights[0].measure()
    more = f" and {len(weights) - 1:,} more" if weights[1:] else ""
    return f"changes {change.name}{more}", change.how


def status_of_step(graph: Graph, step: Step, *, undone: bool = False) -> StatusLine:
    delta = step.delta.inverse() if undone else step.delta
    if step.status is Status.ERROR and not undone:
        return StatusLine(f"Error in {step.pass_name}", step.reason, step.anchor, is_error=True)
    marks = {edge.target: "rewired" for edge in delta.added_edges}
    stored = {node.id for node in delta.added if node.kind is Kind.CONSTANT}
    marks |= {edge.target: "changed" for edge in delta.added_edges if edge.source in stored}
    marks |= {after.id: "changed" for _, after in delta.changed}
    marks |= {node.id: "restored" if undone else "new" for node in delta.added}
    marks = {node: tag for node, tag in marks.items() if graph[node].kind is not Kind.CONSTANT}
    nearby = (step.anchor, *marks, *(edge.source for edge in delta.removed_edges))
    node = next((node for node in nearby if node in graph), None)
    verb = "Undid" if undone else "Skipped" if step.status is Status.SKIPPED else "Applied"
    if undone and not step.delta:
        verb += " the skip of" if step.status is Status.SKIPPED else " the error in"
    is_titled = step.status is Status.APPLIED and step.source is None and not step.manual
    effect, how = story_of(graph, delta, step.reason if is_titled else "")
    headline = ": ".join(filter(None, [f"{verb} {step.pass_name}", effect]))
    where = how or (f"at {step.names[0]}" if step.names else "")
    return StatusLine(headline, where, node, marks if len(marks) <= _MOST_MARKS else {})
