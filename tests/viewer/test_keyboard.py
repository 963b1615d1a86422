"""The menus, the palette and the rest of the page, with no mouse."""

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from tests.viewer.driving import keys, menu_item


def test_the_main_job_by_keyboard_alone(visit, tmp_path):
    page = visit(TOUR)
    focused = page.locator(":focus")
    keys(page, "F6")
    expect(focused).to_have_text("File")
    keys(page, "Tab")
    expect(focused).to_have_text("Undo")
    keys(page, "F6", "ArrowDown", "Enter")
    expect(page.locator("#match-pass")).to_have_text("flatten")
    expect(focused.locator(".name")).to_have_text("flatten")
    keys(page, "Tab")
    expect(page.locator("#pass-list [role=option]:focus-within")).to_have_count(0)

    keys(page, "F6", "F6", "ArrowDown")
    expect(page.locator(".canvas")).to_be_focused()
    name = page.locator("#inspector .label")
    expect(name).to_contain_text("flatten")
    first = name.inner_text()
    keys(page, "ArrowDown")
    expect(name).not_to_have_text(first)

    keys(page, "p", "s")
    expect(page.locator("#past")).to_contain_text("flatten")
    page.get_by_role("tab", name="Matches").focus()
    keys(page, "ArrowRight")
    expect(page.get_by_role("tab", name="Check", selected=True)).to_be_focused()

    keys(page, "Control+k")
    page.keyboard.type("run all")
    keys(page, "Enter")
    expect(page.locator("#future")).to_contain_text("Nothing left")
    with page.expect_download() as arrival:
        keys(page, "F10", "ArrowDown", "d", "Enter")
    arrival.value.save_as(saved := tmp_path / "out.pbtxt")
    assert "SparseReshape" not in load(saved).graph.op_counts()


@pytest.mark.slow
def test_menus_show_keys_and_states_and_open_without_the_server(visit):
    page = visit(TOUR)
    keys(page, "v")
    page.route("**/events", lambda route: None)
    expect(menu_item(page, "Data nodes")).to_be_checked()
    expect(menu_item(page, "Focus")).not_to_be_checked()
    expect(menu_item(page, "Fit").locator("kbd")).to_have_text("f")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("menuitem", name="Reset")).to_be_focused()
    expect(page.get_by_role("menuitem", name="Reset")).to_be_disabled()
    page.keyboard.press("Escape")
    expect(page.get_by_role("menu")).to_have_count(0)
    expect(page.get_by_role("menuitem", name="History")).to_be_focused()

    page.locator("#search-box").press("Control+k")
    page.keyboard.type("crop")
    options = page.locator("#palette").get_by_role("option")
    expect(options.filter(has_text="Pass: crop-reshape")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#search-box")).to_be_focused()
    expect(page.locator("#search-box")).to_have_value("")


@pytest.mark.slow
def test_a_dialog_keeps_the_focus_and_gives_it_back(visit):
    page = visit(TOUR)
    step = page.get_by_role("button", name="Step")
    step.focus()
    keys(page, "w")
    expect(page.locator("#save-name")).to_be_focused()
    for key in ["Tab"] * 9 + ["Shift+Tab"] * 9:
        page.keyboard.press(key)
        assert page.evaluate("Boolean(document.activeElement.closest('[role=dialog]'))")
    keys(page, "Escape")
    expect(step).to_be_focused()


@pytest.mark.slow
def test_a_name_that_is_no_command_goes_from_the_palette_to_the_search(visit):
    page = visit(TOUR)
    keys(page, "Control+k")
    page.keyboard.type("fpn/upsample")
    keys(page, "Enter")
    expect(page.locator("#hits")).to_contain_text("fpn/upsample/to_nchw")
