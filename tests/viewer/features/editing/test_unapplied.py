"""A text box that differs from the model says so."""

import pytest
from playwright.sync_api import expect

from passlens import load
from tests.viewer.driving import press, rest
from tests.viewer.features.editing.test_editing import TEXT, edit, enter


def marked(page):
    return page.locator("input.unapplied")


@pytest.mark.slow
def test_a_box_that_was_left_without_enter_is_marked(visit):
    debugger = load(TEXT)
    page = visit(debugger)
    edit(page, "soft")
    axis = page.get_by_label("Attribute axis")
    axis.fill("0")
    axis.press("Tab")
    enter(page, "Input 0", "b")
    assert [step.pass_name for step in debugger.steps] == ["reconnect"]
    expect(marked(page)).to_have_value("0")
    expect(axis).to_have_accessible_description("Not applied")
    enter(page, "Attribute axis", "9")
    expect(marked(page)).to_have_value("9")
    enter(page, "Attribute axis", "0")
    enter(page, "Op to insert", "Relu")
    expect(page.get_by_label("Op to insert")).to_have_value("")
    expect(marked(page)).to_have_count(0)
    page.get_by_label("Op to insert").fill("Tanh")
    expect(marked(page)).to_have_count(1)
    edit(page, "scale")
    expect(page.get_by_label("Op to insert")).to_have_value("")


@pytest.mark.slow
def test_a_shape_keeps_what_was_typed_under_a_mark(visit):
    page = visit(load("g (float[n,2] a, float[m,2] b) => (float[?,2] y) { y = Add(a, b) }"))
    first, second = page.get_by_label("Shape of a"), page.get_by_label("Shape of b")
    first.fill("3x2")
    enter(page, "Shape of b", "4X2")
    expect(second).to_have_value("4x2")
    expect(marked(page)).to_have_value("3x2")
    enter(page, "Shape of a", "3x2x1")
    expect(first).to_have_value("n,2")
    press(page, "Undo")
    expect(second).to_have_value("m,2")
    expect(marked(page)).to_have_count(0)


@pytest.mark.slow
def test_refused_sizes_for_checks_stay_marked(visit):
    page = visit(load(TEXT))
    press(page, "Inputs…")
    page.locator("#dims").fill("n=none")
    page.locator("#dims").press("Enter")
    rest(page)
    expect(marked(page)).to_have_value("n=none")
