from tests.core.dialects.onnx.passes.fusion.models import graph, number
from tests.onnx_models import assert_refused, assert_rewrites


def halves(width, nodes):
    return graph("float16[4] x", 1, [number("width", width, "float16")], nodes, dtype="float16")


CHAIN = "root = Sqrt(width) scale = Reciprocal(root) y = Mul(x, scale)"


def test_a_step_towards_another_constant_is_not_rounded():
    assert_refused("fold-constants", halves(3, CHAIN), "lose digits")


def test_exact_steps_fold():
    assert_rewrites("fold-constants", halves(64, CHAIN), {"Mul": 1})


def test_the_last_step_is_rounded():
    assert_rewrites("fold-constants", halves(3, "root = Sqrt(width) y = Mul(x, root)"), {"Mul": 1})
