"""onnxruntime's own optimiser does at least as well on our result as on the original."""

import subprocess
import sys
from collections import Counter

import onnx
import onnxruntime
import pytest

from passlens.core.debugger import internals, load
from passlens.core.dialects.onnx.files import to_proto
from tests.core.dialects.onnx.passes.fusion.models import graph, number, weights
from tests.onnx_models import assert_same_outputs, debugger_from_text, refusals

CONSTANTS = [
    *(weights(name, 4, 4) for name in ("w", "wq", "wk", "wv")),
    *(weights(name, 4) for name in ("b", "gain")),
    *(weights("kernel", 3, 3, 1), weights("table", 9, 4), weights("places", 9, 4)),
    *(number("root2", 1.4142135), number("half", 0.5), number("one", 1), number("two", 2)),
    *(number("eps", 1e-5), number("low", -10000), number("step", 0.125), "uint8 zero = {128}"),
    *(number("slope", 0.7978846), number("cubic", 0.044715), number("three", 3)),
    *("float[4] ones = {1,1,1,1}", "int64[4] heads = {0,0,2,2}", "int64[3] joined = {0,0,4}"),
    *(f"int64[1] at{name} = {{{at}}}" for name, at in (("0", 0), ("1", 1), ("2", 2), ("_end", -1))),
    *("int64 second = {1}", "int64[1] far = {99}", "int64[1,9] rows = {0,1,2,3,4,5,6,7,8}"),
]
INPUTS = "float[N,3,4] x, int64[N,3] mask, float[4,4] a, float[4,4] c"
DENSE = "m = MatMul(x, w) h = Add(m, b)"
ERF = f"{DENSE} d = Div(h, root2) e = Erf(d) r = Add(e, one)"
TANH = f"""{DENSE} cube = Pow(h, three) t = Mul(cube, cubic) s = Add(h, t) d = Mul(s, slope)
    e = Tanh(d) r = Add(e, one) p = Mul(h, half) g = Mul(p, r) y = MatMul(g, w)"""
RMS = """sq = Pow({0}, two) var = ReduceMean<axes = [-1]>(sq) safe = Add(var, eps)
    dev = Sqrt(safe) n = Div({0}, dev)"""
NORM = "mean = ReduceMean<axes = [-1]>({0}) mid = Sub({0}, mean) " + RMS.format("mid")
AFFINE = "g = Mul(n, gain) o = Add(g, b)"
HALVED = "p = Mul(h, r) g = Mul(p, half)"


def ops_in(body):
    counts = Counter(node.op_type for node in body.node if node.op_type != "Constant")
    inner = (each for node in body.node for a in node.attribute for each in (a.g, *a.graphs))
    return sum(map(ops_in, inner), counts)


def fused(model, folder):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "fused.onnx")
    options.log_severity_level = 3
    onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return ops_in(onnx.load(folder / "fused.onnx").graph)


def optimised(debugger):
    before = to_proto(debugger.graph)
    debugger.run()
    return before, to_proto(debugger.graph, internals(debugger).facts)


@pytest.mark.parametrize(
    ("kernel", "opset", "nodes"),
    [
        ("BiasGelu", 17, f"{ERF} {HALVED} y = MatMul(g, w)"),
        ("BiasGelu", 20, f"{ERF} {HALVED} y = MatMul(g, w)"),
        ("BiasGelu", 17, f"{ERF} {HALVED} y = Conv(g, kernel)"),
        ("BiasGelu", 17, f"{ERF} {HALVED} y = Mul(g, three)"),
        ("FastGelu", 17, TANH),
        ("FastGelu", 20, TANH),
        ("LayerNormalization", 14, f"{NORM.format('x')} {AFFINE} y = MatMul(o, w)"),
        ("LayerNormalization", 14, f"{NORM.format('x')} {AFFINE} y = Add(o, three)"),
        ("LayerNormalization", 14, f"{NORM.format('x')} g = Mul(n, ones) y = Add(g, b)"),
        ("LayerNormalization", 17, f"{NORM.format('x')} {AFFINE} y = MatMul(o, w)"),
        (
            "SkipLayerNormalization",
            14,
            f"{DENSE} s = Add(h, x) {NORM.format('s')} {AFFINE} y = MatMul(o, w)",
        ),
        (
            "SimplifiedLayerNormalization",
            17,
            f"{RMS.format('x')} g = Mul(n, gain) y = MatMul(g, w)",
        ),
        ("QuickGelu", 17, f"{DENSE} s = Mul(h, three) g = Sigmoid(s) y = Mul(h, g)"),
        ("FusedConv", 17, "f = Conv(x, kernel) s = Mul(f, three) y = Relu(s)"),
        ("FusedMatMul", 17, "t = Transpose(a) p = MatMul(t, c) s = Div(p, two) y = Max(s, x, x)"),
        (
            "QLinearSigmoid",
            17,
            """q = QuantizeLinear(x, step, zero) d = DequantizeLinear(q, step, zero) s = Sigmoid(d)
            p = QuantizeLinear(s, step, zero) y = DequantizeLinear(p, step, zero)""",
        ),
    ],
    ids=lambda value: str(value)[:18],
)
def test_onnxruntime_still_finds_its_kernel(kernel, opset, nodes, tmp_path):
    inputs = INPUTS.replace("[4,4] a", "[4,3] a")
    debugger = debugger_from_text(graph(inputs, 3, CONSTANTS, nodes), opset)
    before, after = (fused(model, tmp_path) for model in optimised(debugger))
    assert before[kernel] == after[kernel] == 1
    assert after.total() <= before.total()
    assert_same_outputs(debugger)


def head(name, order):
    return f"""{name}0 = MatMul(x, w{name}) {name}1 = Add({name}0, b)
        {name}2 = Reshape({name}1, heads) {name} = Transpose<perm = {order}>({name}2)"""


MASK = """m1 = Unsqueeze(mask, at1) m2 = Unsqueeze(m1, at2) m3 = Cast<to = 1>(m2)
    m4 = Sub(one, m3) bias = Mul(m4, low)"""
HEADS = " ".join([head("q", [0, 2, 1, 3]), head("k", [0, 2, 3, 1]), head("v", [0, 2, 1, 3])])
WEIGH = """masked = Add(scores, bias) p = Softmax(masked) mixed = MatMul(p, v)
    back = Transpose<perm = [0, 2, 1, 3]>(mixed) y = Reshape(back, joined)"""
COMPUTED_SCALE = """shape = Shape(q) size = Slice(shape, at_end, far) real = Cast<to = 1>(size)
    root = Sqrt(real) inverse = Div(one, root) scale = Sqrt(inverse)
    qs = Mul(q, scale) ks = Mul(k, scale) scores = MatMul(qs, ks)"""


@pytest.mark.parametrize("scores", ["qk = MatMul(q, k) scores = Div(qk, root2)", COMPUTED_SCALE])
def test_attention_keeps_its_mask_and_its_scale(scores):
    debugger = debugger_from_text(graph(INPUTS, 3, CONSTANTS, MASK, HEADS, scores, WEIGH), 17)
    before, after = optimised(debugger)
    assert ops_in(after.graph) == ops_in(before.graph)
    assert (
        "is part of attention, which onnxruntime fuses" in refusals(debugger, "merge-reshapes")[0]
    )


def test_a_mask_that_meets_no_attention_is_still_merged():
    debugger = debugger_from_text(graph(INPUTS, 4, CONSTANTS, MASK, "y = Softmax(bias)"), 17)
    assert ops_in(optimised(debugger)[1].graph)["Unsqueeze"] == 1


def test_an_embedding_layer_keeps_the_way_to_its_positions():
    nodes = """shape = Shape(ids) length = Gather(shape, second) end = Unsqueeze(length, at0)
        taken = Slice(rows, at0, end, at1) where = Gather(places, taken) what = Gather(table, ids)
        both = Add(what, where) y = LayerNormalization(both, gain, b)"""
    debugger = debugger_from_text(graph("int64[N,S] ids", 3, CONSTANTS, nodes), 17)
    before, after = optimised(debugger)
    assert ops_in(after.graph) == ops_in(before.graph)
    assert "is part of an embedding layer" in refusals(debugger, "shorten-sizes")[0]


@pytest.mark.parametrize("name", ["minilm", "piper", "ocr_rec", "ocr_cls", "silero", "magika"])
def test_no_real_model_ends_with_more_nodes(name, real_models, tmp_path):
    before, after = (fused(m, tmp_path) for m in optimised(load(real_models / f"{name}.onnx")))
    assert after.total() <= before.total()


def test_the_transformer_optimiser_takes_minilm_to_46_nodes(real_models, tmp_path):
    # Its own first pass through onnxruntime imports torch, so that pass is made here.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "basic.onnx")
    ours = optimised(load(real_models / "minilm.onnx"))[1].SerializeToString()
    onnxruntime.InferenceSession(
        ours, options, disabled_optimizers=["ConstantSharing", "MatMulAddFusion"]
    )
    # It adds its own folder to sys.path, so it gets a process of its own.
    program = """import sys
from onnxruntime.transformers.optimizer import optimize_model
optimize_model(sys.argv[1], opt_level=0).save_model_to_file(sys.argv[1])"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "basic.onnx"], check=True)
    ops = ops_in(onnx.load(tmp_path / "basic.onnx").graph)
    assert (ops["Attention"], ops["BiasGelu"], ops["EmbedLayerNormalization"]) == (6, 6, 1)
    assert ops.total() <= 46
