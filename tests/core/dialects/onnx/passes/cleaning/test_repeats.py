import pytest

from passlens.core.graph import Kind
from tests.onnx_models import assert_refused, assert_rewrites, debugger_from_text


def pair(first, second, weights="float c = {2}"):
    body = f"a = {first} b = {second} y = Sum(a, b)"
    return f"g (float[3] x) => (float[3] y) <{weights}> {{ {body} }}"


def test_equal_small_constants_do_not_hide_a_repeat():
    text = pair("Mul(x, c)", "Mul(d, x)", "float c = {2}, float d = {2}")
    assert_rewrites("common-subexpression", text, {"Mul": 1, "Sum": 1})


@pytest.mark.parametrize(
    "text",
    [
        pair("Sub(x, c)", "Sub(c, x)"),
        pair("Mul(x, x)", "Mul(x, c)"),
        pair("Div(x, c)", "Div(x, d)", "float c = {0.0}, float d = {-0.0}"),
        pair("Mul(x, c)", "Mul(x, d)", "float c = {2}, float[1] d = {2}"),
        pair("Elu<alpha = 1.0>(x)", "Elu<alpha = 2.0>(x)"),
        pair("RandomUniformLike(x)", "RandomUniformLike(x)"),
        pair("acme.Op(x)", "acme.Op(x)"),
    ],
)
def test_lookalikes_are_not_repeats(text):
    assert debugger_from_text(text).run("common-subexpression") == []


def test_a_repeat_stays_if_its_outputs_would_need_several_copies():
    text = """g (float[4] x) => (float[2] a, float[2] b, float[2] c, float[2] d)
        { a, b = Split<num_outputs = 2>(x) c, d = Split<num_outputs = 2>(x) }"""
    assert_refused("common-subexpression", text, "2 of its outputs")


def test_an_old_identity_cannot_copy_a_sequence():
    text = """g (float[4] x) => (seq(float[4]) a, seq(float[4]) b)
        { a = SequenceConstruct(x) b = SequenceConstruct(x) }"""
    assert_refused("common-subexpression", text, "not a tensor", opset=13)


def weights(*seconds, outputs="float[200] y"):
    """Constants that differ only in their second element, which a sample passes over."""
    listed = [f"float[200] w{at} = {{1, {v}{', 3' * 198}}}" for at, v in enumerate(seconds)]
    names = ", ".join(f"w{at}" for at in range(len(seconds)))
    return f"g (float[200] x) => ({outputs}) <{', '.join(listed)}> {{ y = Sum(x, {names}) }}"


def test_weights_are_shared_only_if_every_bit_agrees():
    text = weights("0.0", "-0.0", "5", "0.0", "5", "5")
    debugger = assert_rewrites("share-equal-constants", text, {"Sum": 1})
    assert [node.name for node in debugger.graph.of_kind(Kind.CONSTANT)] == ["w0", "w1", "w2"]


def test_a_constant_that_is_an_output_is_not_shared():
    text = weights(1, 1, outputs="float[200] y, float[200] w1")
    assert_refused("share-equal-constants", text, "is an output")
