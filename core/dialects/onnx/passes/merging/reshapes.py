from passlens.core.dialects.onnx.inference.operands import axes_of
from passlens.core.dialects.onnx.passes.fusable import require_not_fusable
from passlens.core.dialects.onnx.passes.merging.respelling import respell
from passlens.core.dialects.onnx.passes.merging.targets import (
    has_certain_shape,
    nonzero_sizes,
    target_fits,
)
from passlens.core.passes.cleaning.bypassing import bypass
from passlens.core.passes.cleaning.noop_transpose import permutation
from passlens.core.rewrite import Edit, Match, NodeView, known, op, require, rule

_OPS = ["Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"]


def _keeps_element_order(node: NodeView) -> bool:
    if node.op != "Transpose":
        return True
    shape, order = node.input().shape, permutation(node)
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
    formats=["onnx"],
    example="""g (float[N,2,3] x) => (float[N,1,6] y) <int64[1] axes = {1}>
        { flat = Flatten(x) y = Unsqueeze(flat, axes) }""",
)
def merge_reshapes(m: Match, edit: Edit) -> None:
    """Two changes of shape in a row become one, or none if the shape ends as it began.

    Reshape, Flatten, Squeeze and Unsqueeze all count, and so does a Transpose that only moves axes
    of size 1. The first stays for any other readers.

    A 0 in a target copies a size from the input, and a -1 cannot be worked out beside an empty
    axis. So it refuses unless one node gives the same shape at every size, empty ones included.

    It leaves whole attention and its mask, which onnxruntime fuses.
    """
    first, second = m.first, m.second
    source = first.input()
    require(m.graph.opset >= 5, "Reshape takes its target as an attribute before opset 5")
    for node in (first, second):
        require(not node.inferred.error, f"{node.name} cannot run: {node.inferred.error}")
    require_not_fusable(first, second)
    before, after = source.shape, second.output.shape
    certain = has_certain_shape(first) and has_certain_shape(second)
    if _cancel(first, second) or (certain and before is not None and before == after):
        bypass(edit, second, source)
    elif second.op == "Reshape" and target_fits(second, source):
        edit.set_input(second, 0, source)
    else:
        after = known(after, f'the shape of "{second.output.name}" is not known')
        require(certain, "a computed size in a target may be 0, which copies another size instead")
        respell(edit, second, source, after, nonzero_sizes(first) | nonzero_sizes(second))


def _cancel(first: NodeView, second: NodeView) -> bool:
    """Whether one adds just the axes that the other removes, which holds at any rank."""
    if {first.op, second.op} != {"Squeeze", "Unsqueeze"}:
        return False
    one, other = axes_of(first.call), axes_of(second.call)
    return bool(one) and sorted(one or ()) == sorted(other or ())
