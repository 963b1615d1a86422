import pytest

from passlens.core.dialects.onnx.files import to_proto
from tests.onnx_models import assert_same_outputs, debugger_from_text

MODEL = """g (float[1,2,4,4] x, float[2,2,1,1] w, float[2] s, float[2] v) => (float[1,2,4,4] y)
    <float[2,2,1,1] w = {1,2,3,4}, float[2] s = {1,2}, float[2] v = {1,4}, float[2] b = {0.5,1}>
    { c = Conv(x, w) root = Sqrt(v) n = BatchNormalization(c, s, b, b, v) y = Relu(n) }"""
ADVICE = "--passes default,freeze-weights"


def test_it_is_off_by_default():
    debugger = debugger_from_text(MODEL)
    debugger.run()
    assert len(to_proto(debugger.graph).graph.input) == 4


def test_frozen_weights_are_fused_and_checked():
    debugger = debugger_from_text(MODEL, passes=["default", "freeze-weights"])
    debugger.run()
    assert debugger.graph.op_counts() == {"Conv": 1, "Relu": 1}
    assert [value.name for value in to_proto(debugger.graph).graph.input] == ["x"]
    assert_same_outputs(debugger)
    assert debugger.check(1).reason == "it changes the model's inputs"
    assert debugger.check_whole().passed
    debugger.close()


@pytest.mark.parametrize(
    ("pass_name", "node"), [("fuse-batch-norm", "n"), ("fold-constants", "root")]
)
def test_why_suggests_it_and_changes_nothing(pass_name, node):
    debugger = debugger_from_text(MODEL)
    before = to_proto(debugger.graph)
    assert ADVICE in debugger.explain(pass_name, node).reason
    assert to_proto(debugger.graph) == before


def test_a_near_miss_suggests_it():
    text = """g (float[2,2] x, float k) => (float[2,2] y) <float k = {2}, float[2,2] w = {1,2,3,4}>
        { p = MatMul(x, w) y = Mul(p, k) }"""
    assert ADVICE in debugger_from_text(text).near_misses("fuse-scale")[0].reason


def test_why_does_not_suggest_it_for_another_cause():
    assert ADVICE not in debugger_from_text(MODEL).explain("pad-into-conv", "c").reason
