from passlens.core.dialects.onnx.passes.fusion.arithmetic import shifted
from passlens.core.dialects.onnx.passes.fusion.checks import require_opset, require_private
from passlens.core.dialects.onnx.passes.fusion.layer import Layer
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.rewrite import Edit, Match, op, rule

EXAMPLE = """
g (float[1,1,4,4] x) => (float[1,2,4,4] y)
<float[2,1,1,1] w = {1, 2}, float[2,1,1] offset = {3, 4}> {
    features = Conv(x, w)
    y = Add(features, offset)
}"""


@rule(
    shifted(op(["Conv", "ConvTranspose", "Gemm"], role="layer")), formats=["onnx"], example=EXAMPLE
)
def fuse_bias(m: Match, edit: Edit) -> None:
    """A constant added after a Conv, ConvTranspose or Gemm becomes part of its bias.

    Sub works too. It refuses if the constant varies within a channel or enlarges the result, if
    anything else reads the layer's result, and if the layer is quantised.
    """
    require_opset(m, 7)
    require_private(m.shift, m.layer)
    require_rounding_is_harmless(m.root.output)
    layer = Layer.of(m.layer)
    layer.absorb(edit, m.shift, layer.after(m.shift, m.offset))
