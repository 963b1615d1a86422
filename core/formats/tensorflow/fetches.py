"""Keeps every output fetchable by its name. In a GraphDef that name is the producing node's."""

from __future__ import annotations

from collections import defaultdict
from typing import TypeAlias

from passlens.core.formats.tensorflow.builder import Builder
from passlens.core.formats.tensorflow.references import Reference
from passlens.core.graph import CONTROL, Graph, Kind, Value

Fetches: TypeAlias = dict[int, Value]
"""For one node name, the tensor that each fetched port must give."""


def broken_fetches(graph: Graph) -> dict[str, Fetches]:
    """The names whose fetches no longer all come from the node of that name."""
    by_name: defaultdict[str, Fetches] = defaultdict(dict)
    for output in graph.of_kind(Kind.OUTPUT):
        name, port = Reference.parse(output.name)
        edges = sorted(graph.in_edges(output.id), key=lambda edge: not edge.carries_data)
        for edge in edges[:1]:
            by_name[name][port if edge.carries_data else CONTROL] = edge.value
    return {
        name: fetches
        for name, fetches in by_name.items()
        if not all(_gives(graph, value, name, port) for port, value in fetches.items())
    }


def add_alias(builder: Builder, name: str, fetches: Fetches) -> str:
    """Add a node called `name` that hands the tensors on. Returns its op."""
    control = [builder.reference(fetches[CONTROL])] if CONTROL in fetches else []
    last = max(fetches)
    # Nobody fetches the ports in between, so any tensor can fill them.
    values = [fetches.get(port, fetches[last]) for port in range(last + 1)]
    inputs = [*map(builder.reference, values), *control]
    if not values:
        builder.add(name, "NoOp", inputs)
    elif len(values) == 1:
        builder.add(name, "Identity", inputs, T=builder.dtype(values[0]))
    else:
        builder.add(name, "IdentityN", inputs, T=tuple(map(builder.dtype, values)))
    return str(builder.graph_def.node[-1].op)


def _gives(graph: Graph, value: Value, name: str, port: int) -> bool:
    return graph[value.node].name == name and value.port == port
