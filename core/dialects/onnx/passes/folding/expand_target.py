import numpy as np

from passlens.core.dialects.onnx.passes.guards import is_computed
from passlens.core.rewrite import Edit, Match, no_match, op, rule, value


@rule(
    op(
        "Expand",
        value("data"),
        value("target", where=is_computed),
        role="expand",
    ),
    formats=["onnx"],
    example="""g (float[N,1] x) => (float[N,4] y) <int64[1] four = {4}> {
        batch = Shape<end = 1>(x)
        target = Concat<axis = 0>(batch, four)
        y = Expand(x, target) }""",
)
def fold_expand_target(m: Match, edit: Edit) -> None:
    """An Expand's computed target becomes a constant, with 1 for the sizes that the input has.

    It does not apply if the Expand stretches an axis to a dynamic size.
    """
    source, wanted = m.data.shape, m.target.elements
    if source is None or wanted is None:
        no_match("the input's shape or the target is not known")
    target = []
    for axis, size in enumerate(wanted, start=len(source) - len(wanted)):
        if not isinstance(size, int) and (axis < 0 or source[axis] != size):
            no_match(f"it stretches {source} to the dynamic size {size}")
        target.append(size if isinstance(size, int) else 1)
    edit.set_input(m.root, 1, edit.constant(target, np.int64))
