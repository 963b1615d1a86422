from dataclasses import replace

import pytest

from passlens.core.debugger import load
from passlens.core.debugger.interface import shape_delta
from passlens.core.graph import Delta, Edge
from passlens.viewer.scene import Focus, Scene
from tests.viewer.bare_page import bare_page
from tests.viewer.scene.graphs import bypass, chain, enact, splice, tour, wired

POSITIONS = "Object.fromEntries(cy.nodes('.box').map((n) => [n.id(), n.renderedPosition()]))"
DRAWING = "cy.elements().map((e) => JSON.stringify([e.id(), e.classes(), e.position()])).sort()"
INKED = """[...document.querySelectorAll('#graph canvas, .canvas-distant:not([hidden])')]
    .some((layer) => {
        const copy = new OffscreenCanvas(layer.width, layer.height).getContext('2d');
        copy.drawImage(layer, 0, 0);
        return copy.getImageData(0, 0, layer.width, layer.height).data.some(Boolean);
    })"""


@pytest.fixture(scope="module")
def shared_page(browser):
    with bare_page(browser) as page:
        yield page


@pytest.fixture
def bare(shared_page):
    shared_page.problems.clear()
    yield shared_page
    assert shared_page.problems == []


def in_view(bare, node):
    at = bare.cy(POSITIONS).get(str(node))
    return at is not None and 0 < at["x"] < 1280 and 0 < at["y"] < 800


def click(bare, point):
    return bare.tap(point["x"], point["y"])


def test_it_opens_readably_on_the_current_match(bare):
    debugger = tour()
    (match,) = debugger.matches("flatten")
    bare.open(debugger, Focus([match], match))
    assert bare.cy("cy.zoom()") >= 0.75
    assert all(in_view(bare, node) for node in match.nodes)
    assert {"Shape", "Pack", "Reshape"} <= set(bare.cy("cy.$('.match').map((n) => n.data('op'))"))


def test_a_preview_shows_both_sides_and_leaves_no_trace(bare):
    debugger = tour()
    bare.open(debugger)
    before = bare.cy(DRAWING)
    bare.show(Focus(preview=debugger.preview(debugger.matches("normalize-interpolate")[0])))
    assert bare.cy("cy.$('node.removed, node.added').map((n) => n.data('label')).sort()") == [
        "+ Interpolate",
        "− ResizeNearestNeighbor",
    ]
    bare.show()
    assert bare.cy(DRAWING) == before


def test_a_new_row_slides_only_what_is_below_and_undo_slides_it_back(bare):
    debugger = chain(4)
    bare.open(debugger)
    before = bare.cy(POSITIONS)
    enact(debugger, splice(debugger.graph, Edge(2, 0, 3, 0)))
    bare.show()
    after = bare.cy(POSITIONS)
    assert [after[node] == before[node] for node in "01234"] == [True] * 3 + [False] * 2
    assert after["2"]["y"] < after["6"]["y"] < after["3"]["y"]
    debugger.undo()
    bare.show()
    assert bare.cy(POSITIONS) == before


def test_the_component_does_not_redraw_from_its_own_props(bare):
    debugger = chain(4)
    bare.open(debugger)
    enact(debugger, bypass(debugger.graph, 2))
    bare.show(Focus(selected=3))
    bare.page.wait_for_timeout(300)  # the component would act after 100 ms
    assert bare.page.evaluate("dash_component_api.getLayout('graph').props.elements") == []
    assert bare.cy("cy.$('.selected').map((n) => n.id())") == ["3"]


def test_mounted_nodes_that_are_very_far_apart_still_draw(bare):
    # Taller than a canvas may be, yet small enough in area for the layer cache to try.
    bare.open(chain(1200), Focus(selected=1200))
    for _ in range(6):  # the cache takes over only after some redraws and idle moments
        bare.page.wait_for_timeout(150)
        bare.cy("void cy.panBy({x: 1, y: -1})")
        bare.settle()
    assert bare.cy("cy.elements().boundingBox().h") > 80_000
    assert bare.cy("cy.nodes().length") < 60
    assert bare.cy(INKED)


def test_lost_repeated_and_late_messages_do_no_harm(bare):
    debugger = chain(6)
    bare.open(debugger)
    messages = []
    for node in (2, 3, 4):
        enact(debugger, bypass(debugger.graph, node))
        messages.append(bare.message())
    for at in (1, 0, 2, 1):
        bare.send(messages[at])
    bare.show()
    assert sorted(bare.cy(POSITIONS)) == ["0", "1", "5", "6", "7"]
    assert bare.cy("cy.edges().length") == 4


def test_shapes_arrive_and_follow_the_facts(bare):
    debugger = chain(3)
    bare.open(debugger)
    bare.wait("cy.edges().every((e) => e.data('label') === '1×4')")
    enact(debugger, shape_delta(debugger.graph, "x", [7, 4]))
    bare.show()
    bare.wait("cy.edges().every((e) => e.data('label') === '7×4')")
    assert bare.cy("cy.edges().length") == 4


def test_taps_reach_python(bare):
    bare.open(chain(3))
    assert click(bare, bare.cy(POSITIONS)["2"]) == 2
    assert click(bare, bare.cy("cy.$('edge[node = 1]').renderedMidpoint()")) == 1
    assert click(bare, {"x": 20, "y": 20}) is None


def test_a_stub_jumps_to_the_other_end(bare):
    bare.open(chain(300, shortcut=True))
    assert click(bare, bare.cy("cy.$('.stub').renderedPosition()")) == 301
    bare.settle()
    assert in_view(bare, 301)
    assert bare.cy("cy.$('.stub').map((n) => n.data('label'))") == ["↑ x"]


def test_the_camera_moves_only_for_what_is_off_screen(bare):
    bare.open(chain(300))
    pan = bare.cy("cy.pan()")
    bare.show(Focus(reveal=3))
    assert bare.cy("cy.pan()") == pan
    bare.show(Focus(reveal=200))
    assert in_view(bare, 200)


def test_tidying_keeps_the_selection_in_place(bare):
    debugger = chain(8)
    bare.open(debugger)
    enact(debugger, bypass(debugger.graph, 2))
    bare.show(Focus(selected=6))
    before = bare.cy(POSITIONS)
    bare.scene.tidy()
    bare.show(Focus(selected=6))
    assert bare.cy(POSITIONS)["6"] == pytest.approx(before["6"])
    assert bare.cy(POSITIONS)["1"]["y"] > before["1"]["y"]


def test_from_afar_boxes_are_painted_and_can_be_clicked(bare):
    bare.open(chain(1000))
    bare.page.evaluate("passlens.fit()")
    bare.settle()
    assert bare.cy("cy.elements().length") == 0
    assert bare.cy(INKED)
    node = click(bare, bare.cy("({ x: cy.width() / 2, y: cy.height() / 2 })"))
    bare.settle()
    assert 490 < node < 510
    assert in_view(bare, node)


def test_the_wheel_scrolls_and_with_control_zooms(bare):
    bare.open(chain(300))
    zoom, pan = bare.cy("[cy.zoom(), cy.pan().y]")
    bare.page.mouse.move(600, 400)
    bare.page.mouse.wheel(0, 200)
    bare.wait(f"Math.abs(cy.pan().y - {pan - 200}) < 1")
    assert bare.cy("cy.zoom()") == zoom
    bare.page.keyboard.down("Control")
    bare.page.mouse.wheel(0, 200)
    bare.page.keyboard.up("Control")
    bare.wait(f"cy.zoom() < {zoom}")


def test_the_picture_follows_the_theme(bare):
    bare.open(chain(2))
    colours = set()
    for theme in ("dark", "light"):
        bare.page.evaluate("(theme) => { document.documentElement.dataset.theme = theme; }", theme)
        bare.settle()
        colours.add(bare.cy("cy.edges().style('line-color')"))
    assert len(colours) == 2


def test_cycles_and_odd_names_draw(bare):
    debugger = wired(4, [(0, 1), (1, 2), (2, 1), (2, 2), (2, 3), (2, 3)])
    name = '"]#<b>data(id)</b>'
    node = debugger.graph[3]
    debugger.graph.apply(Delta(changed=((node, replace(node, name=name)),)))
    bare.open(debugger)
    assert bare.cy("cy.edges().filter((e) => Number.isFinite(e.midpoint().x)).length") == 6
    assert bare.cy("cy.$id('3').data('name')") == name


def test_an_empty_graph_opens(bare):
    bare.open(wired(0, []))
    bare.page.evaluate("passlens.fit(), passlens.zoomIn(), passlens.centre()")
    assert bare.cy("cy.elements().length") == 0


@pytest.mark.parametrize("name", ["piper.onnx", "stack_10k.onnx"])
def test_a_large_model_draws_from_top_to_bottom(bare, real_model, name):
    bare.open(load(real_model(name)))
    minimap = bare.page.locator(".canvas-minimap").bounding_box()
    seen = set()
    for share in range(1, 20, 2):
        bare.page.mouse.click(minimap["x"] + 36, minimap["y"] + minimap["height"] * share / 20)
        bare.settle()
        assert bare.cy(INKED)
        assert bare.cy("cy.nodes('.box').length") < 400
        seen.add(min(bare.cy(POSITIONS)))
    assert len(seen) == 10


def test_a_request_to_move_the_camera_survives_being_overtaken(bare):
    bare.open(chain(300))
    bare.scene = Scene(chain(300))
    messages = [bare.message(focus) for focus in (Focus(), Focus(reveal=200), Focus())]
    bare.send(messages[0])
    bare.page.wait_for_selector(".canvas[data-message='3']")
    assert in_view(bare, 200)

    bare.message(Focus(reveal=100))
    bare.show()
    assert in_view(bare, 100)

    bare.page.evaluate("passlens.zoomOut()")
    bare.cy("void cy.panBy({x: 0, y: 3000})")
    bare.message()
    bare.show()
    assert not in_view(bare, 100)


def test_text_is_drawn_directly_and_not_from_textures(bare):
    bare.open(chain(3))
    spy = """(window.written = [], cy.container().querySelectorAll('canvas').forEach((layer) => {
        layer.getContext('2d').fillText = (text) => written.push(text);
    }))"""
    bare.cy(spy)
    bare.cy("void cy.panBy({x: 1, y: 0})")
    bare.wait("written.includes('Relu') && written.includes('1×4')")
    bare.page.evaluate(
        "for (const each of document.querySelectorAll('#graph canvas'))"
        "  delete each.getContext('2d').fillText"
    )
    assert bare.page.evaluate(INKED)


def test_fitting_and_misfitting_differ_without_colour(bare):
    bare.open(chain(3), Focus(marks={1: "fits", 2: "misfit"}))
    assert bare.cy("cy.$('.tag').map((n) => n.data('label')).sort()") == ["✓ fits", "✗ misfit"]
    assert bare.cy("['1', '2'].map((id) => cy.$id(id).style('border-style'))") == [
        "solid",
        "double",
    ]
