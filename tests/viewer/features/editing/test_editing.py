"""Editing in a real browser."""

import numpy as np
import onnx
import onnxruntime
import pytest
from playwright.sync_api import Page, expect

from passlens import load
from passlens.core.graph.ends import model_inputs
from tests.viewer.driving import press, rest

TEXT = """g (float[n,2] x) => (float[n,2] y) <float k = {2}> {
  ["<b>one</b>"] a = Relu(x)  [scale] b = Mul(a, k)  [two] c = Relu(b)  [again] d = Mul(c, k)
  [soft] y = Softmax<axis=1>(d)
}"""


def place_of(page: Page, name: str) -> tuple[float, float]:
    return page.evaluate(
        """(name) => {
            const graph = document.getElementById("graph");
            const node = graph._cyreg.cy.nodes("[op]").filter((n) => n.data("name") === name)[0];
            const { left, top } = graph.getBoundingClientRect();
            return [left + node.renderedPosition("x"), top + node.renderedPosition("y")];
        }""",
        name,
    )


def drawn(page: Page, selector: str, count: int) -> None:
    nodes = "document.getElementById('graph')._cyreg.cy.nodes(selector).length === count"
    page.wait_for_function(f"([selector, count]) => {nodes}", arg=[selector, count])


def edit(page: Page, name: str) -> None:
    page.locator("#search-box").fill(name)
    rest(page)
    page.locator("#search-box").press("Enter")
    rest(page)
    page.get_by_role("tab", name="Edit").click()
    rest(page)


def enter(page: Page, label: str, text: str) -> None:
    box = page.get_by_label(label, exact=True)
    box.fill(text)
    box.press("Enter")
    rest(page)


@pytest.mark.slow
def test_forms_and_keys_edit_a_node(visit):
    debugger = load(TEXT)
    page = visit(debugger)
    edit(page, "soft")
    enter(page, "Attribute axis", "9")
    expect(page.locator("#notice")).to_contain_text("soft could not run")
    enter(page, "Attribute axis", "0")
    enter(page, "Op to insert", "Clip(0, 0.5)")
    enter(page, "Input 0", "b")
    edit(page, "scale")
    enter(page, "Value of input 1", "[3, 4]")
    press(page, "Mark as output")
    page.keyboard.press("Delete")
    expect(page.locator("#notice")).to_contain_text("still reads it")
    page.keyboard.press("Backspace")
    rest(page)
    verbs = ["set-attribute", "insert", "reconnect", "set-constant", "mark-output", "bypass"]
    assert [step.pass_name for step in debugger.steps] == verbs
    edit(page, "soft")
    expect(page.get_by_label("Attribute axis")).to_have_value("0")
    page.keyboard.press("0")
    expect(page.get_by_label("Attribute axis")).to_have_value("1")


@pytest.mark.slow
def test_a_selection_gives_its_occurrences_a_rule_and_a_model(visit, tmp_path):
    page = visit(load(TEXT))
    drawn(page, "[op = 'Relu']", 2)
    (x, top), (_, bottom) = place_of(page, "<b>one</b>"), place_of(page, "two")
    page.keyboard.down("Shift")
    page.mouse.move(x - 150, top)
    page.mouse.down()
    page.mouse.move(x + 150, bottom)
    page.mouse.up()
    drawn(page, ".selected", 3)
    page.mouse.click(*place_of(page, "two"))
    page.keyboard.up("Shift")
    drawn(page, ".selected", 2)
    press(page, "Find others")
    expect(page.locator("#occurrence-count")).to_have_text("1 other place")
    press(page, "Next place")
    drawn(page, ".match.current", 2)
    press(page, "Make a rule")
    expect(page.locator("#rule-box")).to_have_value("Mul(Relu(x), c) if const(c)")
    press(page, "As Python")
    expect(page.locator("#rule-text")).to_contain_text("<b>one</b>")
    with page.expect_download() as download:
        press(page, "Download rule")
    download.value.save_as(tmp_path / "mine.py")
    assert len(load(TEXT, rules=tmp_path / "mine.py").matches("my-relu-mul")) == 2
    page.keyboard.press("Escape")
    rest(page)
    page.keyboard.press("Shift+X")
    expect(page.locator("#status")).to_contain_text("2 nodes")


def test_a_new_graph_starts_from_text(visit):
    page = visit(load(TEXT))
    page.keyboard.press("o")
    page.get_by_label("ONNX text").fill("g (float[2] x) => (float[2] y) { y = Neg(x ")
    press(page, "Create")
    expect(page.locator("#notice")).to_contain_text("not valid ONNX text")
    page.get_by_label("ONNX text").press_sequentially(") }")
    press(page, "Create")
    drawn(page, "[op = 'Neg']", 1)


def test_the_first_layer_of_minilm_is_cut_out(visit, real_model, tmp_path):
    path = real_model("minilm.onnx")
    original = onnx.load(path)
    last = [node for node in original.graph.node if "layer.0/output/LayerNorm" in node.name][-1]
    page = visit(path)
    edit(page, last.name)
    press(page, "Keep up to here")
    enter(page, "Name of output 0", "hidden")
    for each in original.graph.input:
        edit(page, each.name)
        enter(page, "Shape", "1, tokens")
    with page.expect_download() as download:
        page.keyboard.press("d")
    download.value.save_as(tmp_path / "cut.onnx")

    onnx.checker.check_model(tmp_path / "cut.onnx", full_check=True)
    cut = onnxruntime.InferenceSession(tmp_path / "cut.onnx")
    assert [each.shape for each in cut.get_inputs()] == [[1, "tokens"]] * 3
    assert [(each.name, each.shape[0]) for each in cut.get_outputs()] == [("hidden", 1)]
    feeds = {name: array[:1] for name, array in np.load(path.with_suffix(".npz")).items()}
    original.graph.output.add(name=last.output[0])
    whole = onnxruntime.InferenceSession(original.SerializeToString())
    np.testing.assert_allclose(cut.run(None, feeds), whole.run(last.output, feeds), atol=1e-5)


@pytest.mark.slow
def test_inputs_are_added_and_fixed_and_a_cut_is_given_types(visit):
    debugger = load("""<opset_import: ["" : 18, "acme" : 1]>
    g (float[1,2] x, float gain) => (float[1,2] y) <float[2] mask = {1, 0}> {
      [scale] a = Mul(x, gain)  [hide] b = Mul(a, mask)  [odd] t = acme.Odd(b)  [act] y = Relu(t)
    }""")

    def inputs():
        return {each.label: str(each.outputs[0].stated) for each in model_inputs(debugger.graph)}

    page = visit(debugger)
    edit(page, "gain")
    page.get_by_label("New input").fill("extra")
    enter(page, "Its type", "int64[n]")
    edit(page, "gain")
    enter(page, "Fixed value", "0.5")
    edit(page, "mask")
    page.get_by_role("button", name="Replace", exact=True).click()
    rest(page)
    assert inputs() == {"x": "float32[1,2]", "extra": "int64[n]", "mask": "float32[2]"}
    edit(page, "act")
    enter(page, "Type of t", "float32[1,2]")
    assert inputs() == {"t": "float32[1,2]"}
