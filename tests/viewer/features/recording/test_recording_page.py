import onnx.parser
import pytest
from playwright.sync_api import expect

import passlens
from tests.viewer.driving import press, rest
from tests.viewer.geometry import assert_tidy


def click(page, selector):
    page.click(selector)
    rest(page)


@pytest.mark.slow
def test_from_a_failure_to_the_step_that_broke_the_graph(visit, trace):
    page = visit(trace)
    marked = page.locator("#source .marked code")
    expect(page.locator("#program")).to_contain_text("a hook is missing")
    expect(page.locator("#source-remarks")).to_contain_text("KeyError: 'c'")
    expect(marked).to_have_text("opt.drop()")
    expect(page.locator("#pass-list .name")).to_have_text(["fuse", "forget_second_inputs"])
    expect(page.locator("#timeline")).to_have_attribute("data-levels", "1")

    click(page, "#source-remarks a")
    expect(page.locator("#source .guess")).to_contain_text("it ran in C++")
    expect(marked).to_be_in_viewport()
    click(page, "#stack .row >> nth=1")
    expect(marked).to_have_text("opt.drop()")

    press(page, "Reset")
    expect(page.locator("#faults")).to_be_empty()
    expect(marked).to_have_text("'<b>'")
    expect(page.locator("#source .edited code")).to_have_text("two()")
    click(page, "#source .marked")
    press(page, "Run all")
    expect(page.locator("#past")).to_contain_text("Stopped at a breakpoint on opt.py:91")
    expect(page.locator("#match-state")).to_have_text("next, step 1")
    press(page, "Run all")
    expect(page.locator("#match-state")).to_have_text("next, step 2")
    click(page, "#do-step")
    expect(page.locator("#faults")).to_contain_text('add reads "c"')
    expect(page.locator("#source-remarks")).to_contain_text("It breaks the graph")
    page.hover("#timeline-slider", position={"x": 215, "y": 50})
    expect(page.locator("#timeline-tip")).to_contain_text("⚠ It breaks the graph")
    expect(page.locator("#timeline-tip")).to_contain_text("in optimise")

    press(page, "Save")
    expect(page.locator("#trace-form")).to_contain_text("source code")


def test_failed_attempts_open_to_their_code_and_their_moment(visit, trace):
    page = visit(trace)
    click(page, "#pass-list [data-action=choose-pass][data-text=fuse]")
    groups = page.locator(".attempts span")
    expect(groups).to_have_text(["2 times: fuse.py:7", "once: fuse.py:6"])
    click(page, ".attempts >> nth=0")
    expect(page.locator("#timeline-place")).to_have_text("1 of 3")
    expect(page.locator("#attempt .marked small")).to_have_text("7")
    click(page, "#attempt a:text('copy1')")
    click(page, "[role=tab][data-text='Why not']")
    expect(page.locator("#why-verdict")).to_contain_text("no mask")
    expect(groups).to_have_text(["once: fuse.py:7"])
    click(page, "[role=tab][data-text=Rule]")
    expect(page.locator("#rule")).to_contain_text("3 failed attempts")


def test_a_recording_fits_every_window(visit, trace):
    page = visit(trace)
    page.keyboard.press("ArrowDown")
    expect(page.locator("#node-pane")).to_be_visible()
    assert_tidy(page)


def negate(graph):
    graph.node[0].op_type = "Neg"


def test_bisect_opens_the_line_that_is_to_blame(visit):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> g (float[8] x) => (float[8] y) { y = Tanh(x) }'
    )
    with passlens.record() as recording:
        negate(model.graph)
    page = visit(recording.debugger)
    page.get_by_role("tab", name="Matches").click()
    page.locator("#do-bisect").click()
    remarks = page.locator("#source-remarks")
    expect(remarks).to_contain_text('It changes the results: "y"', timeout=60_000)
    expect(page.locator("#source .marked code")).to_contain_text('op_type = "Neg"')
    remarks.get_by_text("See the numbers").click()
    expect(page.locator("#check")).to_contain_text("Worst elements")
