from __future__ import annotations

from passlens.core.dialects.onnx.inference.operands import axes_of
from passlens.core.passes.merging.chains import require_only_reader
from passlens.core.rewrite import Edit, Match, NodeView, known, op, require, rule

_SEARCHES = ["ArgMax", "ArgMin"]
_REDUCTIONS = [
    *("ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean"),
    *("ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"),
]


@rule(
    op(
        "Unsqueeze",
        op([*_REDUCTIONS, *_SEARCHES], role="reduce", attrs={"keepdims": 0}),
        role="unsqueeze",
    ),
    formats=["onnx"],
    example="""g (float[2,3,4] x) => (float[2,1,4] y) <int64[1] axes = {1}>
        { mean = ReduceMean<keepdims = 0>(x, axes) y = Unsqueeze(mean, axes) }""",
)
def unsqueeze_into_reduce(m: Match, edit: Edit) -> None:
    """A reduction keeps its axes, if an Unsqueeze would only put them back.

    ArgMax and ArgMin count too. It refuses if the axes differ or are not constants, and if anything
    else reads the reduced tensor.
    """
    reduce, rank = m.reduce, m.reduce.input().rank
    require_only_reader(reduce, m.unsqueeze)
    for node in (reduce, m.unsqueeze):
        require(not node.inferred.error, f"{node.name} cannot run: {node.inferred.error}")
    dropped = _reduced_axes(reduce)
    added = known(axes_of(m.unsqueeze.call), f"the axes of {m.unsqueeze.name} are not constant")
    if rank:
        dropped, added = (tuple(axis % rank for axis in axes) for axes in (dropped, added))
    require(
        sorted(dropped) == sorted(added),
        f"{reduce.name} drops the axes {list(dropped)}, but {m.unsqueeze.name} adds {list(added)}",
    )
    edit.replace(m.unsqueeze, reduce.op, *reduce.inputs, **{**reduce.attrs, "keepdims": 1})


def _reduced_axes(reduce: NodeView) -> tuple[int, ...]:
    if reduce.op in _SEARCHES:
        return (reduce.attr("axis", 0),)
    axes = reduce.attr_ints("axes")
    if listed := reduce.optional_input(1):
        axes = known(listed.ints, f"the axes of {reduce.name} are not constant")
    if axes or reduce.attr("noop_with_empty_axes"):
        return axes
    return tuple(range(known(reduce.input().rank, f"{reduce.name} reduces an unknown rank")))
