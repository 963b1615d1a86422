"""Watching inference, data nodes and input shapes, on a session and in the browser."""

import json

import pytest
from playwright.sync_api import expect

from passlens.core.graph import Value
from passlens.viewer.examples import TOUR
from passlens.viewer.features.canvas.focus import take_focus
from passlens.viewer.features.inference.panel import shape_editor
from passlens.viewer.features.registry import ACTIONS
from tests.viewer.bare_page import CY
from tests.viewer.driving import act, identities, press, rest, session_on

MODEL = """<ir_version: 8, opset_import: ["" : 18]>
g (float[batch,8,h,1] x) => (float[batch,8] y) <int64[2] axes = {2, 3}> {
    [copy] copied = Identity(x)
    [size] sizes = Shape(copied)
    [same] again = Reshape(copied, sizes)
    [squeeze] flat = Squeeze(again, axes)
    [last] y = Relu(flat)
}"""
LABELS = "cy.edges('[label]').map((e) => e.data('label')).sort()"
IMAGE = "batch×8×h×1"


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "model.onnxtxt"
    path.write_text(MODEL)
    return path


def label(session, name):
    session.scene.show(take_focus(session))
    return session.scene.labels([Value(session.debugger.node(name).id)])[0].link


def set_shape(session, text):
    act(session, "input-shape", f"{session.debugger.node('x').id} {text}")


def cy(page, expression):
    return page.evaluate(f"() => {{ const cy = {CY}; return {expression}; }}")


def wait(page, expression, wanted):
    test = f"(wanted) => {{ const cy = {CY}; return String({expression}) === String(wanted); }}"
    page.wait_for_function(test, arg=wanted, timeout=20_000)


def key(page, name):
    page.keyboard.press(name)
    rest(page)


def test_labels_appear_node_by_node_and_the_history_stays_empty(model):
    session = session_on(model)
    act(session, "watch")
    assert (label(session, "x"), label(session, "copy")) == (IMAGE, "")
    act(session, "watch-next")
    act(session, "watch-next")
    assert label(session, "size") == "= [batch,8,h,1]"
    act(session, "watch-back")
    assert (label(session, "copy"), label(session, "size")) == (IMAGE, "")
    act(session, "watch-leave")
    assert label(session, "size") == "4"
    assert session.history.steps == []


def test_playing_stops_at_an_error_and_can_go_on(model):
    session = session_on(model)
    set_shape(session, "2x8x3x1")
    act(session, "watch-play")
    squeeze, focus = session.debugger.node("squeeze").id, take_focus(session)
    assert (focus.marks[squeeze], focus.reveal) == ("error", squeeze)
    assert label(session, "squeeze") == "shape unknown"
    act(session, "watch-play")
    act(session, "watch-next")
    assert session.view.walk.progress == (6, 6)


def test_the_walk_keeps_its_place_through_steps(model):
    session = session_on(model)
    act(session, "select", session.debugger.node("copy").id)
    act(session, "watch-to")
    assert session.view.walk.node.name == "copy"
    act(session, "run-all")
    assert session.view.walk.node.label == "x"
    act(session, "watch-play")
    act(session, "reset")
    assert (session.view.walk.node.name, session.view.walk.progress) == ("last", (6, 6))


def test_a_long_play_can_be_paused(tmp_path):
    session = session_on(identities(tmp_path / "chain.onnxtxt", 20))
    ACTIONS["watch-play"].perform(session, "")
    session.view.walk.job.advance(0)
    assert session.busy
    act(session, "watch-play")
    assert session.view.walk.progress == (2, 41)


@pytest.mark.parametrize("typed", ["", "2x8", "big", "1x-3x1x1"])
def test_a_bad_shape_is_refused(model, typed):
    session = session_on(model)
    set_shape(session, typed)
    assert session.notice.is_error
    assert "passlens failed" not in session.notice.text
    assert session.history.steps == []


@pytest.mark.parametrize("name", ["batch", "past + seq", "max(a,b)", "idx1"])
def test_the_shape_box_shows_a_named_size_and_takes_it_back(model, name):
    session = session_on(model)
    x = session.debugger.edit.set_input_shape("x", [name, 8, 1, 1]).anchor
    shown = getattr(shape_editor(session, session.graph[x]).children, "data-value")
    assert shown == f"{name},8,1,1"
    set_shape(session, shown)
    assert (session.notice, session.history.position) == (None, 1)
    set_shape(session, shown.replace(",8,", ",width,"))
    assert str(session.facts(Value(x)).shape) == f"[{name},width,1,1]"
    act(session, "edit", json.dumps(["shape", x, f"[{name},4,1,1]"]))
    assert str(session.facts(Value(x)).shape) == f"[{name},4,1,1]"


def test_the_same_shape_is_no_step_and_no_error(model):
    session = session_on(model)
    set_shape(session, "?x8x?x1")
    assert (session.notice, session.history.steps) == (None, [])


@pytest.mark.slow
def test_the_page_walks_through_inference(visit, model):
    page = visit(model)
    page.locator("#passes [data-text=infer]").first.click()
    press(page, "Go node by node")
    wait(page, LABELS, [IMAGE])
    key(page, ">")
    key(page, ">")
    wait(page, LABELS, ["= [batch,8,h,1]", IMAGE, IMAGE])
    key(page, ">")
    key(page, ">")
    card = page.locator("#watch-card")
    for text in ("yes, in NCHW", "dim in NHWC", "dim in NCHW", "float32"):
        expect(card).to_contain_text(text)
    wait(page, "cy.$('.inferring').data('name')", "squeeze")
    for name in ("Step", "Preview", "Undo", "Redo", "Run pass", "Run all"):
        assert card.get_by_role("button", name=name).count() == 0
    key(page, "l")
    expect(card).to_contain_text("no, in NHWC")
    key(page, "Escape")
    wait(page, "cy.$('.inferring').length", 0)


def test_a_hint_is_marked_as_one(visit, tmp_path):
    path = tmp_path / "hint.onnxtxt"
    path.write_text("""<ir_version: 8, opset_import: ["" : 18]>
        g (float[5,2,2] x) => (float[5] y) { [det] d = Det(x) [last] y = Relu(d) }""")
    page = visit(path)
    for name in ("i", ">"):
        key(page, name)
    expect(page.locator("#watch-card .in")).to_have_text("float32[5,2,2]")
    expect(page.locator("#watch-card .out")).to_have_text("float32[5] hint")
    page.locator("#watch-body p").get_by_text("det").click()
    expect(page.locator(".is-hint")).to_have_count(2)  # the inspector has one too


@pytest.mark.slow
def test_the_node_stays_on_screen_and_clear_of_the_card(visit, tmp_path):
    page = visit(identities(tmp_path / "chain.onnxtxt", 30))
    key(page, "Shift+I")
    wait(page, "cy.$('.inferring').data('name')", "t30")
    box, card = cy(page, "cy.$('.inferring').renderedBoundingBox()"), page.locator("#watch-card")
    stage, covered = page.locator("#graph").bounding_box(), card.bounding_box()
    assert 0 < box["y1"] < box["y2"] < stage["height"]
    assert stage["y"] + box["y2"] < covered["y"]


@pytest.mark.slow
def test_a_typed_shape_changes_labels_and_errors_at_once(visit, model):
    page = visit(model)
    box = page.locator(".shape-editor input")
    box.fill("2x8x3x1")
    box.press("Enter")
    wait(page, f"{LABELS}.includes('2×8×3×1')", True)
    key(page, "Shift+I")
    expect(page.locator("#watch-card .problem")).to_contain_text("its size is 3, not 1")
    key(page, "u")
    expect(page.locator("#watch-card .problem")).to_have_count(0)
    expect(box).to_have_value("batch,8,h,1")


@pytest.mark.slow
def test_data_nodes_show_facts_and_select_their_producer(visit, model):
    page = visit(model)
    press(page, "Data nodes")
    sizes = "cy.$('.tensor[name = \"sizes\"]')"
    wait(page, f"{sizes}.data('label')", "sizes\nint64 4\n= [batch,8,h,1]")
    page.evaluate("passlens.fit()")
    page.locator("#graph").click(position=cy(page, f"{sizes}.renderedPosition()"))
    wait(page, "cy.$('.selected').data('name')", "size")
    press(page, "Data nodes")
    wait(page, "cy.$('.tensor').length", 0)


@pytest.mark.slow
def test_a_preview_and_a_step_among_data_nodes_move_nothing_sideways(visit):
    page = visit(TOUR)
    press(page, "Data nodes")
    wait(page, "cy.$('.tensor').length > 0", True)
    places = "Object.fromEntries(cy.$('.box').map((n) => [n.id(), n.renderedPosition().x]))"
    key(page, "p")
    wait(page, "['added', 'removed'].map((k) => cy.$(`.tensor.${k}`).length > 0)", [True, True])
    key(page, "p")
    wait(page, "cy.$('.added').length", 0)
    before = cy(page, places)
    key(page, "s")
    wait(page, "cy.$('.marked').length > 0", True)
    assert all(before.get(box, x) == x for box, x in cy(page, places).items())
