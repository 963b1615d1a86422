import numpy as np

from passlens.core.graph import Dialect
from passlens.core.rewrite import (
    Edit,
    Match,
    NodeView,
    ValueView,
    const,
    either,
    known,
    op,
    require,
    rule,
    show,
    value,
)

_SHAPE = op("Shape", value("measured"), role="shape")
_SLICE = op(["StridedSlice", "Gather", "Slice"], _SHAPE, role="slice")
_PICKED = either(_SLICE, _SHAPE)  # ONNX's Shape can take one dimension by itself
_BATCH = either(_PICKED, op("Unsqueeze", either(_PICKED, op("Squeeze", _PICKED))))
_TARGET = op(["Pack", "Concat"], _BATCH, const(role="rest"), role="pack")

_ANY_RANK = 64  # stands in for an unknown rank, where nothing counts from the end


@rule(
    op("Reshape", value("data"), _TARGET, role="reshape"),
    phase="front",
    after=["nearest-upsampling"],
    before=["lower-pack"],
    formats=["tensorflow", "onnx"],
    example="""g (float[N,8,2,2] x) => (float[N,32] y)
        <int64 first = {0}, int64[1] axes = {0}, int64[1] rest = {-1}> {
        sizes = Shape(x)
        batch = Gather(sizes, first)
        head = Unsqueeze(batch, axes)
        target = Concat<axis = 0>(head, rest)
        y = Reshape(x, target)
    }""",
)
def flatten(m: Match, edit: Edit) -> None:
    """A Reshape to [shape(x)[0], -1] gets the constant target [0,-1], where 0 copies the batch.

    Frameworks spell a flatten as arithmetic on the shape. Folding that arithmetic would freeze
    the batch size into the model; with [0,-1] there is nothing to fold, and the batch stays free.

    It refuses unless the target is exactly the reshaped tensor's first size and then -1. Other
    readers of the computed target keep it.
    """
    items = len(m.pack.inputs)
    require(items == 2, f"the {m.pack.op} has {items} inputs, not exactly two")
    require(
        m.rest.ints == (-1,), f"the constant in the {m.pack.op} is {show(m.rest.const)}, not -1"
    )
    axis = m.pack.attr("axis", 0)
    require(axis in (0, -1), f"the {m.pack.op} joins along axis {axis}, so it makes no shape")
    onnx = m.reshape.dialect is Dialect.ONNX
    if onnx:
        _require_first_axis(m.shape, m.slice)
    else:
        _require_first_item(m.slice or m.shape)
    _require_same_batch(m.measured, m.data)

    target = edit.constant([0, -1], np.int64, name=f"{m.reshape.name}/target")
    if onnx:
        edit.set_input(m.reshape, 1, target)
        edit.set_attrs(m.reshape, allowzero=None)  # it would make the 0 mean a size of zero
    else:
        edit.replace(
            m.reshape,
            "Reshape",
            m.data,
            target,
            dialect=Dialect.OPENVINO,
            opset="opset1",
            special_zero=True,
        )


def _require_same_batch(measured: ValueView, data: ValueView) -> None:
    require(
        measured == data or (measured.shape and data.shape and measured.shape[0] == data.shape[0]),
        f'the Shape reads "{measured.name}", not the reshaped tensor "{data.name}", '
        "and their first dimensions are not proved to be equal",
    )


def _require_first_item(strided: NodeView) -> None:
    """TensorFlow's slice must be `shape[0]`."""
    require(strided.op == "StridedSlice", f"the first item is a {strided.op}, not a StridedSlice")
    for port, (what, wanted) in enumerate([("begin", 0), ("end", 1), ("stride", 1)], start=1):
        found = _constant(strided, port, what)
        shown = show(found[0] if len(found) == 1 else found)
        require(
            found == (wanted,),
            f"the slice's {what} is {shown}, not {wanted} as for the first dimension",
        )
    # begin_mask and end_mask mean nothing on an axis that is shrunk.
    for mask, wanted in [("ellipsis_mask", 0), ("new_axis_mask", 0), ("shrink_axis_mask", 1)]:
        require(
            strided.attr(mask, 0) & 1 == wanted,
            f"the slice's {mask} is {strided.attr(mask, 0)}, "
            "so it does not give the first dimension as one number",
        )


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
    axis, indices = gather.attr("axis", 0), _constant(gather, 1, "index")
    require(axis in (0, -1), f"the Gather works on axis {axis}, which a shape does not have")
    require(len(indices) == 1, f"the Gather takes {show(indices)}, not one dimension")
    return slice(indices[0], indices[0] + 1 or None)


def _sliced(node: NodeView) -> slice:
    starts = node.attr_ints("starts") or _constant(node, 1, "begin")
    ends = node.attr_ints("ends") or _constant(node, 2, "end")
    steps = _constant(node, 4, "stride") if node.optional_input(4) else (1,)
    require(len(starts) == len(ends) == 1, "the Slice does not work on exactly one axis")
    require(steps == (1,), f"the slice's stride is {show(steps)}, not 1")
    return slice(starts[0], ends[0])


def _constant(node: NodeView, port: int, what: str) -> tuple[int, ...]:
    found = node.input(port)
    return known(found.ints, f'the {what} of {node.name}, "{found.name}", is not a constant')
