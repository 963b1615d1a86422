"""Random but valid uses of each op. Only numpy is imported, so TensorFlow can run them too."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Example:
    op: str
    inputs: tuple
    attrs: dict


def use(op, *inputs, **attrs):
    """Lists and numbers become int32 or float32 arrays."""
    narrow = {"i": np.int32, "f": np.float32}
    arrays = []
    for item in inputs:
        array = np.asarray(item)
        if not isinstance(item, np.ndarray | np.generic):
            array = array.astype(narrow.get(array.dtype.kind, array.dtype))
        arrays.append(array)
    return Example(op, tuple(arrays), attrs)


class Dice:
    def __init__(self, seed):
        # Unlike Generator, RandomState gives the same numbers in every release of numpy.
        self.state = np.random.RandomState(seed)

    def number(self, low, high):
        return int(self.state.randint(low, high + 1))

    def numbers(self, count, low, high):
        return [self.number(low, high) for _ in range(count)]

    def pick(self, *choices):
        return choices[self.number(0, len(choices) - 1)]

    def flag(self):
        return self.pick(False, True)

    def floats(self, *shape):
        return np.asarray(self.state.uniform(-2, 2, shape), np.float32)

    def ints(self, low, high, *shape):
        return np.asarray(self.state.randint(low, high + 1, shape, np.int32))


def examples(seed, batch):
    dice = Dice(seed)
    groups = (_elementwise, _rearranging, _indexing, _reductions, _windows, _images, _sparse)
    return [example for group in (*groups, _fused, _quantised) for example in group(dice, batch)]


UNARY = """Abs Neg Sign Square Sqrt Rsqrt Reciprocal Inv Exp Expm1 Log Log1p Erf Erfc Floor Ceil
    Round Rint Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Sigmoid Softplus Softsign
    Relu Relu6 LeakyRelu Elu Selu Softmax LogSoftmax ZerosLike OnesLike IsNan IsInf IsFinite
    Identity StopGradient PreventGradient Snapshot DeepCopy Shape Size Rank L2Loss Lgamma
    FakeQuantWithMinMaxArgs"""
BINARY = """Add AddV2 Sub Mul Div FloorDiv TruncateDiv Mod FloorMod TruncateMod Maximum Minimum
    SquaredDifference Less LessEqual Greater GreaterEqual Equal NotEqual"""


def _elementwise(d, n):
    x, y = d.floats(n, 1, 3), d.floats(2, 1)
    i, j = d.ints(-9, 9, n, 1, 3), np.array([[-4], [3]], np.int32)
    yield from (use(op, d.floats(n, 3) * 4) for op in UNARY.split())
    yield from (use(op, *pair) for op in BINARY.split() for pair in ((x, y), (i, j)))
    yield from (use(op, x, np.trunc(y)) for op in ("RealDiv", "DivNoNan", "MulNoNan", "Pow"))
    yield use("Atan2", x, y)
    yield from (use(op, i, j) for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"))
    yield from (use(op, x > 0, y > 0) for op in ("LogicalAnd", "LogicalOr"))
    yield use("LogicalNot", x > 0)
    yield use("Invert", i)
    yield use("Round", [0.5, 1.5, 2.5, -0.5])
    yield use("FloorDiv", 1.0, 0.1)
    yield use("LeakyRelu", x, alpha=1.5)
    yield use("Sigmoid", x.astype(np.float16))
    yield use("AddN", x, x, x)
    yield use("ClipByValue", x, -0.5, 1.0)
    yield use("Select", d.floats(n) > 0, x, -x)
    yield use("SelectV2", y > 0, x, 0.0)
    yield use("Equal", [1, 2], [1, 2, 3], incompatible_shape_error=False)
    for dtype in (np.int32, np.int64, np.bool_, np.float16, np.float64):
        yield from (use("Cast", source, DstT=np.dtype(dtype)) for source in (x, i))
    yield use("Cast", i * 100, DstT=np.dtype(np.uint8))


def _rearranging(d, n):
    x = d.floats(n, d.number(2, 3), 4)
    axis, pads = d.number(-3, 2), d.ints(0, 2, 3, 2)
    yield use("Reshape", x, d.pick([-1], [n, -1], [2, -1, 2], [x.size]))
    yield use("Reshape", d.floats(0, 6), [0, -1, 2])
    yield use("ExpandDims", x, d.number(-4, 3))
    yield use("Squeeze", d.floats(n, 1, 1, 2), squeeze_dims=d.pick((), (1,), (-2, 1)))
    yield use("Transpose", x, d.state.permutation(3).astype(np.int32))
    yield use("Pack", x, -x, axis=d.number(-4, 3))
    yield use("Pack", n, 2, 3)
    yield use("Pack", np.array(b"a", object), np.array(b"bc", object))
    yield use("Unpack", x, num=x.shape[axis], axis=axis)
    yield use("Unpack", np.array([b"a", b"bc"], object), num=2)
    yield use("ConcatV2", x, x.take([0], axis), axis)
    yield use("Concat", 0, x, x[:0], x)
    yield use("Split", d.pick(2, -1), x, num_split=2)
    yield use("SplitV", x, d.pick([1, -1, 2], [0, 3, 1]), -1, num_split=3)
    yield use("Tile", x, d.numbers(3, 0, 2))
    yield use("BroadcastTo", d.floats(n, 1), [2, n, 3])
    yield use("Pad", x, pads // 2)
    yield use("PadV2", x[0], pads[1:], 7.0)
    yield use("MirrorPad", x[0], pads[1:], mode="SYMMETRIC")
    yield use("MirrorPad", x[0], pads[1:] // 2, mode="REFLECT")
    yield use("ReverseV2", x, [axis])
    yield use("Fill", [n, 2], 1.5)
    yield use("Range", d.number(-3, 3), d.number(3, 9), d.number(1, 3))
    yield use("Range", n, -4, -2)
    yield use("Range", 0.5, float(n + 1), 0.3)
    yield use("LinSpace", 0.0, 1.0, n)
    yield use("ShapeN", x, x[0], out_type=np.dtype(np.int64))
    yield use("IdentityN", x, pads)


def _indexing(d, n):
    x = d.floats(n, 3, 4)
    for _ in range(8):
        count = d.number(1, 3)
        masks = {f"{name}_mask": d.number(0, 7) for name in ("begin", "end", "shrink_axis")}
        masks |= {"ellipsis_mask": d.pick(0, 0, 1, 2, 4), "new_axis_mask": d.pick(0, 0, 1, 2, 6)}
        shrunk = [masks["shrink_axis_mask"] >> at & 1 for at in range(count)]
        begin = [d.number(-1, 0) if gone else d.number(-5, 5) for gone in shrunk]
        strides = [1 if gone else d.pick(1, 1, 2, -1, -3) for gone in shrunk]
        yield use("StridedSlice", x, begin, d.numbers(count, -5, 5), strides, **masks)
    yield use("Slice", x, [0, 1, d.number(0, 2)], [-1, d.number(-1, 2), 2])
    yield use("Gather", x, d.ints(0, n - 1, 2))
    yield use("GatherV2", x, d.ints(0, 2, *d.pick((), (2,), (2, 1))), d.pick(1, 2, -1))
    yield use("GatherV2", x, d.ints(0, 2, n, 2), d.pick(1, 2), batch_dims=d.pick(1, -1))
    yield use("GatherNd", x[0], d.ints(0, 2, n, d.number(1, 2)))
    yield use("GatherNd", x[0], [1, 2])
    yield use("ScatterNd", d.ints(0, 2, n, 1), d.floats(n, 2), [3, 2])
    yield use("OneHot", d.ints(-1, 3, n, 2), 3, 1.0, -1.0, axis=d.number(-1, 2))
    yield use("Where", x > 1)
    yield use("Unique", d.ints(0, 3, 2 * n))
    yield use("MatrixBandPart", x, d.number(-1, 2), d.number(-1, 2))
    yield use("RandomUniform", [n, 2], dtype=np.dtype(np.float32))
    yield use("RandomUniformInt", [n], 0, 5)
    yield use("Multinomial", x[:, 0], 3)


def _reductions(d, n):
    x, i = d.floats(n, 2, 3), d.ints(-4, 4, n, 2, 3)
    for op in ("Sum", "Prod", "Mean", "Max", "Min"):
        for data in (x, i):
            yield use(op, data, d.pick(0, [-1], [0, 2], np.zeros(0, np.int32)), keep_dims=d.flag())
    yield use("Max", x[:0], 0)
    yield from (use(op, x > 0, d.number(-3, 2)) for op in ("All", "Any"))
    yield use("ArgMax", i, d.number(-3, 2))
    yield use("ArgMin", x, 1, output_type=np.dtype(np.int32))
    yield use("TopKV2", i, d.number(0, 3))
    for op in ("Cumsum", "Cumprod"):
        yield use(op, x, d.number(-3, 2), exclusive=d.flag(), reverse=d.flag())
    left, right = d.flag(), d.flag()
    a, b = (d.floats(3, n) if left else d.floats(n, 3)), d.floats(*((2, 3) if right else (3, 2)))
    yield use("MatMul", a, b, transpose_a=left, transpose_b=right)
    yield use("BatchMatMul", x, x, adj_y=True)
    yield use("BatchMatMulV2", x[:, None], d.floats(2, 2, 1), adj_x=True)
    yield use("BatchMatMulV3", x, d.floats(3, 2), Tout=np.dtype(np.float32))
    yield use("Einsum", x, d.floats(3, 2), equation=d.pick("abc,cd->dab", "...c,cd->...d"))
    yield use("Einsum", x, d.floats(2, 1, 3), equation="a...c,b...c->ba...")


def _windows(d, n):
    for dimensions in (2, 2, 3):
        first = d.flag()
        letters = "DHW"[-dimensions:]

        def arrange(batch, image, channels, first=first):
            return (batch, channels, *image) if first else (batch, *image, channels)

        image, window = d.numbers(dimensions, 3, 5), d.numbers(dimensions, 1, 3)
        x, steps = d.floats(*arrange(n, image, 2)), d.numbers(dimensions, 1, 3)
        layout = {"data_format": f"NC{letters}" if first else f"N{letters}C"}
        attrs = {**layout, "padding": d.pick("SAME", "VALID"), "strides": arrange(1, steps, 1)}
        suffix = "3D" if dimensions == 3 else ""
        yield use(f"Conv{dimensions}D", x, d.floats(*window, 2, 3), **attrs)
        yield use(f"MaxPool{suffix}", x, ksize=arrange(1, window, 1), **attrs)
        yield use(f"AvgPool{suffix}", x, ksize=arrange(1, window, 1), **attrs)
        spans = [1] * dimensions if attrs["padding"] == "SAME" else window
        small = [(size - w) // s + 1 for size, w, s in zip(image, spans, steps, strict=True)]
        op = "Conv3DBackpropInputV2" if suffix else "Conv2DBackpropInput"
        shape = d.pick(x.shape, x.shape if suffix else image)
        yield use(op, shape, d.floats(*window, 2, 3), d.floats(*arrange(n, small, 3)), **attrs)
        if suffix:
            continue
        square = {**attrs, "strides": arrange(1, steps[:1] * 2, 1)}
        yield use("DepthwiseConv2dNative", x, d.floats(*window, 2, 2), **square)
        dilated = {**attrs, "strides": (1, 1, 1, 1), "dilations": arrange(1, (2, 1), 1)}
        yield use("Conv2D", x, d.floats(2, 2, 2, 1), **dilated)
        yield use("Conv2D", x, d.floats(*window, 1, 4), **attrs)
        pads = sum(arrange((0, 0), [(1, 0), (0, 1)], (0, 0)), ())
        explicit = {**attrs, "padding": "EXPLICIT", "explicit_paddings": pads}
        yield use("Conv2D", x, d.floats(*window, 2, 1), **explicit)
        if not first:
            yield use("MaxPool", x, ksize=(1, 2, 2, 1), **explicit)
        yield use("BiasAdd", x, d.floats(2), **layout)
    for op in ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"):
        mode = d.pick({}, {"is_training": False, "epsilon": 0.01}, {"exponential_avg_factor": 0.25})
        layout = d.pick("NHWC", "NCHW")
        yield use(op, d.floats(n, 2, 3, 2), *abs(d.floats(4, 2)), data_format=layout, **mode)
    x, attrs = d.floats(n, 3, 4, 2), {"padding": d.pick("SAME", "VALID")}
    yield use("MaxPoolV2", x, [1, 2, 2, 1], [1, 2, 1, 1], **attrs)
    attrs["strides"] = (1, 2, 1, 1)
    yield use("MaxPoolWithArgmax", x, ksize=(1, 2, 2, 1), **attrs)
    yield use("ExtractImagePatches", x, ksizes=(1, 2, 2, 1), rates=(1, 1, 2, 1), **attrs)
    yield use("LRN", d.floats(n, 1, 1, 5), depth_radius=1, alpha=0.5)


def _images(d, n):
    for flags in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
        for op in ("ResizeBilinear", "ResizeNearestNeighbor"):
            yield use(op, d.floats(n, *d.numbers(2, 1, 9), 1), d.numbers(2, 1, 7), **flags)
    x, boxes = d.floats(n, 4, 6, 2), d.ints(-1, 9, n + 1, 4).astype(np.float32) / 8
    yield from (
        use(op, d.ints(0, 9, n, 2, 2, 1), [3, 2]) for op in ("ResizeBilinear", "ResizeArea")
    )
    for method in ("bilinear", "nearest"):
        owners, size = d.ints(0, n - 1, n + 1), d.numbers(2, 1, 4)
        yield use("CropAndResize", x, boxes, owners, size, method=method, extrapolation_value=9.0)
    yield use("SpaceToDepth", x, block_size=2)
    yield use("DepthToSpace", d.floats(n, 1, 2, 8), block_size=2)
    yield use("SpaceToBatchND", x, [3, 2], [[d.pick(0, 3), 2], [1, 1]])
    yield use("BatchToSpaceND", d.floats(6 * n, 2, 2, 1), [3, 2], d.ints(0, 1, 2, 2))
    yield use("SpaceToBatch", x, [[1, 1], [0, 0]], block_size=2)
    yield use("BatchToSpace", d.floats(4 * n, 2, 2, 1), d.ints(0, 1, 2, 2), block_size=2)
    scores = d.floats(n + 1)
    yield use("NonMaxSuppressionV3", boxes, scores, 2, 0.5, 0.0)
    yield use("NonMaxSuppressionV4", boxes, scores, 9, 0.5, 0.0, pad_to_max_output_size=True)
    yield use("NonMaxSuppressionV5", boxes, scores, 2, 0.5, 0.0, 0.0)
    yield use("CombinedNonMaxSuppression", d.floats(n, 3, 1, 4), d.floats(n, 3, 2), 1, 4, 0.5, 0.0)


def _sparse(d, n):
    indices, shape = np.argwhere(d.floats(n, 6) > 0).astype(np.int64), np.array([n, 6], np.int64)
    for target in ([n, 6], [-1, 6], [2, -1, 3], [-1]):
        yield use("SparseReshape", indices, shape, np.array(target, np.int64))
    values = d.floats(len(indices))
    yield use("SparseToDense", indices, shape, values, 0.5)
    yield use("SparseToDense", [0, n], [n + 2], 1, 0)
    yield use("SparseFillEmptyRows", indices, values, shape, 0.0)
    x, ids, rows = d.floats(n, 2), np.sort(d.ints(0, 3, 4)), d.ints(0, n - 1, 4)
    for reduction in ("Sum", "Mean", "SqrtN"):
        yield use(f"SparseSegment{reduction}", x, rows, ids)
        yield use(f"SparseSegment{reduction}WithNumSegments", x, rows, ids, 5)
    yield from (use(op, x[rows], ids) for op in ("SegmentSum", "SegmentMax"))
    yield use("UnsortedSegmentSum", x, d.ints(-1, 2, n), 3)


def _fused(d, n):
    x, bias = d.floats(n, 4, 5, 2), d.floats(4)
    window = {"strides": (1, 2, 2, 1), "padding": "SAME"}
    statistics = d.floats(4), d.floats(4), d.floats(4), abs(d.floats(4)) + 0.5
    for last in ((), ("Relu",), ("Relu6",), ("Elu",), ("LeakyRelu",)):
        filters, steps = d.floats(3, 3, 2, 4), {"fused_ops": ("BiasAdd", *last)}
        yield use("_FusedConv2D", x, filters, bias, **window, **steps, leakyrelu_alpha=0.3)
        yield use("_FusedMatMul", d.floats(n, 3), d.floats(4, 3), bias, transpose_b=True, **steps)
        steps = {"fused_ops": ("FusedBatchNorm", *last), "epsilon": 0.01}
        yield use("_FusedConv2D", x, filters, *statistics, **window, **steps)
    for last in ("Tanh", "Sigmoid", "GeluExact", "GeluApproximate"):
        yield use("_FusedMatMul", d.floats(n, 3), d.floats(3, 4), bias, fused_ops=("BiasAdd", last))
    steps = {"fused_ops": ("BiasAdd", "Relu6")}
    yield use("_FusedDepthwiseConv2dNative", x, d.floats(3, 3, 2, 2), bias, **window, **steps)
    volume, window = d.floats(n, 2, 3, 3, 2), {"strides": (1,) * 5, "padding": "VALID"}
    yield use("_FusedConv3D", volume, d.floats(1, 2, 2, 2, 4), bias, **window, **steps)
    image = d.floats(n, 2, 2, 4)
    yield use("_FusedBatchNormEx", image, *statistics, activation_mode="Relu", is_training=False)


def _quantised(d, n):
    x, low, high = d.floats(n, 40, 3), -abs(d.floats(3)), abs(d.floats(3))
    for attrs in ({}, {"num_bits": 4, "narrow_range": True}):
        yield use("FakeQuantWithMinMaxArgs", x, min=0.25, max=1.5, **attrs)
        yield use("FakeQuantWithMinMaxVars", x, low[0], high[0], **attrs)
        yield use("FakeQuantWithMinMaxVars", x, -1.0, 1.0, **attrs)
        yield use("FakeQuantWithMinMaxVarsPerChannel", x, low, high, **attrs)
    yield use("FakeQuantWithMinMaxVars", x, 0.0, 0.0)
