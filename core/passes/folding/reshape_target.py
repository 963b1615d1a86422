from passlens.core.dialects.registry import GRAPH_FORMATS
from passlens.core.dialects.traits import ops_of
from passlens.core.graph import Kind
from passlens.core.graph.dims import is_positive
from passlens.core.passes.cleaning.bypassing import proved_shape
from passlens.core.rewrite import Edit, Match, ValueView, known, op, require, rule, value


def _is_computed(tensor: ValueView) -> bool:
    return tensor.producer.kind is Kind.OP


@rule(
    op(
        "Reshape",
        value("data"),
        value("target", where=_is_computed),
        role="reshape",
    ),
    formats=GRAPH_FORMATS,
    example="""g (float[N,6] x) => (float[N,2,3] y) <int64[2] rest = {2, 3}> {
        batch = Shape<end = 1>(x)
        target = Concat<axis = 0>(batch, rest)
        y = Reshape(x, target) }""",
)
def fold_reshape_target(m: Match, edit: Edit) -> None:
    """A Reshape's computed target becomes a constant, with 0 and -1 for the dynamic sizes.

    0 copies the input's size on the same axis, and -1 stands for one other size. It refuses if
    two sizes need the -1, or if a new -1 would stand beside a size that may be 0: nothing can be
    inferred from an empty tensor.

    TensorFlow and IR get only the -1. That takes Keras's Flatten, whose target is the batch size
    and a fixed size, and the reshapes around a Dense layer.
    """
    node, ops = m.root, ops_of(m.root)
    source = (m.data.shape or ()) if ops.zero_copies_size else ()
    result = known(proved_shape(node.output), "the rank of the result is not known")
    target = []
    for axis, size in enumerate(result):
        if isinstance(size, int) and size > 0:
            target.append(size)
        else:
            target.append(0 if axis < len(source) and source[axis] == size else -1)
    require(
        target.count(-1) <= 1,
        f"several sizes of {result} are neither fixed nor copied from the same axis of the input",
    )
    if -1 in target:
        free = target.index(-1)
        listed = m.target.elements
        had_it = listed is not None and listed[free] == -1 and not node.attr("allowzero")
        require(
            had_it or all(is_positive(size) for at, size in enumerate(result) if at != free),
            f"a -1 could not be worked out if another size of {result} were 0",
        )
    ops.check_target(node)
    edit.set_input(node, 1, edit.constant(target, m.target.dtype or "int64"))
    edit.set_attrs(node, allowzero=None)
