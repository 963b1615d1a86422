from passlens.core.dialects.registry import GRAPH_FORMATS
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.passes.fusion.arithmetic import scaled
from passlens.core.passes.fusion.checks import require_private
from passlens.core.passes.fusion.layer import (
    any_layer,
    biased_layer,
    fusion_of,
)
from passlens.core.rewrite import Edit, Match, either, rule

EXAMPLE = """
g (float[1,1,4,4] x) => (float[1,2,4,4] y)
<float[2,1,1,1] w = {1, 2}, float[2,1,1] factor = {3, 4}> {
    features = Conv(x, w)
    y = Mul(features, factor)
}"""


@rule(scaled(either(any_layer(), biased_layer())), formats=GRAPH_FORMATS, example=EXAMPLE)
def fuse_scale(m: Match, edit: Edit) -> None:
    """A constant factor after a convolution or a matrix product moves into its weights and bias.

    Div works too. It refuses if the constant varies within a channel or enlarges the result, if
    anything else reads the layer's result, if the new weights do not fit their type, and if a
    nearby node rounds or compares the result.

    In ONNX it leaves whole a GELU, a normalisation or attention, which onnxruntime fuses.
    """
    fusion = fusion_of(m.layer)
    require_private(m.scale, m.layer, m.biased)
    require_rounding_is_harmless(m.scale.output)
    fusion.check_moved(m.scale)
    layer = fusion.layer(m.layer)
    layer.absorb_all(edit, m.scale, layer.after(m.scale, m.factor), m.biased, m.bias)
