"""Two tabs and fast clicks, 100 ms away from the server."""

import random

import pytest
from playwright.sync_api import expect

from passlens.core.debugger import internals, load
from tests.viewer.driving import identities, rest
from tests.viewer.scene.graphs import assert_draws
from tests.viewer.slow_link import slow_link

PAIRS = 40
CLICKS = """(buttons) => {
    buttons.forEach((id, n) => setTimeout(() => document.getElementById(id).click(), n * 35));
    window.clicked = new Promise((done) => setTimeout(done, buttons.length * 35));
}"""
SHOWS = """([nodes, links]) => {
    const cy = document.getElementById("graph")._cyreg.cy;
    const same = (a, b) => a.map(String).sort().join(" ") === b.map(String).sort().join(" ");
    const ops = cy.nodes("[op]");
    const ends = (edge) => [edge.source().data("node"), edge.target().data("node")];
    return same(ops.map((each) => [each.data("node"), each.data("op"), each.position("x")]), nodes)
        && same(ops.edgesWith(ops).map(ends), links);
}"""


@pytest.fixture
def model(tmp_path):
    return identities(tmp_path / "m.onnxtxt", PAIRS)


@pytest.fixture
def server(serve, model):
    return serve(model)


@pytest.fixture
def tabs(browser, server):
    problems = []
    with slow_link(server.port, 0.1) as port, browser.new_context() as context:
        context.on("weberror", lambda error: problems.append(error.error))
        for page in (context.new_page(), context.new_page()):
            page.goto(f"http://127.0.0.1:{port}{server.path}")
            rest(page)
        yield context.pages
    assert problems == []


def assert_sound(server, tabs, model):
    """The graph is what so many plain steps give, and both tabs draw just that."""
    for page in tabs:
        rest(page)
    debugger, plain = server.session.debugger, load(model)
    with server.session.lock:
        steps = [plain.step() for _ in debugger.steps]
        assert [step.delta for step in debugger.steps] == [step.delta for step in steps]
        assert set(debugger.graph.edges()) == set(plain.graph.edges())
        sheet = server.session.scene.sheet
        assert_draws(sheet, debugger.graph)
        ops = {node: placed for node, placed in sheet.placed.items() if placed.box.op}
    nodes = [[node, placed.box.op, placed.spot.x] for node, placed in ops.items()]
    links = [[k.source, k.target] for p in ops.values() for k in p.box.links if k.source in ops]
    for page in tabs:
        page.wait_for_function(SHOWS, arg=[nodes, links])
        expect(page.locator("#status")).to_have_text(f"{len(ops)} nodes", timeout=30_000)


@pytest.mark.slow
def test_every_click_is_taken_once_and_in_order(server, tabs, model):
    for page in tabs:
        page.evaluate(CLICKS, ["do-step"] * 15)
    for page in tabs:
        page.evaluate("window.clicked")
    assert_sound(server, tabs, model)
    assert internals(server.session.debugger).history.position == 30


@pytest.mark.slow
def test_steps_undos_and_previews_from_both_tabs_leave_one_story(server, tabs, model):
    dice = random.Random(0)
    keys = ["do-step"] * 3 + ["do-undo", "do-redo", "do-preview"]
    for page in tabs:
        clicks = [*dice.choices(keys, k=24), "do-step"]
        page.evaluate(CLICKS, clicks)
    for page in tabs:
        page.evaluate("window.clicked")
    assert_sound(server, tabs, model)
    assert internals(server.session.debugger).history.position > 0
