import pytest

from passlens import op, rule
from passlens.core.debugger import Status, load
from passlens.viewer.examples import TOUR
from passlens.viewer.features.canvas.focus import take_focus
from passlens.viewer.features.registry import ACTIONS
from passlens.viewer.server.app import render
from passlens.viewer.session import action
from passlens.viewer.session.messages import Question
from passlens.viewer.session.session import Session
from tests.viewer.driving import act, finish, identities, session_on


def test_a_jump_gives_the_graph_that_stepping_gave_and_shows_the_step():
    session = session_on()
    graphs = [session.graph.fork()]
    for _ in range(5):
        act(session, "step")
        graphs.append(session.graph.fork())
    for position in (2, 0, 5, 1, 1):
        act(session, "jump", position)
        assert session.graph == graphs[position]
    assert take_focus(session).reveal in session.history.last.delta.touched


@pytest.mark.parametrize("text", ["1", "-1", "x", ""])
def test_a_jump_to_nowhere_is_refused(text):
    session = session_on()
    act(session, "jump", text)
    assert session.notice.text == f"there is no step {text}; there are 0"


def test_a_long_jump_can_be_stopped():
    session = session_on()
    act(session, "run-all")
    length = session.history.position
    ACTIONS["jump"].request(session, "0")
    session.work(seconds=0)
    act(session, "stop")
    assert session.history.position == length - 1


@pytest.mark.parametrize("name", ["step", "apply", "skip", "run-pass", "run-all", "layout"])
def test_every_edit_asks_before_it_drops_manual_work(name):
    session = session_on()
    act(session, "choose-pass", "crop-reshape")
    act(session, "apply")
    manual = session.history.last
    act(session, "to-start")
    act(session, name)
    assert isinstance(session.dialog, Question)
    assert session.history.steps == [manual]
    act(session, "confirm")
    assert session.history.steps[0] is not manual


def test_step_redoes_the_same_rewrite_and_keeps_the_future():
    session = session_on()
    act(session, "run-all")
    act(session, "layout")
    steps = list(session.history.steps)
    act(session, "to-start")
    for _ in steps[:-1]:
        act(session, "step")
    assert session.dialog is None
    assert session.history.steps == steps
    assert session.history.position == len(steps) - 1


def test_a_run_without_stop_on_error_goes_on_and_counts_the_errors():
    session = session_on(TOUR.with_name("sparse_error.pb"))
    act(session, "stop-on-error")
    act(session, "run-all")
    assert session.scheduler.upcoming() is None
    assert "with 1 error" in session.status.headline
    assert session.debugger.stopped in session.status.detail


def test_a_node_breakpoint_previews_the_step_of_the_pass_that_is_run(tmp_path):
    session = session_on(identities(tmp_path / "m.onnxtxt", 3))
    target = session.listing[2].anchor
    session.debugger.breakpoints.nodes.add(target)
    act(session, "next-match")
    act(session, "run-pass")
    assert session.status.headline.startswith("Stopped at a breakpoint on")
    assert target in take_focus(session).preview.touched


def test_a_runaway_rule_is_named(tmp_path):
    @rule(op("Tanh"))
    def again(m, edit):
        edit.replace(m.root, "Tanh", m.root.input())

    session = Session(load(identities(tmp_path / "m.onnxtxt", 1), rules=[again]))
    act(session, "run-all")
    assert session.history.last.status is Status.ERROR
    assert session.status.is_error
    assert session.status.detail == "again keeps rewriting its own result"
    assert "run stopped here" in str(render(session))


def test_an_early_step_looks_in_slices_and_no_further_than_the_first_match(tmp_path, monkeypatch):
    tried = []

    @rule(op("Tanh"))
    def late(m, edit):
        tried.append(m.root.id)
        if len(tried) > 100:
            edit.replace(m.root, "Relu", m.root.input())

    monkeypatch.setattr(action, "SLICE_SECONDS", 0)
    session = Session(load(identities(tmp_path / "m.onnxtxt", 300), rules=[late]))
    session.work()
    ACTIONS["step"].request(session, "")
    assert session.running is not None
    assert len(tried) < 100
    while session.running:
        session.work(seconds=0)
    assert len(tried) < 150
    finish(session)
    assert [step.pass_name for step in session.debugger.steps] == ["late"]
