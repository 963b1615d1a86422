from passlens.core.dialects.registry import GRAPH_FORMATS
from passlens.core.dialects.traits import Trait
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.passes.fusion.arithmetic import shifted
from passlens.core.passes.fusion.checks import require_private
from passlens.core.passes.fusion.layer import (
    biased_layer,
    fusion_of,
)
from passlens.core.rewrite import Edit, Match, either, op, rule

EXAMPLE = """
g (float[1,1,4,4] x) => (float[1,2,4,4] y)
<float[2,1,1,1] w = {1, 2}, float[2,1,1] offset = {3, 4}> {
    features = Conv(x, w)
    y = Add(features, offset)
}"""


@rule(
    shifted(either(op(Trait.TAKES_BIAS, role="layer"), biased_layer())),
    formats=GRAPH_FORMATS,
    example=EXAMPLE,
)
def fuse_bias(m: Match, edit: Edit) -> None:
    """A constant added after a convolution or a Gemm becomes part of its bias.

    Sub works too. In TensorFlow and IR, the bias is the constant that is added first, after a
    convolution or a matrix product. It refuses if the constant varies within a channel or enlarges
    the result, if anything else reads the layer's result, and if the layer is quantised.
    """
    require_private(m.shift, m.layer, m.biased)
    require_rounding_is_harmless(m.root.output)
    layer = fusion_of(m.layer).layer(m.layer)
    layer.absorb_all(edit, m.shift, layer.after(m.shift, m.offset), m.biased, m.bias)
