"""What the page says when work ends, and what it keeps in view."""

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from passlens.viewer.features.pipeline.state import idle_passes, listed_passes
from tests.viewer.driving import act, identities, press, rest, session_on

HEADER = '<ir_version: 8, opset_import: ["" : 18, "acme" : 1]>'
MODEL = "g (float[2] x) => (float[2] y) { a = Tanh(x) b = Add(a, x) y = acme.Foo(b) }"
RULE = """from passlens import op, optional, rule, value

@rule({pattern}, phase="back")
def mine(m, edit):
    "Fails on purpose, with a line that is a good deal wider than the column that shows it."
    1 / 0
"""


def debugger_with(folder, pattern):
    (folder / "m.onnxtxt").write_text(HEADER + MODEL)
    (folder / "mine.py").write_text(RULE.format(pattern=pattern))
    return load(folder / "m.onnxtxt", rules=folder / "mine.py")


@pytest.mark.slow
def test_a_run_that_ends_on_an_error_does_not_call_itself_done(visit, tmp_path):
    page = visit(debugger_with(tmp_path, 'op("Tanh")'))
    press(page, "Run all")
    expect(page.locator("#past small")).to_have_text(
        "mine.py, line 6: ZeroDivisionError: division by zero"
    )
    expect(page.locator("#future")).to_contain_text("Ended with 1 error")
    page.get_by_role("tab", name="Rule").click()
    assert page.locator("#rule pre").evaluate("(pre) => pre.scrollWidth <= pre.clientWidth")


def test_a_rule_that_matches_nowhere_leads_to_its_misses_and_their_loose_parts(visit, tmp_path):
    inputs = 'optional(op("Cast", op("Tanh"))), optional(op("Neg", op("Relu")))'
    pattern = f'op("Add", {inputs}, either_order=True)'
    page = visit(debugger_with(tmp_path, pattern))
    expect(page.locator("#future")).to_contain_text("mine matches nowhere")
    top = page.locator("#inspector").bounding_box()["y"]
    page.get_by_role("link", name="See its misses").click()
    page.locator(".miss").first.click()
    expect(page.locator("#why-pattern")).to_contain_text("⇄")
    expect(page.locator("#why-pattern .note").first).to_have_text("no optional Cast")
    assert page.locator("#inspector").bounding_box()["y"] == top
    labels = page.evaluate(
        'document.getElementById("graph")._cyreg.cy.nodes(".box").map((n) => n.data("label"))'
    )
    assert "acme.Foo" in labels


def test_an_optional_op_that_is_there_is_called_optional(tmp_path):
    debugger = debugger_with(tmp_path, 'op("Add", optional(op("Tanh", value())), op("Relu"))')
    parts = debugger.explain("mine", "b").parts
    assert [part.wanted for part in parts if part.optional] == ["Tanh"]


@pytest.mark.slow
def test_dividers_move_and_stay_moved(visit):
    page = visit(TOUR)
    for name, axis in [("left", "x"), ("right", "x"), ("upper", "y")]:
        divider = page.get_by_role("separator", name=name)
        box = divider.bounding_box()
        point = {"x": box["x"] + 3, "y": box["y"] + 3}
        page.mouse.move(**point)
        page.mouse.down()
        page.mouse.move(**{**point, axis: point[axis] - 50})
        page.mouse.up()
        assert divider.bounding_box()[axis] == pytest.approx(box[axis] - 50, abs=4)
    moved = divider.bounding_box()
    page.reload()
    rest(page)
    assert divider.bounding_box() == moved
    divider.dblclick()
    assert divider.bounding_box()["y"] == box["y"]


def test_idle_passes_fold_away_and_one_that_has_matched_stays(tmp_path):
    session = session_on(identities(tmp_path / "m.onnxtxt", 2))
    listed = listed_passes(session)
    assert "remove-identity" in [each.name for each in listed]
    assert "fuse-batch-norm" in idle_passes(session)
    act(session, "run-all")
    assert listed_passes(session) == listed
    act(session, "choose-pass", "fuse-batch-norm")
    assert "fuse-batch-norm" not in idle_passes(session)
    act(session, "idle-passes")
    assert listed_passes(session) == session.matches.passes


def test_snapshots_are_all_listed_and_wait_their_turn(visit, tmp_path):
    folder = tmp_path / "snapshots"
    folder.mkdir()
    debugger = load(identities(tmp_path / "m.onnxtxt", 22))
    for number in range(23):
        debugger.save(folder / f"{number:02}.onnx")
        debugger.step()
    page = visit(folder)
    expect(page.locator(".pass .found")).to_have_text(["1", *["later"] * 21])
    press(page, "Run all")
    expect(page.locator("#rounds")).to_contain_text("Round 1: 22 steps")
    page.get_by_role("link", name="See them all at once").click()
    expect(page.locator("#span")).to_contain_text("22 nodes went")
