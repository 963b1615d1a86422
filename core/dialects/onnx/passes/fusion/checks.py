"""What every fusion must be sure of."""

from __future__ import annotations

from passlens.core.graph import DType
from passlens.core.rewrite import Match, NodeView, ValueView, known, refuse, require

FLOATS = ("float16", "bfloat16", "float32", "float64")
SINGLE_OR_HALF = ("float16", "float32")
"""The types in which runtimes offer the fused activations and normalisations."""


def require_opset(m: Match, first: int, feature: str = "today's broadcasting") -> None:
    opset = m.graph.opset
    require(opset >= first, f"{feature} needs opset {first}, and the model has {opset}")


def float_type(tensor: ValueView, allowed: tuple[str, ...] = FLOATS) -> DType:
    dtype = known(tensor.dtype, f'the type of "{tensor.name}" is not known')
    require(dtype.name in allowed, f'"{tensor.name}" is {dtype.name}, not {" or ".join(allowed)}')
    return dtype


def require_private(root: NodeView, *parts: NodeView | None) -> None:
    """The parts serve only each other and the root, so they go when the root is replaced."""
    inner = [part for part in parts if part is not None and part != root]
    for part in inner:
        require(part.scope == root.scope, f"{part.name} is outside the body that holds {root.name}")
        for output in part.outputs:
            if reader := output.other_reader(root, *inner):
                refuse(f'"{output.name}" is also read by {reader.name}')


def require_unquantised(node: NodeView) -> None:
    for tensor in node.inputs:
        if tensor is not None and tensor.producer.op == "DequantizeLinear":
            refuse(f'"{tensor.name}" is quantised, and runtimes look for {node.name} as it is')
