import numpy as np

from passlens.core.dialects.onnx.passes.fusion.checks import require_opset
from passlens.core.dialects.onnx.passes.fusion.layer import require_fixed_statistics
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.passes.fusion.arithmetic import (
    affine_of,
    channel_shape,
    scaled,
    shifted,
    spread,
)
from passlens.core.passes.fusion.checks import float_type, require_private
from passlens.core.passes.fusion.weights import joint_bias, rounded
from passlens.core.rewrite import Edit, Match, NodeView, either, known, op, require, rule

EXAMPLE = """
g (float[N,2] x) => (float[N,2] y) <float[2] scale = {1, 2}, float[2] offset = {3, 4}> {
    normal = LayerNormalization(x, scale)
    y = Add(normal, offset)
}"""

_NORM = op(["BatchNormalization", "LayerNormalization"], role="norm")


@rule(
    either(scaled(_NORM, "step", "constant"), shifted(_NORM, "step", "constant")),
    formats=["onnx"],
    example=EXAMPLE,
)
def affine_into_norm(m: Match, edit: Edit) -> None:
    """Arithmetic with a constant after a Layer- or BatchNormalization joins its scale and bias.

    It refuses if the constant varies along other axes than the scale does, if anything else reads
    the normalised tensor, and if the node also gives its statistics.
    """
    norm = m.norm
    require_opset(m, 7)
    if norm.op == "BatchNormalization":
        require_fixed_statistics(norm)
    require(len(norm.outputs) == 1, f"{norm.name} also gives its statistics")
    require_private(m.step, norm)
    require_rounding_is_harmless(m.root.output)
    own, broadcast = _parameter_shapes(norm)
    effect = affine_of(m.step, m.constant, broadcast)
    inputs, dtype = norm.inputs, float_type(norm.input(1))
    require(dtype == m.constant.dtype, f"{norm.name} keeps its scale in another type")
    old_bias = norm.optional_input(2)
    bias = None if old_bias is None else spread(old_bias, own)
    with np.errstate(all="ignore"):
        if effect.scale is not None:
            scale = spread(norm.input(1), own) * effect.scale
            inputs[1] = edit.constant(rounded(scale, dtype).reshape(own), name=f"{norm.name}/scale")
            bias = None if bias is None else bias * effect.scale
        if effect.shift is not None:
            bias = effect.shift if bias is None else joint_bias(bias, effect.shift, dtype)
    if bias is not None:
        inputs[2:3] = [edit.constant(rounded(bias, dtype).reshape(own), name=f"{norm.name}/bias")]
    edit.replace(m.step, norm.op, *inputs, **norm.attrs)


def _parameter_shapes(norm: NodeView) -> tuple[list[int], list[int]]:
    """The shape of the scale, and the same lined up with the input's axes."""
    shape = known(norm.input(0).shape, f"the shape of the input of {norm.name} is not known")
    is_batch = norm.op == "BatchNormalization"
    covered = shape[1:2] if is_batch else shape[norm.attr("axis", -1) :]
    sizes = [size for size in covered if isinstance(size, int)]
    require(0 < len(sizes) == len(covered), f"the normalised axes of {shape} are not fixed")
    if is_batch:
        return sizes, channel_shape(sizes[0], 1, len(shape))
    return sizes, [1] * (len(shape) - len(sizes)) + sizes
