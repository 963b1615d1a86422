import pytest

from tests.core.dialects.onnx.passes.fusion.models import graph
from tests.onnx_models import assert_refused, assert_rewrites, debugger_from_text

SUM = "h = MatMul(a, b) y = Add(c, h)"


@pytest.mark.parametrize("bias", ["", "[1]", "[4]", "[1,4]", "[M,1]", "[M,4]"])
@pytest.mark.parametrize("dims", [{}, {"K": 0}, {"M": 0}])
def test_matmul_and_add_become_gemm(bias, dims):
    text = graph(f"float[M,K] a, float[K,4] b, float{bias} c", 2, [], SUM)
    assert_rewrites("matmul-add-to-gemm", text, {"Gemm": 1}, dims=dims)


def test_a_gemm_without_bias_takes_one_and_drops_its_idle_beta():
    nodes = "h = Gemm<alpha=2.0, beta=3.0, transA=1>(a, b) y = Add(h, c)"
    text = graph("float[3,2] a, float[3,4] b, float[2,4] c", 2, [], nodes)
    assert_rewrites("matmul-add-to-gemm", text, {"Gemm": 1})


@pytest.mark.parametrize("bias", ["[1,1,4]", "[5,4]", "[P,4]"])
def test_a_bias_that_may_enlarge_the_product_stays(bias):
    text = graph(f"float[M,3] a, float[3,4] b, float{bias} c", bias.count(",") + 1, [], SUM)
    assert_refused("matmul-add-to-gemm", text, "may enlarge")


def test_integers_stay():
    text = graph("int32[2,3] a, int32[3,4] b, int32[4] c", 2, [], SUM, dtype="int32")
    assert_refused("matmul-add-to-gemm", text, "int32")


def test_a_batched_product_is_no_candidate():
    text = graph("float[5,2,3] a, float[3,4] b, float[4] c", 3, [], SUM)
    assert debugger_from_text(text, passes=["matmul-add-to-gemm"]).run() == []


@pytest.mark.parametrize(
    "product", ["Gemm(t, b)", "Gemm<transB=1>(b, t)", "Gemm<transA=1>(t, t, b)", "MatMul(b, t)"]
)
def test_a_transpose_becomes_a_flag(product):
    text = graph("float[3,3] a, float[3,3] b", 2, [], f"t = Transpose(a) y = {product}")
    assert_rewrites("transpose-into-gemm", text, {"Gemm": 1})


def test_an_old_gemm_needs_a_bias():
    text = graph("float[3,3] a", 2, [], "t = Transpose(a) y = MatMul(a, t)")
    assert_refused("transpose-into-gemm", text, "needs opset 11", opset=10)
