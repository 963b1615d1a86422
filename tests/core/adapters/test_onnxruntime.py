"""onnxruntime's optimisers as passes, and onnxscript's fusions for it."""

import onnx.parser
import onnx_ir as ir
import pytest
from onnxscript.rewriter.ort_fusions.rms_normalization import rms_normalization_ruleset

from passlens import Status, load, model_pass
from passlens.core.adapters.commands import Program
from passlens.core.dialects.onnx.adapters.onnxruntime_passes import transformers
from passlens.core.dialects.onnx.files import from_proto, to_proto

RMS = """<ir_version: 10, opset_import: ["" : 18]> g (float[2,4] x) => (float[2,4] y)
<float two = {2}, int64[1] last = {-1}, float eps = {0.000001}, float[4] w = {1,2,3,4}> {
  p = Pow(x, two)
  m = ReduceMean<keepdims=1, noop_with_empty_axes=0>(p, last)
  e = Add(m, eps) s = Sqrt(e) r = Reciprocal(s) n = Mul(x, r) y = Mul(n, w)
}"""
FOR_ORT = """
import onnx_ir as ir
from onnxscript.rewriter.ort_fusions import optimize_for_ort
from passlens import model_pass

@model_pass()
def for_ort(model):
    return ir.to_proto(optimize_for_ort(ir.from_proto(model))[0])
"""


def dense():
    return onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 18]> g (float[3,2] x) => (float[3,2] y)
        <float[2,2] w = {1,-2,3,4}, float[2] b = {1,-1}>
        { i = Identity(x) m = MatMul(i, w) a = Add(m, b) y = Relu(a) }"""
    )


@pytest.mark.parametrize(
    ("name", "ops"),
    [
        ("onnxruntime", {"Gemm", "Relu"}),
        ("onnxruntime-extended", {"FusedGemm"}),
        ("onnxruntime-all", {"FusedGemm"}),
    ],
)
def test_a_level_runs_alone(name, ops):
    debugger = load(dense(), passes=name)
    assert {step.pass_name for step in debugger.run()} == {name}
    assert set(debugger.graph.op_counts()) == ops


@pytest.mark.slow
def test_each_change_is_named_after_its_transformer():
    debugger = load(dense(), passes="ort")
    assert [step.pass_name for step in debugger.run()] == [
        "ort-level1-rule-based-transformer",
        "ort-matmul-add-fusion",
        "ort-gemm-activation-fusion",
    ]
    assert debugger.graph.op_counts() == {"FusedGemm": 1}
    assert debugger.check(3).passed


def test_one_transformer_leaves_the_others_work_undone():
    debugger = load(dense(), passes="ort-matmul-add-fusion")
    debugger.run()
    assert debugger.graph.op_counts() == {"Identity": 1, "Gemm": 1, "Relu": 1}


def test_idle_transformers_share_one_process_even_on_forks(monkeypatch):
    runs, real = [], Program.__call__
    monkeypatch.setattr(Program, "__call__", lambda *given: runs.append(1) or real(*given))
    text = '<ir_version: 8, opset_import: ["" : 18]> g (float x) => (float y) { y = Abs(x) }'
    graph = from_proto(onnx.parser.parse_model(text))
    for each in transformers()[1:]:
        assert each.transform(fork := graph.fork(), None) is fork
    assert len(runs) == 1


def test_a_result_may_hold_onnxruntimes_ops_in_the_default_domain(tmp_path):
    (tmp_path / "mine.py").write_text(FOR_ORT)
    debugger = load(onnx.parser.parse_model(RMS), rules=tmp_path / "mine.py")
    assert [step.status for step in debugger.run()] == [Status.APPLIED]
    assert debugger.graph.op_counts() == {"SimplifiedLayerNormalization": 1}
    assert debugger.check(1).passed


def test_an_op_that_nobody_knows_is_still_an_error():
    @model_pass()
    def misspell(model):
        model.graph.node[-1].op_type = "Rellu"
        return model

    step = load(dense(), rules=[misspell]).step()
    assert step.status is Status.ERROR
    assert "Rellu" in step.reason


def test_a_fused_node_has_the_metadata_that_onnxscript_gives_it(tmp_path):
    model = onnx.parser.parse_model(RMS)
    for node in model.graph.node:
        node.metadata_props.add(key="namespace", value=f"norm/{node.output[0]}")
        node.metadata_props.add(key=node.op_type, value="seen")
    (tmp_path / "mine.py").write_text(
        "from onnxscript.rewriter.ort_fusions.rms_normalization import rms_normalization_ruleset"
    )
    debugger = load(model, rules=tmp_path / "mine.py")
    debugger.run()
    theirs = ir.from_proto(model)
    assert rms_normalization_ruleset.apply_to_model(theirs) == 1
    (ours,) = ir.from_proto(to_proto(debugger.graph)).graph
    assert ours.metadata_props == theirs.graph[-1].metadata_props
    assert ours.metadata_props["namespace"] == "norm/y"
