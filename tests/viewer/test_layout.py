"""Nothing covers the graph or a control, and docks come and go without moving the picture."""

import shutil

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from tests.viewer.bare_page import CY
from tests.viewer.driving import act, identities, keys, press, session_on
from tests.viewer.geometry import assert_tidy
from tests.viewer.scoped import layers

CURRENT = f"""async () => {{
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
    const cy = {CY};
    const {{ top, bottom }} = cy.container().getBoundingClientRect();
    const y = cy.$(".current").renderedPosition().y + top;
    return {{ y: Math.round(y), seen: top + 10 < y && y < bottom - 10 }};
}}"""


@pytest.mark.slow
def test_a_long_name_a_note_a_banner_and_the_check_fit_and_so_does_presenting(visit, tmp_path):
    model = shutil.copy(TOUR, tmp_path / f"{'a_very_long_name_' * 5}.pbtxt")
    earlier = session_on(model)
    act(earlier, "layout")
    earlier.end_autosaves()
    debugger = load(model)
    debugger.step()
    debugger.note(1, "A note that goes on and on. " * 20)
    page = visit(debugger)
    keys(page, "ArrowDown", "b")
    for shown in ("#autosave", "#note", "#check", "#breakpoints"):
        expect(page.locator(shown)).to_be_visible()
    assert_tidy(page)
    assert page.locator("#node-pane").bounding_box()["height"] > 130

    press(page, "Present")
    assert_tidy(page)
    press(page, "Leave")
    expect(page.locator("#passes")).to_be_visible()


@pytest.mark.slow
def test_a_folded_model_fits_with_all_its_docks_open(visit, tmp_path):
    page = visit(layers(tmp_path, 12))
    expect(page.locator("#folding")).to_be_hidden()
    keys(page, "s", "6", "v", "#", "i")
    for shown in ("#folding", "#ops", "#watch-card"):
        expect(page.locator(shown)).to_be_visible()
    assert_tidy(page)


@pytest.mark.slow
def test_accuracy_fits(visit):
    page = visit(TOUR)
    keys(page, "Control+k")
    page.keyboard.type("one large weight")
    keys(page, "Enter")
    expect(page.locator("#cure")).to_be_visible(timeout=60_000)
    assert_tidy(page)


@pytest.mark.slow
def test_a_dock_leaves_the_picture_still_unless_it_would_hide_the_match(visit, tmp_path):
    page = visit(identities(tmp_path / "m.onnxtxt", 30))
    keys(page, "c")

    def put_at(share):
        page.evaluate(f"""() => {{
            const cy = {CY};
            cy.panBy({{ x: 0, y: cy.height() * {share} - cy.$(".current").renderedPosition().y }});
        }}""")
        return page.evaluate(CURRENT)

    before = put_at(0.2)
    for is_open in (True, False):
        keys(page, "#")
        expect(page.locator("#ops")).to_be_visible(visible=is_open)
        assert page.evaluate(CURRENT) == before
    put_at(0.9)
    keys(page, "#")
    expect(page.locator("#ops")).to_be_visible()
    assert page.evaluate(CURRENT)["seen"]


def test_a_graph_that_was_whole_stays_whole_when_a_dock_opens(visit, tmp_path):
    page = visit(identities(tmp_path / "m.onnxtxt", 3))
    keys(page, "f", "Shift+A")
    expect(page.get_by_role("textbox", name="Rule")).to_be_visible()
    assert page.evaluate(f"""async () => {{
        for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
        const [all, seen] = [{CY}.$(".box").boundingBox(), {CY}.extent()];
        return seen.y1 < all.y1 && all.y2 < seen.y2;
    }}""")


@pytest.mark.slow
def test_a_larger_window_keeps_the_middle_of_the_picture(visit, tmp_path):
    page = visit(identities(tmp_path / "m.onnxtxt", 30))
    keys(page, "c")
    middle = f"""async () => {{
        for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
        const {{ x1, x2, y1, y2 }} = {CY}.extent();
        return [(x1 + x2) / 2, (y1 + y2) / 2];
    }}"""
    before = page.evaluate(middle)
    page.set_viewport_size({"width": 1920, "height": 1080})
    assert page.evaluate(middle) == pytest.approx(before, abs=1)


@pytest.mark.slow
def test_a_folded_box_has_its_shape_under_it_clear_of_the_next_ones_tag(visit, tmp_path):
    page = visit(layers(tmp_path, 4))
    keys(page, "6", "f")
    page.wait_for_function(f"{CY}.edges('[label][port > 0]').length > 0")
    assert page.evaluate(f"{CY}.edges().every((edge) => !edge.style('target-label'))")


@pytest.mark.slow
def test_an_error_goes_at_the_next_action_and_a_new_node_is_shown_from_its_top(visit):
    page = visit(TOUR)
    page.set_viewport_size({"width": 1024, "height": 700})
    keys(page, "b")
    expect(page.locator("#notice")).to_contain_text("select a node")
    keys(page, "ArrowDown")
    expect(page.locator("#notice")).to_be_hidden()

    pane, name = page.locator("#node-pane"), page.locator("#inspector .label")
    first = name.inner_text()
    assert pane.evaluate("(pane) => { pane.scrollTop = 30; return pane.scrollTop; }") == 30
    keys(page, "b")
    expect(pane).to_have_js_property("scrollTop", 30)
    keys(page, "ArrowDown")
    expect(name).not_to_have_text(first)
    expect(pane).to_have_js_property("scrollTop", 0)


def test_with_no_match_anywhere_misses_offers_the_passes_that_come_near(visit, tmp_path):
    model = tmp_path / "m.onnxtxt"
    model.write_text("""<ir_version: 8, opset_import: ["" : 18]>
        g (float[2,3] x) => (float[3,2] y) { y = Transpose<perm = [1, 0]>(x) }""")
    page = visit(model)
    press(page, "Misses")
    page.locator("#near-passes").get_by_text("merge-transposes").click()
    expect(page.locator("#misses")).to_contain_text("Nearest misses")
