from itertools import takewhile

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import internals, load
from passlens.viewer.examples import TOUR
from tests.viewer.driving import menu_item, press, rest

MARGIN = 16


def point_of(page, position):
    slider = page.get_by_role("slider", name="Timeline")
    box, length = slider.bounding_box(), int(slider.get_attribute("aria-valuemax"))
    pitch = min(128, (box["width"] - 2 * MARGIN) / length)
    return box["x"] + MARGIN + position * pitch, box["y"] + 40


def expect_at(page, debugger, position):
    slider = page.get_by_role("slider", name="Timeline")
    expect(slider).to_have_attribute("aria-valuenow", str(position), timeout=30_000)
    rest(page)
    assert internals(debugger).history.position == position
    expect(page.locator("#status")).to_have_text(f"{debugger.graph.op_count} nodes")


@pytest.mark.slow
@pytest.mark.parametrize("model", ["tour", "minilm.onnx"])
def test_click_drag_and_keys_travel_through_the_history(visit, real_model, model):
    debugger = load(TOUR if model == "tour" else real_model(model))
    steps = debugger.run()
    page = visit(debugger)
    page.mouse.click(*point_of(page, 3))
    expect_at(page, debugger, 3)
    expect(page.get_by_role("tooltip")).to_contain_text(f"Step 3: {steps[2].pass_name}")
    expect(page.locator("#past")).to_contain_text(steps[2].names[0])

    page.mouse.down()
    page.mouse.move(*point_of(page, len(steps) - 1), steps=12)
    expect_at(page, debugger, len(steps) - 1)  # with the button still down
    page.mouse.move(*point_of(page, 2), steps=12)
    page.mouse.up()
    expect_at(page, debugger, 2)

    first_band = len(list(takewhile(lambda step: step.pass_name == steps[0].pass_name, steps)))
    moves = [("ArrowRight", 3), ("End", len(steps)), ("Home", 0), ("]", first_band), ("[", 0)]
    for key, position in moves:
        page.keyboard.press(key)
        expect_at(page, debugger, position)


@pytest.mark.slow
def test_the_page_asks_before_it_drops_manual_work(visit):
    debugger = load(TOUR)
    skipped = debugger.skip(internals(debugger).scheduler.upcoming())
    debugger.undo()
    page = visit(debugger)
    press(page, "Step")
    expect(page.get_by_role("dialog")).to_contain_text("1 undone step, which you chose by hand")
    press(page, "Cancel")
    assert internals(debugger).history.steps == [skipped]
    press(page, "Step")
    press(page, "Drop and go on")
    expect_at(page, debugger, 1)
    assert not internals(debugger).history.last.manual


@pytest.mark.slow
def test_a_run_stops_at_a_breakpoint_which_can_be_cleared(visit):
    debugger = load(TOUR)
    debugger.breakpoints.passes |= {"flatten", "crop-reshape"}
    page = visit(debugger)
    page.get_by_role("link", name="Clear the breakpoint on flatten").click()
    press(page, "Run all")
    expect(page.locator("#past")).to_contain_text("Stopped at a breakpoint on crop-reshape")
    expect(page.locator("#do-preview")).to_have_attribute("aria-pressed", "true")
    assert internals(debugger).scheduler.upcoming().pass_name == "crop-reshape"
    page.get_by_role("link", name="Clear all").click()
    press(page, "Stop on error")
    press(page, "Run all")
    expect(menu_item(page, "Stop on error")).not_to_be_checked()
    expect(page.locator("#past")).to_contain_text("changed nothing")


@pytest.mark.slow
def test_a_run_stops_at_a_node_that_an_undone_step_made(visit):
    debugger = load(TOUR)
    steps = debugger.run()
    at, made = next(
        (at, node)
        for at, step in enumerate(steps)
        for node in step.delta.added
        if node.op == "Interpolate"
    )
    debugger.breakpoints.nodes.add(made.id)
    page = visit(debugger)
    page.keyboard.press("Home")
    expect_at(page, debugger, 0)
    press(page, "Run all")
    expect(page.locator("#past")).to_contain_text(f"Stopped at a breakpoint on {made.label}")
    expect_at(page, debugger, at)
    chip = page.get_by_role("link", name="Clear the breakpoint on")
    expect(chip).to_have_text(f"{made.label} (not made yet)")


@pytest.mark.slow
def test_a_run_stops_at_once_at_the_highlighted_node_and_then_goes_on(visit):
    debugger = load(TOUR)
    debugger.breakpoints.nodes.add(internals(debugger).scheduler.upcoming().anchor)
    page = visit(debugger)
    press(page, "Run all")
    expect(page.locator("#past")).to_contain_text("Stopped at a breakpoint on")
    assert debugger.steps == []
    press(page, "Run all")
    expect(page.locator("#past")).to_contain_text("changed nothing")


@pytest.mark.slow
def test_running_to_a_breakpoint_keeps_the_later_steps_with_verdicts_and_notes(visit):
    debugger = load(TOUR)
    steps, parts = debugger.run(), internals(debugger)
    check = debugger.check(len(steps))
    debugger.note(len(steps), "the last one")
    debugger.breakpoints.passes.add("crop-reshape")
    debugger.reset()
    page = visit(debugger)
    press(page, "Run all")
    expect(page.locator("#past")).to_contain_text("Stopped at a breakpoint on crop-reshape")
    expect(page.locator("#timeline-place")).to_contain_text(f"of {len(steps)}")
    assert all(now is was for now, was in zip(parts.history.steps, steps, strict=True))
    assert parts.verification.known(steps[-1]) == check
    assert debugger.notes == {len(steps): "the last one"}
