import pytest

from tests.core.dialects.onnx.passes.fusion.models import graph, weights
from tests.onnx_models import assert_refused, assert_rewrites, debugger_from_text


def model(nodes, back=(2, 0, 1), more=""):
    there = "t = Transpose<perm = [1, 2, 0]>(x)"
    last = f"y = Transpose<perm = {list(back)}>(e)"
    inputs = "float[3,3,3] x, float[3,3,3] z, float s"
    return graph(inputs, 3, [weights("row", 3)], there, nodes, last, more=more)


@pytest.mark.parametrize(
    ("nodes", "left"),
    [
        ("e = Elu<alpha = 2.0>(t)", {"Elu": 1}),
        ("g = Sigmoid(t) e = Mul(t, g)", {"Sigmoid": 1, "Mul": 1}),
        ("e = PRelu(t, row)", {"PRelu": 1}),
        ('e = Clip(t, "", s)', {"Clip": 1}),
        ("u = Transpose<perm = [1, 2, 0]>(z) e = Sub(u, t)", {"Sub": 1}),
    ],
)
def test_both_transposes_go(nodes, left):
    assert_rewrites("cancel-transposes", model(nodes), left)


@pytest.mark.parametrize(
    "text", [model("e = Elu(t)", (1, 2, 0)), model("e = Add(t, z)"), model("e = Softmax(t)")]
)
def test_what_depends_on_the_order_of_the_axes_stays(text):
    assert debugger_from_text(text).run("cancel-transposes") == []


def test_a_result_in_between_that_others_read_is_refused():
    assert_refused("cancel-transposes", model("e = Elu(t)", more="float[3,3,3] e"), "also read")
