from passlens.core.dialects.traits import Trait, definition
from passlens.core.passes.cleaning.bypassing import data_of, remove_noop
from passlens.core.rewrite import Edit, Match, no_match, op, rule


@rule(
    op(Trait.PAD, role="pad"),
    example="""g (float[4] x) => (float[4] y) <int64[2] pads = {0, 0}>
        { same = Pad(x, pads) y = Relu(same) }""",
)
def remove_noop_pad(m: Match, edit: Edit) -> None:
    """A Pad that adds nothing on any side does nothing, whatever its mode.

    Keeping the shape is not enough: pads of 1 and -1 shift the elements.
    """
    sides = [operand.of(m.root) for operand in definition(m.root).pads]
    if not sides or any(set(pads or ()) != {0} for pads in sides):
        no_match(f"the pads of {m.root.name} are not known to be all 0")
    remove_noop(edit, m.root, data_of(m.root))
