from passlens.core.dialects.traits import Trait, definition
from passlens.core.passes.cleaning.bypassing import proved_shape, remove_noop
from passlens.core.rewrite import Edit, Match, ValueView, no_match, op, require, rule


@rule(
    op(Trait.CONCAT, role="concat"),
    example="""g (float[4] x, float[0] empty) => (float[4] y)
        { joined = Concat<axis = 0>(empty, x) y = Relu(joined) }""",
)
def remove_noop_concat(m: Match, edit: Edit) -> None:
    """A Concat drops the inputs that are empty along its axis, and goes if only one is left.

    An input of dynamic size stays, even if it is often empty.
    """
    concat, defined = m.root, definition(m.root)
    axes = defined.axis.numbers(concat)
    if not axes:
        no_match(f"the axis of {concat.name} is not known")
    axis_port = None if defined.axis.port is None else defined.axis.port_in(concat)
    parts = [part for port, part in enumerate(concat.inputs) if part and port != axis_port]
    kept = [part for part in parts if not _is_empty(part, axes[0])] or parts[:1]
    if len(kept) == 1:
        remove_noop(edit, concat, kept[0])
    elif len(kept) < len(parts):
        types = {part.dtype for part in parts if part.dtype is not None}
        require(len(types) <= 1, "an empty input of another type bears on the type of the result")
        attrs = {**concat.attrs, **({defined.parts.attr: len(kept)} if defined.parts.attr else {})}
        if axis_port is not None:
            kept.insert(axis_port, concat.input(axis_port))
        edit.replace(concat, concat.op, *kept, opset=concat.version, **attrs)
    else:
        no_match(f"no input of {concat.name} is known to be empty")


def _is_empty(part: ValueView, axis: int) -> bool:
    shape = proved_shape(part) if 0 in (part.shape or ()) else None
    return shape is not None and -len(shape) <= axis < len(shape) and shape[axis] == 0
