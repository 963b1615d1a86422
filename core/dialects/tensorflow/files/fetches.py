"""Keeps every output fetchable by its name. In a GraphDef that name is the producing node's."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from passlens.core.dialects.tensorflow.files.builder import Builder
from passlens.core.dialects.tensorflow.files.references import Reference
from passlens.core.graph import CONTROL, Graph, Kind, Value


@dataclass(frozen=True, slots=True)
class Fetches:
    """For one node name, the tensor that each fetched port must give, and what must run first."""

    tensors: dict[int, Value] = field(default_factory=dict)
    prerequisites: set[int] = field(default_factory=set)


def broken_fetches(graph: Graph) -> dict[str, Fetches]:
    """The names whose fetches no longer all come from the node of that name."""
    by_name: defaultdict[str, Fetches] = defaultdict(Fetches)
    for output in graph.of_kind(Kind.OUTPUT):
        name, port = Reference.parse(output.name)
        for edge in graph.in_edges(output.id):
            if edge.carries_data:
                by_name[name].tensors[port] = edge.value
            else:
                by_name[name].prerequisites.add(edge.source)
    return {name: each for name, each in by_name.items() if not _is_served(graph, name, each)}


def add_alias(builder: Builder, name: str, fetches: Fetches) -> str:
    """Add a node called `name` that hands the tensors on. Returns its op."""
    control = [builder.reference(Value(node, CONTROL)) for node in sorted(fetches.prerequisites)]
    tensors = fetches.tensors
    last = max(tensors, default=-1)
    # Nobody fetches the ports in between, so any tensor can fill them.
    values = [tensors.get(port, tensors[last]) for port in range(last + 1)]
    inputs = [*map(builder.reference, values), *control]
    if not values:
        builder.add(name, "NoOp", inputs)
    elif len(values) == 1:
        builder.add(name, "Identity", inputs, T=builder.dtype(values[0]))
    else:
        builder.add(name, "IdentityN", inputs, T=tuple(map(builder.dtype, values)))
    return str(builder.graph_def.node[-1].op)


def _is_served(graph: Graph, name: str, fetches: Fetches) -> bool:
    nodes = {*fetches.prerequisites, *(value.node for value in fetches.tensors.values())}
    same_ports = all(value.port == port for port, value in fetches.tensors.items())
    return same_ports and all(graph[node].name == name for node in nodes)
