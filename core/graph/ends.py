"""A model's inputs and outputs, as opposed to those of its bodies."""

from passlens.core.errors import unknown_name
from passlens.core.graph.graph import Graph
from passlens.core.graph.node import Dialect, Kind, Node, Value

INPUT_OP = {
    Dialect.ONNX: "Input",
    Dialect.TENSORFLOW: "Placeholder",
    Dialect.OPENVINO: "Parameter",
}
OUTPUT_OP = {Dialect.ONNX: "Output", Dialect.TENSORFLOW: "Output", Dialect.OPENVINO: "Result"}


def model_inputs(graph: Graph) -> list[Node]:
    return [node for node in graph.of_kind(Kind.INPUT) if node.scope is None]


def find_input(graph: Graph, name: str) -> Node:
    inputs = model_inputs(graph)
    for node in inputs:
        if name in (node.label, f"{node.label}:0", node.tensor_name(0)):
            return node
    raise unknown_name("input", name, (node.label for node in inputs))


def model_ends(graph: Graph) -> list[Node]:
    return [node for node in graph.of_kind(Kind.OUTPUT) if node.scope is None]


def model_outputs(graph: Graph) -> dict[str, Value]:
    ends = model_ends(graph)
    return {end.name: value for end in ends for value in graph.inputs(end.id) if value}
