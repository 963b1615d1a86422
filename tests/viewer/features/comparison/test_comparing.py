from itertools import pairwise

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import internals, load
from passlens.core.graph import Kind
from passlens.viewer.examples import TOUR
from passlens.viewer.features.canvas.focus import take_focus
from tests.viewer.driving import act, identities, press, rest, session_on
from tests.viewer.features.timeline.test_page import point_of

NAMES = """(look) => document.getElementById("graph")._cyreg.cy.nodes(look)
    .filter((node) => node.data("op")).map((node) => node.data("name"))"""


def operations(nodes):
    return {node.id for node in nodes if node.kind is Kind.OP}


@pytest.mark.parametrize("tensors", [False, True])
@pytest.mark.parametrize("model", ["tour", "minilm.onnx", "silero.onnx"])
def test_the_picture_holds_both_ends_and_the_list_holds_each_node_once(real_model, model, tensors):
    session = session_on(TOUR if model == "tour" else real_model(model))
    before = operations(session.graph)
    act(session, "run-all")
    after = operations(session.graph)
    if tensors:
        act(session, "tensors")
    session.scene.show(take_focus(session))
    usual = dict(session.scene.sheet.placed)

    act(session, "compare")
    classes = dict(session.scene.show(take_focus(session))["overlay"]["classes"])
    sheet = session.scene.sheet
    assert before | after <= sheet.placed.keys()
    assert {n for n in before | after if "removed" in classes.get(n, ())} == before - after
    assert {n for n in before | after if "added" in classes.get(n, ())} == after - before
    for row in sheet.rows.values():
        boxes = sorted((sheet.placed[box].spot.x, sheet.placed[box].width) for box in row.boxes)
        assert all(x + w / 2 <= far - v / 2 for (x, w), (far, v) in pairwise(boxes))
    listed = [node.id for change in session.view.comparison.changes for node in change.nodes]
    assert len(listed) == len(set(listed))
    assert before ^ after <= set(listed)
    assert all(change.steps for change in session.view.comparison.changes)

    act(session, "close")
    session.scene.show(take_focus(session))
    assert session.scene.sheet.placed == usual


def test_changes_along_a_chain_stay_apart_and_read_forwards_from_either_end(tmp_path):
    session = session_on(identities(tmp_path / "m.onnxtxt", 5))
    act(session, "run-all")
    act(session, "jump", 1)
    act(session, "compare-with", 4)
    forwards = session.view.comparison.changes
    assert [change.steps for change in forwards] == [(2,), (3,), (4,)]
    act(session, "jump", 4)
    act(session, "compare-with", 1)
    assert session.view.comparison.changes == forwards
    act(session, "previous-match")
    assert session.view.comparison.at == 2


@pytest.mark.parametrize("action", ["undo", "step", "preview", "watch", "follow", "why", "compare"])
def test_whatever_needs_the_picture_ends_the_comparison(action):
    session = session_on()
    act(session, "step")
    act(session, "compare")
    assert session.view.comparison
    act(session, action)
    assert (session.view.comparison, session.notice) == (None, None)


def test_points_that_do_not_exist_are_refused():
    session = session_on()
    for action, text, message in [("compare", "", "take a step"), ("compare-with", 3, "no step 3")]:
        act(session, action, text)
        assert message in session.notice.text
        assert session.view.comparison is None


@pytest.mark.slow
def test_two_points_are_chosen_walked_and_left_on_the_page(visit):
    debugger = load(TOUR)
    end = len(debugger.run())
    page = visit(debugger)
    page.keyboard.down("Shift")
    page.mouse.click(*point_of(page, 2))
    page.keyboard.up("Shift")
    expect(page.locator("#span")).to_contain_text(f"From step 2 to step {end}")
    page.keyboard.press("Shift+ArrowLeft")
    expect(page.locator("#span")).to_contain_text(f"From step 1 to step {end}")
    gone = sorted(n.label for n in debugger.changes_between(1, end).removed if n.kind is Kind.OP)
    page.wait_for_function(
        f"(gone) => String(({NAMES})('.removed').sort()) === String(gone)", arg=gone
    )
    page.keyboard.press("j")
    expect(page.locator("#change-at")).to_contain_text("2 of")
    press(page, "Done")
    page.wait_for_function(f"() => !({NAMES})('.removed').length")
    assert internals(debugger).history.position == end

    press(page, "Compare")
    expect(page.locator("#span")).to_contain_text("From the start")
    page.locator("#change-steps a").first.click()
    rest(page)
    expect(page.locator("#span")).to_have_count(0)
    assert internals(debugger).history.position < end
