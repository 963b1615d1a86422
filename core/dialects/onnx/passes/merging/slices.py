import numpy as np

from passlens.core.dialects.onnx.inference.operands import Cut, cuts_of
from passlens.core.dialects.traits import TO_THE_END
from passlens.core.rewrite import Edit, Match, NodeView, known, op, refuse, require, rule

_LAST = 2**63 - 1


@rule(
    op("Slice", op("Slice", role="first"), role="second"),
    formats=["onnx"],
    example="""g (float[4,4] x) => (float[2,2] y) <int64[1] one = {1}, int64[1] three = {3}>
        { rows = Slice(x, one, three) y = Slice(rows, one, three, one) }""",
)
def merge_slices(m: Match, edit: Edit) -> None:
    """Two Slices in a row become one.

    On a shared axis the second one's bounds count in the first one's result, steps included. The
    first stays for any other readers. It refuses computed bounds, and two cuts of a dynamic axis
    whose joint effect depends on its size.
    """
    source, cuts = m.first.input(), _cuts(m.first)
    for axis, cut in _cuts(m.second).items():
        size = source.shape[axis]
        if axis not in cuts:
            cuts[axis] = cut
        elif isinstance(size, int):
            cuts[axis] = _within_fixed(cuts[axis], cut, size)
        else:
            reason = f"how the two cuts of axis {axis} combine depends on its size, {size}"
            cuts[axis] = known(_within_dynamic(cuts[axis], cut), reason)
    axes = sorted(cuts)
    starts = [cuts[axis].start for axis in axes]
    ends = [cuts[axis].stop for axis in axes]
    steps = [cuts[axis].step for axis in axes]
    if m.graph.opset < 10:
        edit.replace(m.second, "Slice", source, starts=starts, ends=ends, axes=axes)
        return
    lists = [starts, ends, axes] if set(steps) == {1} else [starts, ends, axes, steps]
    edit.replace(m.second, "Slice", source, *(edit.constant(each, np.int64) for each in lists))


def _cuts(node: NodeView) -> dict[int, range]:
    """The bounds as the file gives them: a range here is only a start, a stop and a step."""
    require(node.input().rank is not None, f'the rank of "{node.input().name}" is not known')
    reason = f"the bounds of {node.name} are not constants"
    bounds = {}
    for axis, (start, end, step) in known(cuts_of(node.call), reason).items():
        if not isinstance(start, int) or not isinstance(end, int):
            refuse(reason)
        bounds[axis] = range(start, end, step)
    return bounds


def _indices(cut: range, size: int) -> range:
    taken = Cut(cut.start, cut.stop, cut.step).indices(size)
    return known(taken, "runtimes disagree about a backward cut that is out of bounds")


def _within_fixed(outer: range, inner: range, size: int) -> range:
    first = _indices(outer, size)
    second = _indices(inner, len(first))
    if not second:
        return range(0)
    start, last = first[second[0]], first[second[-1]]
    if start <= last:
        return range(start, last + 1, first.step * second.step if start < last else 1)
    # A stop of -1 would count from the end.
    return range(start, last - 1 if last else -size - 1, first.step * second.step)


def _within_dynamic(outer: range, inner: range) -> range | None:
    start, step = outer.start + inner.start * outer.step, outer.step * inner.step
    if min(outer.start, inner.start, outer.step, inner.step) < 0 or max(start, step) >= TO_THE_END:
        return None
    if inner.stop >= TO_THE_END:
        return range(start, outer.stop, step)
    if inner.stop >= 0 and outer.stop >= 0:
        return range(start, min(outer.stop, outer.start + inner.stop * outer.step), step)
    if inner.stop < 0 and outer.step == 1 and not 0 <= outer.stop < TO_THE_END:
        return range(start, max(min(outer.stop, 0) + inner.stop, -_LAST), step)
    return None
