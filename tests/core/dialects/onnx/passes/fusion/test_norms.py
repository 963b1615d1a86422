import numpy as np
import pytest

from tests.core.dialects.onnx.passes.fusion.models import graph, number, weights
from tests.onnx_models import assert_refused, assert_rewrites

TORCH = "y = Div(d, r)"
TENSORFLOW = """i = Reciprocal(r) k = Mul(i, s) a = Mul(x, k) b = Mul(m, k) o = Sub(t, b)
    y = Add(a, o)"""


def norm(end=TORCH, axes="-1", second=None, shape="N,4,4", square="Pow(d, two)", more=""):
    constants = [number("two", 2), number("eps", 0.01), weights("s", 4), weights("t", 4)]
    statistics = f"""m = ReduceMean<axes=[{axes}]>(x) d = Sub(x, m) q = {square}
        v = ReduceMean<axes=[{second or axes}]>(q) e = Add(v, eps) r = Sqrt(e)"""
    return graph(f"float[{shape}] x", 3, constants, statistics, end, more=more)


@pytest.mark.parametrize("axes", ["-1", "2,1"])
@pytest.mark.parametrize("square", ["Pow(d, two)", "Mul(d, d)"])
@pytest.mark.parametrize(
    "end",
    [
        TORCH,
        TENSORFLOW,
        "again = Sub(x, m) y = Div(again, r)",
        "i = Reciprocal(r) k = Mul(s, i) y = Mul(k, d)",
    ],
)
def test_layer_norm(end, square, axes):
    assert_rewrites(
        "fuse-layer-norm", norm(end, axes, square=square), {"LayerNormalization": 1}, 17
    )


@pytest.mark.parametrize("x", [np.zeros((0, 4, 4)), 1000 + np.arange(16).reshape(1, 4, 4)])
def test_layer_norm_of_nothing_and_far_from_zero(x):
    feeds = {"x": x.astype(np.float32)}
    assert_rewrites("fuse-layer-norm", norm(), {"LayerNormalization": 1}, 17, feeds=feeds)


@pytest.mark.parametrize(
    ("text", "because"),
    [
        (norm(axes="1"), "not the last"),
        (norm(second="1"), "different axes"),
        (norm(shape="N,4,D"), "not fixed"),
        (norm(more="float[N,4,1] m"), "also read"),
        (norm(shape="4,4,4").replace("Mean<", "Mean<keepdims=0, "), "drops the axes"),
        (norm(TENSORFLOW.replace("Mul(m, k)", "Mul(m, i)")), "scaled differently"),
    ],
)
def test_layer_norm_refusals(text, because):
    assert_refused("fuse-layer-norm", text, because, 17)


def test_layer_norm_needs_its_opset():
    assert_refused("fuse-layer-norm", norm(), "needs opset 17", 16)


@pytest.mark.parametrize("step", ["Add(h, c)", "Sub(c, h)", "Mul(c, h)", "Div(h, c)"])
@pytest.mark.parametrize(
    ("call", "right", "wrong"),
    [
        ("LayerNormalization(x, s)", (4,), (4, 1)),
        ("LayerNormalization(x, s, t)", (1, 1, 4), (1, 1, 1, 4)),
        ("BatchNormalization(x, s, t, s, t)", (4, 1), (4,)),
    ],
)
def test_arithmetic_joins_a_norm(call, right, wrong, step):
    def text(shape):
        constants = [weights("s", 4), weights("t", 4), weights("c", *shape)]
        return graph("float[N,4,4] x", max(3, len(shape)), constants, f"h = {call} y = {step}")

    assert_rewrites("affine-into-norm", text(right), {call.partition("(")[0]: 1})
    assert_refused("affine-into-norm", text(wrong), "each channel")
