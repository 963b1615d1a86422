"""What a tensor's values follow from."""

from __future__ import annotations

from passlens.core.dialects.hints import hints
from passlens.core.graph import Fact, Graph, Kind, Value
from passlens.core.verify.cutout import reads


def follows_data(graph: Graph, value: Value) -> bool:
    """Whether the values of the inputs bear on it, and not only their sizes."""
    stack, seen = [value.node], {value.node}
    while stack:
        node = graph[stack.pop()]
        if node.kind is Kind.INPUT:
            return True
        if node.op not in hints(node).read_sizes:
            sources = {source.node for source in reads(graph, node.id)} - seen
            seen |= sources
            stack += sources
    return False


def is_always_empty(fact: Fact) -> bool:
    return fact.shape is not None and 0 in fact.shape
