"""Short runs of nodes that are, or nearly are, what the rules look for."""

import math

import numpy as np
from onnx import helper

from tests.core.dialects.onnx.passes.growing import UnfitError

TYPES = [np.float32, np.float32, np.float64, np.float16, np.int64, np.int32, np.uint8, np.bool_]
END = 2**63 - 1


def axis_of(g, x, extra=0):
    if not x.rank + extra:
        raise UnfitError
    return g.randrange(-(x.rank + extra) if g.opset >= 11 else 0, x.rank + extra)


def with_number(g, op, x, number):
    """Now and then the number is another, adds axes or stands on the other side."""
    shape = (1,) * g.choice([0] * 12 + [1, x.rank + 1])
    operands = [x, g.constant(np.full(shape, number + g.chance(0.03)), x.dtype)]
    return g.add(op, *operands[:: -1 if op in ("Add", "Mul") and g.chance(0.5) else 1])


def arithmetic(g, x):
    op = g.choice(["Add", "Sub", "Mul", "Div"])
    kept = g.choice([None, None, 1, 1, x.rank - 1, g.randrange(4)])
    shape = [size if axis == kept else 1 for axis, size in enumerate(x.shape)]
    shape = g.choice([shape, shape[1:], shape[-1:], [], [], [1, *shape]])
    data = g.numbers.choice([-3, -1.5, 1, 1.25, 2, 3], shape)
    if g.chance(0.2):
        data = np.full(shape, op in ("Mul", "Div"))
    swapped = op != "Div" and g.chance(0.3)
    return g.add(op, *[x, g.constant(data, x.dtype)][:: -1 if swapped else 1])


def unary(g, x):
    op = g.choice(["Identity", "Dropout", "Relu", "Neg", "Abs", "Tanh", "Sigmoid"])
    return g.add("Add", g.add(op, x), g.add(op, x)) if g.chance(0.3) else g.add(op, x)


def binary(g, x):
    return g.add(g.choice(["Add", "Sub", "Mul", "Max"]), x, g.choice(g.values))


def cast(g, x):
    dtype = np.dtype(g.choice([*TYPES, x.dtype, x.dtype]))
    if x.dtype.kind == "f" and dtype.kind == "u":
        raise UnfitError  # undefined for negative numbers
    if g.opset >= 15 and g.chance(0.3):
        return g.add("CastLike", x, g.constant(0, dtype))
    return g.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype))


def clip(g, x, bounds=None):
    if bounds is None and g.chance(0.3):
        return g.add("Relu", x)
    low, high = bounds or (g.choice([None, -2.0, 0.0, 1.0]), g.choice([None, -1.0, 2.0, 6.0]))
    if g.opset < 11:
        return g.add("Clip", x, min=low, max=high)
    return g.add("Clip", x, *(None if b is None else g.constant(b, x.dtype) for b in (low, high)))


def transpose(g, x):
    return g.add("Transpose", x, perm=g.choice([None, g.sample(range(x.rank), x.rank) or None]))


def between_transposes(g, x):
    if x.rank < 2:
        raise UnfitError
    order = g.sample(range(x.rank), x.rank)
    x = g.add("Transpose", x, perm=order)
    for _ in range(g.randint(1, 3)):
        x = g.choice([arithmetic, arithmetic, unary, clip, binary])(g, x)
    return g.add("Transpose", x, perm=np.argsort(order).tolist())


def reduction(g, x):
    op, axis = g.choice(["ReduceSum", "ReduceMean"]), axis_of(g, x)
    since = 13 if op == "ReduceSum" else 18
    if g.opset < since:
        reduced = g.add(op, x, axes=[axis], keepdims=0)
    else:
        reduced = g.add(op, x, g.constant([axis]), keepdims=0)
    return g.since(13, "Unsqueeze", reduced, axes=[axis if g.chance(0.7) else axis_of(g, x)])


def reshape(g, x):
    op = g.choice(["Reshape", "Reshape", "Flatten", "Squeeze", "Unsqueeze"])
    if op == "Flatten":
        return g.add(op, x, axis=axis_of(g, x))
    if op != "Reshape":
        return g.since(13, op, x, axes=[axis_of(g, x, op == "Unsqueeze")])
    target = [0] * g.randint(0, x.rank) + g.sample([-1, 1, *x.shape[-1:]], g.randint(1, 2))
    return g.add(op, x, g.constant(target))


def size_of(g, x, axis):
    if g.opset >= 15 and g.chance(0.3):
        return g.add("Shape", x, start=axis, end=axis + 1)
    if g.chance(0.5):
        return g.add("Gather", g.add("Shape", x), g.constant([axis]))
    return g.since(13, "Unsqueeze", g.add("Gather", g.add("Shape", x), g.constant(axis)), axes=[0])


def computed_target(g, x):
    axis_of(g, x)
    source = g.add("Neg", x) if g.chance(0.3) else x
    sizes = [size_of(g, g.choice([x, source]), axis) for axis in range(x.rank)]
    if g.chance(0.3):
        sizes.insert(0, g.choice([g.constant([1]), g.constant([2]), sizes[-1]]))
        return g.add("Expand", x, g.add("Concat", *sizes, axis=0))
    if g.chance(0.4):
        g.shuffle(sizes)
    if len(sizes) > 1 and g.chance(0.4):
        sizes[-2:] = [g.add("Mul", *sizes[-2:])]
    if g.chance(0.4):
        sizes[g.randrange(len(sizes))] = g.constant([-1])
    if g.chance(0.3):
        sizes.insert(g.randint(0, len(sizes)), g.constant([1]))
    allowzero = 1 if g.opset >= 14 and g.chance(0.3) else None
    return g.add("Reshape", x, g.add("Concat", *sizes, axis=0), allowzero=allowzero)


def cut(g, x):
    lists = {
        "starts": [g.choice([0, 0, 0, 1, -1, -2])],
        "ends": [g.choice([END, END, -1, 1, 2, 3, 100, -100])],
        "axes": [axis_of(g, x)],
    }
    if g.opset >= 10 and g.chance(0.3):
        lists["steps"] = [g.choice([1, 2, -1] if lists["ends"] != [END] else [1, 2])]
    return g.since(10, "Slice", x, **lists)


def repeat(g, x):
    sizes = [g.choice([1, 1, 1, 2]) for _ in x.shape]
    return g.add(g.choice(["Expand", "Tile"]), x, g.constant(sizes))


def concat(g, x):
    axis = axis_of(g, x)
    inner = g.add("Concat", *[x] * g.randint(1, 2), axis=axis)
    return g.add("Concat", *g.sample([inner, inner, x], 2), axis=g.choice([axis, axis, 0]))


def split(g, x):
    parts = g.randint(1, 2)
    count = parts if g.opset >= 18 else None
    return g.add("Split", x, outputs=parts, axis=axis_of(g, x), num_outputs=count)


def sequence(g, x):
    names, position = [g.name(), g.name()], g.constant(g.choice([0, -1, 1]))
    if g.chance(0.5):
        attrs = {"axis": axis_of(g, x), "keepdims": g.randint(0, 1)}
        first = helper.make_node("SplitToSequence", [x.name], names[:1], **attrs)
    else:
        first = helper.make_node("SequenceConstruct", [x.name, x.name], names[:1])
    second = helper.make_node("SequenceAt", [names[0], position.name], names[1:])
    return g.keep([first, second], [x, position], names[1:])[0]


def pad(g, x):
    pads = [g.choice([0, 1, 1]) * (axis > 1) for axis in [*range(x.rank)] * 2]
    if pads and g.chance(0.2):
        pads[g.randrange(len(pads))] = g.choice([1, -1])
    fill = g.choice([0.0, 0.0, 0.0, 1.0])
    if g.opset < 11:
        return g.add("Pad", x, pads=pads or [0], value=fill)
    return g.add("Pad", x, g.constant(pads), g.choice([None, g.constant(fill, x.dtype)]))


def window(g, x):
    if x.rank not in (3, 4):
        raise UnfitError
    x = g.choice([pad, pad, arithmetic, arithmetic, unary])(g, x)
    kernel = [g.randint(1, 3) for _ in x.shape[2:]]
    attrs = {"kernel_shape": kernel, "strides": [g.choice([1, 1, 2]) for _ in kernel]}
    if g.chance(0.3):
        attrs["pads"] = [g.randrange(size) for size in kernel * 2]
    elif g.chance(0.2):
        attrs["auto_pad"] = g.choice(["VALID", "SAME_UPPER"])
    op = g.choice(["Conv", "Conv", "Conv", "ConvTranspose", "MaxPool", "AveragePool"])
    if "Pool" in op:
        if any(np.less(data.shape[2:], kernel).any() for data in x.runs.values()):
            raise UnfitError
        counting = g.randint(0, 1) if op == "AveragePool" else None
        return g.add(op, x, count_include_pad=counting, **attrs)
    groups, each = g.choice([1, x.shape[1] or 1]), g.randint(1, 3)
    sides = [groups * each, x.shape[1] // groups] if op == "Conv" else [x.shape[1], each]
    bias = [g.weight([groups * each], x.dtype)] * g.randint(0, 1)
    x = g.add(op, x, g.weight(sides + kernel, x.dtype), *bias, group=groups, **attrs)
    return g.choice([arithmetic, batch_norm])(g, x)


def product(g, x):
    axis = axis_of(g, x)
    x = g.add("Flatten", x, axis=axis) if g.chance(0.4) else x
    x = g.choice([transpose, arithmetic, unary])(g, x)
    width = g.choice([1, 3, x.shape[-1]])
    if x.rank != 2 or g.chance(0.5):
        x = g.add("MatMul", x, g.weight([x.shape[-1], width], x.dtype))
    else:
        a, b = g.randint(0, 1), g.randint(0, 1)
        weights = g.weight([x.shape[1 - a], width][:: -1 if b else 1], x.dtype)
        bias = [g.weight(g.choice([[], [width], [1, width]]), x.dtype)] * g.randint(0, 1)
        alpha, beta = g.choice([1.0, 0.5]), g.choice([1.0, 2.0, 0.0])
        x = g.add("Gemm", x, weights, *bias, transA=a, transB=b, alpha=alpha, beta=beta)
    return g.choice([arithmetic, arithmetic, batch_norm])(g, x)


def batch_norm(g, x):
    if x.rank < 2:
        raise UnfitError
    parameters = [g.weight(x.shape[1:2], x.dtype) for _ in range(3)]
    variance = g.constant(g.numbers.uniform(0.5, 2, x.shape[1]), x.dtype)
    x = g.add("BatchNormalization", x, *parameters, variance, epsilon=g.choice([None, 0.1]))
    return arithmetic(g, x)


def hard_swish(g, x):
    ramp = clip(g, with_number(g, "Add", x, 3), (0.0, 6.0))
    return with_number(g, "Div", g.add("Mul", x, ramp) if g.chance(0.5) else ramp, 6)


def gelu(g, x):
    curve = with_number(g, "Add", g.add("Erf", with_number(g, "Div", x, math.sqrt(2))), 1)
    return with_number(g, "Mul", g.add("Mul", x, curve), 0.5)


def layer_norm(g, x):
    if x.dtype.kind != "f":
        raise UnfitError
    axes = g.choice([[-1], [-1], [-2, -1], [axis_of(g, x)]])
    centred = g.add("Sub", x, g.since(18, "ReduceMean", x, axes=axes))
    variance = g.since(18, "ReduceMean", with_number(g, "Pow", centred, 2), axes=axes)
    deviation = g.add("Sqrt", with_number(g, "Add", variance, 0.1))
    return arithmetic(g, g.add("Div", centred, deviation))


def constants(g, x):
    """Equal weights that are large enough to be shared, and one that can be folded."""
    data = g.noise([70], x.dtype)
    column = g.since(13, "Unsqueeze", x, axes=[x.rank])
    first, second = g.constant(data, x.dtype), g.add("Neg", g.constant(data, x.dtype))
    return g.add("Max", g.add("Min", column, first), g.add("Neg", second))


MOTIFS = (
    *(arithmetic, unary, binary, cast, clip, transpose, reshape, reshape, computed_target, cut),
    *(repeat, concat, split, sequence, pad, window, window, window, product, product, batch_norm),
    *(hard_swish, gelu, layer_norm, constants, between_transposes, reduction),
)
