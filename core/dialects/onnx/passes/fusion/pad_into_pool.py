import math

from passlens.core.dialects.onnx.passes.fusion.checks import require_opset
from passlens.core.dialects.onnx.passes.fusion.padding import fill_of, joint_pads
from passlens.core.rewrite import Edit, Match, NodeView, ValueView, op, require, rule

EXAMPLE = """
g (float[1,1,4,4] x) => (float[1,1,4,4] y) <int64[8] pads = {0, 0, 1, 1, 0, 0, 1, 1}> {
    padded = Pad(x, pads)
    y = AveragePool<kernel_shape = [3, 3]>(padded)
}"""

_NEVER_NEGATIVE = frozenset({"HardSigmoid", "Relu", "Sigmoid"})


@rule(
    op(["AveragePool", "MaxPool"], op("Pad", role="pad"), role="pool"),
    formats=["onnx"],
    example=EXAMPLE,
)
def pad_into_pool(m: Match, edit: Edit) -> None:
    """A pool can pad its input itself.

    AveragePool takes over zeros, and then counts its padding. MaxPool takes over only what cannot
    win: minus infinity, or zeros after an op such as Relu. It refuses ceil_mode, dilations,
    MaxPool's indices, and padding as wide as the kernel.
    """
    pad, pool = m.pad, m.pool
    require_opset(m, 7, "counting the padding")
    fill, pads = fill_of(pad), joint_pads(pad, pool)
    if pool.op == "AveragePool":
        require(fill == 0, f"{pad.name} pads with {fill:g}, and AveragePool only with zeros")
        require(
            pool.attr("count_include_pad", 0) or not any(pool.attr_ints("pads")),
            f"the zeros of {pad.name} count in the average, and the pool's own padding does not",
        )
        if not pool.attr("count_include_pad", 0):
            _require_whole_windows(pool, pad.input(0), pads)
        edit.set_attrs(pool, count_include_pad=1)
    else:
        floor = 0 if _is_never_negative(pad.input(0)) else -math.inf
        require(fill <= floor, f"{pad.name} pads with {fill:g}, which may be the maximum")
        require(len(pool.outputs) == 1, f"the indices of {pool.name} count the padding")
    require(not pool.attr("ceil_mode", 0), "with ceil_mode, a window may not start in the padding")
    require(set(pool.attr_ints("dilations")) <= {1}, "a dilated window may hold only padding")
    require(
        all(
            size < width
            for size, width in zip(pads, pool.attr_ints("kernel_shape") * 2, strict=False)
        ),
        "a pool's padding must be smaller than its kernel",
    )
    edit.set_attrs(pool, pads=pads, auto_pad=None)
    edit.set_input(pool, 0, pad.input(0))


def _is_never_negative(tensor: ValueView) -> bool:
    if tensor.producer.op == "Abs":  # that of the lowest integer is negative
        return tensor.dtype is not None and tensor.dtype.kind != "i"
    return tensor.producer.op in _NEVER_NEGATIVE


def _require_whole_windows(pool: NodeView, source: ValueView, pads: list[int]) -> None:
    # onnxruntime lets a strided window overhang a short input, and the count then differs.
    rows = zip(
        (source.shape or ())[2:],
        pool.attr_ints("kernel_shape"),
        pool.attr_ints("strides"),
        strict=False,
    )
    for axis, (size, width, stride) in enumerate(rows):
        shortest = (size if isinstance(size, int) else 1) + pads[axis] + pads[axis + len(pads) // 2]
        require(stride == 1 or shortest >= width, "the padded input may be shorter than the kernel")
