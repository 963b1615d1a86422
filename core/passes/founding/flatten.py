from passlens.core.passes.founding.conversion import conversion_of
from passlens.core.rewrite import (
    Edit,
    Match,
    ValueView,
    const,
    either,
    op,
    require,
    rule,
    show,
    value,
)
from passlens.core.wording import counted

_SHAPE = op("Shape", value("measured"), role="shape")
_SLICE = op(["StridedSlice", "Gather", "Slice"], _SHAPE, role="slice")
_PICKED = either(_SLICE, _SHAPE)  # a Shape may take one dimension by itself
_BATCH = either(_PICKED, op("Unsqueeze", either(_PICKED, op("Squeeze", _PICKED))))
_TARGET = op(["Pack", "Concat"], _BATCH, const(role="rest"), role="pack")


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
    require(items == 2, f"the {m.pack.op} has {counted(items, 'input')}, not exactly two")
    require(
        m.rest.ints == (-1,), f"the constant in the {m.pack.op} is {show(m.rest.const)}, not -1"
    )
    axis = m.pack.attr("axis", 0)
    require(axis in (0, -1), f"the {m.pack.op} joins along axis {axis}, so it makes no shape")
    conversion = conversion_of(m.reshape)
    conversion.require_batch_size(m.shape, m.slice)
    _require_same_batch(m.measured, m.data)
    conversion.flatten(edit, m.reshape)


def _require_same_batch(measured: ValueView, data: ValueView) -> None:
    require(
        measured == data or (measured.shape and data.shape and measured.shape[0] == data.shape[0]),
        f'the Shape reads "{measured.name}", not the reshaped tensor "{data.name}", '
        "and their first dimensions are not proved to be equal",
    )
