"""The extent of TensorFlow 1's loops and branches, which are plain nodes among the others."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from passlens.core.graph import Graph, Kind, Node

ENTERS = frozenset({"Enter", "RefEnter"})
EXITS = frozenset({"Exit", "RefExit"})
MERGES = frozenset({"Merge", "RefMerge"})
SWITCHES = frozenset({"Switch", "RefSwitch"})


def back_edge(graph: Graph, merge: Node) -> int | None:
    """The NextIteration of a Merge that heads a loop."""
    sources = graph.inputs(merge.id) if merge.op in MERGES else ()
    return next((v.node for v in sources if v and graph[v.node].closes_loop), None)


def loop_behind(graph: Graph, nodes: Iterable[int]) -> dict[int, int]:
    """These nodes of a loop and what they need of it, by depth. Its own Enters have depth 0."""
    return _behind(graph, nodes, EXITS, ENTERS)


def exits_beside(graph: Graph, node: Node) -> list[int]:
    """The Exits that the same test leads to, this one among them."""
    switches = (n for n in graph.predecessors(node.id) if graph[n].op in SWITCHES)
    tests = {n for s in switches for n in graph.predecessors(s) if graph[n].op == "LoopCond"}
    gates = (n for test in tests for n in graph.successors(test) if graph[n].op in SWITCHES)
    exits = (n for gate in gates for n in graph.successors(gate) if graph[n].op in EXITS)
    return sorted({node.id, *exits})


def run_with(graph: Graph, node: Node) -> list[int]:
    """The loop or the branches that a node closes. Their tensors alone do not tell its result."""
    if node.op in EXITS or back_edge(graph, node) is not None:
        found = loop_behind(graph, [node.id])
    elif node.op in MERGES:
        found = _behind(graph, [node.id], MERGES, SWITCHES)
    else:
        return []
    return [n for n in found if graph[n].kind is Kind.OP or graph.predecessors(n)]


def _behind(
    graph: Graph, nodes: Iterable[int], closing: Collection[str], opening: Collection[str]
) -> dict[int, int]:
    depths = dict.fromkeys(nodes, 1)
    waiting = list(depths)
    for node in waiting:
        for source in graph.predecessors(node) if depths[node] else ():
            if source not in depths:
                op = graph[source].op
                depths[source] = depths[node] + (op in closing) - (op in opening)
                waiting.append(source)
                if op in EXITS and op not in closing:  # a loop on a branch is taken whole
                    fresh = loop_behind(graph, [source]).keys() - depths.keys()
                    depths.update(dict.fromkeys(fresh, depths[source]))
                    waiting += sorted(fresh)
    return depths
