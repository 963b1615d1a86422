"""How TensorFlow calls the functions of a GraphDef's library."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from tensorboard.compat.proto import attr_value_pb2, graph_pb2

from passlens.core.dialects.functions import Callee, Functions
from passlens.core.dialects.tensorflow.files.library import take_functions
from passlens.core.dialects.tensorflow.inference.lists import either_list
from passlens.core.graph import Fact, Graph, ModelInfo, Node, Opaque, Shape
from passlens.core.inference.functions import callees

_FIRST_PORT = {
    **dict.fromkeys(("PartitionedCall", "StatefulPartitionedCall"), 0),
    **dict.fromkeys(("If", "StatelessIf", "Case", "StatelessCase"), 1),
}
_LOOPS = ("While", "StatelessWhile")


def functions_in(node: Node, attr: str) -> list[str]:
    """The functions that an attribute names."""
    if not isinstance(held := node.attrs.get(attr), Opaque):
        return []
    value = attr_value_pb2.AttrValue.FromString(held.data)
    return [each.name for each in (value.func, *value.list.func) if each.name]


@dataclass(frozen=True, slots=True)
class Expansion:
    """A function with all its calls written out: how many nodes, and how many calls deep."""

    nodes: int
    depth: int


def expansion(graph: Graph, function: Node) -> Expansion | None:
    """None if it leads to a function that calls itself."""
    called: dict[int, list[int]] = {}
    waiting = [function.id]
    for owner in waiting:
        if owner not in called:
            named = (each for node in graph.owned_by(owner) for each in callees(graph, graph[node]))
            called[owner] = [graph.functions[each.name] for each in named]
            waiting += called[owner]
    sizes: dict[int, Expansion] = {}
    try:
        for owner in TopologicalSorter(called).static_order():
            inner = [sizes[each] for each in called[owner]]
            nodes = len(graph.owned_by(owner)) + sum(each.nodes for each in inner)
            sizes[owner] = Expansion(nodes, 1 + max((each.depth for each in inner), default=0))
    except CycleError:
        return None
    return sizes[function.id]


class TensorFlowFunctions(Functions):
    def callees(self, node: Node) -> Sequence[Callee]:
        names = [name for attr in node.attrs for name in functions_in(node, attr)]
        if node.op not in _LOOPS:
            return [Callee(node.op), *(Callee(name, _FIRST_PORT.get(node.op)) for name in names)]
        stated = node.attrs.get("output_shapes")
        shapes = stated if isinstance(stated, tuple) else ()
        invariants = [shape if isinstance(shape, Shape) else None for shape in shapes]
        return [Callee(name, 0, invariants, returns_all=True) for name in names]

    def either_container(self, one: Fact, other: Fact) -> Fact:
        return either_list(one, other)

    def unpack_functions(self, info: ModelInfo) -> tuple[ModelInfo, list[Graph]]:
        graph_def = graph_pb2.GraphDef.FromString(info.native)
        if not (functions := take_functions(graph_def)):
            return info, []
        return replace(info, native=graph_def.SerializeToString(deterministic=True)), functions
