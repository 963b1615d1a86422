import numpy as np

from passlens.core.dialects.onnx.passes.folding.positions import position_in
from passlens.core.rewrite import Edit, Match, NodeView, known, op, refuse, require, rule

_MAX_PARTS = 1024


@rule(
    op("SplitToSequence", role="split"),
    formats=["onnx"],
    example="""g (float[4,3] x) => (float[2,3] y) <int64 two = {2}, int64 a = {0}, int64 b = {1}> {
        parts = SplitToSequence(x, two)
        first = SequenceAt(parts, a)
        second = SequenceAt(parts, b)
        y = Mul(first, second) }""",
)
def sequence_to_split(m: Match, edit: Edit) -> None:
    """A SplitToSequence whose parts are only picked by SequenceAt becomes a Split.

    If it drops the axis, each pick becomes a Gather. It refuses if anything else reads the
    sequence, or if the sizes of the parts or the positions are not known.
    """
    node, data = m.root, m.root.input(0)
    picks, axis = node.output.readers, node.attr("axis", 0)
    require(bool(picks), "nothing reads the sequence")
    for pick in picks:
        require(pick.op == "SequenceAt", f"{pick.name} needs the sequence itself")
    if not node.attr("keepdims", 1):
        require(node.optional_input(1) is None, "runtimes differ on keepdims=0 with given sizes")
        for pick in picks:
            require(pick.input(1).rank == 0, f"the position that {pick.name} reads is no scalar")
            edit.replace(pick, "Gather", data, pick.input(1), axis=axis)
        return
    sizes = _sizes(node)
    if m.graph.opset < 13:
        split = edit.add("Split", data, outputs=len(sizes), axis=axis, split=sizes)
    else:
        listed = edit.constant(sizes, np.int64)
        split = edit.add("Split", data, listed, outputs=len(sizes), axis=axis)
    parts = split.outputs
    for pick in picks:
        edit.replace_uses(pick, parts[position_in(len(parts), pick)])


def _sizes(node: NodeView) -> tuple[int, ...]:
    given, shape = node.optional_input(1), node.input(0).shape
    sizes = (1,) if given is None else known(given.ints, "the sizes of the parts are not known")
    if given is not None and given.rank != 0:
        return sizes
    length = shape[node.attr("axis", 0)] if shape and not node.inferred.error else None
    if not isinstance(length, int):
        refuse("the number of parts depends on a dynamic size")
    require(
        0 < length <= sizes[0] * _MAX_PARTS, f"a Split would need 0 or over {_MAX_PARTS} outputs"
    )
    return tuple(min(sizes[0], length - start) for start in range(0, length, sizes[0]))
