import numpy as np
import pytest
from onnx import numpy_helper

from passlens.core.debugger import Debugger
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.dialects.onnx.files import from_proto
from tests.onnx_models import (
    assert_refused,
    assert_rewrites,
    assert_same_outputs,
    debugger_from_text,
    model_from_text,
    refusals,
)

RULE = "fold-constants"


def test_a_chain_folds():
    text = """g (float[2] x) => (float[2] y) <float[2] c = {4, 9}> {
        a = Sqrt(c) b = Exp(a) y = Div(x, b) }"""
    assert_rewrites(RULE, text, {"Div": 1})


@pytest.mark.parametrize(
    ("body", "because"),
    [
        ("k = DequantizeLinear(q, scale)", "quantisation"),
        ("k = RandomUniformLike(scale)", "same result on every run"),
        ("k = Expand(scale, large)", "would add 390 KB"),
        ("d = Div(large, zero) k = Cast<to = 1>(d)", "has no result"),
    ],
)
def test_refusals(body, because):
    text = f"""g (float[1] x) => (float[N] y)
        <int8[1] q = {{3}}, float scale = {{2}}, int64[1] large = {{100000}}, int64 zero = {{0}}>
        {{ {body} y = Add(x, k) }}"""
    assert_refused(RULE, text, because)


def test_a_default_value_is_no_constant():
    text = "g (float[2] gain = {1, 2}) => (float[2] y) { y = Neg(gain) }"
    assert debugger_from_text(text, passes=[RULE]).run() == []


@pytest.mark.parametrize(
    ("body", "dtype", "left"),
    [
        ("k = Transpose(w)", "float32", {}),
        ("k = Reshape(w, sizes)", "float32", {}),
        ("k = Cast<to = 1>(w)", "float64", {}),
        ("k = Cast<to = 1>(w)", "float16", {"Cast": 1}),
        ("t = Transpose(w) h = Mul(x, w) k = Add(h, t)", "float32", {"Add": 1, "Transpose": 1}),
    ],
)
def test_a_large_weight_folds_unless_the_file_would_grow(body, dtype, left):
    model = model_from_text(f"""g (float[1] x) => (float[200,200] y)
        <int64[2] sizes = {{200, -1}}> {{ {body} y = Sub(x, k) }}""")
    weight = np.random.default_rng(0).random((200, 200)).astype(dtype)
    model.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    debugger = Debugger(from_proto(model), Pipeline.build((), [RULE], ()))
    debugger.run()
    counts = debugger.graph.op_counts()
    assert {op: counts[op] for op in counts.keys() - {"Mul", "Sub"}} == left
    assert_same_outputs(debugger)


@pytest.mark.parametrize(
    "step",
    [
        "k{n} = Expand(one, size) y{n} = Add(y{last}, k{n})",
        "k{n} = Pad(k{last}, pads) s{n} = Mul(x, k{n}) r{n} = ReduceSum(s{n})"
        " y{n} = Add(y{last}, r{n})",
    ],
)
def test_small_folds_do_not_add_up(step):
    steps = " ".join(step.format(n=n, last=n - 1) for n in range(1, 41))
    text = f"""g (float[1] x) => (float[N] y40) <float one = {{1}}, float[1] k0 = {{1}},
        int64[1] size = {{1000}}, int64[2] pads = {{0, 300}}> {{ y0 = Neg(x) {steps} }}"""
    debugger = debugger_from_text(text, passes=[RULE])
    assert debugger.run()
    assert debugger.graph.weight_bytes <= 36 * 1024
    assert any("in all" in reason for reason in refusals(debugger, RULE))
    assert_same_outputs(debugger)
    debugger.reset()
    assert refusals(debugger, RULE) == []


def test_a_branch_that_declares_no_type_can_return_a_folded_constant():
    text = """g (bool c, float x) => (float y) <float k = {2}> {
        y = If<then_branch = a () => (p) { p = Neg(k) },
               else_branch = b () => (q) { q = Neg(x) }>(c)
    }"""
    assert_rewrites(RULE, text, {"If": 1, "Neg": 1})
