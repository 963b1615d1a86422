"""Checks that many ONNX rules share."""

from __future__ import annotations

from passlens.core.graph import Kind
from passlens.core.rewrite import NodeView, ValueView


def is_computed(tensor: ValueView) -> bool:
    return tensor.producer.kind is Kind.OP


def is_training_dropout(node: NodeView) -> bool:
    """Whether a Dropout may really drop."""
    if node.graph.opset < 7:
        return not node.attr("is_test", 0)
    training = node.optional_input(2)
    return training is not None and (training.const is None or bool(training.const.any()))
