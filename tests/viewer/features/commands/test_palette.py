"""The palette's commands, and the buttons that outside checks rely on."""

import pytest
from playwright.sync_api import expect

from passlens.viewer.examples import EXERCISES, TOUR
from passlens.viewer.features.commands.table import commands
from passlens.viewer.features.registry import ACTIONS
from tests.viewer.driving import act, keys, session_on

NAMES = ("Step", "Preview", "Undo", "Redo", "Run pass", "Run all")
IN_BROWSER = "import('./assets/scripts/page/input.js').then((m) => Object.keys(m.inBrowser))"


def choose(page, label):
    page.keyboard.press("Control+k")
    page.locator("#palette input").fill(label)
    keys(page, "Enter")


def expect_one_of_each(page):
    found = {name: page.get_by_role("button", name=name).all_inner_texts() for name in NAMES}
    assert found == {name: [name] for name in NAMES}


@pytest.mark.slow
def test_the_six_buttons_stay_unique_beside_the_tour_an_exercise_and_the_editor(visit):
    page = visit(TOUR)
    choose(page, "Take the tour")
    expect_one_of_each(page)
    keys(page, "s", "p", "i")
    expect_one_of_each(page)
    choose(page, f"Exercise: {EXERCISES[0].title}")
    expect(page.locator("#model-name")).to_contain_text(EXERCISES[0].name)
    expect_one_of_each(page)
    choose(page, "Write a rule")
    page.keyboard.type("Relu(x) => Abs(x)")
    keys(page, "Escape")
    expect_one_of_each(page)
    left_to_browser = {each.action for each in commands() if ACTIONS[each.action].perform is None}
    assert left_to_browser <= set(page.evaluate(IN_BROWSER))


@pytest.mark.parametrize(
    ("first", "command", "said"),
    [
        ("follow", "pass-up", "No pass is listed above"),
        ("follow", "switch-group", "listed one by one"),
        ("run-all", "next-match", "has no match here"),
    ],
)
def test_a_command_with_nothing_to_do_says_so(first, command, said):
    session = session_on()
    act(session, first)
    act(session, command)
    assert said in session.notice.text
