from hypothesis import given
from hypothesis import strategies as st

from passlens.viewer.scene import Scene
from passlens.viewer.scene.geometry import MAX_SPAN
from tests.sketch import Sketch
from tests.viewer.scene.graphs import assert_draws, chain, spots, wired

PAIRS = st.lists(st.tuples(st.integers(0, 24), st.integers(0, 24)), max_size=60)


@given(PAIRS)
def test_links_lead_down_and_pass_between_boxes(pairs):
    debugger = wired(25, [(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]])
    sheet = Scene(debugger).sheet
    assert_draws(sheet, debugger.graph)
    for link, route in sheet.routes.items():
        start, end = (sheet.placed[node].spot.row for node in (link.source, link.target))
        assert start < end
        assert [spot.row for spot in route.spots] == list(range(start + 1, end))
        assert all(sheet.room_at(spot) >= 0 for spot in route.spots)


@given(PAIRS)
def test_graphs_with_cycles_draw(pairs):
    debugger = wired(25, pairs)
    assert_draws(Scene(debugger).sheet, debugger.graph)


def test_an_empty_graph_draws():
    assert Scene(wired(0, [])).whole()["part"]["boxes"]["id"] == []


def test_a_chain_deeper_than_the_stack_runs_straight_down():
    assert {spot.x for spot in spots(Scene(chain(3000)).sheet).values()} == {0}


def test_lopsided_blocks_do_not_add_up_to_a_slant():
    sketch = Sketch()
    trunk = [sketch.input("x", [1])]
    for _ in range(40):
        wide = sketch.op("AVeryLongNameForAnOperation", trunk[-1])
        trunk.append(sketch.op("AddN", wide, sketch.op("Neg", trunk[-1]), sketch.input("", [1])))
    placed = spots(Scene(sketch.debugger(trunk[-1])).sheet)
    assert max(abs(placed[value.node].x) for value in trunk) < 200


def test_a_side_input_sits_just_above_its_reader():
    placed = spots(Scene(wired(6, [(0, 1), (1, 2), (2, 3), (3, 4), (5, 4)])).sheet)
    assert placed[5].row == placed[3].row


def test_only_a_very_long_link_becomes_stubs():
    def far(length):
        routes = Scene(chain(length, shortcut=True)).sheet.routes.values()
        return [[spot.row for spot in route.spots] for route in routes if route.far]

    assert far(MAX_SPAN) == []
    assert far(MAX_SPAN + 1) == [[1, MAX_SPAN + 1]]


def test_side_branches_stay_beside_a_long_trunk():
    sketch = Sketch()
    last = sketch.input("x", [1])
    for _ in range(100):
        inner = sketch.op("Tanh", last)
        main = sketch.op("Relu", sketch.op("Neg", sketch.op("Abs", inner)))
        gate = sketch.op("Sigmoid", sketch.op("Abs", inner))
        last = sketch.op("AddV2", sketch.op("Mul", main, gate), last)
    across = [spot.x for spot in spots(Scene(sketch.debugger(last)).sheet).values()]
    assert max(across) - min(across) < 300
