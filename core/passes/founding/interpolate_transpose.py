from collections.abc import Sequence
from typing import Any

import numpy as np

from passlens.core.graph import Dialect, Layout
from passlens.core.passes.founding.onnx_resize import TO_FIRST, TO_LAST, resize_channels_first
from passlens.core.rewrite import (
    Edit,
    GraphView,
    Match,
    NodeView,
    ValueView,
    const,
    either,
    fail,
    known,
    op,
    require,
    rule,
    show,
    value,
)

_AXES_PORT = {"opset1": None, "opset4": 3, "opset11": 2}  # None: they are an attribute

_INTERPOLATE = op(
    "Transpose",
    op(
        "Interpolate",
        op("Transpose", value("image"), const(TO_LAST), role="to_last"),
        role="resize",
    ),
    const(TO_FIRST),
    role="to_first",
)
_ONNX_RESIZE = op(
    "Transpose",
    op(
        "Resize",
        op("Transpose", value("image"), attrs={"perm": TO_LAST}, role="to_last"),
        role="resize",
    ),
    attrs={"perm": TO_FIRST},
    role="to_first",
)


def _channels_first(graph: GraphView) -> None:
    require(graph.layout is Layout.NCHW, f"the graph's layout is {graph.layout}, not NCHW")


@rule(
    either(_INTERPOLATE, _ONNX_RESIZE),
    phase="front",
    after=["normalize-interpolate"],
    condition=_channels_first,
    example="""g (float[1,3,4,4] x) => (float[1,3,8,8] y) <float[4] scales = {1, 2, 2, 1}> {
        last = Transpose<perm = [0, 2, 3, 1]>(x)
        large = Resize<mode = "nearest">(last, "", scales)
        y = Transpose<perm = [0, 3, 1, 2]>(large)
    }""",
)
def interpolate_transpose(m: Match, edit: Edit) -> None:
    """A resize between two transposes that undo each other works on channels-first data instead.

    TensorFlow only resizes channels-last images, so a channels-first model transposes there and
    back. If the resize's axes go from [1,2] to [2,3], neither transpose is needed. All else that
    it says about each axis moves too: pads, or ONNX's scales, sizes and roi.

    Other readers of the first transpose or of the resize still get channels-last data. It refuses
    a resize of other axes, and runs only if the graph's layout is NCHW.
    """
    resize: NodeView = m.resize
    require(
        resize.scope == m.to_first.scope,
        f"{m.to_first.name} is inside a body and {resize.name} is outside it",
    )
    twins = [reader for reader in resize.output.readers if _is_twin(reader, m.to_first)]
    if m.graph.format is Dialect.OPENVINO:
        # When two Results read one tensor, compiling the model loses the name of one of them.
        returned = [node for node in (m.to_first, *twins) if node.output.is_output]
        twins = [twin for twin in twins if twin not in returned[1:]]
    shared = resize.output.other_reader(m.to_first, *twins) is not None
    require(
        not ((shared or twins) and m.to_first.control_inputs),
        f"{m.to_first.name} waits on a control edge that the resize's other readers do not",
    )
    if resize.dialect is Dialect.ONNX:
        kept = shared + (m.to_last.output.other_reader(resize) is not None)
        moved = resize_channels_first(resize, m.image, edit, spare_nodes=2 - kept)
    else:
        moved = _interpolate_channels_first(resize, m.image, edit)
    edit.substitute(m.to_first, moved)
    for twin in twins:
        edit.replace_uses(twin, moved)
    if shared:
        # Transposing the new result costs less than resizing a second time.
        order, opset = m.to_last.inputs[1:], m.to_last.version
        back = edit.add("Transpose", moved, *order, opset=opset, **_public_attrs(m.to_last))
        edit.replace_uses(resize, back)


def _is_twin(reader: NodeView, to_first: NodeView) -> bool:
    """Whether another reader of the resize transposes it back just as `to_first` does."""
    if reader == to_first or reader.op != "Transpose" or reader.control_inputs:
        return False
    order = reader.optional_input(1)
    return (order.ints if order else reader.attr_ints("perm")) == TO_FIRST


def _interpolate_channels_first(resize: NodeView, image: ValueView, edit: Edit) -> NodeView:
    if resize.version not in _AXES_PORT:
        fail(
            f'{resize.name} is an Interpolate of "{resize.version}", '
            f"and this rule knows only {', '.join(_AXES_PORT)}"
        )
    port = _AXES_PORT[resize.version]
    inputs, attrs = [image, *resize.inputs[1:]], _public_attrs(resize)
    if port is None:
        _require_height_and_width(resize.attr_ints("axes"))
        require(
            resize.attr("mode") != "linear" or resize.attr("align_corners") not in ("false", "0"),
            "in opset1, OpenVINO samples a linear resize without align_corners at pixel centres "
            "on axes [1,2] but at corners on axes [2,3]",
        )
        attrs["axes"] = (2, 3)
    else:
        axes = known(resize.optional_input(port), "it names no axes, so it resizes all, not [1,2]")
        _require_height_and_width(known(axes.ints, f'the axes "{axes.name}" are not a constant'))
        inputs[port] = edit.constant([2, 3], axes.dtype, name=f"{resize.name}/nchw_axes")
    for name in ("pads_begin", "pads_end"):
        if any(pads := resize.attr_ints(name)):
            attrs[name] = np.array([*pads, 0, 0, 0])[list(TO_FIRST)].tolist()  # the rest are 0
    return edit.add("Interpolate", *inputs, dialect=resize.dialect, opset=resize.version, **attrs)


def _require_height_and_width(axes: Sequence[int]) -> None:
    require(
        [axis + 4 if axis < 0 else axis for axis in axes] == [1, 2],
        f"the Interpolate's axes are {show(axes)}, not [1,2], the height and width",
    )


def _public_attrs(node: NodeView) -> dict[str, Any]:
    """TensorFlow's notes, such as `_output_shapes`, would be wrong on another node."""
    return {name: found for name, found in node.attrs.items() if not name.startswith("_")}
