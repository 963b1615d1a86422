import random

import pytest

from passlens.core.debugger import internals, load
from passlens.core.dialects.structure import scopes_in
from passlens.viewer.export import graph_svg
from passlens.viewer.features.canvas.focus import take_focus
from passlens.viewer.scene import Focus, Scene
from passlens.viewer.scene.categories import Category
from passlens.viewer.scene.diagram import Diagram
from passlens.viewer.scene.folding import FoldedDiagram
from passlens.viewer.scene.folds import Folds
from passlens.viewer.scene.tensors import TensorDiagram
from tests.exported import exported
from tests.viewer.driving import act, session_on
from tests.viewer.scene.graphs import assert_no_overlap, spots, tour
from tests.viewer.scoped import HEADER, layers

NESTED = """
    g (float[2] x, bool c) => (float[2] y) {
        [call] t = local.Twice<slope = 0.5>(x)
        [choice] y = If(c) <
            then_branch = a () => (float[2] p) { [inner] i = Identity(t) p = Tanh(i) },
            else_branch = b () => (float[2] q) { q = Neg(t) }>
    }
    <domain: "local", opset_import: ["" : 18]>
    Twice <slope> (v) => (w) { u = LeakyRelu<alpha: float = @slope>(v) w = Add(u, u) }
"""


def show(session):
    return session.scene.show(take_focus(session))


def boxes(session):
    show(session)
    return {each.box.name: each.box for each in session.scene.sheet.placed.values()}


def folded(session):
    return {n: box.lines[0] for n, box in boxes(session).items() if box.category is Category.SCOPE}


def counts(session):
    show(session)
    placed = session.scene.sheet.placed
    return {placed[box].box.name: count for box, count in session.scene.whole()["counted"]}


@pytest.fixture
def session(tmp_path):
    found = session_on(layers(tmp_path, 3))
    show(found)
    return found


@pytest.mark.parametrize(
    ("name", "scopes"),
    [
        ("a/b/c", ["a", "b"]),
        ("/encoder/layer.0/Add", ["encoder", "layer.0"]),
        ("encoder.layer.0.conv", ["encoder", "layer.0"]),
        ("Conv.12", []),
        ("//", []),
    ],
)
def test_scopes_in_a_name(name, scopes):
    assert scopes_in(name) == scopes


def test_nothing_is_folded_at_first_and_each_depth_counts_nodes_and_matches(session):
    assert folded(session) == {}
    act(session, "depth-1")
    assert folded(session) == {f"net/layer.{at}": "6 nodes" for at in range(3)}
    assert counts(session) == {f"net/layer.{at}": 2 for at in range(3)}
    act(session, "depth-2")
    assert set(folded(session).values()) == {"3 nodes"}
    act(session, "depth-3")
    assert "only 2 deep" in session.notice.text
    assert folded(session) == {}


def test_a_box_opens_one_level_and_folds_again(session):
    act(session, "depth-1")
    act(session, "switch-box", boxes(session)["net/layer.1"].id)
    inner = boxes(session)["net/layer.1/up"]
    act(session, "pick-box", inner.id)
    act(session, "fold-scope")
    assert len(folded(session)) == 3
    act(session, "fold")
    assert "net/layer.1/up" in folded(session)


def test_going_to_a_node_or_a_match_opens_only_what_hides_it(session):
    act(session, "depth-1")
    act(session, "show-node", session.debugger.node("/net/layer.2/down/Tanh").id)
    assert set(folded(session)) == {"net/layer.0", "net/layer.1", "net/layer.2/up"}
    act(session, "next-match")
    assert "/net/layer.0/down/Identity" in boxes(session)
    assert "net/layer.0/up" in folded(session)


def test_a_step_in_an_open_scope_moves_nothing(session):
    act(session, "depth-1")
    act(session, "preview")
    show(session)
    before = spots(session.scene.sheet)
    act(session, "step")
    assert "part" in show(session)
    assert spots(session.scene.sheet).items() < before.items()


def test_bodies_fold_and_so_does_the_function_of_a_call(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(HEADER.replace("18]", '18, "local" : 1]') + NESTED)
    session = session_on(tmp_path / "m.onnxtxt")
    plain = boxes(session)
    act(session, "switch-box", plain["choice"].id)
    assert folded(session) == {"choice/then_branch": "2 nodes", "choice/else_branch": "1 node"}
    assert plain["u"].title == "LeakyRelu"
    act(session, "switch-box", plain["call"].id)
    assert "u" not in boxes(session)
    assert len(folded(session)) == 3
    show(session)
    assert "▸ then_branch" in graph_svg(session.scene)
    act(session, "unfold-all")
    assert boxes(session) == plain


def test_scopes_that_read_each_other_draw(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(
        HEADER + 'g (float[2] x) => (float[2] y) { ["a/1"] p = Neg(x) ["b/1"] q = Tanh(p)'
        '["a/2"] r = Relu(q) ["b/2"] y = Abs(r) }'
    )
    session = session_on(tmp_path / "m.onnxtxt")
    act(session, "depth-1")
    a, b = (boxes(session)[name] for name in "ab")
    assert b.id in {link.source for link in a.links}
    assert a.id in {link.source for link in b.links}
    assert {*a.links, *b.links} <= session.scene.sheet.routes.keys()


@pytest.mark.parametrize("seed", range(6))
def test_a_folded_picture_follows_any_walk_through_the_history(seed, tmp_path):
    chance = random.Random(seed)
    debugger = load(layers(tmp_path, 3)) if seed == 5 else tour()
    scene = Scene(debugger)
    if seed % 2:
        scene.switch_tensors()
    for _ in range(40):
        if chance.random() < 0.15 or not scene.folds:
            scene.folds.fold_to(chance.choice([1, 2]))
        chance.choice([debugger.step, debugger.step, debugger.step, debugger.undo])()
        if chance.random() < 0.2 and (match := internals(debugger).scheduler.upcoming()):
            scene.show(Focus(current=match, preview=debugger.preview(match)))
            assert {box for box, _ in scene.whole()["overlay"]["classes"]} <= {*scene.sheet.placed}
        scene.show(Focus())
        fresh = Folds(debugger)
        names = {nest.name for nest in scene.folds.folded}
        fresh.folded = {nest for nest in fresh.nesting.nests.values() if nest.name in names}
        drawing = TensorDiagram if seed % 2 else Diagram
        wanted = FoldedDiagram(fresh, drawing, debugger.graph).everything()
        drawn = {box: each.box for box, each in scene.sheet.placed.items()}
        assert outline(drawn) == outline(wanted)
        assert_no_overlap(scene.sheet)


def test_a_large_picture_opens_a_fold_in_place(tmp_path):
    session = session_on(layers(tmp_path, 410))
    show(session)
    scene, before = session.scene, spots(session.scene.sheet)
    sheet = scene.sheet
    for action in ("step", "step", "preview", "step", "undo", "step", "step"):
        act(session, action)
        show(session)
    act(session, "show-node", session.debugger.node("/net/layer.200/down/Neg").id)
    assert {"/net/layer.200/down/Neg", "net/layer.200/up"} <= boxes(session).keys()
    assert scene.sheet is sheet
    assert all(before.get(box, spot) == spot for box, spot in spots(sheet).items())
    assert counts(session)["net/layer.200/up"] == 1
    wanted = FoldedDiagram(scene.folds, Diagram, session.graph).everything()
    assert outline({box: each.box for box, each in sheet.placed.items()}) == outline(wanted)
    assert_no_overlap(sheet)


def test_a_model_of_over_300_nodes_opens_folded_to_its_layers(tmp_path):
    assert not folded(session_on(layers(tmp_path, 50)))
    session = session_on(layers(tmp_path, 51))
    assert folded(session) == {f"net/layer.{at}": "6 nodes" for at in range(51)}
    act(session, "unfold-all")
    act(session, "fold-layers")
    assert len(folded(session)) == 51


@pytest.mark.parametrize(
    "actions",
    [
        [("next-match", "")] * 14,
        [("search", "layer.7.up"), ("show-hit", "")],
        [("open-link", "#step=0&node=/net/layer.7/up/Tanh")],
        [("open-link", "#step=15")],
        [("open-link", "#step=14"), ("preview", "")],
    ],
)
def test_a_folded_start_shows_the_nodes_concerned(actions, tmp_path):
    session = session_on(layers(tmp_path, 51))
    for action in actions:
        show(session)
        act(session, *action)
    assert "/net/layer.7/up/Tanh" in boxes(session)
    assert "net/layer.9" in folded(session)


def test_new_marks_open_the_folds_around_them(tmp_path):
    session = session_on(layers(tmp_path, 51))
    node = session.debugger.node("/net/layer.7/up/Tanh").id
    session.scene.show(Focus(marks={node: "misfit"}))
    assert node in session.scene.sheet.placed


def test_modules_fold_with_their_class_and_take_in_nodes_that_have_none(tmp_path):
    session = session_on(exported(tmp_path))
    act(session, "fold-layers")
    drawn = boxes(session)
    assert drawn.keys() == {"t0", "t44", *(f"layers.{at}" for at in range(11))}
    assert drawn["layers.1"].lines == ("4 nodes", "Layer")


def outline(drawn):
    return sorted(
        (box.name, box.lines, sorted(drawn[link.source].name for link in box.links))
        for box in drawn.values()
    )


def test_focus_mode_follows_the_match_and_gives_the_picture_back(session):
    whole = spots(session.scene.sheet)
    act(session, "focus")
    assert set(boxes(session)) == {f"/net/layer.0/up/{op}" for op in ("Neg", "Identity", "Tanh")}
    act(session, "next-match")
    assert "/net/layer.0/down/Identity" in boxes(session)
    act(session, "show-node", session.debugger.node("/net/layer.2/up/Tanh").id)
    assert "/net/layer.2/up/Tanh" in boxes(session)
    act(session, "step")
    assert session.debugger.steps[-1].names[0] == "/net/layer.0/down/Identity"
    assert set(boxes(session)) == {f"/net/layer.1/up/{op}" for op in ("Neg", "Identity", "Tanh")}
    act(session, "undo")
    act(session, "focus")
    show(session)
    assert spots(session.scene.sheet) == whole
