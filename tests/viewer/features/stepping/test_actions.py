from collections import Counter

import pytest

from passlens.core.debugger import Status, load
from passlens.core.graph import Layout
from passlens.viewer.examples import TOUR
from passlens.viewer.features.canvas.focus import take_focus
from passlens.viewer.features.files.actions import has_unsaved_choices
from passlens.viewer.features.registry import ACTIONS
from passlens.viewer.session.session import Session
from tests.viewer.driving import act, identities, session_on

FOUNDING = {"crop-reshape", "interpolate-transpose", "sparse-reshape", "flatten", "squeeze"}


def test_a_preview_changes_nothing_and_is_what_step_then_applies():
    session = session_on()
    before = session.graph.fork()
    act(session, "preview")
    delta = take_focus(session).preview
    assert delta
    assert session.graph == before
    act(session, "step")
    assert session.history.last.delta == delta
    assert take_focus(session).preview is None


def test_after_a_step_the_camera_stays_with_it_and_the_next_match_is_outlined():
    session = session_on()
    act(session, "step")
    focus, step = take_focus(session), session.history.last
    assert focus.reveal in step.delta.touched
    assert focus.current == session.scheduler.upcoming()
    assert take_focus(session).reveal is None


def test_applied_counts_follow_run_undo_and_reset():
    session = session_on()
    original = session.graph.fork()
    act(session, "run-all")
    assert set(+session.matches.applied) >= FOUNDING
    act(session, "undo")
    assert +session.matches.applied == Counter(step.pass_name for step in session.debugger.steps)
    act(session, "reset")
    assert not +session.matches.applied
    assert session.graph == original


def test_a_pass_is_applied_out_of_turn_and_undo_returns_to_its_match():
    session = session_on()
    act(session, "choose-pass", "crop-reshape")
    anchor = session.current.anchor
    act(session, "apply")
    assert [(s.pass_name, s.manual) for s in session.debugger.steps] == [("crop-reshape", True)]
    act(session, "undo")
    assert session.current.anchor == anchor


def test_applying_the_match_whose_turn_it_is_is_no_manual_work():
    session = session_on()
    act(session, "apply")
    assert len(session.debugger.steps) == 1
    assert not has_unsaved_choices(session)


def test_a_skipped_match_is_passed_over(tmp_path):
    session = session_on(identities(tmp_path / "m.onnxtxt", 3))
    act(session, "next-match")
    skipped = session.current.anchor
    act(session, "skip")
    assert session.index == 2
    act(session, "run-pass")
    assert session.graph.op_counts() == {"Identity": 1, "Tanh": 3}
    assert skipped in session.graph


def test_walking_wraps_round(tmp_path):
    session = session_on(identities(tmp_path / "m.onnxtxt", 3))
    act(session, "previous-match")
    assert session.index == 2
    act(session, "next-match")
    assert session.index == 0


def test_a_run_stops_at_an_error_marks_it_and_can_go_on():
    session = session_on(TOUR.with_name("sparse_error.pb"))
    act(session, "run-all")
    error = session.history.last
    assert error.status is Status.ERROR
    assert session.status.detail == error.reason
    assert take_focus(session).marks[error.anchor] == "error"
    assert session.current.reason == error.reason
    act(session, "apply")
    assert session.history.last is error
    act(session, "run-all")
    assert session.scheduler.upcoming() is None


def test_stop_keeps_the_steps_taken():
    session = session_on()
    ACTIONS["run-all"].perform(session, "")
    session.work(seconds=0)
    act(session, "stop")
    assert session.history.position == 1
    assert session.status.headline == "Stopped after 1 step"


def test_a_large_model_is_drawn_first_and_a_run_can_start_before_it_is_counted(tmp_path):
    session = Session(load(identities(tmp_path / "m.onnxtxt", 150)))
    session.work()
    assert session.matches.counts == {}
    assert take_focus(session).current is None
    act(session, "run-all")
    assert session.graph.op_counts() == {"Tanh": 150}


def test_the_layout_is_a_step_that_changes_which_passes_run():
    session = session_on()
    act(session, "layout")
    assert session.graph.info.layout is Layout.NHWC
    assert "NCHW" in session.matches.counts["interpolate-transpose"].obstacle
    act(session, "choose-pass", "flatten")
    act(session, "undo")
    assert session.matches.counts["interpolate-transpose"].obstacle == ""
    assert session.notice is None


def test_no_two_actions_share_a_key():
    keys = [key for action in ACTIONS.values() for key in action.keys]
    assert len(keys) == len(set(keys))


@pytest.mark.parametrize("action", ["preview", "run-pass"])
def test_preview_and_run_pass_go_on_from_an_error_step(tmp_path, action):
    model = tmp_path / "m.onnxtxt"
    model.write_text("""<ir_version: 8, opset_import: ["" : 18]>
        g (float[2] a, float[3] b) => (float[2] y, float[2] z)
        { y = Add(a, b) same = Identity(a) z = Relu(same) }""")
    session = session_on(model)
    act(session, "step")
    assert session.current.pass_name == "infer"
    act(session, action)
    acted_on = session.previewed or session.history.last
    assert (acted_on.pass_name, session.notice) == ("remove-identity", None)
