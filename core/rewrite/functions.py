"""What a rewrite inside a function must not do, since it stands for every call."""

from __future__ import annotations

from passlens.core.graph import Delta, Kind, Node
from passlens.core.graph.bodies import opsets_at
from passlens.core.inference.functions import MAY_BE_LEFT_OUT
from passlens.core.rewrite.outcome import refuse
from passlens.core.rewrite.workspace import Workspace


def require_every_call(space: Workspace, anchor: Node, delta: Delta) -> None:
    graph = space.graph
    if not graph.functions or (function := graph.function_around(anchor)) is None:
        return
    for source in (graph[edge.source] for edge in delta.added_edges if edge.source in graph):
        if source.kind is Kind.INPUT:
            space.tracker.reads.add(source.id)
            if ("note", MAY_BE_LEFT_OUT) in space.facts.of_node(source.id).notes:
                refuse(f'a call of {function.name} leaves out its input "{source.label}"')
    own, model = opsets_at(graph, anchor), graph.info.opsets
    for node in (*delta.added, *(after for _, after in delta.changed)):
        version = own.get(node.domain)
        if node.kind is Kind.OP and model.get(node.domain, version) != version:
            refuse(
                f"{function.name} imports opset {version} and the model {model[node.domain]}, "
                f"and runtimes differ on which a new {node.op} would follow"
            )
