import numpy as np

from passlens.core.dialects.registry import GRAPH_FORMATS
from passlens.core.dialects.traits import Trait
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.passes.fusion.arithmetic import Affine
from passlens.core.passes.fusion.checks import require_private
from passlens.core.passes.fusion.layer import (
    any_layer,
    biased_layer,
    fusion_of,
)
from passlens.core.passes.fusion.weights import exact
from passlens.core.rewrite import Edit, Match, either, op, require, rule

EXAMPLE = """
g (float[1,1,4,4] x) => (float[1,2,4,4] y)
<float[2,1,1,1] w = {1, 2}, float[2] scale = {2, 3}, float[2] bias = {1, 0},
 float[2] mean = {0, 1}, float[2] variance = {4, 1}> {
    features = Conv(x, w)
    y = BatchNormalization(features, scale, bias, mean, variance)
}"""


@rule(
    op(Trait.BATCH_NORM, either(any_layer(), biased_layer()), role="norm"),
    formats=GRAPH_FORMATS,
    example=EXAMPLE,
)
def fuse_batch_norm(m: Match, edit: Edit) -> None:
    """A batch norm scales and shifts each channel, which the layer before it can do.

    The layer is a convolution, which may be depthwise or transposed, or a matrix product. Where
    layers take no bias, as in TensorFlow and IR, one node is left to add it. It refuses in training
    mode, if anything else reads the layer's result, and if the new weights do not fit their type.
    """
    require_private(m.norm, m.layer, m.biased)
    require_rounding_is_harmless(m.root.output)
    layer = fusion_of(m.layer).layer(m.layer)
    axis, epsilon = fusion_of(m.norm).normalisation(m.norm, layer.rank)
    require(
        layer.channel_axis == axis,
        f"the channels of {m.layer.name} are not known to be axis {axis}",
    )
    parameters = [m.norm.input(port) for port in range(1, 5)]
    for tensor in parameters:
        require(tensor.shape == (layer.outputs,), f'"{tensor.name}" is not one number a channel')
    scale, bias, mean, variance = map(exact, parameters)
    variance += epsilon
    require(bool((variance > 0).all()), "a variance plus epsilon is not positive")
    factors = scale / np.sqrt(variance)
    layer.absorb_all(edit, m.norm, Affine(factors, bias - mean * factors), m.biased, m.bias)
