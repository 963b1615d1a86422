import numpy as np

from passlens.core.dialects.onnx.passes.fusable import require_not_fusable
from passlens.core.dialects.onnx.passes.fusion.layer import OnnxLayer
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.passes.fusion.arithmetic import Affine, shifted
from passlens.core.passes.fusion.checks import require_private
from passlens.core.passes.fusion.weights import exact, resolution
from passlens.core.rewrite import Edit, Match, known, op, require, rule, value

EXAMPLE = """
g (float[1,1,4,4] x) => (float[1,2,4,4] y) <float mean = {0.5}, float[2,1,1,1] w = {1, 2}> {
    centred = Sub(x, mean)
    y = Conv(centred, w)
}"""

_MAX_ROUNDING = 2.0**-15
"""How coarsely numbers as large as the shift may be spaced. In float32 it allows a shift of 256."""


@rule(op("Conv", shifted(value("x")), role="conv"), formats=["onnx"], example=EXAMPLE)
def shift_into_conv(m: Match, edit: Edit) -> None:
    """A constant added before a Conv without padding becomes part of its bias.

    It refuses if the Conv pads, since the padding is not shifted. It also refuses a shift so large
    that taking it off after the sum, and not before, would cost precision.

    It leaves whole a GELU, a normalisation or attention, which onnxruntime fuses.
    """
    layer = OnnxLayer.of(m.conv)
    same = m.conv.attr("auto_pad", "NOTSET") not in ("NOTSET", "VALID")
    pads = any(m.conv.attr_ints("pads")) or (same and layer.view[3] > 1)
    require(not pads, f"{m.conv.name} pads with zeros, which are not shifted")
    require_private(m.conv, m.shift)
    require_rounding_is_harmless(m.root.output)
    require_not_fusable(m.shift)
    effect = layer.before(m.shift, m.offset, m.x)
    shift = known(effect.shift, f"{m.shift.name} shifts nothing")
    require(
        np.abs(shift).max() * resolution(layer.dtype) <= _MAX_ROUNDING,
        f'"{m.offset.name}" is too large to move without losing precision in {layer.dtype.name}',
    )
    weights = exact(m.conv.input(1)).reshape(layer.view)
    response = np.einsum("goit,gi->go", weights, shift.reshape(len(weights), -1)).reshape(-1)
    edit.set_input(m.conv, 0, m.x)
    edit.set_input(m.conv, 2, layer.new_bias(edit, Affine(shift=response)))
    if effect.scale is not None:
        edit.set_input(m.conv, 1, layer.scaled_weights(edit, effect.scale, of_outputs=False))
