"""Variables and hash tables. The ops that use them are chained by control edges, in order."""

from __future__ import annotations

from passlens.core.dialects.tflite.tables import thaw
from passlens.core.graph import Graph, Output

VARIABLE = "VARIABLE"
"""The op that stands for a tensor which an LSTM or its like updates in place."""
SINK = "Sink"
"""The output that waits on the chain, so that a clean-up keeps it."""
CUSTOM = "custom"
"""The domain of custom and Flex ops."""


def is_state(output: Output) -> bool:
    tensor = thaw(output.native)
    return bool(tensor.isVariable) or tensor.type == "RESOURCE"


def earlier_state(graph: Graph, node: int) -> set[int]:
    """The ops that make the state which a node uses, and those that have changed it."""
    found, waiting = set[int](), [node]
    for at in waiting:
        values = (v for v in graph.inputs(at) if v and is_state(graph[v.node].outputs[v.port]))
        makers = (value.node for value in values if graph[value.node].kind is graph[node].kind)
        fresh = {*makers, *graph.control_inputs(at)} - found
        found |= fresh
        waiting += fresh
    return found
