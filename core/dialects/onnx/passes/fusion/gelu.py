import math

from passlens.core.dialects.onnx.passes.fusion.checks import SINGLE_OR_HALF, require_opset
from passlens.core.dialects.onnx.passes.fusion.polynomial import Polynomial
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.passes.fusion.arithmetic import scalar_factor, scaled
from passlens.core.passes.fusion.checks import float_type, require_private
from passlens.core.passes.fusion.weights import is_close, scalar
from passlens.core.rewrite import Edit, Match, const, either, op, require, rule, value

EXAMPLE = """
<ir_version: 10, opset_import: ["" : 20]>
g (float[N] x) => (float[N] y) <float root2 = {1.4142135}, float one = {1}, float half = {0.5}> {
    narrowed = Div(x, root2)
    curve = Erf(narrowed)
    raised = Add(curve, one)
    product = Mul(x, raised)
    y = Mul(product, half)
}"""

_SLOPE = math.sqrt(2 / math.pi)
_ARGUMENTS = {"Erf": {1: math.sqrt(0.5)}, "Tanh": {1: _SLOPE, 3: _SLOPE * 0.044715}}

_X = value("x")
_CURVE = op(["Erf", "Tanh"], role="curve")
_RAISED = op("Add", _CURVE, const(1, role="offset"), role="add", either_order=True)
_HALVED_FIRST = op("Add", scaled(_CURVE), const(0.5, role="offset"), role="add", either_order=True)


@rule(
    either(
        scaled(op("Mul", _RAISED, _X, role="product", either_order=True)),
        op("Mul", _RAISED, scaled(_X), role="product", either_order=True),
        op("Mul", either(scaled(_RAISED), _HALVED_FIRST), _X, role="product", either_order=True),
    ),
    formats=["onnx"],
    example=EXAMPLE,
)
def fuse_gelu(m: Match, edit: Edit) -> None:
    """x * (1 + Erf(x / √2)) / 2, or its approximation with Tanh, is one Gelu.

    It needs opset 20. It refuses other constants than Gelu's, types other than float32 and float16,
    and if anything else reads a result on the way.
    """
    argument, wanted = Polynomial(m.curve.input(0), m.x), _ARGUMENTS[m.curve.op]
    dtype = float_type(m.x, SINGLE_OR_HALF)
    require(
        argument.terms.keys() == wanted.keys()
        and all(is_close(argument.terms[power], wanted[power], dtype) for power in wanted),
        f"the argument of {m.curve.name} is not the one that Gelu has",
    )
    scalar(m.offset, m.x)
    factor = scalar_factor(m.scale, m.factor, m.x)
    require(factor == 0.5, f"{m.scale.name} scales by {factor:g}, not by 1/2")
    require_opset(m, 20, "Gelu")
    require_private(m.root, m.curve, m.add, m.product, m.scale, *argument.nodes)
    require_rounding_is_harmless(m.root.output)
    for number, node in enumerate(argument.nodes, start=1):
        m.bind(f"argument_{number}", node)
    edit.replace(m.root, "Gelu", m.x, approximate="tanh" if m.curve.op == "Tanh" else None)
