"""Part of a graph, as a model of its own."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Sequence
from dataclasses import dataclass, replace

from passlens.core.dialects import definition_of
from passlens.core.graph import CONTROL, Edge, Fact, Graph, Kind, Node, Output, Scope, Value
from passlens.core.graph.bodies import opsets_at, with_bodies
from passlens.core.graph.ends import input_node, output_node
from passlens.core.inference.functions import CallStack, as_called, reachable


@dataclass(frozen=True, slots=True)
class Cutout:
    """`inputs` maps each input node of `graph` to the tensor of the whole that it stands for."""

    graph: Graph
    inputs: dict[int, Value]


def reads(graph: Graph, node: int) -> list[Value]:
    """The tensors that a node needs from outside itself, those that its bodies read included."""
    replayed = definition_of(graph.info.format).runtime.replayed(graph, node)
    if not replayed and (not graph.owned_by(node) or graph[node].isolated):
        return [value for value in graph.inputs(node) if value]
    family = dict.fromkeys(with_bodies(graph, [node, *replayed]))
    return [v for member in family for v in graph.inputs(member) if v and v.node not in family]


def cut_out(
    graph: Graph,
    nodes: Collection[int],
    outputs: Sequence[Value],
    fact: Callable[[Value], Fact],
    fed: Container[Value] = (),
    stack: CallStack = (),
) -> Cutout:
    """Copy the nodes and the constants that they read, unless those are `fed`.

    `fact` gives the types of the inputs. A node that is taken out of a body comes to the top level.
    The functions that the nodes call come along. `stack` sets the attributes that calls set.
    """
    dialect = graph.info.format
    runtime = definition_of(dialect).runtime
    replayed = {each for node in nodes for each in runtime.replayed(graph, node)}
    members = set(with_bodies(graph, [*nodes, *replayed]))
    wanted = [*(value for node in members for value in graph.inputs(node) if value), *outputs]
    constants = (value for value in wanted if graph[value.node].kind is Kind.CONSTANT)
    members.update(value.node for value in constants if value not in fed)
    records = [_lifted(as_called(graph, graph[node], stack), members) for node in sorted(members)]
    edges = []
    sources: dict[Value, Value] = {}
    for value in sorted({value for value in wanted if value.node not in members}):
        at, name = graph.next_id + len(sources), graph.tensor_name(value)
        sources[value] = Value(at)
        records.append(input_node(at, dialect, name, fact(value), graph.output(value)))
    for node in members:
        for edge in graph.in_edges(node):
            if edge.carries_data:
                edges.append(Edge(*sources.get(edge.value, edge.value), node, edge.target_port))
            elif edge.source in members and (
                edge.target_port != CONTROL
                or runtime.shares_memory
                or {edge.source, node} <= replayed
            ):
                edges.append(edge)
    taken: set[str] = set()
    for number, value in enumerate(outputs):
        at, name = graph.next_id + len(sources) + number, graph.tensor_name(value)
        if name in taken or value in sources or graph.name_count(name) > 1:
            name = f"result_{number}_{at}"
        taken.add(name)
        records.append(output_node(at, dialect, name, Output(name)))
        edges.append(Edge(*sources.get(value, value), at, 0))
    info, shift = graph.info, graph.next_id + len(sources) + len(outputs)
    called = reachable(graph, [*nodes, *replayed])
    for node in with_bodies(graph, called):  # as copies, for some may be lifted
        scope = graph[node].scope
        scope = scope and Scope(scope.owner + shift, scope.name)
        records.append(replace(graph[node], id=node + shift, scope=scope))
        edges += (Edge(e.source + shift, e[1], node + shift, e[3]) for e in graph.in_edges(node))
    if nodes and (opsets := opsets_at(graph, graph[min(nodes)])) != info.opsets:
        info = replace(info, opsets=opsets)
    return Cutout(Graph(info, records, edges), {s.node: v for v, s in sources.items()})


def _lifted(node: Node, members: Collection[int]) -> Node:
    return node if node.scope is None or node.scope.owner in members else replace(node, scope=None)
