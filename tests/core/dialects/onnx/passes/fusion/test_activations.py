import pytest

from tests.core.dialects.onnx.passes.fusion.models import graph, number
from tests.onnx_models import assert_refused, assert_rewrites

NUMBERS = {"zero": 0, "half": 0.5, "one": 1, "two": 2, "three": 3, "six": 6, "sixth": 0.16666667}
NUMBERS |= {"root": 1.4142135, "inverse": 0.70710678, "slope": 0.7978846, "cubic": 0.044715}
RAMP = "a = Add(three, x) c = Clip(a, zero, six)"
SWISH = f"{RAMP} p = Mul(x, c) y = Div(p, six)"
ERF = "n = Div(x, root) e = Erf(n)"
GELU = "a = Add(e, one) p = Mul(x, a) y = Mul(p, half)"
CURVES = [
    ERF,
    "n = Mul(inverse, x) e = Erf(n)",
    "k = Pow(x, three) l = Mul(k, cubic) s = Add(x, l) n = Mul(slope, s) e = Tanh(n)",
    "j = Mul(cubic, x) k = Mul(x, j) l = Mul(x, k) s = Add(l, x) n = Mul(s, slope) e = Tanh(n)",
    "j = Mul(x, x) k = Mul(j, cubic) l = Add(k, one) s = Mul(x, slope) n = Mul(s, l) e = Tanh(n)",
]


def model(nodes, dtype="float", more="", **changed):
    constants = [number(name, value, dtype) for name, value in (NUMBERS | changed).items()]
    return graph(f"{dtype}[N,9] x", 2, constants, nodes, dtype=dtype, more=more)


@pytest.mark.parametrize("dtype", ["float", "float16"])
@pytest.mark.parametrize(
    "end", ["p = Mul(c, x) y = Mul(sixth, p)", "p = Div(x, six) y = Mul(p, c)"]
)
def test_hard_swish(end, dtype):
    text = model(f"{RAMP} {end}", dtype)
    assert_rewrites("fuse-hard-swish", text, {"HardSwish": 1}, 14)
    assert_rewrites("fuse-hard-swish", text, {"HardSigmoid": 1, "Mul": 1}, 13)


def test_hard_swish_with_bounds_as_attributes():
    text = model(SWISH.replace("Clip(a, zero, six)", "Clip<min=0.0, max=6.0>(a)"))
    assert_rewrites("fuse-hard-swish", text, {"HardSigmoid": 1, "Mul": 1}, 10)


def test_another_factor_stays_behind_hard_swish():
    text = model(f"{RAMP} p = Mul(x, c) y = Div(p, root)")
    assert_rewrites("fuse-hard-swish", text, {"HardSwish": 1, "Mul": 1})


def test_hard_sigmoid_and_then_hard_swish():
    assert_rewrites("fuse-hard-sigmoid", model(f"{RAMP} y = Div(c, six)"), {"HardSigmoid": 1})
    assert_refused("fuse-hard-sigmoid", model(f"{RAMP} y = Div(c, two)"), "not by 1/6")
    gated = model("h = HardSigmoid<alpha=0.16666667>(x) y = Mul(x, h)")
    assert_rewrites("fuse-hard-swish", gated, {"HardSwish": 1})


def test_hard_swish_refusals():
    assert_refused("fuse-hard-swish", model(SWISH, "double"), "float64")
    assert_refused("fuse-hard-swish", model(SWISH, more="float[N,9] c"), "also read")
    raised = model(SWISH).replace("float three", "float[1,1,1] three").replace("?,?", "?,?,?")
    assert_refused("fuse-hard-swish", raised, "may add axes")


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize(
    "end",
    [
        GELU,
        "a = Add(one, e) p = Div(x, two) y = Mul(p, a)",
        "a = Add(one, e) p = Mul(half, a) y = Mul(x, p)",
        "a = Mul(half, e) p = Add(half, a) y = Mul(p, x)",
    ],
)
def test_gelu(curve, end):
    assert_rewrites("fuse-gelu", model(f"{curve} {end}"), {"Gelu": 1}, 20)


def test_gelu_refusals():
    nodes = f"{ERF} {GELU}"
    assert_refused("fuse-gelu", model(nodes), "needs opset 20", 19)
    assert_refused("fuse-gelu", model(nodes, root=1.414), "not the one", 20)
    assert_refused("fuse-gelu", model(f"{CURVES[2]} {GELU}", cubic=0.0447), "not the one", 20)
    assert_refused("fuse-gelu", model(nodes, half=0.6), "not by 1/2", 20)
    assert_refused("fuse-gelu", model(nodes, more="float[N,9] n"), "also read", 20)
