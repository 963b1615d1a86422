import numpy as np

from passlens.core.dialects.onnx.passes.cleaning.bypassing import bypass
from passlens.core.dialects.onnx.passes.downstream import MOVERS, sensitive_reader
from passlens.core.dialects.onnx.passes.fusable import require_not_fusable
from passlens.core.graph import Array
from passlens.core.rewrite import (
    Edit,
    Match,
    NodeView,
    ValueView,
    either,
    no_match,
    op,
    refuse,
    require,
    rule,
    value,
)

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}
_KEEP_THE_SIGN = MOVERS | {"Div", "Mul", "Neg", "Sqrt", "Tanh"}


def _is_fixed(operand: ValueView) -> bool:
    return operand.fact.data is not None or operand.producer.op == "ConstantOfShape"


_X, _OPERAND = value("x"), value("neutral", where=_is_fixed)


@rule(
    either(
        op(["Add", "Mul"], _X, _OPERAND, either_order=True, role="arithmetic"),
        op(["Sub", "Div"], _X, _OPERAND, role="arithmetic"),
    ),
    formats=["onnx"],
    example="g (float[4] x) => (float[4] y) <float one = {1}> { a = Mul(x, one) y = Relu(a) }",
)
def remove_noop_arithmetic(m: Match, edit: Edit) -> None:
    """Adding or subtracting exactly 0, or multiplying or dividing by exactly 1, does nothing.

    It refuses if broadcasting against the constant may enlarge the tensor. Adding 0.0 does turn
    -0.0 into 0.0, an equal number, so it also refuses if a nearby node divides by the result.

    It leaves whole a GELU, a normalisation or attention, which onnxruntime fuses.
    """
    node, x, neutral = m.root, m.x, m.neutral
    values = _values(neutral)
    wanted = _NEUTRAL[node.op]
    if values.size == 0 or values.flat[0] != wanted or not (values == wanted).all():
        no_match(f'"{neutral.name}" is not all {wanted}')
    require(m.graph.opset >= 7, "broadcasting has other rules before opset 7")
    require(
        neutral.rank == 0 or (x.shape is not None and x.shape == node.output.shape),
        f'broadcasting against "{neutral.name}" may enlarge "{x.name}"',
    )
    if _clears_negative_zero(node, values):
        divider = sensitive_reader(node.output, _divides_by, _KEEP_THE_SIGN)
        if divider is not None:
            refuse(f"it turns -0.0 into 0.0, and {divider.name} divides by the result")
    require_not_fusable(node)
    bypass(edit, node, x)


def _values(operand: ValueView) -> Array:
    if (values := operand.const) is not None:
        return values
    fill = operand.producer.attr("value")
    return np.zeros(1, np.float32) if fill is None else np.asarray(fill.array)


def _clears_negative_zero(node: NodeView, zeros: Array) -> bool:
    if node.op not in ("Add", "Sub") or zeros.dtype.kind in "iu":
        return False
    return bool((np.signbit(zeros) == (node.op == "Sub")).any())


def _divides_by(reader: NodeView, tensor: ValueView) -> bool:
    if reader.op == "Pow" and reader.input(0) == tensor:
        exponent = reader.input(1).const
        return exponent is None or bool((exponent < 0).any())
    return reader.op == "Reciprocal" or (reader.op == "Div" and reader.input(1) == tensor)
