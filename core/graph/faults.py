"""What is wrong with a model that could be parsed."""

from collections import defaultdict
from dataclasses import dataclass

from passlens.core.graph.graph import Graph
from passlens.core.graph.node import Kind


@dataclass(frozen=True, slots=True)
class Fault:
    message: str
    nodes: tuple[int, ...]


def find_faults(graph: Graph) -> list[Fault]:
    """List the dangling inputs, the cycles and the missing weights."""
    faults = []
    for missing in graph.of_kind(Kind.MISSING):
        if readers := graph.in_order(graph.successors(missing.id)):
            message = f'{readers[0].label} reads "{missing.label}", which nothing produces'
            faults.append(Fault(message, (missing.id, *(reader.id for reader in readers))))
    for cycle in graph.levels.cycles:
        names = ", ".join(graph[node].label for node in cycle[:5])
        more = f" and {len(cycle) - 5} more" if len(cycle) > 5 else ""
        faults.append(Fault(f"a cycle runs through {names}{more}", tuple(cycle)))
    unreadable = defaultdict(list)
    for node in (*graph.of_kind(Kind.CONSTANT), *graph.of_kind(Kind.INPUT)):
        if node.data is not None and node.data.problem:
            unreadable[node.data.problem].append(node.id)
    return faults + [Fault(problem, tuple(nodes)) for problem, nodes in unreadable.items()]
