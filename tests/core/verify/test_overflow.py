import numpy as np
import pytest
from onnx import numpy_helper
from onnx.parser import parse_model

from passlens import load

SQUARE = "[twice] b = Add(a, a) [square] c = Mul(b, b) [back] d = Div(c, b)"


def model(body):
    return _parsed(f"[down] a = Cast<to = 10>(x) {body} [up] y = Cast<to = 1>(d)")


def in_float(body):
    return _parsed(body.replace("(a", "(x").replace("a)", "x)").replace("d =", "y ="))


def _parsed(body):
    header = '<ir_version: 8, opset_import: ["" : 18]>'
    return parse_model(f"{header} g (float[4] x) => (float[4] y) {{ {body} }}")


def checks(before, after, largest, **options):
    feeds = {"x": np.array([1, 2, 4, largest], "f4")}
    debugger = load(before, against=after, feeds=feeds, **options)
    try:
        return debugger.bisect().check, debugger.check_whole()
    finally:
        debugger.close()


@pytest.mark.parametrize("options", [{}, {"rtol": 10}])
def test_a_conversion_that_overflows_differs_at_the_first_such_node(options):
    for check in checks(in_float(SQUARE), model(SQUARE), 256, **options):
        assert check.verdict == "differs"
        assert check.reason.startswith("square (Mul) overflows float16")


def test_a_conversion_that_stays_in_range_passes():
    assert all(check.passed for check in checks(in_float(SQUARE), model(SQUARE), 64))


def test_an_overflow_that_ends_in_finite_numbers_differs():
    body = "[square] c = Mul(a, a) e = Div(a, c) d = Mul(e, a)"
    for check in checks(in_float(body), model(body), 256):
        assert check.overflow == "square"


def test_a_rewrite_may_remove_an_overflow_but_not_bring_one():
    plain = model("[twice] d = Add(a, a)")
    assert all(check.passed for check in checks(model(SQUARE), plain, 256))
    assert all(check.overflow == "square" for check in checks(plain, model(SQUARE), 256))


def test_both_sides_may_overflow_alike():
    other = SQUARE.replace("[square] c = Mul(b, b)", "n = Neg(b) [other] c = Mul(n, n)")
    assert all(check.passed for check in checks(model(SQUARE), model(other), 256))


def test_an_overflow_that_does_no_harm_passes():
    body = "c = Mul(a, a) d = Min(c, a)"
    assert all(check.passed for check in checks(in_float(body), model(body), 256, rtol=0.01))


def test_a_diff_allows_narrower_weights_their_rounding_and_no_more():
    def layer(dtype, gain=1):
        body = "d = Mul(a, w)"
        found = in_float(body) if dtype == "f4" else model(body)
        weights = (np.array([0.1, 0.2, 0.3, 0.7]) * gain).astype(dtype)
        found.graph.initializer.append(numpy_helper.from_array(weights, "w"))
        return found

    assert [check.verdict for check in checks(layer("f4"), layer("f2"), 9)] == ["rounding"] * 2
    assert [check.verdict for check in checks(layer("f4"), layer("f2", 1.1), 9)] == ["differs"] * 2
