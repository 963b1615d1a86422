"""What a tensor's values follow from."""

from __future__ import annotations

from passlens.core.dialects.hints import hints
from passlens.core.graph import Fact, Graph, Kind, Value
from passlens.core.inference.functions import Calls
from passlens.core.verify.cutout import reads


def follows_data(graph: Graph, value: Value, calls: Calls | None = None) -> bool:
    """Whether the values of the inputs bear on it, and not only their sizes.

    With `calls`, a function's input is followed to what its calls pass.
    """
    stack, seen = [value.node], {value.node}
    while stack:
        node = graph[stack.pop()]
        if node.kind is not Kind.INPUT:
            values = [] if node.op in hints(node).read_sizes else reads(graph, node.id)
        elif calls is None or not (values := calls.all_passed(node)):
            return True
        sources = {source.node for source in values} - seen
        seen |= sources
        stack += sources
    return False


def is_always_empty(fact: Fact) -> bool:
    return fact.shape is not None and 0 in fact.shape
