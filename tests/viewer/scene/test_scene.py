import cProfile
import json
import pstats

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passlens import export, load
from passlens.core.debugger import internals
from passlens.core.graph import Edge, Kind, Value
from passlens.viewer.scene import Focus, Scene
from passlens.viewer.scene.diagram import Diagram
from passlens.viewer.scene.tensors import TensorDiagram
from tests.sketch import Sketch
from tests.viewer.scene.graphs import (
    assert_draws,
    assert_no_overlap,
    bypass,
    chain,
    enact,
    heights,
    splice,
    spots,
    tour,
)

both_drawings = pytest.mark.parametrize("tensors", [False, True])


def drawing(scene):
    return TensorDiagram if scene.draws_tensors else Diagram


def picture(scene):
    return dict(scene.sheet.placed), heights(scene.sheet)


def shown(debugger, focus=None, *, tensors=False):
    scene = Scene(debugger)
    if tensors:
        scene.switch_tensors()
    scene.show(focus or Focus())
    return scene


def check_step(debugger, scene, delta, take):
    """Preview a delta and take it, and check that nothing else moves."""
    before, places = picture(scene), spots(scene.sheet)
    scene.show(Focus(preview=delta))
    assert_no_overlap(scene.sheet)
    assert places.items() <= spots(scene.sheet).items()
    scene.show(Focus())
    assert picture(scene) == before

    take()
    assert "part" in scene.show(Focus())
    assert_draws(scene.sheet, debugger.graph, drawing(scene))
    assert all(places.get(node, spot) == spot for node, spot in spots(scene.sheet).items())


def check_undoing(debugger, scene, history):
    for places, rows in reversed(history):
        debugger.undo()
        scene.show(Focus())
        assert_draws(scene.sheet, debugger.graph, drawing(scene))
        assert (spots(scene.sheet), heights(scene.sheet)) == (places, rows)


@both_drawings
def test_nothing_jumps_on_any_step_of_the_tour_or_on_the_way_back(tensors):
    debugger, history = tour(), []
    scene = shown(debugger, tensors=tensors)
    while delta := debugger.preview():
        history.append((spots(scene.sheet), heights(scene.sheet)))
        check_step(debugger, scene, delta, debugger.step)
    assert len(history) >= 5
    check_undoing(debugger, scene, history)


@both_drawings
@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 3)), max_size=8))
def test_nothing_jumps_on_random_changes_or_on_the_way_back(tensors, changes):
    debugger, history = chain(6, shortcut=True), []
    graph, scene = debugger.graph, shown(debugger, tensors=tensors)
    for choice, new_nodes in changes:
        edges = sorted(graph.edges())
        edge = edges[choice % len(edges)]
        if new_nodes:
            delta = splice(graph, edge, new_nodes, "Op" * (1 + choice % 9))
        elif graph[edge.source].kind is Kind.OP:
            delta = bypass(graph, edge.source)
        else:
            continue
        history.append((spots(scene.sheet), heights(scene.sheet)))
        check_step(debugger, scene, delta, lambda delta=delta: enact(debugger, delta))
    check_undoing(debugger, scene, history)


@both_drawings
def test_a_new_node_takes_the_place_of_the_old(tensors):
    debugger = tour()
    scene = shown(debugger, tensors=tensors)
    match = debugger.matches("normalize-interpolate")[0]
    place = scene.sheet.placed[match.anchor].spot
    (new,) = (node for node in debugger.apply(match).delta.added if node.kind is Kind.OP)
    scene.show(Focus())
    assert scene.sheet.placed[new.id].spot == place


def test_rows_are_added_only_where_there_is_no_room():
    debugger = chain(3)
    scene = shown(debugger)
    enact(debugger, bypass(debugger.graph, 2))
    scene.show(Focus())
    enact(debugger, splice(debugger.graph, Edge(1, 0, 3, 0), 2))
    assert len(scene.show(Focus())["part"]["rows"]["key"]) > 0
    assert len(scene.sheet.keys) == 6
    rows = [scene.sheet.placed[node].spot.row for node in (1, 5, 6, 3)]
    assert rows == sorted(set(rows))


def test_a_constant_with_a_role_gets_a_box_while_its_match_is_current():
    debugger = tour()
    scene, match = shown(debugger), debugger.matches("flatten")[0]
    before = picture(scene)
    tags = dict(scene.show(Focus([match], match))["overlay"]["tags"])
    assert any(debugger.graph[node].kind is Kind.CONSTANT for node in match.roles.values())
    assert all(role in tags[node] for role, node in match.roles.items())
    assert heights(scene.sheet) == before[1]
    scene.show(Focus())
    assert picture(scene) == before


def test_a_preview_marks_an_unfolded_constant_that_goes():
    debugger = tour()
    match = debugger.matches("flatten")[0]
    message = Scene(debugger).show(Focus([match], match, debugger.preview(match)))
    assert "removed" in dict(message["overlay"]["classes"])[match.roles["rest"]]


def test_a_selected_constant_lies_above_its_reader_even_in_the_top_row():
    sketch = Sketch()
    debugger = sketch.debugger(sketch.op("Neg", [1, 2]))
    (constant,) = debugger.graph.of_kind(Kind.CONSTANT)
    scene = shown(debugger)
    before = picture(scene)
    message = scene.show(Focus(selected=constant.id))
    assert scene.sheet.placed[constant.id].spot.row == -1
    assert message["overlay"]["links"]["spots"] == [()]
    scene.show(Focus())
    assert picture(scene) == before


def test_labels_are_stale_once_the_facts_are_replaced():
    debugger = tour()
    scene = Scene(debugger)
    first = scene.show(Focus())["labelled"]
    assert scene.show(Focus(selected=0))["labelled"] == first
    debugger.reload()
    assert scene.show(Focus())["labelled"] != first


def test_a_mark_on_a_folded_constant_goes_to_its_reader():
    debugger = tour()
    constant = debugger.graph.of_kind(Kind.CONSTANT)[0].id
    message = Scene(debugger).show(Focus(marks={constant: "fault", 10**6: "error"}, reveal=10**6))
    readers = debugger.graph.successors(constant)
    assert dict(message["overlay"]["tags"]) == {reader: ["fault"] for reader in readers}
    assert message["reveal"] is None


def test_a_steps_message_does_not_grow_with_the_graph():
    def size(length):
        debugger = chain(length)
        scene = shown(debugger)
        enact(debugger, splice(debugger.graph, Edge(1, 0, 2, 0)))
        return len(json.dumps(scene.show(Focus())))

    assert size(2000) < size(10) + 20


@pytest.mark.parametrize("cause", ["tidy", "long run"])
def test_a_fresh_layout_closes_up_empty_rows(cause):
    debugger = chain(20)
    scene = shown(debugger)
    for node in range(1, 2 if cause == "tidy" else 15):
        enact(debugger, bypass(debugger.graph, node))
    if cause == "tidy":
        scene.tidy()
    assert "part" not in scene.show(Focus())
    assert len(scene.sheet.keys) == len(debugger.graph)


def test_only_shapes_wait_for_inference(monkeypatch):
    debugger = chain(3)
    with monkeypatch.context() as patch:
        patch.setattr(internals(debugger).facts, "of_node", lambda node: pytest.fail("inferred"))
        scene = shown(debugger)
        scene.whole()
    assert [label.link for label in scene.labels([Value(2), Value(99)])] == ["1×4", ""]


def wide(width):
    """A Concat of many inputs, each behind an Identity and some of them constants."""
    nodes = " ".join(
        f"a{at} = {'Neg(k)' if at % 9 == 4 else 'Add(x, x)'}  b{at} = Identity(a{at})"
        for at in range(width)
    )
    joined = ", ".join(f"b{at}" for at in range(width))
    head = "g (float[1] x) => (float[N] y) <float[1] k = {1}>"
    text = f"{head} {{ {nodes} y = Concat<axis = 0>({joined}) }}"
    return load(text, passes=["remove-identity", "fold-constants"])


@both_drawings
def test_a_step_at_a_wide_node_sends_one_link_and_draws_the_same(tensors):
    debugger, history = wide(45), []
    scene = shown(debugger, tensors=tensors)
    while delta := debugger.preview():
        history.append((spots(scene.sheet), heights(scene.sheet)))
        check_step(debugger, scene, delta, debugger.step)
    check_undoing(debugger, scene, history)
    debugger.step()
    assert scene.show(Focus())["part"]["links"]["target"].count(debugger.node("y").id) == 1


def test_a_replay_of_four_times_the_width_takes_four_times_the_work(tmp_path):
    def calls(width):
        debugger, profile = wide(width), cProfile.Profile()
        profile.runcall(export, debugger, tmp_path / "replay.html")
        return pstats.Stats(profile).total_calls

    calls(3)  # imports are no part of the count
    few, many = calls(50), calls(200)
    assert many < 5 * few
