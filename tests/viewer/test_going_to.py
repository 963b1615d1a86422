"""Whatever goes to a node leaves it on screen, large enough to read."""

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import load
from passlens.viewer.features.canvas.focus import take_focus
from tests.viewer.bare_page import CY
from tests.viewer.driving import act, identities, keys, rest, session_on

SHOWS = f"""(node) => {{
    const [cy, box] = [{CY}, {CY}.nodes(`[node = ${{node}}][op]`)];
    const at = box.nonempty() && box.renderedPosition();
    return cy.zoom() >= 0.6 && at.x > 0 && at.x < cy.width() && at.y > 0 && at.y < cy.height();
}}"""


@pytest.fixture
def model(tmp_path):
    return identities(tmp_path / "m.onnxtxt", 40)


def maker_of(debugger, tensor):
    return debugger.node(tensor).id


def search(page, text):
    page.locator("#search-box").fill(text)
    keys(page, "Enter")


@pytest.mark.slow
def test_going_to_a_node_after_fit_comes_close_enough_to_read_it(visit, model):
    debugger = load(model)
    first, second, far = (maker_of(debugger, name) for name in ("i0", "i1", "i30"))
    page = visit(debugger)
    for go, node in [
        (lambda: search(page, "i30"), far),
        (lambda: keys(page, "p"), first),
        (lambda: keys(page, "j"), second),
    ]:
        keys(page, "f")
        assert page.evaluate(f"{CY}.zoom()") < 0.2
        go()
        page.wait_for_function(SHOWS, arg=node, timeout=5000)
    keys(page, "-")
    own = page.evaluate(f"{CY}.zoom()")
    search(page, "i30")
    page.wait_for_function(SHOWS, arg=far, timeout=5000)
    assert page.evaluate(f"{CY}.zoom()") == own


@pytest.mark.slow
def test_seeing_a_removed_node_just_before_puts_it_on_screen(visit, model):
    debugger = load(model)
    far = maker_of(debugger, "i30")
    debugger.step()
    debugger.edit.bypass(far)
    page = visit(debugger)
    search(page, "i30")
    keys(page, "h")
    page.get_by_role("link", name="See it just before").click()
    rest(page)
    page.wait_for_function(SHOWS, arg=far, timeout=5000)


def test_a_removed_node_is_shown_by_its_neighbour_however_large_the_step(model):
    session = session_on(model)
    debugger = session.debugger
    kept = [maker_of(debugger, name) for at in range(10, 30) for name in (f"i{at}", f"t{at + 1}")]
    above, below = maker_of(debugger, "i5"), maker_of(debugger, "i35")
    debugger.edit.cut(*kept)
    for gone, nearest in ((above, kept[0]), (below, kept[-1])):
        act(session, "show-node", gone)
        assert take_focus(session).reveal == nearest
    act(session, "jump-at", f"0 {below}")
    assert take_focus(session).reveal == below


@pytest.mark.slow
def test_the_time_links_of_why_not_and_of_a_comparison_put_the_node_on_screen(visit, model):
    debugger = load(model)
    far, next_to_it = maker_of(debugger, "i30"), maker_of(debugger, "t31")
    debugger.step()
    debugger.edit.bypass(far)
    page = visit(debugger)
    search(page, "i30")
    keys(page, "y", "f")
    page.get_by_role("link", name="just before it").click()
    page.wait_for_function(SHOWS, arg=far, timeout=5000)
    keys(page, "End", "Shift+D")
    page.locator("#change-list").get_by_text("i30").first.click()
    rest(page)
    keys(page, "f")
    page.locator("#change-steps").get_by_role("link", name="step 2").click()
    page.wait_for_function(SHOWS, arg=next_to_it, timeout=5000)


@pytest.mark.slow
def test_the_search_box_is_emptied_for_another_model(visit, model):
    page = visit(model)
    search(page, "i30")
    expect(page.locator("#search-box")).to_have_value("i30")
    page.locator("#file-picker").set_input_files(identities(model.with_name("n.onnxtxt"), 1))
    expect(page.locator("#model-name")).to_have_text("n.onnxtxt")
    expect(page.locator("#search-box")).to_have_value("")
