"""Autoplay and presenter mode."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import internals, load
from passlens.viewer.examples import TOUR
from passlens.viewer.features.autoplay.actions import Halt, halt_of
from passlens.viewer.features.canvas.focus import take_focus
from passlens.viewer.session.view import Mode
from tests.viewer.driving import act, identities, press, rest, session_on


def test_a_beat_previews_and_the_next_applies():
    session = session_on()
    act(session, "advance")
    assert take_focus(session).preview
    assert session.history.position == 0
    act(session, "advance")
    assert not take_focus(session).preview
    assert session.history.position == 1
    act(session, "advance")
    act(session, "retreat")
    assert (session.view.mode is Mode.PREVIEWING, session.history.position) == (False, 1)
    act(session, "retreat")
    assert session.history.position == 0


def test_recorded_steps_are_played_although_no_pass_would_take_them():
    session = session_on()
    debugger = session.debugger
    debugger.apply(debugger.matches("squeeze")[0])
    debugger.set_layout("NHWC")
    debugger.pipeline = replace(debugger.pipeline, on=frozenset({"infer", "clean-up"}))
    recorded = debugger.steps
    act(session, "to-start")
    for step in recorded:
        assert halt_of(session) is Halt.NONE
        act(session, "advance")
        assert take_focus(session).preview == step.delta
        session.scene.show(take_focus(session))
        act(session, "advance")
    assert debugger.steps == recorded
    assert halt_of(session) is Halt.END


def test_it_halts_at_a_breakpoint_and_at_an_error():
    session = session_on()
    act(session, "break-pass", session.pass_name)
    act(session, "advance")
    assert halt_of(session) is Halt.BREAKPOINT

    session = session_on(TOUR.with_name("sparse_error.pb"))
    act(session, "advance")
    assert session.status.is_error
    assert halt_of(session) is not Halt.NONE


@pytest.mark.slow
def test_play_runs_to_the_end_and_then_starts_again(visit, tmp_path):
    debugger = load(identities(tmp_path / "chain.onnxtxt", 2))
    page = visit(debugger)
    press(page, "Pace")
    press(page, "Pace")
    press(page, "Play")
    expect(page.locator("#timeline-place")).to_have_text("2 of 2", timeout=30_000)
    expect(page.locator("#do-play")).to_have_attribute("aria-pressed", "false")
    page.keyboard.press("Shift+S")
    expect(page.locator("#do-play")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#do-play")).to_have_attribute("aria-pressed", "false", timeout=30_000)
    assert len(internals(debugger).history.journal) == 6  # both steps were taken, undone and redone


@pytest.mark.slow
def test_a_click_pauses(visit):
    debugger = load(TOUR)
    page = visit(debugger)
    page.clock.install()
    press(page, "Play")
    expect(page.locator("#do-preview")).to_have_attribute("aria-pressed", "true")
    page.locator("#status").click()
    expect(page.locator("#do-play")).to_have_attribute("aria-pressed", "false")
    rest(page)
    position = internals(debugger).history.position
    page.clock.run_for(10_000)
    rest(page)
    assert internals(debugger).history.position == position


@pytest.mark.slow
def test_presenting_is_large_and_follows_a_clicker(visit):
    debugger = load(TOUR)
    page = visit(debugger)
    zoom = "document.getElementById('graph')._cyreg.cy.zoom()"
    usual = page.evaluate(zoom)
    press(page, "Present")
    expect(page.locator("#passes")).to_be_hidden()
    expect(page.locator("#match")).to_be_hidden()
    assert page.evaluate(zoom) > 1.1 * usual
    for key, position in [("ArrowRight", 0), ("Space", 1), ("PageDown", 1), ("PageDown", 2)]:
        page.keyboard.press(key)
        rest(page)
        assert internals(debugger).history.position == position
    page.keyboard.press("PageUp")
    rest(page)
    assert internals(debugger).history.position == 1
    page.keyboard.press("Shift+Y")
    expect(page.locator("#match")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#passes")).to_be_visible()
