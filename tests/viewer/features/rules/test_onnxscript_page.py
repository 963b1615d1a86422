"""A user's onnxscript rule, in Chromium."""

import runpy

import onnx
import pytest
from onnxscript import rewriter
from playwright.sync_api import expect

from passlens.core.debugger import load
from passlens.core.dialects.onnx.files import from_proto
from passlens.core.diff import same_graph
from tests.core.adapters.attention import RULES, attention
from tests.viewer.driving import press, rest

CY = "document.getElementById('graph')._cyreg.cy"
HARD_SWISH = """
from onnxscript.rewriter import RewriteRule

hard_swish = RewriteRule(
    lambda op, x: op.Div(op.Mul(x, op.Clip(op.Add(x, 3.0), 0.0, 6.0)), 6.0),
    lambda op, x: op.Mul(x, op.HardSigmoid(x, alpha=1 / 6, beta=0.5)),
)
"""


def test_stepping_a_rule_to_its_end_gives_onnxscripts_graph(visit, real_model, tmp_path):
    model, rules = real_model("ocr_cls.onnx"), tmp_path / "mine.py"
    rules.write_text(HARD_SWISH)
    theirs = rewriter.rewrite(onnx.load(model), [runpy.run_path(str(rules))["hard_swish"]])
    debugger = load(model, rules=rules)
    count = debugger.graph.op_count
    page = visit(debugger)
    page.wait_for_function(f"{CY}.nodes('.match[op = \"Clip\"]').nonempty()")
    press(page, "Preview")
    page.wait_for_function(f"{CY}.nodes('.added[op = \"HardSigmoid\"]').nonempty()")
    for taken in (1, 2):
        press(page, "Step")
        expect(page.locator("#status")).to_contain_text(f"{count - 2 * taken} nodes")
    press(page, "Run all")
    expect(page.locator("#status")).to_contain_text(f"{from_proto(theirs).op_count} nodes")
    assert same_graph(debugger.graph, from_proto(theirs))


@pytest.mark.slow
def test_why_not_marks_the_node_that_onnxscript_blames(visit, tmp_path):
    rules = tmp_path / "mine.py"
    rules.write_text(HARD_SWISH)
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 18]> g (float[2] x) => (float[2] y) <float six = {6}>
        { gate = Relu(x) product = Mul(x, gate) y = Div(product, six) }"""
    )
    page = visit(load(model, rules=rules))
    page.locator(".pass[data-text='hard_swish']").click()
    page.locator("#search-box").fill("product")
    page.keyboard.press("Enter")
    rest(page)
    press(page, "Why not?")
    expect(page.locator("#why-verdict")).to_contain_text("expected Clip, got Relu")
    page.wait_for_function(f"{CY}.nodes('.misfit[name = \"gate\"]').nonempty()")
    page.get_by_role("tab", name="Rule").click()
    expect(page.locator("#rule pre")).to_contain_text("HardSigmoid")


def ask_sdpa(visit, tmp_path, model):
    (tmp_path / "mine.py").write_text(RULES)
    page = visit(load(model, rules=tmp_path / "mine.py"))
    page.locator(".pass[data-text='SDPA']").click()
    page.locator("#search-box").fill("masked")
    page.keyboard.press("Enter")
    rest(page)
    press(page, "Why not?")
    return page


@pytest.mark.slow
def test_attention_is_drawn_through_its_alternatives(visit, tmp_path):
    page = ask_sdpa(visit, tmp_path, attention("Mul(kt, s)", "Mul(s, kt)"))
    expect(page.locator("#why-verdict")).to_contain_text("operands of ks are swapped")
    expect(page.locator(".part.fits")).to_have_count(8)
    expect(page.locator(".part.misfit")).to_contain_text("key_scale")


@pytest.mark.slow
def test_a_refusal_shows_its_line_and_shapes(visit, tmp_path):
    page = ask_sdpa(visit, tmp_path, attention("float[2,4,6,8] k", "float[2,1,6,8] k"))
    expect(page.locator("#why-refusal pre")).to_contain_text("check_shape(bindings, key,")
    expect(page.locator("#why-refusal table")).to_contain_text("float[2,1,6,8]")
