"""The page does what it shows."""

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from tests.viewer.driving import press, rest

REMOVED = "document.getElementById('graph')._cyreg.cy.$('node.removed').map(n => n.data('name'))"


def key(page, name):
    page.keyboard.press(name)
    rest(page)


@pytest.mark.slow
def test_step_applies_the_previewed_match_of_a_chosen_pass(visit):
    debugger = load(TOUR)
    page = visit(debugger)
    page.locator("#passes").get_by_text("crop-reshape", exact=True).click()
    press(page, "Preview")
    shown = set(page.evaluate(REMOVED))
    expect(page.locator("#future")).to_contain_text("Next: crop-reshape")
    press(page, "Step")
    (step,) = debugger.steps
    assert step.pass_name == "crop-reshape"
    assert shown
    assert shown <= {node.label for node in step.delta.removed}


@pytest.mark.slow
def test_a_run_says_when_another_pass_takes_a_skipped_match(visit):
    debugger = load(TOUR)
    page = visit(debugger)
    page.locator("#passes").get_by_text("flatten", exact=True).click()
    key(page, "x")
    press(page, "Run all")
    step = next(step for step in debugger.steps if step.warning)
    assert "where you skipped flatten in step 1" in step.warning
    expect(page.get_by_text(step.warning)).to_be_visible()
