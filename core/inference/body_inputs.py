"""What can be believed of the type that a body states for one of its inputs."""

from __future__ import annotations

from passlens.core.graph import NOTHING_KNOWN, UNKNOWN, Fact, Graph, Kind, Node


def body_input(graph: Graph, node: Node, owner: Node) -> Fact:
    """A name may stand for another size in each iteration, and a carried tensor may grow."""
    stated = node.outputs[0].stated or NOTHING_KNOWN
    if stated.shape is None:
        return stated
    is_paired = owner.op == "Loop" and not owner.isolated  # its inputs and results, by position
    following = (_next_iteration(graph, node, owner) if is_paired else stated).shape
    if following is None or len(following) != len(stated.shape):
        return Fact(stated.dtype)
    pairs = zip(stated.shape, following, strict=True)
    return Fact.of(
        stated.dtype, (a if isinstance(a, int) and a == b else UNKNOWN for a, b in pairs)
    )


def _next_iteration(graph: Graph, node: Node, loop: Node) -> Fact:
    ends = (Kind.INPUT, Kind.OUTPUT)
    members = graph.in_order(n for n in graph.owned_by(loop.id) if graph[n].kind in ends)
    position = [member.id for member in members if member.kind is Kind.INPUT].index(node.id)
    results = [member for member in members if member.kind is Kind.OUTPUT]
    if not 2 <= position <= len(results):  # the counter and the condition come first
        return node.outputs[0].stated or NOTHING_KNOWN
    return results[position - 1].outputs[0].stated or NOTHING_KNOWN
