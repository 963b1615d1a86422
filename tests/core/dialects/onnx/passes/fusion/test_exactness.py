"""Fusions that are right on paper, but not in the model's own numbers."""

import pytest

from passlens.core.dialects.onnx.passes.fusion import FUSION
from tests.core.dialects.onnx.passes.fusion.models import graph, number, weights
from tests.onnx_models import assert_refused

ONLY_MOVE_DATA = {"pad-into-conv", "pad-into-pool", "transpose-into-gemm"}


@pytest.mark.parametrize(
    "rule", [rule for rule in FUSION if rule.name not in ONLY_MOVE_DATA], ids=lambda rule: rule.name
)
def test_no_arithmetic_is_fused_just_before_rounding(rule):
    head, _, last = rule.example.rpartition("y = ")
    text = f"{head}unrounded = {last.replace('}', 'y = Floor(unrounded) }')}"
    assert_refused(rule.name, text, "last bit")


@pytest.mark.parametrize(
    ("rule", "layer"),
    [("fuse-bias", "Gemm(x, w, big)"), ("affine-into-norm", "LayerNormalization(x, gain, big)")],
)
def test_rounding_by_a_large_bias_stays(rule, layer):
    constants = [weights("w", 2, 2), weights("gain", 2), "float[2] big = {12582912, 12582912}"]
    text = graph("float[N,2] x", 2, constants, f"a = {layer} y = Sub(a, big)")
    assert_refused(rule, text, "takes back a large bias")


def test_a_scaled_tensor_that_is_also_the_bias_stays():
    constants = [weights("w", 2, 2), number("two", 2)]
    text = graph("float[N,2] x", 2, constants, "a = Mul(x, two) b = Add(a, two) y = Gemm(b, w, b)")
    assert_refused("scale-into-weights", text, "as its bias")


def test_abs_of_an_integer_may_lose_to_the_padding():
    nodes = "a = Abs(x) b = Pad(a, pads) y = MaxPool<kernel_shape = [2]>(b)"
    text = graph("int8[1,1,2] x", 3, ["int64[6] pads = {0, 0, 1, 0, 0, 1}"], nodes, dtype="int8")
    assert_refused("pad-into-pool", text, "may be the maximum")
