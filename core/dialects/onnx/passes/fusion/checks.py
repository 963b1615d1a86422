"""What ONNX's fusions must be sure of."""

from __future__ import annotations

from passlens.core.rewrite import Match, NodeView, refuse, require

SINGLE_OR_HALF = ("float16", "float32")
"""The types in which runtimes offer the fused activations and normalisations."""


def require_opset(m: Match, first: int, feature: str = "today's broadcasting") -> None:
    opset = m.graph.opset
    require(opset >= first, f"{feature} needs opset {first}, and the model has {opset}")


def require_unquantised(node: NodeView) -> None:
    for tensor in node.inputs:
        if tensor is not None and tensor.producer.op == "DequantizeLinear":
            refuse(f'"{tensor.name}" is quantised, and runtimes look for {node.name} as it is')
