import sys

import onnx_ir as ir
import onnxscript.optimizer
import pytest
from onnxscript import rewriter
from onnxscript.rewriter import ort_fusions, pattern

import passlens
from passlens.core.debugger import internals
from tests.onnx_models import assert_same_outputs, model_from_text

NEGS = """g (float[2] x, float[3] v) => (float[2] y, float[3] z) {
    [n0] a = Neg(x)  [n1] b = Neg(a)  [r] c = Relu(b)  [n2] d = Neg(c)  [n3] y = Neg(d)
    [m0] e = Neg(v)  [m1] z = Neg(e) }"""
RMS = """g (float[2,4] x) => (float[2,4] y)
    <float two = {2}, int64[1] ax = {-1}, float eps = {0.000001}, float[4] w = {1,2,3,4}> {
    p = Pow(x, two)  m = ReduceMean<keepdims=1, noop_with_empty_axes=0>(p, ax)
    e = Add(m, eps)  s = Sqrt(e)  r = Reciprocal(s)  n = Mul(x, r)  y = Mul(n, w) }"""


class NegNeg(pattern.RewriteRuleClassBase):
    def pattern(self, op, x):
        return op.Neg(op.Neg(x))

    def check(self, context, x):
        if x.name == "v":
            return pattern.MatchResult().fail("v is kept")
        return True

    def rewrite(self, op, x):
        return op.Identity(x)


def attempts(recording):
    return internals(recording.debugger).record.program.attempts


def text_at(place):
    return place.excerpt.lines[place.line - place.excerpt.first].strip()


def test_an_application_of_a_rule_is_a_step_from_the_rules_own_code():
    with passlens.record() as recording:
        rewriter.rewrite(model_from_text(NEGS), [NegNeg.rule()])
    steps = recording.debugger.steps
    assert [(step.pass_name, set(step.names)) for step in steps] == [
        ("NegNeg", {"n0", "n1"}),
        ("NegNeg", {"n2", "n3"}),
    ]
    assert [each.excerpt.function for each in steps[0].source.stack[:1]] == ["NegNeg.rewrite"]
    assert steps[0].source.stack[1].excerpt.file == __file__
    assert [run.name for run in steps[0].source.passes] == ["rewrite", "PassManager", "RewritePass"]
    assert sys.getprofile() is None
    assert_same_outputs(recording.debugger)


def test_a_failed_try_is_kept_unless_the_root_is_another_op():
    with passlens.record() as recording:
        NegNeg.rule().apply_to_model(ir.from_proto(model_from_text(NEGS)))
    *unmatched, refused = attempts(recording)
    assert [each.names for each in unmatched] == [("n0",), ("n2",), ("m0",)]
    assert "OpType mismatch" in unmatched[1].reason
    assert (refused.names, refused.reason, refused.position) == (("m1", "m0"), "v is kept", 2)
    assert text_at(refused.place) == 'return pattern.MatchResult().fail("v is kept")'


def test_a_check_or_a_rewrite_that_gives_no_reason_still_gives_its_line():
    def check(context, x):
        if x.name == "x":
            return False
        return x is not None

    def give_up(op, x):
        return None

    rule = pattern.RewriteRule(lambda op, x: op.Neg(op.Neg(x)), give_up, check)
    with passlens.record() as recording:
        rule.apply_to_model(ir.from_proto(model_from_text(NEGS)))
    lines = [(each.pass_name, text_at(each.place)) for each in attempts(recording) if each.place]
    assert lines == [("give_up", "return False"), *[("give_up", "return None")] * 2]


def test_the_optimiser_folds_a_node_a_step_and_names_its_rules():
    text = """g (float[2] x) => (float[2] y) <float one = {1}, float[2] w = {1, 2}> {
        [n] n = Neg(w)  [e] e = Exp(n)  [m] m = Mul(x, one)  [add] y = Add(m, e) }"""
    with passlens.record() as recording:
        result = onnxscript.optimizer.optimize(model_from_text(text))
    steps = recording.debugger.steps
    assert result == onnxscript.optimizer.optimize(model_from_text(text))
    assert [(step.pass_name, step.names[0]) for step in steps[:3]] == [
        ("FoldConstants", "n"),
        ("FoldConstants", "e"),
        ("mul_by_1", "m"),
    ]
    assert {step.source.passes[0].name for step in steps} == {"optimize"}
    assert (len(recording.debuggers), recording.remarks) == (1, [])
    assert_same_outputs(recording.debugger)


def test_a_fusion_for_onnxruntime_is_named():
    with passlens.record() as recording:
        ort_fusions.optimize_for_ort(ir.from_proto(model_from_text(RMS)))
    (fused,) = (step for step in recording.debugger.steps if "Rms" in step.pass_name)
    passes = [run.name for run in fused.source.passes]
    assert passes == ["optimize_for_ort", "fuse_xformers", "fuse_rms_normalization"]
    assert recording.debugger.graph.op_counts() == {"SimplifiedLayerNormalization": 1}


def test_a_version_without_the_hook_has_coarser_steps_and_says_so(monkeypatch):
    original = pattern.RewriteRule.try_rewrite
    monkeypatch.setattr(pattern.RewriteRule, "try_rewrite", lambda *a, **k: original(*a, **k))
    with passlens.record() as recording:
        rewriter.rewrite(model_from_text(NEGS), [NegNeg.rule()])
    assert "onnxscript.rewriter lacks a hook" in recording.remarks[0]
    assert recording.debugger.graph.op_counts() == {"Identity": 2, "Neg": 2, "Relu": 1}


@pytest.mark.parametrize(("sizes", "is_wrong"), [([-1, 3], False), ([3, 2], True)])
def test_bisect_blames_a_folded_shape_only_if_an_output_changes(sizes, is_wrong):
    text = "g (float[2,3] x) => (float[N,M] y) { [s] s = Shape(x)  e = Exp(x)  y = Reshape(e, s) }"
    rule = pattern.RewriteRule(
        lambda op, x: op.Shape(x), lambda op, x: op.Constant(value_ints=sizes)
    )
    with passlens.record() as recording:
        rule.apply_to_model(ir.from_proto(model_from_text(text)))
    found = recording.debugger.bisect()
    assert (found.first_bad is not None) == is_wrong
    assert ("changes integers inside the model" in found.summary) != is_wrong
