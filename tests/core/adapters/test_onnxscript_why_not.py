"""Why not, on patterns with alternatives, and on checks that refuse."""

import json
import subprocess
import sys

import onnx
import pytest
from onnxscript.rewriter.ort_fusions.sdpa import sdpa_rules

from passlens import Verdict, load
from passlens.core.dialects.onnx.adapters.onnxscript.rules import ScriptRule
from passlens.core.rewrite.explain import Fit
from tests.core.adapters.attention import NODES, RULES, attention

SDPA = [ScriptRule.of("SDPA", sdpa_rules.rules)]
ONE_KEY_HEAD = "float[2,4,6,8] k", "float[2,1,6,8] k"


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "mine.py").write_text(RULES)
    return tmp_path / "mine.py"


@pytest.mark.parametrize(
    ("old", "new", "culprit", "reason"),
    [
        ("axis=-1", "axis=3", "p", "axis mismatch: expected -1, got 3"),
        ("Mul(kt, s)", "Mul(s, kt)", "ks", "swapped: the pattern needs Mul(kt, s)"),
        ("Add(qk, mask)", "Add(mask, qk)", "masked", "swapped: the pattern needs Add(qk, mask)"),
        ("Softmax", "LogSoftmax", "p", "expected Softmax, got LogSoftmax"),
        ("zero = {0}", "zero = {1}", "safe", "expected 0.0, got 1.0"),
        ("[0,1,3,2]", "[1,0,3,2]", "kt", "perm mismatch"),
        ("masked = Add(qk,", "c = Cast<to=1>(qk) masked = Add(c,", "c", "The Cast c is in the way"),
        ("8] y)", "8] y, float[2,4,6,6] p)", "p", "p is an output"),
    ],
)
def test_every_node_of_the_would_be_match_names_the_fault(old, new, culprit, reason):
    debugger = load(attention(old, new), rules=SDPA)
    answers = [debugger.explain("SDPA", node) for node in (*NODES, culprit)]
    for why in (*answers, debugger.near_misses("SDPA")[0]):
        assert (why.verdict, why.names[0]) == (Verdict.NO_MATCH, culprit)
        assert reason in why.reason
        assert sorted(part.fit for part in why.parts) == [Fit.FITS] * 8 + [Fit.MISFIT]


def test_a_match_is_drawn_along_the_alternatives_taken():
    why = load(attention("Mul(q, s)", "Div(q, s)"), rules=SDPA).explain("SDPA", "kt")
    assert why.verdict is Verdict.MATCHES
    assert [(p.wanted, p.optional, p.absent, p.alternatives) for p in why.parts[4:]] == [
        ("Add", True, (), ()),
        ("MatMul", False, ("Mul", "Div"), ()),
        ("Div", True, (), ("Mul",)),
        ("Mul", True, (), ("Div",)),
        ("Transpose", False, (), ("Reshape",)),
    ]
    assert {part.fit for part in why.parts} == {Fit.FITS}


def test_a_check_that_raises_shows_its_line_and_the_shapes():
    why = load(attention(*ONE_KEY_HEAD), rules=SDPA).explain("SDPA", "qs")
    assert (why.verdict, why.refusal.function) == (Verdict.REFUSED, "check")
    assert "check_shape(bindings, key," in why.refusal.code
    assert ("key", "k", "float[2,1,6,8]") in why.refusal.seen


def test_a_shape_that_is_only_inferred_is_not_seen():
    model = attention("y = MatMul(safe, v)", "w = Neg(v) y = MatMul(safe, w)")
    assert ("value", "w", "no shape") in load(model, rules=SDPA).explain("SDPA", "p").refusal.seen


@pytest.mark.parametrize("arguments", ["lambda op, x: op.Abs(x), picky", "picky"])
def test_a_bare_false_is_shown_with_its_condition(rules, arguments):
    rules.write_text(f"""from onnxscript.rewriter import RewriteRule
def picky(context, x):
    if x is None:
        return False
    if x.shape is None:
        return False
    return True
rule = RewriteRule(lambda op, x: op.IsNaN(x), {arguments})
""")
    refusal = load(attention(), rules=rules).explain("rule", "nan").refusal
    assert (refusal.line, refusal.code) == (6, "if x.shape is None:\n    return False")


def test_the_command_prints_the_refusal(rules, tmp_path):
    onnx.save(attention(*ONE_KEY_HEAD), tmp_path / "m.onnx")
    words = [sys.executable, "-c", "from passlens.viewer.cli import main; main()", "why"]
    words += [tmp_path / "m.onnx", "--rules", rules, "--pass", "SDPA", "--node", "kt"]
    text = subprocess.check_output(words, text=True)
    assert "Refused in check, at sdpa.py:" in text
    assert "key = k: float[2,1,6,8]" in text
    assert json.loads(subprocess.check_output([*words, "--json"]))["refusal"]["function"] == "check"
