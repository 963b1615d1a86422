import json

from passlens.viewer.features.autoplay.actions import Halt, halt_of
from passlens.viewer.session.messages import Question
from tests.viewer.driving import act, session_on


def test_a_line_stops_a_run_before_its_first_step_and_pauses_play(trace):
    session = session_on(trace)
    act(session, "to-start")
    act(session, "break-line", json.dumps(["opt.py", 91]))
    for position in (0, 1):
        act(session, "run-all")
        assert session.history.position == position
        assert session.status.headline == "Stopped at a breakpoint on opt.py:91"
    act(session, "to-start")
    act(session, "advance")
    assert halt_of(session) is Halt.BREAKPOINT


def test_step_takes_the_recorded_step_of_a_chosen_pass_and_asks_before_it_leaves_them(trace):
    session = session_on(trace)
    steps = list(session.history.steps)
    act(session, "to-start")
    for name in (steps[0].pass_name, "fuse"):
        act(session, "choose-pass", name)
        act(session, "step")
    assert (session.history.position, session.dialog) == (2, None)
    act(session, "to-start")
    act(session, "choose-pass", "remove-identity")
    act(session, "step")
    assert isinstance(session.dialog, Question)
    assert session.history.steps == steps


def test_a_graph_that_the_program_broke_is_downloaded_only_when_asked(trace):
    session = session_on(trace)
    assert act(session, "download") is None
    assert 'program has broken this model: add reads "c"' in session.dialog.text
    act(session, "close")
    act(session, "jump", 1)
    act(session, "download")
    assert act(session, "answer-otherwise") is not None
