import pytest

from tests.core.dialects.onnx.passes.fusion.models import graph, number, weights
from tests.onnx_models import assert_refused, assert_rewrites

IMAGE = "float[N,4,5,5] x"
# Each has 4 input and 6 output channels: op, input, rank, constants, call.
LAYERS = {
    "conv": ("Conv", IMAGE, 4, [weights("w", 6, 4, 3, 3)], "Conv<pads=[1,1,1,1]>({}, w)"),
    "grouped": (
        *("Conv", "float[N,4,5] x", 3, [weights("w", 6, 2, 3), weights("b", 6)]),
        "Conv<group=2>({}, w, b)",
    ),
    "transposed": (
        *("ConvTranspose", IMAGE, 4, [weights("w", 4, 3, 2, 2), weights("b", 6)]),
        "ConvTranspose<group=2, strides=[2,2], output_padding=[1,1]>({}, w, b)",
    ),
    "gemm": (
        *("Gemm", "float[3,4] x", 2, [weights("w", 6, 4), weights("b", 3, 1)]),
        "Gemm<alpha=0.5, beta=2.0, transB=1>({}, w, b)",
    ),
    "unbiased": ("Gemm", "float[N,4] x", 2, [weights("w", 4, 6)], "Gemm<beta=3.0>({}, w)"),
}
every_layer = pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
STATISTICS = [weights(name, 6) for name in ("s", "t", "mean", "var")]
NORM = "BatchNormalization{}(h, s, t, mean, var)"
KERNEL = weights("w", 6, 4, 1, 1)


def per_channel(channels, rank):
    return weights("c", channels, *[1] * (rank - 2))


@every_layer
def test_batch_norm_joins_the_layer(layer):
    kind, x, rank, constants, call = layer
    nodes = f"h = {call.format('x')}", f"y = {NORM.format('<epsilon=0.1>')}"
    assert_rewrites("fuse-batch-norm", graph(x, rank, constants + STATISTICS, *nodes), {kind: 1})


def test_batch_norm_joins_a_matmul_only_if_the_channels_are_its_columns():
    constants, nodes = (
        [weights("w", 4, 6), *STATISTICS],
        ("h = MatMul(x, w)", f"y = {NORM.format('')}"),
    )
    assert_rewrites("fuse-batch-norm", graph("float[N,4] x", 2, constants, *nodes), {"Gemm": 1}, 9)
    assert_refused("fuse-batch-norm", graph("float[N,6,4] x", 3, constants, *nodes), "axis 1")


@pytest.mark.parametrize(
    ("outputs", "attrs", "opset", "because"),
    [
        ("y, m, v", "<training_mode=1>", 15, "training mode"),
        ("y, m, v, sm, sv", "", 9, "training mode"),
        ("y", "<spatial=0>", 7, "each position"),
        ("y", "<epsilon=-9.0>", 15, "not positive"),
        ("y", "", 6, "needs opset 7"),
    ],
)
def test_batch_norm_refusals(outputs, attrs, opset, because):
    nodes = "h = Conv(x, w)", f"{outputs} = {NORM.format(attrs)}"
    assert_refused(
        "fuse-batch-norm", graph(IMAGE, 4, [KERNEL, *STATISTICS], *nodes), because, opset
    )


@every_layer
@pytest.mark.parametrize("step", ["Add(c, h)", "Sub(h, c)", "Sub(c, h)", "Mul(c, h)", "Div(h, c)"])
def test_arithmetic_after_a_layer_joins_it(layer, step):
    kind, x, rank, constants, call = layer
    text = graph(x, rank, [*constants, per_channel(6, rank)], f"h = {call.format('x')} y = {step}")
    assert_rewrites("fuse-bias" if step[:3] in ("Add", "Sub") else "fuse-scale", text, {kind: 1})


@pytest.mark.parametrize(("name", "step"), [("fuse-bias", "Add"), ("fuse-scale", "Mul")])
def test_arithmetic_after_a_layer_refusals(name, step):
    nodes = f"h = Conv(x, w) y = {step}(h, c)"
    for shape in [(6,), (2, 6, 1, 1), (1, 1, 1, 1, 1)]:
        text = graph("float[1,4,6,6] x", max(4, len(shape)), [KERNEL, weights("c", *shape)], nodes)
        assert_refused(name, text, "one number for each channel")
    constants = [KERNEL, weights("c")]
    assert_refused(name, graph(IMAGE, 4, constants, nodes, more="float[N,6,5,5] h"), "also read")
    assert_refused(name, graph(IMAGE, 4, [KERNEL, number("c", "inf")], nodes), "infinity")
    quantised = ["int8[1,4,1,1] q = {1, 2, 3, 4}", weights("c")]
    text = graph(IMAGE, 4, quantised, "w = DequantizeLinear(q, c)", nodes)
    assert_refused(name, text, "quantised")


def test_overridable_weights_are_not_scaled():
    text = graph(
        f"{IMAGE}, float[6,4,1,1] w", 4, [KERNEL, weights("c")], "h = Conv(x, w) y = Mul(h, c)"
    )
    assert_refused("fuse-scale", text, "not a constant")


def test_a_layer_is_not_pulled_into_a_body():
    branch = "{0}_branch = {0} () => (float[N,6,5,5] {0}_y) {{ {0}_y = Mul(h, c) }}"
    nodes = f"h = Conv(x, w) y = If<{branch.format('then')}, {branch.format('else')}>(flag)"
    text = graph(f"{IMAGE}, bool flag", 4, [KERNEL, weights("c")], nodes)
    assert_refused("fuse-scale", text, "outside the body")


@pytest.mark.parametrize(("size", "because"), [(300, "overflow"), (0.001, "lose their precision")])
def test_new_weights_must_fit_half_precision(size, because):
    constants = [
        weights("w", 4, 6, dtype="float16", low=size, high=size),
        number("c", size, "float16"),
    ]
    text = graph("float16[N,4] x", 2, constants, "h = MatMul(x, w) y = Mul(h, c)", dtype="float16")
    assert_refused("fuse-scale", text, because)


@pytest.mark.parametrize("dtype", ["float16", "double"])
def test_new_weights_keep_their_type(dtype):
    constants = [weights("w", 4, 6, dtype=dtype), weights("c", 6, dtype=dtype)]
    text = graph(f"{dtype}[N,2,4] x", 3, constants, "h = MatMul(x, w) y = Mul(h, c)", dtype=dtype)
    assert_rewrites("fuse-scale", text, {"MatMul": 1})


@every_layer
@pytest.mark.parametrize("step", ["Mul(c, x)", "Div(x, c)"])
def test_a_scale_moves_into_the_next_weights(layer, step):
    kind, x, rank, constants, call = layer
    text = graph(x, rank, [*constants, per_channel(4, rank)], f"h = {step} y = {call.format('h')}")
    assert_rewrites("scale-into-weights", text, {kind: 1})


def test_a_scale_follows_a_transposed_input():
    nodes = "h = Mul(x, c) y = Gemm<transA=1>(h, w)"
    rows, columns = ([weights("w", 4, 6), weights("c", *shape)] for shape in [(4, 1), (4,)])
    assert_rewrites("scale-into-weights", graph("float[4,4] x", 2, rows, nodes), {"Gemm": 1})
    assert_refused("scale-into-weights", graph("float[4,4] x", 2, columns, nodes), "each channel")


@pytest.mark.parametrize("shift", ["Add(h, d)", "Sub(h, d)", "Sub(d, h)"])
@pytest.mark.parametrize("scale", ["Mul", "Div"])
def test_a_scale_passes_a_shift(scale, shift):
    nodes = f"h = {scale}(x, c) k = {shift} y = Conv<pads=[1,1,1,1]>(k, w)"
    text = graph(IMAGE, 4, [KERNEL, per_channel(4, 4), weights("d")], nodes)
    assert_rewrites("scale-into-weights", text, {"Conv": 1, shift[:3]: 1})


def test_a_scale_of_zero_does_not_pass_a_shift():
    nodes = "h = Mul(x, c) k = Add(h, d) y = Conv(k, w)"
    text = graph(IMAGE, 4, [KERNEL, number("c", 0), weights("d")], nodes)
    assert_refused("scale-into-weights", text, "almost zero")


@pytest.mark.parametrize(
    ("name", "step"), [("scale-into-weights", "Mul"), ("shift-into-conv", "Add")]
)
@pytest.mark.parametrize("x", ["float[N,1,5,5] x", "float[N,C,5,5] x", "float[4,5,5] x"])
def test_arithmetic_that_may_enlarge_the_input_stays(name, step, x):
    text = graph(x, 4, [KERNEL, weights("c", 1, 4, 1, 1)], f"h = {step}(x, c) y = Conv(h, w)")
    assert_refused(name, text, "may enlarge")


@pytest.mark.parametrize("step", ["Add(c, x)", "Sub(x, c)", "Sub(c, x)"])
def test_a_shift_moves_into_an_unpadded_conv(step):
    _, x, rank, constants, call = LAYERS["grouped"]
    text = graph(x, rank, [*constants, per_channel(4, rank)], f"h = {step} y = {call.format('h')}")
    assert_rewrites("shift-into-conv", text, {"Conv": 1})


@pytest.mark.parametrize(
    ("attrs", "shift", "because"),
    [
        ("<pads=[0,0,1,0]>", 1, "pads with zeros"),
        ('<auto_pad="SAME_UPPER">', 1, "pads with zeros"),
        ("", 1e6, "too large"),
    ],
)
def test_shift_refusals(attrs, shift, because):
    constants = [weights("w", 6, 4, 3, 3), number("c", shift)]
    text = graph(IMAGE, 4, constants, f"h = Sub(x, c) y = Conv{attrs}(h, w)")
    assert_refused("shift-into-conv", text, because)


def test_shared_weights_are_copied_only_while_that_is_cheap(monkeypatch):
    nodes = "h = MatMul(x, w) k = Mul(h, c) y = MatMul(k, w)"
    text = graph("float[N,4] x", 2, [weights("w", 4, 4), weights("c")], nodes)
    assert_rewrites("fuse-scale", text, {"MatMul": 2})
    monkeypatch.setattr("passlens.core.passes.fusion.weights.MAX_GROWTH", 32)
    assert_refused("fuse-scale", text, "is shared")
