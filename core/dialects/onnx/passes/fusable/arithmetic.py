"""GELU, normalisations and scaled products, as exporters spell them out."""

from __future__ import annotations

from passlens.core.dialects.onnx.passes.fusable.paths import downstream
from passlens.core.rewrite import NodeView, const, either, op, optional, value
from passlens.core.rewrite.matcher import bindings
from passlens.core.rewrite.pattern import OpPattern, Pattern

_ARITHMETIC = frozenset({"Add", "Cast", "Div", "Erf", "Mul", "Reciprocal", "Sqrt", "Tanh"})


def _times(one: Pattern, other: Pattern) -> OpPattern:
    return op("Mul", one, other, either_order=True)


_X, _HALF = value("x"), const(0.5)
_CURVE = op(["Erf", "Tanh"], op(["Mul", "Div"]))
_RAISED = op("Add", _CURVE, const(1), either_order=True)
_GELU = either(
    _times(_times(_RAISED, _X), _HALF),
    _times(_times(_X, _HALF), _RAISED),
    _times(_times(_RAISED, _HALF), _X),
)

_VARIANCE = op("ReduceMean", op(["Pow", "Mul"]))
_DEVIATION = op("Sqrt", op("Add", _VARIANCE, const(), either_order=True))
_INVERSE = either(op("Reciprocal", _DEVIATION), op("Div", const(1), _DEVIATION))
_NORMAL = optional(op("Cast", either(op("Div", _X, _DEVIATION), _times(_X, _INVERSE))))
_SCALED = _times(_NORMAL, value("scale", where=lambda scale: scale.rank != 0))
_NORMALISATION = either(op("Add", _SCALED, const(), either_order=True), _SCALED)


def in_gelu(node: NodeView) -> bool:
    """With Erf or Tanh, and the factor 1/2 in any of its three places."""
    return _is_part(node, _GELU, depth=4)


def in_normalisation(node: NodeView) -> bool:
    """A layer or RMS normalisation, with the scale and the bias that follow it."""
    return _is_part(node, _NORMALISATION, depth=6)


def in_scaled_product(product: NodeView) -> bool:
    """Whether one number scales a MatMul's operand or result. A Gemm takes in no such factor."""
    operands = [tensor.producer for tensor in product.inputs if tensor]
    beyond = [node.input().producer for node in operands if node.op == "Transpose"]
    return any(map(_scales_by_a_number, [*operands, *beyond, *product.output.readers]))


def _scales_by_a_number(node: NodeView) -> bool:
    if node.op not in ("Mul", "Div"):
        return False
    factors = (tensor.fact.data for tensor in node.inputs[node.op == "Div" :] if tensor)
    return any(factor is not None and factor.size == 1 for factor in factors)


def _is_part(node: NodeView, pattern: Pattern, depth: int) -> bool:
    return node.op in _ARITHMETIC and any(
        isinstance(part, OpPattern) and found.producer == node
        for end in downstream(node, _ARITHMETIC, depth)
        for binding in bindings(pattern, end)
        for part, found in binding.bound.values()
    )
