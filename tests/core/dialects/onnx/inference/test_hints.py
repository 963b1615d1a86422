"""Built-in rewrites and errors rest only on what is proved. Everything else sees hints too."""

import numpy as np
import onnx
import pytest

from passlens import load, no_match, op, rule
from passlens.core.debugger import internals
from passlens.core.dialects.onnx.engine.runtime import start_runtime
from passlens.core.graph import Value
from tests.onnx_models import debugger_from_text, model_from_text, random_feed

CONTRIB = '<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>'
POOLED = "p = com.microsoft.QLinearGlobalAveragePool(x, s, z, s, z)"
SCALE = "float s = {1}, uint8 z = {0}"

MISLEADING = {
    "a quantised pool": f"""{CONTRIB} g (uint8[N,4,8,8] x) => (int64[4] y) <{SCALE}> {{
        p = com.microsoft.QLinearAveragePool<kernel_shape = [2,2], strides = [2,2]>(x, s, z, s, z)
        y = Shape<start = 2>(p) }}""",
    "an Expand after it": f"""{CONTRIB} g (uint8[1,4,6,6] x) => (uint8[1,4,6,6] y) <{SCALE}> {{
        {POOLED} t = Shape(x) y = Expand(p, t) }}""",
    "a Squeeze after it": f"""{CONTRIB} g (uint8[N,4,6,6] x) => (uint8[N,4] y)
        <{SCALE}, int64[2] a = {{2,3}}> {{ {POOLED} y = Squeeze(p, a) }}""",
    "a branch after it": f"""{CONTRIB} g (uint8[1,4,6,6] x, bool c) => (int64[4] y) <{SCALE}> {{
        {POOLED} b = If(c) <then_branch = t () => (uint8[?,?,?,?] u) {{ u = Identity(p) }},
                            else_branch = e () => (uint8[?,?,?,?] v) {{ v = Identity(p) }}>
        y = Shape(b) }}""",
    "an Einsum that broadcasts": """g (float[1,3,2] a, float[5,2,4] b) => (float[?,?,?] y)
        <int64[1] z = {0}, int64[1] two = {2}> {
        e = Einsum<equation = "bik,bkj->bij">(a, b) y = Slice(e, z, two, z) }""",
    "SAME with output_padding": """g (float[1,1,4,4] x, float[1,1,3,3] w) => (int64[4] y) {
        s = ConvTranspose<auto_pad = "SAME_UPPER", strides = [2,2], output_padding = [1,1]>(x, w)
        y = Shape(s) }""",
    "a fractional scale": """<ir_version: 4, opset_import: ["" : 9]>
        g (float[1,1,10,10] x) => (int64[4] y) <float[4] k = {1,1,1.3,1.3}> {
        s = Upsample(x, k) y = Shape(s) }""",
    "a size that float32 rounds": """g (uint8[5592407] x) => (int64[1] y) <float[1] k = {3}> {
        s = Resize(x, "", k) y = Shape(s) }""",
    "a Conv's empty auto_pad": """g (float[1,1,9] x, float[1,1,3] w) => (int64[3] y) {
        s = Conv<auto_pad = "", pads = [1,1]>(x, w) y = Shape(s) }""",
    "a pool's empty auto_pad": """g (float[1,1,9] x) => (int64[3] y) {
        s = MaxPool<auto_pad = "", kernel_shape = [3], pads = [1,1]>(x) y = Shape(s) }""",
    "NonZero of a scalar": """g (float x) => (int64 y) <int64 z = {0}> {
        s = NonZero(x) t = Shape(s) y = Gather(t, z) }""",
    "an STFT": """g (float[1,64,1] x) => (int64[4] y) <int64 step = {4}, int64 n = {16}> {
        s = STFT(x, step, "", n) y = Shape(s) }""",
    "a number that wraps": """g (float[N] x) => (int64 y)
        <int64[1] big = {9223372036854775807}, int64 one = {1}> { s = Shape(x)
        c = Concat<axis = 0>(s, big) i = Cast<to = 6>(c) l = Cast<to = 7>(i)
        y = Gather(l, one) }""",
    "a product that wraps": """g (float[N] x) => (int64[1] y) <int64[1] big = {2000000000}> {
        s = Shape(x) m = Mul(s, big) i = Cast<to = 6>(m) l = Cast<to = 7>(i) y = Sub(l, m) }""",
    "a quotient that wraps": """g (float[N] x) => (int64[1] y)
        <int64[1] big = {20000000000}, int64[1] three = {3}> { s = Shape(x) p = Mul(s, big)
        m = Div(p, three) i = Cast<to = 6>(m) l = Cast<to = 7>(i) y = Sub(l, m) }""",
    "int32 arithmetic": """g (float[N] x) => (int32[1] y) <int32[1] big = {2000000000}> {
        s = Shape(x) i = Cast<to = 6>(s) m = Mul(i, big) d = Div(m, big) y = Sub(d, i) }""",
    "a sum that wraps": """g (float[N] x) => (bool[1] y)
        <int64[1] far = {9223372036854775807}, int64[1] low = {-9223372036854775807}> {
        s = Shape(x) a = Add(s, far) y = Equal(a, low) }""",
}


@pytest.mark.parametrize("name", MISLEADING)
def test_run_keeps_what_onnxruntime_computes(name):
    model, debugger = model_from_text(MISLEADING[name]), debugger_from_text(MISLEADING[name])
    assert [step.reason for step in debugger.run() if step.status != "applied"] == []
    feed = random_feed(model, {})
    before, after = (
        start_runtime(each.SerializeToString()).run(None, feed)[0]
        for each in (model, debugger.to_onnx())
    )
    np.testing.assert_array_equal(after, before, strict=True)


DET = "g (float[5,2,2] x) => (int64[1] y) { d = Det(x) r = Relu(d) y = Shape(r) }"


def levels(debugger, name):
    value = Value(debugger.node(name).id)
    return internals(debugger).facts(value), internals(debugger).facts.proved(value)


def test_a_hint_taints_the_shapes_ranks_and_values_that_follow_from_it():
    debugger = debugger_from_text(DET)
    assert [*map(str, levels(debugger, "r"))] == ["float32[5]", "float32"]
    assert [fact.ints for fact in levels(debugger, "y")] == [(5,), None]
    assert debugger.run() == []


def test_what_does_not_follow_from_a_hint_is_proved_again():
    debugger = debugger_from_text("""g (float[6,2,2] x) => (int64[2] y) <int64[2] to = {2,3}> {
        d = Det(x) r = Reshape(d, to) y = Shape(r) }""")
    assert not internals(debugger).facts.is_hint(Value(debugger.node("r").id))
    debugger.run()
    assert debugger.graph.op_counts() == {}


def test_a_users_rule_sees_hints():
    seen = []

    @rule(op("Relu"))
    def look(m, edit):
        seen.append(m.root.output.shape)
        no_match("it only looks")

    debugger_from_text(DET, own=[look]).run()
    assert set(seen) == {(5,)}


def test_both_levels_follow_an_edit_and_its_undo():
    debugger = load(DET)
    assert levels(debugger, "y")[1].ints is None
    debugger.edit.bypass("d")
    assert [fact.ints for fact in levels(debugger, "y")] == [(5, 2, 2)] * 2
    debugger.undo()
    assert [fact.ints for fact in levels(debugger, "y")] == [(5,), None]


def test_a_contradiction_of_a_hint_is_a_note():
    debugger = debugger_from_text(MISLEADING["a Squeeze after it"])
    inferred = internals(debugger).facts.of_node(debugger.node("y").id)
    assert not inferred.error
    assert any("if the hints are right" in text for _, text in inferred.notes)


def test_what_a_file_states_of_an_unknown_operator_is_a_hint():
    debugger = debugger_from_text("""g (float[2] x) => (int64[1] y) <float[7] m> {
        m = vendor.Mystery(x) y = Shape(m) }""")
    assert [fact.ints for fact in levels(debugger, "y")] == [(7,), None]


def test_a_saved_model_states_no_hint():
    debugger = debugger_from_text(f"""{CONTRIB} g (uint8[1,4,6,6] w) => (uint8[1,4,1,1] p)
        <{SCALE}> {{ x = Identity(w) {POOLED} }}""")
    assert debugger.run()
    assert "[1,4,1,1]" in onnx.printer.to_text(debugger.to_onnx())


def test_an_operator_is_a_hint_in_a_version_that_is_not_tested():
    text = "g (float[2] x) => (float[2] y) { a = Add(x, x) y = Relu(a) }"
    assert [levels(debugger_from_text(text, n), "a")[1].shape for n in (6, 7)] == [None, (2,)]
