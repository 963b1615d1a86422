import pytest

from passlens import load
from tests.core.rule_text.test_python import assert_both_do_the_same
from tests.onnx_models import debugger_from_text

MODEL = """<ir_version: 8, opset_import: ["" : 17]>
g (float[2] x) => (float[2] y) <float[2] c = {0.1, 0.7}, float[1] small = {1e-5}> {
    a = LeakyRelu<alpha=0.1>(x)
    b = Mul(a, c)
    y = Add(b, small)
}"""


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("LeakyRelu(x, alpha=a) => x if a == 0.1 and a <= 0.1 and a in [0.2, 0.1]", 1),
        ("LeakyRelu(x, alpha=a) => x if a != 0.1 or a > 0.1 or a == 0.1000001", 0),
        ("Mul(x, c) => x if c == [0.1, 0.7]", 1),
        ("Mul(x, c) => x if c == [0.1, 0.700001]", 0),
    ],
)
def test_a_typed_float_equals_what_the_file_rounds_it_to(text, count, tmp_path):
    def make(rules):
        return debugger_from_text(MODEL, own=rules, passes=[])

    assert assert_both_do_the_same(make, text, tmp_path) == count


def test_a_constant_of_one_element_can_be_a_number_attribute():
    debugger = load(MODEL, rewrites="Add(Mul(x, g), e) => LayerNormalization(x, g, epsilon=e)")
    debugger.run("add-mul-to-layernormalization")
    assert debugger.node("y").attrs["epsilon"] == pytest.approx(1e-5)
