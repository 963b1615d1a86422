"""Attention and the embedding layer, which runtimes find by following chains of ops."""

from __future__ import annotations

from passlens.core.dialects.onnx.passes.fusable.paths import downstream, upstream
from passlens.core.rewrite import NodeView

_ON_SCORES = frozenset({"Add", "Cast", "Div", "Mul", "Reshape", "Sub", "Where"})
_ON_MASK = _ON_SCORES | {"And", "Equal", "Expand", "Flatten", "Gather", "GreaterOrEqual", "Not"}
_ON_MASK |= {"Slice", "Unsqueeze"}
_ON_HEADS = frozenset({"Concat", "Div", "Mul", "Reshape", "Transpose"})
_ON_WEIGHTS = frozenset({"Cast", "Dropout", "Identity", "Reshape", "Where"})
_ON_SCALE = frozenset({"Cast", "Div", "Gather", "Shape", "Slice", "Sqrt"})
_ON_POSITIONS = frozenset({"Add", "Cast", "Expand", "Gather", "Range", "Shape", "Slice"})
_ON_POSITIONS |= {"Unsqueeze"}


def in_attention(node: NodeView) -> bool:
    """On the mask's or the scores' way to the Softmax, or splitting or joining the heads."""
    if node.op in _ON_MASK and any(map(_is_attention, downstream(node, _ON_MASK, 12))):
        return True
    return node.op in _ON_HEADS and any(
        map(_is_attention_product, [*downstream(node, _ON_HEADS, 5), *upstream(node, _ON_HEADS, 4)])
    )


def in_attention_scale(node: NodeView) -> bool:
    """Computing the root of the head size that scales a query or key fresh from its projection."""
    return node.op in _ON_SCALE and any(
        root.op == "Sqrt" and any(map(_scales_projection, root.output.readers))
        for root in downstream(node, _ON_SCALE, 6)
    )


def in_position_embedding(node: NodeView) -> bool:
    """Computing, from the length of the input, the rows to take from a table of positions."""
    return node.op in _ON_POSITIONS and any(
        end != node and _looks_up_positions(end) for end in downstream(node, _ON_POSITIONS, 6)
    )


def _is_attention(softmax: NodeView) -> bool:
    return (
        softmax.op == "Softmax"
        and any(node.op == "MatMul" for node in downstream(softmax, _ON_WEIGHTS, 4))
        and any(map(_multiplies_activations, upstream(softmax, _ON_SCORES, 6)))
    )


def _is_attention_product(node: NodeView) -> bool:
    return _multiplies_activations(node) and any(
        map(_is_attention, [*downstream(node, _ON_SCORES, 6), *upstream(node, _ON_WEIGHTS, 4)])
    )


def _multiplies_activations(node: NodeView) -> bool:
    return node.op == "MatMul" and all(tensor and not tensor.fact.data for tensor in node.inputs)


def _scales_projection(node: NodeView) -> bool:
    return (
        node.op == "Mul"
        and any(map(_is_attention_product, node.output.readers))
        and any(each.op == "MatMul" for each in upstream(node, ("Transpose", "Reshape", "Add"), 4))
    )


def _looks_up_positions(node: NodeView) -> bool:
    """A lookup in a table that is added to another lookup, and then normalised."""
    return (
        _is_lookup(node)
        and node.input(1).producer.op in ("Expand", "Slice")
        and any(
            each.op in ("LayerNormalization", "ReduceMean") for each in downstream(node, ["Add"], 3)
        )
    )


def _is_lookup(node: NodeView) -> bool:
    return node.op == "Gather" and node.input().rank == 2 and node.input().fact.data is not None
