import pytest

from tests.core.dialects.onnx.passes.fusion.models import graph, number, weights
from tests.onnx_models import assert_refused, assert_rewrites

IMAGE = "float[N,2,H,6] x"
KERNEL = weights("w", 3, 2, 3, 3)


def padded(window, pads="0,0,1,0,0,0,2,1", fill=0, mode="constant", source="x"):
    constants = [KERNEL, f"int64[8] pads = {{{pads}}}", number("fill", fill)]
    first = "r = Relu(x)" if source == "r" else ""
    return graph(
        IMAGE, 4, constants, first, f'p = Pad<mode="{mode}">({source}, pads, fill)', window
    )


@pytest.mark.parametrize("attrs", ["", "<pads=[1,2,0,1], strides=[2,2]>", '<auto_pad="VALID">'])
def test_pad_moves_into_conv(attrs):
    assert_rewrites("pad-into-conv", padded(f"y = Conv{attrs}(p, w)"), {"Conv": 1})


def test_every_spelling_of_pad_is_read():
    old = graph(IMAGE, 4, [KERNEL], "p = Pad<pads=[0,0,1,0,0,0,2,1]>(x) y = Conv(p, w)")
    assert_rewrites("pad-into-conv", old, {"Conv": 1}, opset=10)
    assert_refused("pad-into-conv", old.replace("Pad<", "Pad<value=1.0, "), "with 1", opset=10)
    constants = [KERNEL, "int64[4] pads = {0, 1, 3, 2}", "int64[2] axes = {-1, 2}"]
    new = graph(IMAGE, 4, constants, 'p = Pad(x, pads, "", axes) y = Conv(p, w)')
    assert_rewrites("pad-into-conv", new, {"Conv": 1})


@pytest.mark.parametrize(
    ("attrs", "options", "because"),
    [
        ("", {"fill": 1}, "only with zeros"),
        ("", {"mode": "edge"}, "edge"),
        ("", {"pads": "1,0,0,0,0,0,0,0"}, "batch"),
        ("", {"pads": "0,0,0,-1,0,0,0,0"}, "crops"),
        ('<auto_pad="SAME_LOWER">', {}, "its own padding"),
    ],
)
def test_conv_refusals(attrs, options, because):
    assert_refused("pad-into-conv", padded(f"y = Conv{attrs}(p, w)", **options), because)


@pytest.mark.parametrize("opset", [11, 19])
@pytest.mark.parametrize("attrs", ["", ", strides=[2,2]", ", count_include_pad=1, pads=[1,1,0,1]"])
def test_zeros_move_into_average_pool(attrs, opset):
    text = padded(f"y = AveragePool<kernel_shape=[3,3]{attrs}>(p)")
    assert_rewrites("pad-into-pool", text, {"AveragePool": 1}, opset)


def test_what_cannot_win_moves_into_max_pool():
    pool = "y = MaxPool<kernel_shape=[3,3]>(p)"
    assert_rewrites("pad-into-pool", padded(pool, fill="-inf"), {"MaxPool": 1})
    assert_rewrites("pad-into-pool", padded(pool, source="r"), {"MaxPool": 1, "Relu": 1})


@pytest.mark.parametrize(
    ("pool", "fill", "because"),
    [
        ("y = MaxPool<kernel_shape=[3,3]>(p)", 0, "may be the maximum"),
        ("y, i = MaxPool<kernel_shape=[3,3]>(p)", "-inf", "indices"),
        ("y = MaxPool<kernel_shape=[3,3], dilations=[1,2]>(p)", "-inf", "dilated"),
        ("y = AveragePool<kernel_shape=[3,3], pads=[1,1,0,0]>(p)", 0, "own padding"),
        ("y = AveragePool<kernel_shape=[3,3], ceil_mode=1>(p)", 0, "ceil_mode"),
        ("y = AveragePool<kernel_shape=[5,3], strides=[2,2]>(p)", 0, "shorter than the kernel"),
        ("y = AveragePool<kernel_shape=[2,3]>(p)", 0, "smaller than its kernel"),
    ],
)
def test_pool_refusals(pool, fill, because):
    assert_refused("pad-into-pool", padded(pool, fill=fill), because)
