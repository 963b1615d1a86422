import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as s

import passlens
from passlens import PasslensError
from passlens.core.debugger import internals
from passlens.core.graph import Value
from passlens.viewer.features.canvas.actions import select
from passlens.viewer.features.inspector import panel as inspector
from passlens.viewer.scene.labels import Label, with_encoding
from passlens.viewer.session.session import Session
from tests.core.dialects.tflite import models
from tests.core.dialects.tflite.models import Model, quantised

X = np.float32([[-1, 2, 3], [0.5, -0.25, 1]])
RELU = {"fusedActivationFunction": 1}


def int8(m, name, scale):
    return m.tensor(name, kind="INT8", quantization=quantised(scale))


def around(middle):
    """Quantises x by 0.1, hands it to `middle`, and dequantises the result."""
    m = Model()
    value = middle(m, m.op("QUANTIZE", [m.input("x:0")], int8(m, "q", 0.1)))
    return m.give("serving_default", y=m.op("DEQUANTIZE", [value], m.tensor("real"))).bytes()


def floats(middle):
    m = Model()
    value = middle(m, m.input("x:0"))
    return m.give("serving_default", y=m.op("NEG", [value], m.tensor("result"))).bytes()


def reshape(scale):
    return lambda m, x: m.op(
        "RESHAPE", [x, m.constant("sizes", [2, 3], "int32")], int8(m, "t", scale)
    )


def add_zero(**options):
    return lambda m, x: m.op(
        "ADD", [x, m.constant("zero", 0)], m.tensor("t"), options=s.AddOptionsT(**options)
    )


def concat(**options):
    options = s.ConcatenationOptionsT(**options)
    return lambda m, x: m.op("CONCATENATION", [x], m.tensor("t"), options=options)


def times_stored_one(m, x):
    one = m.constant("one", 1, "int8", quantization=quantised(0.5))
    return m.op("MUL", [x, one], int8(m, "t", 0.1), options=s.MulOptionsT())


def repeated(constant_scales, result_scales):
    def middle(m, x):
        parts = []
        for at, (theirs, own) in enumerate(zip(constant_scales, result_scales, strict=True)):
            c = m.constant(f"c{at}", 3, "int8", quantization=quantised(theirs))
            parts.append(m.op("ADD", [x, c], int8(m, f"t{at}", own), options=s.AddOptionsT()))
        return m.op("MUL", parts, int8(m, "product", 0.2), options=s.MulOptionsT())

    return middle


def equal_weights(scale):
    def middle(m, x):
        for at, each in enumerate((0.1, scale)):
            w = m.constant(f"w{at}", np.ones((11, 2, 3)), "int8", quantization=quantised(each))
            out = m.tensor(f"t{at}", (11, 2, 3), "INT8", quantization=quantised(0.1))
            x = m.op("ADD", [x, w], out, options=s.AddOptionsT())
        return x

    return middle


def constant_sum(**options):
    def middle(m, x):
        terms = [m.constant("a", -3), m.constant("b", 1)]
        total = m.op("ADD", terms, m.tensor("total", ()), options=s.AddOptionsT(**options))
        return m.op("MUL", [x, total], m.tensor("t"))

    return middle


def recurrent(m, x):
    """Two equal layers that update one variable, so the second is no repeat of the first."""
    operands = [
        m.constant(n, np.full(size, 0.25)) for n, size in (("w", (3, 3)), ("u", (3, 3)), ("b", 3))
    ]
    inputs = [add_zero()(m, x), *operands, m.tensor("h", isVariable=True)]
    steps = [m.op("RNN", inputs, m.tensor(f"step{at}"), options=s.RNNOptionsT()) for at in (0, 1)]
    return m.op("SUB", steps, m.tensor("change"))


def one_empty_buffer():
    model = models.unpacked(floats(constant_sum()))
    for tensor in model.subgraphs[0].tensors:
        tensor.buffer = 1 if model.buffers[tensor.buffer].data is None else tensor.buffer
    return models.packed(model)


CASES = {
    "variable": (floats(recurrent), ["remove-noop-arithmetic"]),
    "one empty buffer": (one_empty_buffer(), ["fold-constants"]),
    "same scale": (around(reshape(0.1)), ["remove-noop-reshape"]),
    "other scale": (around(reshape(0.2)), []),
    "plain zero": (floats(add_zero()), ["remove-noop-arithmetic"]),
    "zero and relu": (floats(add_zero(**RELU)), []),
    "plain concat": (floats(concat()), ["remove-noop-concat"]),
    "a stored 1 is 0.5": (around(times_stored_one), []),
    "true repeat": (around(repeated([0.5, 0.5], [0.1, 0.1])), ["common-subexpression"]),
    "other operand scale": (around(repeated([0.5, 0.25], [0.1, 0.1])), []),
    "other result scale": (around(repeated([0.5, 0.5], [0.1, 0.3])), []),
    "equal weights": (around(equal_weights(0.1)), ["share-equal-constants"]),
    "equal integers": (around(equal_weights(0.7)), []),
    "plain sum": (floats(constant_sum()), ["fold-constants"]),
    "sum and relu": (floats(constant_sum(**RELU)), []),
    "state": (models.with_state(), ["remove-noop-arithmetic"] * 2),
    "loop": (models.with_a_loop(), ["remove-noop-arithmetic"] * 2),
}


def applied(debugger):
    return [step.pass_name for step in debugger.steps if step.status == "applied"]


@pytest.mark.parametrize("name", CASES)
def test_shared_passes_fire_only_where_they_keep_the_results(name, load, stored, saved):
    content, wanted = CASES[name]
    debugger = load(content)
    debugger.run()
    assert applied(debugger) == wanted
    assert (models.run(saved(debugger), x=X)["y"] == models.run(stored(content), x=X)["y"]).all()


@pytest.mark.parametrize("name", ["same scale", "plain sum", "variable", "state", "loop"])
def test_steps_and_whole_models_are_checked(name, load):
    debugger = load(CASES[name][0])
    debugger.run()
    steps = [at for at, step in enumerate(debugger.steps, 1) if step.status == "applied"]
    assert {debugger.check(at).verdict for at in steps} == {"exact"}
    assert debugger.check_whole().verdict == "exact"


def test_a_second_signature_is_rewritten_and_kept(load, saved):
    debugger = load(models.with_a_loop())
    debugger.run()
    assert (models.run(saved(debugger), "other", z=X)["r"] == -X).all()


def test_a_read_sees_the_writes_before_it(load):
    debugger = load(models.with_state())
    debugger.set_feeds({"x": X})
    assert (debugger.tensor("second") == X + 1).all()
    debugger.edit.insert("sum", "NEG")
    assert debugger.check_whole().verdict == "differs"


def test_ops_are_inserted_among_quantised_tensors(load, saved):
    debugger = load(around(reshape(0.1)))
    debugger.edit.insert("q", "MUL", 2.0)
    debugger.edit.insert("t", "QUANTIZE", scale=0.5)
    debugger.edit.insert("t/QUANTIZE", "MAXIMUM", 1.5)
    np.testing.assert_allclose(
        models.run(saved(debugger), x=X)["y"], np.maximum(2 * X, 1.5), atol=1e-6
    )


@pytest.mark.parametrize(
    ("op", "attrs", "message"),
    [
        ("RELUU", {}, "RELU"),
        ("MUL", {"fused_activation_function": "GELU"}, "one of NONE, RELU"),
        ("QUANTIZE", {}, "needs the attribute scale"),
    ],
)
def test_a_wrong_op_is_refused(op, attrs, message, load):
    with pytest.raises(PasslensError, match=message):
        load(models.relus()).edit.insert("a", op, *[2.0] * (op == "MUL"), **attrs)


def test_a_new_op_gets_its_type_and_usual_options(load, saved):
    debugger = load(models.relus())
    debugger.edit.insert("b", "CAST", dtype="float16")
    debugger.edit.insert("b", "SOFTMAX")
    y, e = models.run(saved(debugger), x=X)["y"], np.exp(np.maximum(X, 0))
    assert y.dtype == np.float16
    np.testing.assert_allclose(y, e / e.sum(axis=1, keepdims=True), rtol=2e-3)


def test_a_stated_shape_is_only_a_hint(load):
    debugger = load(models.assorted())
    facts, value = internals(debugger).facts, Value(debugger.node("erf").id)
    assert (str(facts(value)), str(facts.proved(value))) == ("float32[1,4]", "float32")


@pytest.mark.parametrize(("op", "why"), [("FlexErf", "a Flex op"), ("Mine", "a custom op")])
def test_an_op_that_litert_lacks_is_unchecked(op, why, load):
    debugger = load(floats(lambda m, x: m.op(op, [x], m.tensor("t"))))
    debugger.edit.insert("x", "MUL", 1.0)
    check = debugger.check_whole()
    assert check.verdict == "unchecked"
    assert f"{op}, {why}" in check.reason


def test_accuracy_finds_the_layer_whose_range_is_too_small(stored):
    exact, rounded = stored(models.dense()), stored(models.dense([0.03, 0.002, 0.03]), "q.tflite")
    feeds = {"x": np.random.default_rng(1).normal(size=(1, 8)).astype("f4")}
    with passlens.accuracy(exact, rounded, feeds=feeds) as found:
        assert found.worst == "hidden"
        assert found.node("logits").local_db > found.node("hidden").local_db + 10


def test_a_diff_sees_another_scale(stored):
    one, other = (stored(around(reshape(s)), f"{s}.tflite") for s in (0.1, 0.2))
    assert passlens.diff(one, other)
    assert not passlens.diff(one, one)


def test_quantisation_is_on_links_and_in_the_inspector(load):
    debugger = load(models.dense([0.25, 0.1, 0.1]))
    label = with_encoding(Label("1×8"), debugger.graph, Value(debugger.node("q").id))
    assert label.link == "1×8\nint8 s=0.25 z=0"
    session = Session(debugger, is_guest=True)
    select(session, str(debugger.node("renamed0").id))
    shown = str(inspector.render(session))
    assert "scale 0.25, zero point 0, holds -32 to 31.75" in shown
    assert "8 channels on axis 0" in shown
