import numpy as np

from passlens.core.dialects.onnx.passes.fusion.checks import SINGLE_OR_HALF, require_opset
from passlens.core.dialects.onnx.passes.fusion.hard_sigmoid import RAMP
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.passes.fusion.arithmetic import scalar_factor, scaled
from passlens.core.passes.fusion.checks import float_type, require_private
from passlens.core.passes.fusion.weights import is_close, rounded, scalar
from passlens.core.rewrite import Edit, Match, NodeView, either, no_match, op, rule, value

EXAMPLE = """
g (float[N] x) => (float[N] y) <float zero = {0}, float three = {3}, float six = {6}> {
    raised = Add(x, three)
    clipped = Clip(raised, zero, six)
    product = Mul(x, clipped)
    y = Div(product, six)
}"""

_FIRST_OPSET = 14


def _has_slope_one_sixth(gate: NodeView) -> bool:
    slope = gate.attr("alpha", 0.2)
    return is_close(slope, 1 / 6, np.dtype("float32")) and gate.attr("beta", 0.5) == 0.5


_X = value("x")
_GATE = op("HardSigmoid", _X, role="gate", where=_has_slope_one_sixth)


@rule(
    either(
        scaled(op("Mul", RAMP, _X, role="product", either_order=True)),
        op("Mul", RAMP, scaled(_X), role="product", either_order=True),
        op("Mul", _GATE, _X, role="product", either_order=True),
    ),
    formats=["onnx"],
    example=EXAMPLE,
)
def fuse_hard_swish(m: Match, edit: Edit) -> None:
    """x * Clip(x + 3, 0, 6) / 6 is one HardSwish, or before opset 14 a HardSigmoid and a Mul.

    A factor other than 1/6 leaves a Mul behind. It refuses if anything else reads a result on the
    way, and types other than float32 and float16.
    """
    if m.gate is not None and m.graph.opset < _FIRST_OPSET:
        no_match(f"this is the shortest form before opset {_FIRST_OPSET}")
    require_opset(m, 7)
    dtype = float_type(m.x, SINGLE_OR_HALF)
    require_private(m.root, m.add, m.clip, m.gate, m.product, m.scale)
    require_rounding_is_harmless(m.root.output)
    rest = 1.0
    if m.gate is None:
        scalar(m.three, m.x)
        rest = 6 * scalar_factor(m.scale, m.factor, m.x)
    if m.graph.opset >= _FIRST_OPSET:
        result = edit.add("HardSwish", m.x)
    else:
        result = edit.add("Mul", m.x, edit.add("HardSigmoid", m.x, alpha=1 / 6, beta=0.5))
    if not is_close(rest, 1, dtype):
        result = edit.add("Mul", result, edit.constant(rounded(np.array(rest), dtype)))
    edit.substitute(m.root, result)
