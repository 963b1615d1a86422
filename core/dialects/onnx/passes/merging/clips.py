import math

import numpy as np

from passlens.core.graph import DType
from passlens.core.passes.cleaning.bypassing import bypass
from passlens.core.passes.merging.chains import require_only_reader
from passlens.core.rewrite import Edit, Match, NodeView, known, op, require, rule

_BOUNDS_ARE_INPUTS = 11


@rule(
    op(["Relu", "Clip"], op(["Relu", "Clip"], role="first"), role="second"),
    formats=["onnx"],
    example="""g (float[4] x) => (float[4] y) <float low = {-1}, float high = {6}>
        { positive = Relu(x) y = Clip(positive, low, high) }""",
)
def merge_clips(m: Match, edit: Edit) -> None:
    """Two Relus or Clips in a row become one Clip, or just the first if it is already the tighter.

    The new bounds are the first one's, put through the second. It refuses bounds that are not
    constants, are NaN or are the wrong way round, and a first node that others still need.
    """
    first, second = m.first, m.second
    if first.op == second.op == "Relu":
        bypass(edit, second, first.output)
        return
    source = first.input()
    dtype = known(source.dtype, f'the type of "{source.name}" is not known')
    require(dtype.kind in "iuf", f"it does not work out bounds in {dtype.name}")
    attributes = m.graph.opset < _BOUNDS_ARE_INPUTS
    widest = _limits(np.dtype(np.float32) if attributes else dtype)
    inner, (floor, ceiling) = _bounds(first, widest), _bounds(second, widest)
    low, high = (min(max(bound, floor), ceiling) for bound in inner)
    if (low, high) == inner:
        bypass(edit, second, first.output)
        return
    require_only_reader(first, second)
    given = [None if low == widest[0] else low, None if high == widest[1] else high]
    if attributes:
        edit.replace(second, "Clip", source, min=given[0], max=given[1])
    else:
        bounds = (None if bound is None else edit.constant(bound, dtype) for bound in given)
        edit.replace(second, "Clip", source, *bounds)


def _limits(dtype: DType) -> tuple[float, float]:
    """The bounds of a Clip that gives none. They are finite, so it clips an infinity."""
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def _bounds(node: NodeView, widest: tuple[float, float]) -> tuple[float, float]:
    if node.op == "Relu":
        return (0, widest[1]) if isinstance(widest[1], int) else (0.0, math.inf)
    low, high = _bound(node, "min", 1, widest[0]), _bound(node, "max", 2, widest[1])
    require(low <= high, f"the bounds of {node.name}, {low} and {high}, are not in order")
    return low, high


def _bound(clip: NodeView, name: str, port: int, default: float) -> float:
    given = clip.optional_input(port)
    if given is None:
        return float(clip.attrs[name]) if name in clip.attrs else default
    values = known(given.const, f"the {name} of {clip.name} is not a constant")
    require(values.size == 1, f"the {name} of {clip.name} is not a single number")
    bound: float = values.item()
    return bound
