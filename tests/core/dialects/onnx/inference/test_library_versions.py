"""What versions of onnx and onnxruntime below our lower bounds get wrong."""

import numpy as np

from passlens import load
from passlens.core.debugger import internals
from passlens.core.dialects.onnx.engine.runtime import start_runtime
from passlens.core.graph import Value
from tests.onnx_models import debugger_from_text, model_from_text


def test_text_keeps_every_digit_of_a_float(tmp_path):
    text = "g (float[1] x) => (float[1] y) <float[1] w = {1234.5678}> { y = Mul(x, w) }"
    debugger_from_text(text).save(tmp_path / "saved.onnxtxt")
    assert load(tmp_path / "saved.onnxtxt").node("w").data.array[0] == np.float32(1234.5678)


def test_the_hint_for_an_stft_is_right():
    debugger = debugger_from_text("""g (float[1,64,1] x) => (int64[4] y)
        <int64 step = {4}, int64 length = {16}> { s = STFT(x, step, "", length) y = Shape(s) }""")
    assert internals(debugger).facts(Value(debugger.node("s").id)).shape == (1, 13, 9, 2)


def test_a_fused_layer_norm_stays_accurate_when_the_mean_is_large():
    text = """g (float[N,64] x) => (float[N,64] y) <float two = {2}, float e = {1e-5}> {
        m = ReduceMean<axes = [-1]>(x) c = Sub(x, m) p = Pow(c, two)
        v = ReduceMean<axes = [-1]>(p) g = Add(v, e) d = Sqrt(g) y = Div(c, d) }"""
    debugger = debugger_from_text(text, 17)
    debugger.run()
    assert debugger.graph.op_counts() == {"LayerNormalization": 1}
    feed = {"x": np.random.default_rng(0).normal(1000, 1, (4, 64)).astype("float32")}
    before, after = (
        start_runtime(model.SerializeToString()).run(None, feed)[0]
        for model in (model_from_text(text, 17), debugger.to_onnx())
    )
    np.testing.assert_allclose(after, before, atol=2e-3)
