"""What the line says when no step is left."""

from passlens.viewer.examples import LESSONS
from passlens.viewer.features.status.panel import render
from tests.viewer.driving import act, finish, session_on

MODEL = "g (float[2] x) => (float[2] y) { a = Tanh(x) b = Relu(a) y = Add(b, x) }"


def test_a_broken_model_is_not_offered_for_download():
    session = session_on(MODEL)
    session.debugger.edit.insert("a", "Cast", to=10)
    act(session, "run-all")
    said = str(render(session))
    assert ("The model is broken" in said, "Download" in said) == (True, False)


def test_a_step_that_differs_is_named_in_place_of_download():
    session = session_on(MODEL)
    act(session, "type-rule", "Tanh(x) => Sigmoid(x)")
    act(session, "run-all")
    assert "Download" in str(render(session))
    session.checks.verdicts.record(1, session.history.last, session.debugger.check(1))
    said = str(render(session))
    assert ("Step 1 changes the results" in said, "Download" in said) == (True, False)


def test_an_exercise_points_at_its_card():
    session = session_on(LESSONS["first-rule"].path)
    finish(session)
    assert "No rule to apply yet" in str(render(session))
