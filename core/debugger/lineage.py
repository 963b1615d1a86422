"""Where a node came from and where it went, read off the history."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from passlens.core.debugger.history import Step
from passlens.core.graph import Graph, Kind, Node


@dataclass(frozen=True, slots=True)
class Lineage:
    """Steps are numbered from 1, so `jump(n)` goes to just after step n.

    `changed_by` also holds the steps that gave the node other inputs. `origins` are the nodes of
    the original model that it was made from; an original node is its own origin.
    """

    node: Node
    made_by: int | None
    changed_by: tuple[int, ...]
    removed_by: int | None
    origins: tuple[Node, ...]


def removed_nodes(steps: Sequence[Step]) -> dict[int, Node]:
    return {node.id: node for step in steps for node in step.delta.removed}


def lineage(graph: Graph, steps: Sequence[Step], node: int) -> Lineage:
    gone = removed_nodes(steps)
    made_by = removed_by = None
    changed_by = []
    sources = {node}
    for number in range(len(steps), 0, -1):
        step = steps[number - 1]
        delta = step.delta
        added = {each.id for each in delta.added}
        if node in added:
            made_by = number
        elif any(each.id == node for each in delta.removed):
            removed_by = number
        elif node in delta.touched:
            changed_by.append(number)
        if not added.isdisjoint(sources):
            # A new constant comes from the old ones too; a new operation only from operations.
            weights = any(each.id in sources and each.kind is Kind.CONSTANT for each in delta.added)
            replaced = {each.id for each in delta.removed if weights or each.kind is Kind.OP}
            sources = sources - added | (replaced or set(step.nodes[:1]))

    def record(each: int) -> Node:
        return graph[each] if each in graph else gone[each]

    origins = sorted(map(record, sources), key=lambda origin: origin.place)
    return Lineage(record(node), made_by, tuple(reversed(changed_by)), removed_by, tuple(origins))
