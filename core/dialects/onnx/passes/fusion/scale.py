from passlens.core.dialects.onnx.passes.fusable import require_not_fusable
from passlens.core.dialects.onnx.passes.fusion.arithmetic import scaled
from passlens.core.dialects.onnx.passes.fusion.checks import require_opset, require_private
from passlens.core.dialects.onnx.passes.fusion.layer import Layer, any_layer
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.rewrite import Edit, Match, rule

EXAMPLE = """
g (float[1,1,4,4] x) => (float[1,2,4,4] y)
<float[2,1,1,1] w = {1, 2}, float[2,1,1] factor = {3, 4}> {
    features = Conv(x, w)
    y = Mul(features, factor)
}"""


@rule(scaled(any_layer()), formats=["onnx"], example=EXAMPLE)
def fuse_scale(m: Match, edit: Edit) -> None:
    """A constant factor after a Conv, ConvTranspose, Gemm or MatMul moves into its weights.

    Div works too. It refuses if the constant varies within a channel or enlarges the result, if
    anything else reads the layer's result, if the new weights do not fit their type, and if a
    nearby node rounds or compares the result.

    It leaves whole a GELU, a normalisation or attention, which onnxruntime fuses.
    """
    require_opset(m, 7)
    require_private(m.scale, m.layer)
    require_rounding_is_harmless(m.scale.output)
    require_not_fusable(m.scale)
    layer = Layer.of(m.layer)
    layer.absorb(edit, m.scale, layer.after(m.scale, m.factor))
