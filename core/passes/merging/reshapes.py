from passlens.core.dialects.registry import GRAPH_FORMATS
from passlens.core.dialects.traits import Trait, has, ops_of
from passlens.core.passes.cleaning.bypassing import bypass, proved_shape
from passlens.core.passes.cleaning.noop_transpose import permutation
from passlens.core.rewrite import Edit, Match, NodeView, known, no_match, op, require, rule

_OPS = Trait.RESHAPE | Trait.TRANSPOSE


def _keeps_element_order(node: NodeView) -> bool:
    if not has(node, Trait.TRANSPOSE):
        return True
    shape, order = proved_shape(node.input()), permutation(node)
    if shape is None or order is None:
        return False
    moved = [axis for axis in order if shape[axis] != 1]
    return moved == sorted(moved)


@rule(
    op(
        _OPS,
        op(_OPS, role="first", where=_keeps_element_order),
        role="second",
        where=_keeps_element_order,
    ),
    formats=GRAPH_FORMATS,
    example="""g (float[N,2,3] x) => (float[N,1,6] y) <int64[1] axes = {1}>
        { flat = Flatten(x) y = Unsqueeze(flat, axes) }""",
)
def merge_reshapes(m: Match, edit: Edit) -> None:
    """Two changes of shape in a row become one, or none if the shape ends as it began.

    Reshape, Flatten, Squeeze and Unsqueeze all count, and so does a Transpose that only moves axes
    of size 1. The first stays for any other readers.

    A 0 in a target copies a size from the input, and a -1 cannot be worked out beside an empty
    axis. So it refuses unless one node gives the same shape at every size, empty ones included.

    In ONNX it leaves whole attention and its mask, which onnxruntime fuses. In TensorFlow it leaves
    the reshapes of a CropAndResize to `crop-reshape`.
    """
    first, second = m.first, m.second
    source = first.input()
    spelling = ops_of(second).reshaping or no_match(
        f"the reshapes of {second.dialect} are not known"
    )
    for node in (first, second):
        require(not node.inferred.error, f"{node.name} cannot run: {node.inferred.error}")
    spelling.check(first, second)
    ops_of(first).check_merge(first)
    before, after = proved_shape(source), proved_shape(second.output)
    certain = spelling.is_certain(first) and spelling.is_certain(second)
    if spelling.cancel(first, second) or (certain and before is not None and before == after):
        bypass(edit, second, source)
    elif second.op == "Reshape" and spelling.fits(second, source):
        edit.set_input(second, 0, source)
    else:
        after = known(after, f'the shape of "{second.output.name}" is not known')
        require(certain, "a computed size in a target may be 0, which copies another size instead")
        spelling.respell(edit, first, second, after)
