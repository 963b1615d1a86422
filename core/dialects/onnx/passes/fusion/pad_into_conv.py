from passlens.core.dialects.onnx.passes.fusion.checks import require_opset
from passlens.core.dialects.onnx.passes.fusion.padding import fill_of, joint_pads
from passlens.core.rewrite import Edit, Match, op, require, rule

EXAMPLE = """
g (float[1,1,4,4] x) => (float[1,1,5,5] y)
<int64[8] pads = {0, 0, 1, 1, 0, 0, 1, 1}, float[1,1,2,2] w = {1, 2, 3, 4}> {
    padded = Pad(x, pads)
    y = Conv(padded, w)
}"""


@rule(op("Conv", op("Pad", role="pad"), role="conv"), formats=["onnx"], example=EXAMPLE)
def pad_into_conv(m: Match, edit: Edit) -> None:
    """A Conv can add the zeros around its input itself.

    The Pad stays for any other reader. It refuses a Pad that crops, reflects, adds anything but
    zeros or touches the batch or channels, and a Conv that works out its own padding.
    """
    require_opset(m, 2, "today's Pad")
    fill = fill_of(m.pad)
    require(fill == 0, f"{m.pad.name} pads with {fill:g}, and Conv only with zeros")
    edit.set_attrs(m.conv, pads=joint_pads(m.pad, m.conv), auto_pad=None)
    edit.set_input(m.conv, 0, m.pad.input(0))
