"""How ONNX spells what the founding rules look for and make."""

import numpy as np

from passlens.core.dialects.onnx.passes.conversion.resize import resize_channels_first
from passlens.core.passes.founding.conversion import (
    Conversion,
    constant_input,
)
from passlens.core.rewrite import Edit, NodeView, ValueView, require, show

_ANY_RANK = 64  # stands in for an unknown rank, where nothing counts from the end
_TARGET_IS_AN_INPUT = 5  # the ONNX opset from which it is no longer an attribute


class OnnxConversion(Conversion):
    def flatten(self, edit: Edit, node: NodeView) -> None:
        if node.op != "Reshape" and node.graph.opset < _TARGET_IS_AN_INPUT:
            edit.replace(node, "Reshape", node.input(0), shape=(0, -1))
            return
        target = edit.constant([0, -1], np.int64, name=f"{node.name}/target")
        if node.op == "Reshape":
            edit.set_input(node, 1, target)
            edit.set_attrs(node, allowzero=None)  # it would make the 0 mean a size of zero
        else:
            edit.replace(node, "Reshape", node.input(0), target)

    def require_batch_size(self, shape: NodeView, pick: NodeView | None) -> None:
        _require_first_axis(shape, pick)

    def resize_channels_first(
        self, edit: Edit, resize: NodeView, image: ValueView, *, spare_nodes: int
    ) -> NodeView:
        return resize_channels_first(resize, image, edit, spare_nodes=spare_nodes)


def _require_first_axis(shape: NodeView, pick: NodeView | None) -> None:
    """ONNX's Shape may itself take a range of axes, from which a Gather or a Slice picks."""
    windows = [slice(shape.attr("start", 0), shape.attr("end"))]
    if pick is not None:
        windows.append(_gathered(pick) if pick.op == "Gather" else _sliced(pick))
    measured = shape.input(0)
    require(
        measured.rank is not None or all(min(w.start, w.stop or 0) >= 0 for w in windows),
        f'the dimension is counted from the end, and the rank of "{measured.name}" is unknown',
    )
    axes = range(_ANY_RANK if measured.rank is None else measured.rank)
    for window in windows:
        axes = axes[window]
    taken = f"dimension {axes[0]}" if len(axes) == 1 else "no single dimension"
    require(
        list(axes) == [0], f"{(pick or shape).name} takes {taken}, and the batch is dimension 0"
    )


def _gathered(gather: NodeView) -> slice:
    axis, indices = gather.attr("axis", 0), constant_input(gather, 1, "index")
    require(axis in (0, -1), f"the Gather works on axis {axis}, which a shape does not have")
    require(len(indices) == 1, f"the Gather takes {show(indices)}, not one dimension")
    return slice(indices[0], indices[0] + 1 or None)


def _sliced(node: NodeView) -> slice:
    starts = node.attr_ints("starts") or constant_input(node, 1, "begin")
    ends = node.attr_ints("ends") or constant_input(node, 2, "end")
    steps = constant_input(node, 4, "stride") if node.optional_input(4) else (1,)
    require(len(starts) == len(ends) == 1, "the Slice does not work on exactly one axis")
    require(steps == (1,), f"the slice's stride is {show(steps)}, not 1")
    return slice(starts[0], ends[0])
