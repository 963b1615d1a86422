"""An exercise on the page."""

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import fork, load
from passlens.viewer.examples import LESSONS
from passlens.viewer.features.exercises.state import Grading, place_marks
from passlens.viewer.session.session import Session
from tests.viewer.driving import act, press
from tests.viewer.features.rule_editor.typing_rules import type_rule

SQUARES = LESSONS["squares"].path


@pytest.mark.slow
def test_a_student_is_told_what_fails_and_finishes(visit):
    page = visit(SQUARES)
    page.set_viewport_size({"width": 1024, "height": 700})
    press(page, "Write the rule")
    box, verdict = page.locator("#rule-box"), page.locator("#exercise-verdict")
    expect(box).to_have_value("Pow(x, n)")
    box.fill("Pow(x, n) => Mul(x, x)")
    expect(verdict).to_contain_text("Put a number where the pattern has n.", timeout=60_000)
    failed = page.locator("#exercise-parts .failed")
    expect(failed).to_have_text(["✗ leaves y_cubed", "✗ keeps the results"])
    verdict.get_by_role("link", name="y_cubed").click()
    expect(page.locator("#inspector")).to_contain_text("y_cubed")
    assert page.locator("#graph").bounding_box()["height"] >= 295
    box.fill("Pow(x, 2) => Mul(x, x)")
    expect(verdict).to_contain_text("Solved", timeout=60_000)
    expect(failed).to_have_count(0)
    tags = """document.getElementById("graph")._cyreg.cy.$(".tag")
        .map((tag) => [tag.data("label"), tag.style("background-color")])"""
    colours = dict(page.evaluate(tags))
    assert colours["must fire"] != colours["must stay"]


def graded(session, text):
    type_rule(session, text)
    for job in session.jobs:
        if job.about == text:
            job.advance()
    session.jobs.settle()
    return session.state(Grading).grade


def test_each_visitor_has_a_grade_of_their_own_that_follows_the_text():
    lesson = load(SQUARES)
    one, other = (Session(fork(lesson), is_guest=True) for _ in range(2))
    assert graded(one, "Pow(x, 2) => Mul(x, x)").passed
    assert not graded(other, "Pow(x, 2) => Add(x, x)").passed
    act(one, "run-all")
    assert one.state(Grading).grade.passed
    assert list(place_marks(one).values()) == ["must stay"]
    assert graded(one, "Pow(x, 2) => Mul(x,") is None
    for session in (one, other):
        session.drop_jobs()
