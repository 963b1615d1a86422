from passlens.core.dialects.onnx.passes.fusion.checks import SINGLE_OR_HALF, require_opset
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.passes.fusion.arithmetic import scalar_factor, scaled
from passlens.core.passes.fusion.checks import float_type, require_private
from passlens.core.passes.fusion.weights import is_close, scalar
from passlens.core.rewrite import Edit, Match, NodeView, const, op, require, rule, value

EXAMPLE = """
g (float[N] x) => (float[N] y) <float zero = {0}, float three = {3}, float six = {6}> {
    raised = Add(x, three)
    clipped = Clip(raised, zero, six)
    y = Div(clipped, six)
}"""


def clips_from_0_to_6(clip: NodeView) -> bool:
    given = [clip.optional_input(port) for port in (1, 2)]
    arrays = [bound.const for bound in given if bound]
    bounds = [array.item() for array in arrays if array is not None and array.size == 1]
    return (bounds or [clip.attr("min"), clip.attr("max")]) == [0, 6]


RAMP = op(
    "Clip",
    op("Add", value("x"), const(3, role="three"), role="add", either_order=True),
    role="clip",
    where=clips_from_0_to_6,
)
"""Six times the hard sigmoid of x."""


@rule(scaled(RAMP), formats=["onnx"], example=EXAMPLE)
def fuse_hard_sigmoid(m: Match, edit: Edit) -> None:
    """Clip(x + 3, 0, 6) / 6 is one HardSigmoid.

    It refuses if anything else reads a result on the way, and types other than float32 and float16.
    """
    require_opset(m, 7)
    dtype = float_type(m.x, SINGLE_OR_HALF)
    require_private(m.scale, m.add, m.clip)
    require_rounding_is_harmless(m.root.output)
    scalar(m.three, m.x)
    factor = scalar_factor(m.scale, m.factor, m.x)
    require(is_close(factor, 1 / 6, dtype), f"{m.scale.name} scales by {factor:g}, not by 1/6")
    edit.replace(m.scale, "HardSigmoid", m.x, alpha=1 / 6, beta=0.5)
