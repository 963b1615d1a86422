from passlens.core.dialects.onnx.passes.cleaning.bypassing import bypass
from passlens.core.rewrite import Edit, Match, ValueView, no_match, op, rule


@rule(
    op("Concat", role="concat"),
    formats=["onnx"],
    example="""g (float[4] x, float[0] empty) => (float[4] y)
        { joined = Concat<axis = 0>(empty, x) y = Relu(joined) }""",
)
def remove_noop_concat(m: Match, edit: Edit) -> None:
    """A Concat drops the inputs that are empty along its axis, and goes if only one is left.

    An input of dynamic size stays, even if it is often empty.
    """
    concat, axis = m.root, m.root.attr("axis", 1)
    parts = [part for part in concat.inputs if part]
    kept = [part for part in parts if not _is_empty(part, axis)] or parts[:1]
    if len(kept) == 1:
        bypass(edit, concat, kept[0])
    elif len(kept) < len(parts):
        edit.replace(concat, "Concat", *kept, axis=axis)
    else:
        no_match(f"no input of {concat.name} is known to be empty")


def _is_empty(part: ValueView, axis: int) -> bool:
    shape = part.shape
    return shape is not None and -len(shape) <= axis < len(shape) and shape[axis] == 0
