import numpy as np

from passlens.core.dialects.registry import GRAPH_FORMATS
from passlens.core.dialects.traits import Trait, definition, has, ops_of
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.passes.founding.conversion import public_attrs
from passlens.core.passes.fusion.arithmetic import scaled, shifted
from passlens.core.passes.fusion.checks import float_type, require_private
from passlens.core.passes.fusion.layer import (
    any_layer,
    fusion_of,
    require_plain_broadcast,
)
from passlens.core.passes.fusion.weights import exact, rounded
from passlens.core.rewrite import (
    Edit,
    Match,
    ValueView,
    either,
    known,
    no_match,
    require,
    rule,
    value,
)

EXAMPLE = """
g (float[1,1,4,4] x) => (float[1,2,4,4] y) <float factor = {0.5}, float[2,1,1,1] w = {1, 2}> {
    halved = Mul(x, factor)
    y = Conv(halved, w)
}"""

_SCALED = scaled(value("x"))
_MAX_OFFSET = 2.0**24


@rule(any_layer(either(_SCALED, shifted(_SCALED))), formats=GRAPH_FORMATS, example=EXAMPLE)
def scale_into_weights(m: Match, edit: Edit) -> None:
    """A constant factor before a convolution or a matrix product moves into its weights.

    An Add or Sub in between stays, with its constant divided by the factor. It refuses if the
    factor varies within a channel or enlarges the input, if anything else reads the scaled tensor,
    if the new weights do not fit their type, and if a nearby node rounds or compares the result.

    In ONNX it leaves whole a GELU, a normalisation or attention, which onnxruntime fuses.
    """
    if definition(m.layer).data:
        no_match(f"the first input of {m.layer.name} is not its data")
    fusion = fusion_of(m.layer)
    require_private(m.layer, m.scale, m.shift)
    require(
        m.layer.optional_input(2) not in (m.scale.output, m.layer.input(0)),
        f"{m.layer.name} also reads the scaled tensor as its bias",
    )
    require_rounding_is_harmless(m.layer.output)
    fusion.check_moved(m.scale, m.shift)
    layer = fusion.layer(m.layer)
    factors = known(layer.before(m.scale, m.factor, m.x).scale, f"{m.scale.name} scales nothing")
    edit.set_input(m.layer, 0, m.x if m.shift is None else _shift_first(m, edit))
    edit.set_input(m.layer, 1, layer.scaled_weights(edit, factors, of_outputs=False))


def _shift_first(m: Match, edit: Edit) -> ValueView:
    require_plain_broadcast(m.shift)
    ops_of(m.shift).check_rewritten(m.offset)
    # In half precision the unscaled sum could overflow.
    dtype = float_type(m.offset, ("float32", "float64"))
    factor, offset = exact(m.factor), exact(m.offset)
    require(
        factor.size == 1 or factor.shape == offset.shape or offset.size == 1,
        f'"{m.factor.name}" and "{m.offset.name}" have different shapes',
    )
    with np.errstate(all="ignore"):
        offset = offset / factor if has(m.scale, Trait.MULTIPLY) else offset * factor
    require(bool((np.abs(offset) < _MAX_OFFSET).all()), f"{m.scale.name} scales by almost zero")
    constant = edit.constant(rounded(offset, dtype), name=f"{m.shift.name}/offset")
    operands = [constant if tensor == m.offset else m.x for tensor in m.shift.inputs]
    return edit.add(m.shift.op, *operands, opset=m.shift.version, **public_attrs(m.shift)).output
