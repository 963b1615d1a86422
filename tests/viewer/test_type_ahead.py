"""Typing into a text box that is still on its way."""

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import internals
from tests.viewer.driving import identities, keys, rest
from tests.viewer.slow_link import slow_link


@pytest.fixture
def server(serve, tmp_path):
    return serve(identities(tmp_path / "m.onnxtxt", 3))


@pytest.fixture
def page(browser, server):
    """A tab whose events, though not its files, go over a slow link."""
    with slow_link(server.port, 0.15) as port, browser.new_context() as context:
        page = context.new_page()
        page.goto(server.url)
        rest(page)
        slow = f"http://127.0.0.1:{port}{server.path}events"
        page.route("**/events", lambda route: route.continue_(url=slow))
        yield page


def test_what_is_typed_straight_after_a_key_goes_into_the_box_that_it_opens(page, server, tmp_path):
    keyboard, debugger = page.keyboard, server.session.debugger
    keyboard.press("Shift+N")
    keyboard.type("see this\nrunx")
    for key in ("Backspace", "Escape", "w", "Control+a"):
        keyboard.press(key)
    keyboard.type("sure.onnx\n")
    expect(page.locator("#notice")).to_contain_text("Saved")
    assert debugger.notes == {0: "see this\nrun"}
    assert (tmp_path / "sure.onnx").exists()
    assert not internals(debugger).history.steps


def test_what_is_typed_straight_after_a_command_fills_each_box_of_its_dialog(page, server):
    page.evaluate("import('./assets/scripts/page/connection.js').then((c) => c.send('tolerance'))")
    page.keyboard.type("0.5")
    page.keyboard.press("Tab")
    page.keyboard.type("0.25\n")
    page.wait_for_function("() => document.getElementById('rtol')")
    rest(page)
    tolerance = server.session.verification.tolerance
    assert (tolerance.rtol, tolerance.atol) == (0.5, 0.25)


def test_text_for_a_box_that_does_not_come_is_not_run_as_shortcuts(page, server):
    page.evaluate("""document.querySelector('.page').dataset.textBoxes = '{"tidy": "absent"}'""")
    page.keyboard.type("tss")
    rest(page)
    keys(page, "v")
    assert not server.session.history.steps


def test_a_dialog_that_is_closing_loses_no_key_to_the_palette_or_its_box(page, server):
    keys(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("A step chosen by hand")
    page.keyboard.press("Escape")
    page.keyboard.press("Control+k")
    page.keyboard.type("write a note\nrun so")
    page.keyboard.press("Escape")
    expect(page.get_by_role("note")).to_have_text("run so")
    assert not server.session.history.steps


@pytest.mark.slow
def test_a_box_in_edit_keeps_the_keys_when_a_reply_changes_its_value(page, server):
    page.locator("#search-box").fill("t1")
    keys(page, "Enter", "Shift+E")
    name = page.get_by_label("Name", exact=True)
    name.fill("first")
    name.press("Enter")
    name.fill("mi")
    rest(page)
    expect(page.locator("#timeline-place")).to_have_text("1 of 1")
    page.keyboard.type("sses\n")
    rest(page)
    assert server.session.debugger.node("misses").op == "Tanh"
    assert [step.pass_name for step in server.session.history.steps] == ["rename", "rename"]
