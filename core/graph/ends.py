"""A model's inputs and outputs, as opposed to those of its bodies."""

from passlens.core.dialects import definition_of
from passlens.core.dialects.conventions import TensorNames
from passlens.core.errors import unknown_name
from passlens.core.graph.fact import Fact
from passlens.core.graph.graph import Graph
from passlens.core.graph.node import Dialect, Kind, Node, Output, Value


def input_node(
    at: int, dialect: Dialect, name: str, stated: Fact, like: Output | None = None
) -> Node:
    """An input that stands for the tensor of this name, and is quantised `like` it."""
    conventions = definition_of(dialect).conventions
    output = Output(name, stated, definition_of(dialect).native.of_stand_in(like) if like else b"")
    if conventions.tensor_names is TensorNames.AFTER_NODE:
        name, output = name.replace(":", "_"), Output("", stated)
    return Node(at, conventions.input_op, dialect, name, Kind.INPUT, outputs=(output,))


def output_node(at: int, dialect: Dialect, name: str, output: Output) -> Node:
    op = definition_of(dialect).conventions.output_op
    return Node(at, op, dialect, name, Kind.OUTPUT, outputs=(output,), order=at)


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
