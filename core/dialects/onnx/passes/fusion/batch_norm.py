import numpy as np

from passlens.core.dialects.onnx.passes.fusion.arithmetic import Affine
from passlens.core.dialects.onnx.passes.fusion.checks import require_opset, require_private
from passlens.core.dialects.onnx.passes.fusion.layer import Layer, any_layer
from passlens.core.dialects.onnx.passes.fusion.weights import exact
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.rewrite import Edit, Match, NodeView, op, require, rule

EXAMPLE = """
g (float[1,1,4,4] x) => (float[1,2,4,4] y)
<float[2,1,1,1] w = {1, 2}, float[2] scale = {2, 3}, float[2] bias = {1, 0},
 float[2] mean = {0, 1}, float[2] variance = {4, 1}> {
    features = Conv(x, w)
    y = BatchNormalization(features, scale, bias, mean, variance)
}"""


@rule(op("BatchNormalization", any_layer(), role="norm"), formats=["onnx"], example=EXAMPLE)
def fuse_batch_norm(m: Match, edit: Edit) -> None:
    """A BatchNormalization scales and shifts each channel, which the layer before it can do.

    The layer is a Conv, ConvTranspose, Gemm or two-dimensional MatMul. It refuses in training mode,
    if anything else reads the layer's result, and if the new weights do not fit their type.
    """
    require_opset(m, 7)
    require_fixed_statistics(m.norm)
    require_private(m.norm, m.layer)
    require_rounding_is_harmless(m.root.output)
    layer = Layer.of(m.layer)
    require(layer.channel_axis == 1, f"the channels of {m.layer.name} are not known to be axis 1")
    parameters = [m.norm.input(port) for port in range(1, 5)]
    for tensor in parameters:
        require(tensor.shape == (layer.outputs,), f'"{tensor.name}" is not one number a channel')
    scale, bias, mean, variance = map(exact, parameters)
    variance += m.norm.attr("epsilon", 1e-5)
    require(bool((variance > 0).all()), "a variance plus epsilon is not positive")
    factors = scale / np.sqrt(variance)
    layer.absorb(edit, m.norm, Affine(factors, bias - mean * factors))


def require_fixed_statistics(norm: NodeView) -> None:
    # Before opset 14, asking for the statistics as outputs is what turns training on.
    training = norm.attr("training_mode", 0) or len(norm.outputs) > 1
    require(not training, f"{norm.name} is in training mode, so it uses each batch's statistics")
    require(norm.attr("spatial", 1) == 1, f"{norm.name} has statistics for each position")
