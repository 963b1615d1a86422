"""A user's onnxscript rules, judged by onnxscript's own run."""

import runpy
import subprocess
import sys
from pathlib import Path

import onnx.parser
import pytest
from onnxscript import rewriter

from passlens import Status, Verdict, load
from passlens.core.debugger import internals
from passlens.core.dialects.onnx.files import from_proto
from passlens.core.diff import same_graph
from passlens.core.rewrite.explain import Fit

HERE = Path(__file__).parent
PRELUDE = """
import numpy as np
import onnx_ir as ir
from onnxscript.rewriter import MatchResult, RewriteRule, RewriteRuleClassBase, RewriteRuleSet
"""
TIMES_ONE = "rule = RewriteRule(lambda op, x: op.Mul(x, 1.0), lambda op, x: op.Identity(x))\n"
SWISH = """
rule = RewriteRule(
    lambda op, x: op.Mul(x, op.Sigmoid(x)),
    lambda op, x: op.Swish(x, _domain="mine"),
    name="swish",
    as_function={},
)
"""
NEGATE = """
class Negate(RewriteRuleClassBase):
    def pattern(self, op, x, w):
        return op.Sub(x, w)

    def check(self, context, x, w):
        if w.const_value is None:
            return MatchResult().fail("it is no constant", w)
        return True

    def rewrite(self, op, x, w):
        return op.Add(x, op.initializer(ir.tensor(-w.const_value.numpy()), name=w.name + "_neg"))

rule = Negate.rule()
"""
SWISHES = "[s] s = Sigmoid(x) [a] a = Mul(x, s) [t] t = Sigmoid(a) [y] y = Mul(a, t)"
BRANCHES = """y = If(c) <
    then_branch = yes () => (float[2] a) { a = Mul(x, one) },
    else_branch = no () => (float[2] b) { n = Neg(x) b = Mul(n, one) }>"""


def model(nodes: str) -> onnx.ModelProto:
    return onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["" : 18]>
        g (float[2] x, bool c) => (float[2] y) <float one = {{1}}, float[2] w = {{2, 3}}>
        {{ {nodes} }}"""
    )


@pytest.fixture
def rules(tmp_path):
    def write(text: str) -> Path:
        (tmp_path / "mine.py").write_text(PRELUDE + text)
        return tmp_path / "mine.py"

    return write


@pytest.mark.parametrize(
    ("text", "nodes", "count"),
    [
        (TIMES_ONE, "a = Mul(x, one) b = Mul(one, a) y = Mul(b, one)", 2),
        (
            TIMES_ONE + "rule = RewriteRuleSet([rule], commute=True)",
            "a = Mul(x, one) b = Mul(one, a) y = Mul(b, one)",
            3,
        ),
        (TIMES_ONE, "k = Constant<value_float = 1.0>() y = Mul(x, k)", 1),
        (TIMES_ONE, BRANCHES, 2),
        (NEGATE, "a = Sub(x, w) b = Sub(a, x) y = Mul(b, w)", 1),
        (SWISH.format(False), SWISHES, 2),
        (SWISH.format(True), SWISHES, 2),
        (
            "rule = RewriteRule(lambda op, x: op.Neg(op.Neg(x)), lambda op, x: op.Identity(x),"
            " remove_nodes=False)",
            "n = Neg(x) m = Neg(n) y = Add(n, m)",
            1,
        ),
        (
            "rule = RewriteRule(lambda op, x: (op.Sin(x), op.Cos(x)),"
            " lambda op, x: op.SinCos(x, _domain='mine', _outputs=2))",
            "s = Sin(x) k = Cos(x) y = Sub(s, k)",
            1,
        ),
        (
            "rule = RewriteRule(lambda op, x: op.Neg(x),"
            " lambda op, x: op.Mul(x, op.Constant(value_float=-1.0)))",
            "n = Neg(x) y = Neg(n)",
            2,
        ),
        (
            "rule = RewriteRule(lambda op, c, a, b: op.If(op.Not(c), then_branch=a, else_branch=b),"
            " lambda op, c, a, b: op.If(c, then_branch=b.value, else_branch=a.value))",
            "d = Not(c) " + BRANCHES.replace("If(c)", "If(d)"),
            1,
        ),
    ],
)
def test_stepping_ends_where_onnxscript_does(rules, text, nodes, count):
    file = rules(text)
    rule = runpy.run_path(str(file))["rule"]
    theirs = rewriter.rewrite(model(nodes), getattr(rule, "rules", [rule]))
    debugger = load(model(nodes), rules=file)
    original = debugger.graph.fork()
    for _ in range(2):
        steps = [step for step in debugger.run() if step.pass_name != "clean-up"]
        assert [step.status for step in steps] == [Status.APPLIED] * count
        assert same_graph(debugger.graph, from_proto(theirs))
        onnx.checker.check_model(debugger.to_onnx())
        debugger.reset()
        assert debugger.graph == original


def test_passes_take_the_rules_name_or_else_the_variables(rules):
    text = (
        SWISH.format(False) + "first = rule\n" + TIMES_ONE + "both = RewriteRuleSet([first, rule])"
    )
    debugger = load(model(SWISHES), rules=rules(text))
    assert {each.name for each in internals(debugger).finders.extensions.passes} == {
        "swish",
        "rule",
        "both",
    }
    assert internals(debugger).finders.count("swish") == 2
    assert str(debugger.step()) == "both: applied at a: swish matches"


def test_matches_are_applied_one_at_a_time_and_checked(rules):
    debugger = load(model(SWISHES), rules=rules(SWISH.format(True)))
    first, second = debugger.matches("swish")
    assert (first.names, second.names) == (("a", "s"), ("y", "t"))
    debugger.apply(second)
    assert debugger.graph.op_counts() == {"Mul": 2, "Sigmoid": 2, "Swish": 1}  # with its function
    assert debugger.check(1).passed
    assert [match.names for match in debugger.matches("swish")] == [("a", "s")]


def test_a_match_appears_once_another_reader_has_gone(rules):
    debugger = load(
        model("s = Sigmoid(x) y = Mul(x, s) d = Neg(s)"), rules=rules(SWISH.format(False))
    )
    assert "other uses" in debugger.explain("swish", "s").reason
    assert internals(debugger).finders.count("swish") == 0
    debugger.run("clean-up")
    assert internals(debugger).finders.count("swish") == 1


def test_why_not_gives_onnxscripts_reason_and_node(rules):
    debugger = load(model("s = Tanh(x) y = Mul(x, s)"), rules=rules(SWISH.format(False)))
    for why in (
        *(debugger.explain("swish", node) for node in "sy"),
        *debugger.near_misses("swish"),
    ):
        assert why.reason == "OpType mismatch: expected Sigmoid, got Tanh."
        assert why.culprit == debugger.node("s").id
        assert [(p.wanted, p.fit) for p in why.parts] == [
            ("Mul", Fit.FITS),
            ("Sigmoid", Fit.MISFIT),
        ]


def test_a_failed_condition_is_a_refusal(rules):
    debugger = load(model("n = Neg(x) y = Sub(x, n)"), rules=rules(NEGATE))
    why = debugger.explain("Negate", "y")
    assert (why.verdict, why.reason, why.names[0]) == (Verdict.REFUSED, "it is no constant", "n")


def test_a_crash_is_an_error_step_with_its_line(rules):
    file = rules("rule = RewriteRule(lambda op, x: op.Neg(x), lambda op, x: op.Abs(x) and 1 / 0)")
    step = load(model("y = Neg(x)"), rules=file).step()
    assert step.status is Status.ERROR
    assert "mine.py, line 5: ZeroDivisionError" in step.reason


@pytest.mark.slow
def test_an_edited_rule_is_replayed_and_bisected(rules):
    debugger = load(model("a = Mul(x, one) y = Mul(a, one)"), rules=rules(TIMES_ONE))
    debugger.run()
    assert debugger.reload().redone == 0
    rules(TIMES_ONE.replace("Identity", "Neg"))
    assert debugger.reload().redone == 2
    assert debugger.graph.op_counts() == {"Neg": 2}
    assert debugger.bisect().first_bad.names == ("a", "one")


def test_matching_loads_no_weights(rules):
    debugger = load(model("a = Mul(x, one) y = Add(a, w)"), rules=rules(TIMES_ONE))
    debugger.node("w").data._load = lambda: pytest.fail("the weight was loaded")
    assert len(debugger.run("rule")) == 1


def test_the_built_in_rules_are_a_pipeline_with_a_real_fault():
    debugger = load(HERE / "tiny_epsilon_before_log.onnxtxt", passes="onnxscript")
    assert {"onnxscript-fold-constants", "onnxscript-mul-by-1"} < debugger.pipeline.on
    bad = debugger.bisect().first_bad
    assert (bad.pass_name, bad.names) == ("onnxscript-add-0", ("safe", "eps"))


def test_a_built_in_rule_sees_inferred_shapes_and_constants():
    sliced = onnx.parser.parse_model(
        """<ir_version: 6, opset_import: ["" : 11]> g (float[2] x) => (float[2] y)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}>
        { n = Neg(x) s = Slice(n, zero, two, zero, one) y = Abs(s) }"""
    )
    debugger = load(sliced, passes="onnxscript-collapse-slice2")
    assert [str(step) for step in debugger.run()] == ["onnxscript-collapse-slice2: applied at s"]


def test_onnxscript_is_not_imported_unless_it_is_needed():
    code = (
        "import sys, passlens; passlens.load(sys.argv[1]).run(); print('onnxscript' in sys.modules)"
    )
    words = [sys.executable, "-c", code, HERE / "tiny_epsilon_before_log.onnxtxt"]
    assert subprocess.check_output(words, text=True).strip() == "False"
