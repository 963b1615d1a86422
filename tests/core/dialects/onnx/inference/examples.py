"""Random nodes of each operator whose inference counts as proved.

A maker takes a `Draw` and gives an `Example`. It need not be valid: onnxruntime is the judge.
"""

import random
from dataclasses import dataclass, field
from importlib.metadata import version

import numpy as np
import onnx

MAKERS = {}
FAR = 2**63 - 1
# Earlier versions break the standard there: they ignore negative axes.
REDUCES_EMPTY_TENSORS = tuple(map(int, version("onnxruntime").split(".")[:2])) >= (1, 32)


@dataclass
class Example:
    inputs: list
    attrs: dict = field(default_factory=dict)
    outputs: int = 1


class Operand(np.ndarray):
    """An input whose values decide the result's shape, so it is most often a constant."""


def operand(values, dtype="int64"):
    return np.array(values, dtype).view(Operand)


class Draw(random.Random):
    def __init__(self, seed, op, opset):
        super().__init__(seed)
        self.op, self.opset = op, opset
        self.schema = None if "." in op else onnx.defs.get_schema(op, opset)

    def flip(self, chance=0.5):
        return self.random() < chance

    def shape(self, lowest=0, highest=4, empty=0.04):
        rank = self.randint(lowest, highest)
        return [0 if self.flip(empty) else self.choice([1, 1, 2, 3, 4, 5]) for _ in range(rank)]

    def sizes(self, count, lowest=1, highest=3):
        return [self.randint(lowest, highest) for _ in range(count)]

    def tensor(self, shape, dtype="float32"):
        return np.array(self.sizes(int(np.prod(shape)), 1, 5), dtype).reshape(shape)

    def narrowed(self, shape):
        """A shape that broadcasts to this one."""
        return [1 if self.flip(0.3) else size for size in shape[self.randint(0, len(shape)) :]]

    def axis(self, rank):
        return self.randrange(-rank if self.opset >= 11 else 0, rank)

    def axes(self, rank, fewest=1):
        chosen = self.sample(range(rank), self.randint(min(fewest, rank), rank))
        return [axis - rank if self.opset >= 11 and self.flip() else axis for axis in chosen]

    def has(self, attribute):
        return attribute in self.schema.attributes

    def some(self, **attrs):
        """A few of those attributes that this version has."""
        return {name: value for name, value in attrs.items() if self.has(name) and self.flip(0.6)}

    def given(self, data, outputs=1, attrs=None, **operands):
        """Lists that are attributes in old opsets and inputs in new ones. None is left out."""
        example = Example([data], attrs or {}, outputs)
        for name, values in operands.items():
            if not self.has(name):
                example.inputs.append(None if values is None else operand(values))
            elif values:
                example.attrs[name] = values
        return example


def makes(ops):
    def register(maker):
        MAKERS.update(dict.fromkeys(ops.split(), maker))
        return maker

    return register


@makes("""Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid
    HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg RandomNormalLike RandomUniformLike
    Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Size Softplus Softsign Sqrt Swish Tan
    Tanh ThresholdedRelu Not BitwiseNot com.microsoft.Gelu com.microsoft.QuickGelu""")
def unary(d):
    dtype = {"Not": "bool", "BitwiseNot": "int32"}.get(d.op, "float32")
    return Example([d.tensor(d.shape(), dtype)], d.some(alpha=0.5, dtype=11) if d.schema else {})


@makes("com.microsoft.BiasGelu com.microsoft.FastGelu")
def biased(d):
    shape = d.shape(1, empty=0)
    return Example([d.tensor(shape), d.tensor(shape[-1:])])


@makes("""Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less
    LessOrEqual Max Mean Min Mod Mul Or Pow Sub Sum Where Xor""")
def broadcasting(d):
    shape, dtype = d.shape(), "float32"
    if d.op in ("And", "Or", "Xor"):
        dtype = "bool"
    elif d.op.startswith("Bit"):
        dtype = "uint8"
    elif d.op in ("Equal", "Mod") or (d.op in ("Add", "Div", "Mul", "Sub") and d.flip()):
        dtype = d.choice(["int32", "int64"])
    count = d.randint(1, 3) if d.op in ("Max", "Mean", "Min", "Sum") else 2
    inputs = [d.tensor(shape if d.flip() else d.narrowed(shape), dtype) for _ in range(count)]
    if d.op == "Where":
        inputs.insert(0, d.tensor(d.narrowed(shape), "bool"))
    return Example(inputs, {"direction": "LEFT"} if d.op == "BitShift" else {})


@makes("PRelu")
def prelu(d):
    shape = d.shape()
    data = shape if d.flip(0.7) else d.narrowed(shape)
    return Example([d.tensor(data), d.tensor(d.narrowed(shape))])


@makes("Cast CastLike")
def cast(d):
    data = d.tensor(d.shape(0, 2), d.choice(["float32", "int64", "int32"]))
    if d.op == "CastLike":
        return Example([data, d.tensor(d.shape(), d.choice(["float16", "int32"]))])
    return Example([data], {"to": d.choice([1, 2, 6, 7, 9, 10])})


@makes("Clip Dropout Trilu CumSum")
def with_scalars(d):
    shape = d.shape(2)
    scalars = {
        "Clip": [d.tensor([])] * d.randint(0, 2) if d.opset >= 11 else [],
        "Dropout": [operand(0.5, "float32")] if d.opset >= 12 else [],
        "Trilu": [operand(d.randint(-1, 1))],
        "CumSum": [operand(d.axis(len(shape)))],
    }[d.op]
    outputs = d.randint(1, 2) if d.op == "Dropout" and d.opset >= 10 else 1
    return Example([d.tensor(shape), *scalars], d.some(upper=0, exclusive=1, reverse=1), outputs)


@makes("ArgMax ArgMin Flatten Hardmax LogSoftmax LpNormalization Softmax")
def along_an_axis(d):
    shape = d.shape(1)
    axis = d.axis(len(shape)) + (d.op == "Flatten" and d.flip())
    return Example([d.tensor(shape)], d.some(axis=axis, keepdims=0, select_last_index=1))


@makes("""ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare""")
def reduction(d):
    shape = d.shape(empty=0.04 * REDUCES_EMPTY_TENSORS)
    data = d.tensor(shape, "int64" if d.op == "ReduceProd" else "float32")
    axes = d.axes(len(shape), 0) if d.flip(0.8) else None
    return d.given(data, attrs=d.some(keepdims=0, noop_with_empty_axes=1), axes=axes)


@makes("TopK")
def top_k(d):
    shape = d.shape(1, empty=0)
    axis = d.axis(len(shape))
    k, attrs = d.randint(1, shape[axis]), {"axis": axis, **d.some(largest=0)}
    if d.has("k"):
        return Example([d.tensor(shape)], {"k": k, **attrs}, 2)
    return Example([d.tensor(shape), operand([k])], attrs, 2)


@makes("BatchNormalization InstanceNormalization LRN GlobalAveragePool GlobalMaxPool")
def per_channel(d):
    shape = d.shape(4 if d.op == "LRN" else 2 if d.op == "BatchNormalization" else 3, 5, empty=0)
    count = {"BatchNormalization": 4, "InstanceNormalization": 2}.get(d.op, 0)
    attrs = {"size": 3} if d.op == "LRN" else d.some(training_mode=1)
    outputs = 3 if "training_mode" in attrs else 1
    return Example([d.tensor(shape), *[d.tensor(shape[1:2])] * count], attrs, outputs)


@makes("LayerNormalization RMSNormalization")
def layer_norm(d):
    shape = d.shape(1, empty=0)
    axis, outputs = d.axis(len(shape)), d.randint(1, d.schema.max_output)
    return Example([d.tensor(shape), d.tensor(shape[axis:])], {"axis": axis}, outputs)


@makes("QuantizeLinear DequantizeLinear DynamicQuantizeLinear")
def quantisation(d):
    shape, stored = d.shape(1, empty=0), d.choice(["uint8", "int8"])
    if d.op == "DynamicQuantizeLinear":
        return Example([d.tensor(shape)], outputs=3)
    attrs = d.some(axis=d.axis(len(shape)))
    scales = [shape[attrs["axis"]]] if attrs else []
    if attrs and d.has("block_size") and d.flip():
        scales, attrs["block_size"] = list(shape), 2
        scales[attrs["axis"]] = (shape[attrs["axis"]] + 1) // 2
    data = d.tensor(shape, "float32" if d.op == "QuantizeLinear" else stored)
    return Example([data, d.tensor(scales), d.tensor(scales, stored) if d.flip() else None], attrs)


def _product(d, a, b, attrs):
    if d.op.startswith("QLinear"):
        scale = [d.tensor([]), d.tensor([], "uint8")]
        return Example([d.tensor(a, "uint8"), *scale, d.tensor(b, "uint8"), *scale, *scale], attrs)
    dtype = "uint8" if d.op.endswith("Integer") else "float32"
    return Example([d.tensor(a, dtype), d.tensor(b, dtype)], attrs)


@makes("MatMul MatMulInteger QLinearMatMul")
def matmul(d):
    batch, (rows, inner, columns) = d.shape(0, 2), d.shape(3, 3)
    a = [inner] if d.flip(0.2) else [*d.narrowed(batch), rows, inner]
    b = [inner] if d.flip(0.2) else [*d.narrowed(batch), inner, columns]
    return _product(d, a, b, {})


@makes("Gemm")
def gemm(d):
    (rows, inner, columns), attrs = d.shape(3, 3), d.some(transA=1, transB=1)
    a = [inner, rows] if "transA" in attrs else [rows, inner]
    b = [columns, inner] if "transB" in attrs else [inner, columns]
    bias = d.tensor(d.narrowed([rows, columns])) if d.opset < 11 or d.flip() else None
    return Example([d.tensor(a), d.tensor(b), bias], attrs)


@makes("Einsum")
def einsum(d):
    sizes, rest = dict(zip("aBcd", d.sizes(4, 1, 4), strict=True)), d.shape(0, 2, empty=0)
    dots, terms, inputs = "..." * d.flip(), [], []
    for _ in range(d.randint(1, 3)):
        letters = d.choices("aBcd", k=d.randint(0, 3))
        own = {letter: 1 if d.flip(0.2) else size for letter, size in sizes.items()}
        shape, at = [own[letter] for letter in letters], d.randint(0, len(letters))
        shape[at:at] = [1 if d.flip(0.3) else size for size in rest] if dots else []
        terms.append("".join([*letters[:at], dots, *letters[at:]]))
        inputs.append(d.tensor(shape))
    used = sorted(set("".join(terms)) - {"."})
    result = [*d.sample(used, d.randint(0, len(used))), dots]
    d.shuffle(result)
    return Example(inputs, {"equation": ",".join(terms) + f" -> {''.join(result)}" * d.flip(0.7)})


def _window(d, rank):
    """The sizes of an image, a kernel that fits in it, and attributes."""
    kernel = d.sizes(rank)
    attrs = d.some(strides=d.sizes(rank), dilations=d.sizes(rank, 1, 2), ceil_mode=1)
    if d.flip(0.4):
        attrs["auto_pad"] = d.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
    elif d.flip(0.7):
        attrs["pads"] = [d.randrange(size) for size in kernel * 2]
    dilations = attrs.get("dilations", [1] * rank)
    image = [(k - 1) * gap + d.randint(1, 6) for k, gap in zip(kernel, dilations, strict=True)]
    return image, kernel, attrs


@makes("AveragePool LpPool MaxPool")
def pool(d):
    image, kernel, attrs = _window(d, d.choice([1, 1, 2, 2, 3]))
    if d.flip(0.3):
        image[0] = d.randint(1, kernel[0])
    attrs |= {"kernel_shape": kernel, **d.some(count_include_pad=1)}
    return Example([d.tensor(d.sizes(2) + image)], attrs, d.randint(1, d.schema.max_output))


@makes("Conv ConvInteger ConvTranspose QLinearConv")
def convolution(d):
    image, kernel, attrs = _window(d, d.choice([1, 1, 2, 2, 3]))
    batch, group, taken, given = d.sizes(4, 1, 2)
    attrs |= {"group": group, **d.some(kernel_shape=kernel)}
    weights = [given * group, taken, *kernel]
    if d.op == "ConvTranspose":
        weights[:2] = taken * group, given
        strides = attrs.get("strides", [1] * len(image))
        attrs |= d.some(output_padding=[d.randrange(stride) for stride in strides])
        if d.flip(0.2):
            attrs["output_shape"] = [a * b for a, b in zip(image, strides, strict=True)]
    example = _product(d, [batch, taken * group, *image], weights, attrs)
    if d.op in ("Conv", "ConvTranspose") and d.flip():
        example.inputs.append(d.tensor([given * group]))
    return example


@makes("GRU LSTM RNN")
def recurrent(d):
    steps, batch, width, hidden = d.sizes(4, 1, 4)
    attrs = {"hidden_size": hidden, **d.some(direction=d.choice(["reverse", "bidirectional"]))}
    ways = 2 if attrs.get("direction") == "bidirectional" else 1
    rows = hidden * {"GRU": 3, "LSTM": 4, "RNN": 1}[d.op]
    shapes = [steps, batch, width], [ways, rows, width], [ways, rows, hidden]
    return Example([*map(d.tensor, shapes)], attrs, d.randint(1, d.schema.max_output))


@makes("Resize Upsample")
def resize(d):
    shape = d.sizes(2) + d.sizes(2, 1, 12)
    factors = [1, 2, 3, 1.3, 1.5, 1.1, 5 / 3] + [0.5, 0.7, 1 / 3] * (d.op == "Resize")
    scales, attrs = [1.0, 1.0, *map(float, d.choices(factors, k=2))], d.some(mode="linear")
    if d.has("scales"):
        return Example([d.tensor(shape)], {"scales": scales, **attrs})
    if d.opset < 11:
        return Example([d.tensor(shape), operand(scales, "float32")], attrs)
    transformation = d.choice(["asymmetric", "align_corners", "tf_crop_and_resize"])
    attrs |= d.some(coordinate_transformation_mode=transformation, axes=d.choice([[3, 2], [-2, 3]]))
    skipped, nothing = 2 * ("axes" in attrs), operand([], "float32")
    region = operand([0, 0, 0.25, 0][skipped:] + [1, 1, 0.75, 1][skipped:], "float32")
    if d.flip():
        return Example([d.tensor(shape), region, operand(scales[skipped:], "float32")], attrs)
    attrs |= d.some(keep_aspect_ratio_policy=d.choice(["stretch", "not_larger", "not_smaller"]))
    sizes = operand((shape[:2] + d.sizes(2, 1, 9))[skipped:])
    return Example([d.tensor(shape), region, nothing if d.opset < 13 else None, sizes], attrs)


@makes("GridSample")
def grid_sample(d):
    shape = d.sizes(4)
    return Example([d.tensor(shape), d.tensor([shape[0], *d.sizes(2), 2])], d.some(align_corners=1))


@makes("DepthToSpace SpaceToDepth")
def blocks(d):
    block, batch, depth, height, width = d.sizes(5)
    deep = [batch, depth * block**2, height, width]
    shape = deep if d.op == "DepthToSpace" else [batch, depth, height * block, width * block]
    return Example([d.tensor(shape)], {"blocksize": block, **d.some(mode="CRD")})


@makes("Shape")
def shape_of(d):
    return Example([d.tensor(d.shape())], d.some(start=d.randint(-5, 5), end=d.randint(-5, 5)))


@makes("NonZero")
def non_zero(d):
    return Example([np.asarray(d.tensor(d.shape(0, 2)) > 2)])


@makes("ConstantOfShape")
def constant_of_shape(d):
    return Example([operand(d.shape())], d.some(value=onnx.numpy_helper.from_array(np.array([3]))))


@makes("Range")
def range_of(d):
    dtype = d.choice(["int64", "int32", "float32"])
    steps = [1, 1, 2, -1, -3] + [0.1, 0.3, 0.7] * (dtype == "float32")
    step = d.choice(steps)
    start = d.randint(-2, 6)
    limit = start + step * d.randint(0, 12) if d.flip() else d.randint(-3, 9)
    return Example([operand(bound, dtype) for bound in (start, limit, step)])


@makes("OneHot")
def one_hot(d):
    shape = d.shape(1, 3)
    depth = operand(d.choice([3, [4]]), d.choice(["int64", "float32"]))
    inputs = [d.tensor(shape, "int64"), depth, d.tensor([2], d.choice(["int64", "float32"]))]
    return Example(inputs, d.some(axis=d.axis(len(shape) + 1)))


@makes("Reshape")
def reshape(d):
    shape = d.shape(empty=0)
    cut = d.randint(0, len(shape))
    target = [*shape[:cut], int(np.prod(shape[cut:]))] + [1] * d.flip(0.3)
    if d.flip(0.3):
        d.shuffle(target)
    for special in (0, -1):
        if d.flip():
            target[d.randrange(len(target))] = special
    return d.given(d.tensor(shape, "int64"), attrs=d.some(allowzero=d.randint(0, 1)), shape=target)


@makes("Expand")
def expand(d):
    shape = d.shape()
    return d.given(d.tensor(d.narrowed(shape), "int64"), shape=d.narrowed(shape))


@makes("Tile")
def tile(d):
    shape = d.shape(1)
    return d.given(d.tensor(shape), repeats=d.sizes(len(shape), 0, 3))


@makes("Squeeze")
def squeeze(d):
    shape = d.shape(1)
    axes = [axis for axis in d.axes(len(shape)) if shape[axis] == 1]
    return d.given(d.tensor(shape, "int64"), axes=axes if d.flip(0.8) else None)


@makes("Unsqueeze")
def unsqueeze(d):
    shape, added = d.shape(0, 3), d.randint(1, 2)
    return d.given(d.tensor(shape, "int64"), axes=d.axes(len(shape) + added, added)[:added])


@makes("Transpose")
def transpose(d):
    shape = d.shape(1)
    return Example([d.tensor(shape)], d.some(perm=d.sample(range(len(shape)), len(shape))))


@makes("Concat")
def concat(d):
    shape = d.shape(1, 3)
    axis, inputs = d.axis(len(shape)), []
    for shape[axis] in d.sizes(d.randint(1, 3), 0, 3):
        inputs.append(d.tensor(shape, "int64"))
    if d.flip(0.2):
        inputs.insert(
            0, operand(np.zeros([0 if n == axis % len(shape) else 7 for n in range(len(shape))]))
        )
    return Example(inputs, {"axis": axis})


@makes("Split")
def split(d):
    shape, parts = d.shape(1), d.sizes(d.randint(1, 3), 0, 3)
    axis, even = d.axis(len(shape)), d.flip()
    shape[axis] = d.choice([6, 6, 5, 7]) if even else sum(parts)
    attrs = {"axis": axis} | ({"num_outputs": len(parts)} if even and d.has("num_outputs") else {})
    return d.given(d.tensor(shape), len(parts), attrs, split=None if even else parts)


@makes("Slice")
def slice_of(d):
    shape = d.shape(1, 3)
    axes = d.axes(len(shape))
    bounds = [0, 0, 1, 2, 3, 7, -1, -2, -7, FAR, -FAR, 2**31 - 1]
    starts, ends = (d.choices(bounds, k=len(axes)) for _ in range(2))
    steps = d.choices([1, 1, 2, -1, -2], k=len(axes)) if d.opset >= 10 and d.flip() else None
    axes = axes if d.flip(0.8) else None
    return d.given(d.tensor(shape, "int64"), starts=starts, ends=ends, axes=axes, steps=steps)


@makes("Pad")
def pad(d):
    shape = d.sizes(d.randint(1, 3), 3, 5)
    axes = d.axes(len(shape)) if d.opset >= 18 and d.flip() else None
    pads, attrs = d.sizes(2 * len(axes or shape), -1, 2), d.some(mode=d.choice(["edge", "reflect"]))
    return d.given(d.tensor(shape), attrs=attrs, pads=pads, constant_value=None, axes=axes)


@makes("Gather")
def gather(d):
    shape = d.shape(1, 3, empty=0)
    axis = d.axis(len(shape))
    indices = d.tensor(d.shape(0, 2), "int64") % shape[axis] - shape[axis] * d.flip(0.3)
    return Example([d.tensor(shape, "int64"), operand(indices)], {"axis": axis})


@makes("GatherElements ScatterElements")
def by_elements(d):
    shape = d.shape(1, empty=0)
    part = [d.randint(1, size) for size in shape]
    updates = [d.tensor(part)] * (d.op == "ScatterElements")
    return Example(
        [d.tensor(shape), np.zeros(part, "int64"), *updates], {"axis": d.axis(len(part))}
    )


@makes("GatherND ScatterND")
def by_coordinates(d):
    shape = d.shape(2, empty=0)
    attrs = d.some(batch_dims=1)
    depth = d.randint(1, len(shape) - len(attrs))
    listed = shape[: len(attrs)] + d.shape(0, 2)
    updates = [d.tensor(listed + shape[depth:])] * (d.op == "ScatterND")
    return Example([d.tensor(shape), np.zeros([*listed, depth], "int64"), *updates], attrs)


@makes("If")
def branches(d):
    shape, attrs = d.shape(0, 2), {}
    for name in ("then_branch", "else_branch"):
        value = onnx.numpy_helper.from_array(d.tensor(shape if d.flip(0.7) else d.shape(0, 2)))
        node = onnx.helper.make_node("Constant", [], [name], value=value)
        result = onnx.helper.make_tensor_value_info(name, value.data_type, None)
        attrs[name] = onnx.helper.make_graph([node], name, [], [result])
    return Example([np.array(d.flip())], attrs)
