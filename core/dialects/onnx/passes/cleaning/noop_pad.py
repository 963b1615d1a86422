from passlens.core.dialects.onnx.inference.operands import operand
from passlens.core.dialects.onnx.passes.cleaning.bypassing import bypass
from passlens.core.rewrite import Edit, Match, no_match, op, rule


@rule(
    op("Pad", role="pad"),
    formats=["onnx"],
    example="""g (float[4] x) => (float[4] y) <int64[2] pads = {0, 0}>
        { same = Pad(x, pads) y = Relu(same) }""",
)
def remove_noop_pad(m: Match, edit: Edit) -> None:
    """A Pad that adds nothing on any side does nothing, whatever its mode.

    Keeping the shape is not enough: pads of 1 and -1 shift the elements.
    """
    if set(operand(m.root.call, "pads", 1) or ()) != {0}:
        no_match(f"the pads of {m.root.name} are not known to be all 0")
    bypass(edit, m.root, m.root.input())
