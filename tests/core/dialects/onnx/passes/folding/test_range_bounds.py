import pytest

from tests.onnx_models import assert_refused, assert_same_outputs, debugger_from_text


@pytest.mark.parametrize(("length", "ops"), [(4, {}), (9000, {"Range": 1})])
def test_a_bound_that_becomes_a_constant_list_leaves_a_valid_model(length, ops):
    debugger = debugger_from_text(f"""g () => (int64[?] y)
        <int64 zero = {{0}}, int64 one = {{1}}, int64[1] end = {{{length}}}>
        {{ n = Abs(end) y = Range(zero, n, one) }}""")
    assert {step.status for step in debugger.run()} == {"applied"}
    assert debugger.graph.op_counts() == ops
    assert_same_outputs(debugger)


def test_a_longer_list_is_refused():
    text = "g () => (int64[?] y) <int64 a = {1}, int64[2] b = {4, 5}> { y = Range(a, b, a) }"
    assert_refused("scalar-range-bounds", text, "not a single number")
