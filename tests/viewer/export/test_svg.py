from dataclasses import replace
from pathlib import Path

import pytest
from defusedxml import ElementTree

from passlens.core.debugger import internals, load
from passlens.core.errors import UsageError
from passlens.core.graph import Delta, Kind
from passlens.viewer.export import Area, Theme, graph_svg, rewrite_svg
from passlens.viewer.scene import Focus, Scene
from tests.onnx_models import debugger_from_text

TOUR = Path(__file__).parents[3] / "assets" / "examples" / "tour.pbtxt"
SVG = "{http://www.w3.org/2000/svg}"
TRANSPOSES = """g (float[2,3,4] x) => (float[3,4,2] y) {
    a = Exp(x) b = Relu(a)
    c = Transpose<perm = [1, 0, 2]>(b) d = Transpose<perm = [0, 2, 1]>(c)
    e = Tanh(d) y = Neg(e)
}"""


def texts(svg):
    root = ElementTree.fromstring(svg.encode()) if isinstance(svg, str) else svg
    return [each.text for each in root.iter(f"{SVG}text")]


def sides(svg):
    return [set(texts(side)) for side in ElementTree.fromstring(svg).findall(f"{SVG}g")]


def chain(length):
    middle = " ".join(f"t{at + 1} = Relu(t{at})" for at in range(length))
    return f"g (float[4] t0) => (float[4] y) {{ {middle} y = Add(t{length}, t0) }}"


def test_a_rewrite_shows_what_changes_and_only_its_neighbours():
    debugger = debugger_from_text(TRANSPOSES)
    svg = rewrite_svg(debugger, debugger.matches("merge-transposes")[0])
    before, after = sides(svg)
    both = {"Relu", "Tanh", "2×3×4", "3×4×2"}
    assert before == both | {"− Transpose", "perm [1,0,2]", "perm [0,2,1]", "3×2×4"}
    assert after == both | {"+ Transpose", "perm [1,2,0]"}
    assert texts(svg)[-1] == "merge-transposes at d"


def test_a_step_looks_the_same_from_anywhere_in_the_history_and_moves_nothing():
    debugger = load(TOUR)
    count = len(debugger.run())
    debugger.jump(2)
    expected = rewrite_svg(debugger, internals(debugger).scheduler.upcoming())
    for position in (0, 2, 3, count):
        debugger.jump(position)
        graph, journal = debugger.graph.fork(), list(internals(debugger).history.journal)
        assert rewrite_svg(debugger, 3) == expected
        assert (debugger.graph, internals(debugger).history.journal) == (graph, journal)


def test_a_crowd_of_readers_is_counted_and_not_drawn():
    readers = " ".join(f"r{at} = Relu(same)" for at in range(200))
    debugger = debugger_from_text(
        f"g (float[4] x) => (float[4] r0) {{ same = Identity(x) {readers} }}"
    )
    written = texts(rewrite_svg(debugger, debugger.matches("remove-identity")[0]))
    assert written.count("Relu") == 2 * 11
    assert written[-1] == "Neighbours not shown: 189"


def test_what_cannot_be_drawn_is_a_short_error():
    debugger = debugger_from_text(TRANSPOSES)
    with pytest.raises(UsageError, match="there is no step 1"):
        rewrite_svg(debugger, 1)
    debugger.skip(debugger.matches("merge-transposes")[0])
    with pytest.raises(UsageError, match="changes no node"):
        rewrite_svg(debugger, 1)
    with pytest.raises(UsageError, match="empty"):
        graph_svg(Scene(debugger), Area(0, 0, 0, 10))


def test_text_from_a_model_stays_text():
    debugger = debugger_from_text(TRANSPOSES)
    (node,) = debugger.graph.of_kind(Kind.INPUT)
    name = '<b a="&">\x00\x1b\ud800\uffff'
    debugger.graph.apply(Delta(changed=((node, replace(node, name=name)),)))
    svg = graph_svg(Scene(debugger), title=name)
    assert '<b a="&">' + "\ufffd" * 4 in texts(svg)
    tags = {each.tag.removeprefix(SVG) for each in ElementTree.fromstring(svg).iter()}
    assert tags == {"svg", "title", "g", "rect", "path", "text"}


def test_a_scene_is_drawn_with_its_focus_and_left_as_it_is():
    debugger = load(TOUR)
    scene, match = Scene(debugger), debugger.matches("flatten")[0]
    scene.show(Focus([match], match, debugger.preview(match)))
    shown = scene.whole()
    assert {"− Pack", "+ Reshape", "slice", "Conv2D"} <= set(texts(graph_svg(scene)))
    assert scene.whole() == shown


def test_an_area_holds_only_what_touches_it():
    scene = Scene(debugger_from_text(chain(300)))
    whole = texts(graph_svg(scene))
    assert whole.count("Relu") == 300
    assert {"↓ Add", "↑ t0"} <= set(whole)
    part = graph_svg(scene, Area(-500, 700, 500, 950))
    assert texts(part).count("Relu") == 4
    assert 'viewBox="-500 700 1000 250"' in part


def test_tensors_are_boxes_when_the_scene_draws_them_so():
    scene = Scene(debugger_from_text(TRANSPOSES))
    scene.switch_tensors()
    assert {"c", "float32 3×2×4"} <= set(texts(graph_svg(scene)))


def test_themes_differ_only_in_colour():
    scene = Scene(debugger_from_text(TRANSPOSES))
    light, dark = (graph_svg(scene, theme=theme) for theme in Theme)
    grounds = [ElementTree.fromstring(svg).find(f"{SVG}rect").get("fill") for svg in (light, dark)]
    assert grounds[0] > "#e" > "#2" > grounds[1]
    assert texts(light) == texts(dark)
