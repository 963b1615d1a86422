"""The tour's card says what is true of the session, and following it leads through every rule."""

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from passlens.viewer.features.tour.state import Stage, Tour, standing
from passlens.viewer.session.session import Session
from tests.viewer.driving import act, press, session_on

RULES = ["interpolate-transpose", "flatten", "sparse-reshape", "squeeze", "crop-reshape"]


def place(session):
    now = standing(session)
    return now.stop.rule, now.stage


@pytest.mark.slow
def test_a_newcomer_who_does_what_the_card_says_sees_all_five_rules(visit):
    debugger = load(TOUR)
    page, titles = visit(debugger), []
    for _ in range(16):
        titles.append(page.locator("#tour-title").inner_text())
        advice = page.locator("#tour-advice")
        if not advice.inner_text().startswith("Press "):
            break
        press(page, advice.locator("b, button").inner_text())
    numbered = [f"Tour, {at} of 5: {rule}" for at, rule in enumerate(RULES, 1)]
    assert list(dict.fromkeys(titles)) == [*numbered, "End of the tour"]
    assert [step.pass_name for step in debugger.steps] == ["normalize-interpolate", *RULES]
    expect(page.locator("#tour")).to_contain_text("passlens record")
    press(page, "Dismiss the tour")
    expect(page.locator("#tour")).to_be_hidden()


def test_it_follows_a_choice_out_of_order_and_an_undo():
    session = session_on()
    act(session, "choose-pass", "crop-reshape")
    assert place(session) == ("crop-reshape", Stage.MATCHED)
    act(session, "apply")
    assert place(session) == ("crop-reshape", Stage.APPLIED)
    act(session, "tour-on")
    assert place(session) == ("interpolate-transpose", Stage.MATCHED)
    act(session, "undo")
    assert place(session) == ("crop-reshape", Stage.MATCHED)
    act(session, "choose-pass", "fold-constants")
    assert place(session) == ("interpolate-transpose", Stage.ELSEWHERE)


def test_after_run_all_a_rule_can_be_seen_again_and_no_step_is_lost():
    session = session_on()
    act(session, "run-all")
    taken = list(session.history.steps)
    assert standing(session).stage is Stage.FINISHED
    act(session, "tour-stop", "squeeze")
    assert place(session) == ("squeeze", Stage.MATCHED)
    act(session, "apply")
    assert place(session) == ("squeeze", Stage.APPLIED)
    assert session.history.steps == taken


def test_a_rule_that_cannot_fire_is_passed_over_and_then_named():
    session = session_on()
    act(session, "layout")
    act(session, "choose-pass", "flatten")
    act(session, "skip")
    act(session, "tour-on")
    assert place(session)[0] not in ("flatten", "interpolate-transpose")
    act(session, "run-all")
    assert place(session) == ("interpolate-transpose", Stage.BLOCKED)


def test_it_is_shown_only_where_its_rules_are_on_and_can_be_called_back():
    assert not Session(load(TOUR, passes=["flatten"])).state(Tour).is_shown
    session = session_on(TOUR.with_name("classifier.onnxtxt"))
    assert not session.state(Tour).is_shown
    act(session, "tour")
    act(session, "close-tour")
    assert session.path == TOUR
    assert not session.state(Tour).is_shown
    act(session, "tour")
    assert session.state(Tour).is_shown
