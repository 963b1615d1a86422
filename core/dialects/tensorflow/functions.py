"""How TensorFlow calls the functions of a GraphDef's library."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tensorboard.compat.proto import attr_value_pb2, graph_pb2

from passlens.core.dialects.functions import Callee, Functions
from passlens.core.dialects.tensorflow.files.library import take_functions
from passlens.core.graph import Graph, ModelInfo, Node, Opaque, Shape

_FIRST_PORT = {
    **dict.fromkeys(("PartitionedCall", "StatefulPartitionedCall"), 0),
    **dict.fromkeys(("If", "StatelessIf", "Case", "StatelessCase"), 1),
}
_LOOPS = ("While", "StatelessWhile")


class TensorFlowFunctions(Functions):
    def callees(self, node: Node) -> Sequence[Callee]:
        names = []
        for held in node.attrs.values():
            if isinstance(held, Opaque):
                value = attr_value_pb2.AttrValue.FromString(held.data)
                names += [each.name for each in (value.func, *value.list.func) if each.name]
        if node.op not in _LOOPS:
            return [Callee(node.op), *(Callee(name, _FIRST_PORT.get(node.op)) for name in names)]
        stated = node.attrs.get("output_shapes")
        shapes = stated if isinstance(stated, tuple) else ()
        invariants = [shape if isinstance(shape, Shape) else None for shape in shapes]
        return [Callee(name, 0, invariants) for name in names]

    def unpack_functions(self, info: ModelInfo) -> tuple[ModelInfo, list[Graph]]:
        graph_def = graph_pb2.GraphDef.FromString(info.native)
        if not (functions := take_functions(graph_def)):
            return info, []
        return replace(info, native=graph_def.SerializeToString(deterministic=True)), functions
