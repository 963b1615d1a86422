import random

import pytest

from passlens.core.rewrite.outcome import Verdict
from passlens.viewer.features.canvas.focus import take_focus
from passlens.viewer.features.matches.grouping import Grouping
from passlens.viewer.features.navigation.op_counts import counts_of
from passlens.viewer.scene import Focus, Scene
from passlens.viewer.scene.overlay import Overlay
from passlens.viewer.server.app import render
from passlens.viewer.widgets import pager
from tests.viewer.driving import act, finish, identities, session_on
from tests.viewer.scoped import HEADER


def draw(session):
    render(session)
    finish(session)
    return session.scene.show(take_focus(session))


def model(folder, inputs, nodes, outputs):
    (folder / "m.onnxtxt").write_text(f"{HEADER} g ({inputs}) => ({outputs}) {{ {nodes} }}")
    return folder / "m.onnxtxt"


@pytest.mark.parametrize("seed", range(3))
def test_listings_and_outlines_are_those_of_a_fresh_look(seed):
    chance, session = random.Random(seed), session_on()
    debugger = session.debugger
    for _ in range(30):
        act(session, chance.choice(["step", "step", "step", "undo", "next-match", "preview"]))
        draw(session)
        for each in session.matches.passes:
            found = debugger.matches(each.name) + debugger.outcomes(each.name, Verdict.ERROR)
            wanted = debugger.graph.in_order(match.anchor for match in found)
            assert [m.anchor for m in session.matches.listing(each.name)] == [n.id for n in wanted]
        fresh = Scene(debugger)
        fresh.show(Focus(list(session.listing or ())))
        assert set(session.scene.whole()["matched"]) == set(fresh.whole()["matched"])


def test_a_step_looks_at_few_of_many_matches(tmp_path, monkeypatch):
    session = session_on(identities(tmp_path / "m.onnxtxt", 300))
    draw(session)
    looked_at = []

    def spy(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: (looked_at.append(name), real(*args))[1])

    spy(Overlay, "boxes_of")
    spy(Grouping, "_file")
    spy(type(session.listing), "put")
    act(session, "step")
    message = draw(session)
    assert len(message["unmatched"]) == 1
    assert len(session.listing) == 299
    assert len(looked_at) < 12


def test_matches_are_grouped_by_shape_and_follow_a_new_input_shape(tmp_path):
    ends = [f"{x}{at}" for x in "ab" for at in range(4)]
    nodes = " ".join(f"i{end} = Identity({end[0]}) {end} = Tanh(i{end})" for end in ends)
    outputs = ", ".join(f"float[?] {end}" for end in ends)
    session = session_on(model(tmp_path, "float[2] a, float[3] b", nodes, outputs))

    def sizes():
        return [len(group.places) for group in session.matches.grouping("remove-identity").groups]

    act(session, "choose-pass", "remove-identity")
    assert sizes() == [4, 4]
    act(session, "switch-group", 4)
    assert session.index == 4
    act(session, "apply")
    assert sizes() == [4, 3]
    act(session, "input-shape", f"{session.debugger.node('b').id} 2")
    assert sizes() == [7]


def test_the_last_of_many_readers_can_be_reached(tmp_path):
    nodes = " ".join(f"[reader{at}] y{at} = Tanh(x)" for at in range(300))
    session = session_on(model(tmp_path, "float[2] x", nodes, "float[2] y0"))
    source = session.debugger.node("x").id
    act(session, "choose-pass", "remove-identity")
    act(session, "select", source)
    assert "reader299" not in str(render(session))
    act(session, "turn-page", f"288 readers {source} 0")
    assert "reader299" in str(render(session))


def test_a_pager_is_small_and_reaches_far():
    (drawn,) = pager(20_000, range(10_000, 10_020), 20, "choose-match")
    pages = [link.children for link in drawn.children[1:]]
    assert pages == ["1", "401", "491", "500", "501", "502", "511", "601", "1,000"]


def test_op_counts_before_and_after():
    session = session_on()
    start = session.graph.op_counts()
    act(session, "run-all")
    assert counts_of(session.debugger) == (start, session.graph.op_counts())
    assert start != session.graph.op_counts()
