from passlens.core.dialects.registry import GRAPH_FORMATS
from passlens.core.dialects.traits import model_ops
from passlens.core.graph import Layout
from passlens.core.passes.founding.conversion import TO_FIRST, TO_LAST, conversion_of, public_attrs
from passlens.core.rewrite import (
    Edit,
    GraphView,
    Match,
    NodeView,
    const,
    either,
    op,
    require,
    rule,
    value,
)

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
_RESIZE = op(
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
    either(_INTERPOLATE, _RESIZE),
    phase="front",
    formats=GRAPH_FORMATS,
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
    if not model_ops(resize).shares_outputs:
        returned = [node for node in (m.to_first, *twins) if node.output.is_output]
        twins = [twin for twin in twins if twin not in returned[1:]]
    shared = resize.output.other_reader(m.to_first, *twins) is not None
    require(
        not ((shared or twins) and m.to_first.control_inputs),
        f"{m.to_first.name} waits on a control edge that the resize's other readers do not",
    )
    kept = shared + (m.to_last.output.other_reader(resize) is not None)
    moved = conversion_of(resize).resize_channels_first(edit, resize, m.image, spare_nodes=2 - kept)
    edit.substitute(m.to_first, moved)
    for twin in twins:
        edit.replace_uses(twin, moved)
    if shared:
        # Transposing the new result costs less than resizing a second time.
        order, opset = m.to_last.inputs[1:], m.to_last.version
        back = edit.add("Transpose", moved, *order, opset=opset, **public_attrs(m.to_last))
        edit.replace_uses(resize, back)


def _is_twin(reader: NodeView, to_first: NodeView) -> bool:
    """Whether another reader of the resize transposes it back just as `to_first` does."""
    if reader == to_first or reader.op != "Transpose" or reader.control_inputs:
        return False
    order = reader.optional_input(1)
    return (order.ints if order else reader.attr_ints("perm")) == TO_FIRST
