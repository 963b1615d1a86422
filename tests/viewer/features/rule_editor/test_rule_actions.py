import json

import pytest

from passlens import load
from passlens.viewer.examples import TOUR
from passlens.viewer.features.canvas.focus import take_focus
from passlens.viewer.features.matches import panel as matches_panel
from passlens.viewer.features.registry import ACTIONS
from passlens.viewer.features.rule_editor.examples import examples_for
from passlens.viewer.features.rule_editor.state import editor_of
from passlens.viewer.server.app import render
from passlens.viewer.session.session import Session
from tests.viewer.driving import act, finish, session_on
from tests.viewer.features.rule_editor.typing_rules import NORMS, PATTERN, RULE, type_rule

RELU = "Relu(x) => Max(x, 0)"


@pytest.fixture
def session():
    session = session_on(NORMS)
    act(session, "write-rule")
    return session


def lit(session):
    return [session.graph[match.anchor].name for match in take_focus(session).matches]


def shown(session):
    return json.dumps(render(session))


def test_matches_narrow_as_a_rule_is_typed_and_never_go_out(session):
    counts = []
    for end in range(len("Div"), len(RULE) + 1):
        act(session, "type-rule", RULE[:end])
        counts.append(len(lit(session)))
        assert "problem" not in shown(session)
    assert counts == sorted(counts, reverse=True)
    assert (counts[0], counts[-1]) == (3, 2)
    assert list(session.debugger.rewrites.values()) == [RULE]


def test_the_matches_stay_lit_while_the_pass_looks_for_its_own(session):
    act(session, "type-rule", PATTERN)
    ACTIONS["type-rule"].request(session, f"{RULE} if rank(y) == 1")
    assert lit(session) == ["<b>norm</b>", "norm2"]
    finish(session)
    assert lit(session) == ["norm2"]


def test_a_pattern_follows_the_history_and_gives_way_to_a_chosen_pass(session):
    act(session, "type-rule", "Identity(x)")
    assert lit(session) == ["same"]
    act(session, "run-all")
    assert lit(session) == []
    act(session, "reset")
    act(session, "type-rule", PATTERN)
    act(session, "choose-pass", "remove-identity")
    assert lit(session) == ["same"]
    act(session, "next-typed")
    assert lit(session) == ["<b>norm</b>", "norm2"]


def test_a_pattern_whose_condition_fails_everywhere_says_why(session):
    act(session, "type-rule", "Relu(x) if rank(x) == 4")
    assert lit(session) == []
    assert "Refused in 1 place" in shown(session)


def test_why_not_and_misses_answer_for_the_typed_rule(session):
    act(session, "type-rule", RULE)
    act(session, "misses")
    assert "not from Sqrt" in shown(session)
    act(session, "select", session.debugger.node("half").id)
    act(session, "why")
    assert "not from Sqrt" in shown(session)


def test_step_applies_the_typed_rule_before_the_schedule(session):
    type_rule(session, RULE)
    act(session, "step")
    act(session, "step")
    assert [step.pass_name for step in session.debugger.steps] == [editor_of(session).own] * 2


def test_editing_a_rule_keeps_its_steps_and_those_that_were_undone(session):
    type_rule(session, RULE)
    act(session, "run-pass")
    act(session, "undo")
    steps = list(session.history.steps)
    type_rule(session, RELU)
    assert list(session.debugger.rewrites.values()) == [RELU]
    act(session, "remove-rule")
    assert session.debugger.rewrites == {}
    act(session, "redo")
    assert session.debugger.steps == steps
    assert (len(steps), session.notice) == (2, None)
    assert "problem" not in shown(session)


def test_a_rule_that_the_box_no_longer_holds_is_not_run(session):
    type_rule(session, RULE)
    act(session, "type-rule", RULE[:-3])
    act(session, "run-all")
    assert "Reciprocal" not in session.graph.op_counts()


def test_rules_are_kept_side_by_side_with_their_unfinished_edits(session):
    type_rule(session, RULE)
    first = editor_of(session).own
    act(session, "type-rule", f"{RULE} if rank(")
    act(session, "new-rule")
    type_rule(session, f"{RULE} if rank(y) == 1")  # on its way, it says what the first says
    assert list(session.debugger.rewrites.values()) == [RULE, f"{RULE} if rank(y) == 1"]
    assert lit(session) == ["norm2"]
    act(session, "edit-rule", first)
    assert editor_of(session).text == f"{RULE} if rank("


def test_a_rule_from_a_trace_can_be_edited(tmp_path):
    debugger = load(NORMS, rewrites=[RULE])
    debugger.step()
    debugger.save_trace(tmp_path / "t.passlens")
    session = session_on(tmp_path / "t.passlens")
    (name,) = session.debugger.rewrites
    act(session, "edit-rule", name)
    assert (editor_of(session).text, lit(session)) == (RULE, ["norm2"])
    act(session, "type-rule", RELU)
    assert (list(session.debugger.rewrites.values()), lit(session)) == ([RELU], ["relu"])


def test_text_that_is_typed_during_a_run_becomes_a_pass_after_it(session):
    ACTIONS["run-all"].request(session, "")
    assert session.running
    ACTIONS["type-rule"].request(session, RULE)
    assert (editor_of(session).text, session.debugger.rewrites) == (RULE, {})
    finish(session)
    assert lit(session) == ["<b>norm</b>", "norm2"]


@pytest.mark.parametrize("model", [NORMS, TOUR])
def test_the_examples_match(model):
    debugger = Session(load(model)).debugger
    examples = examples_for(debugger)
    assert len(examples) == 2
    assert all(debugger.find(text) for text in examples)


@pytest.mark.parametrize(
    ("pattern", "why"),
    [("Div(x, 2.001)", "port 1 of half is 2"), ("Div(x, Erf(y))", "the model has no Erf")],
)
def test_a_pattern_that_matches_nowhere_is_told_why(session, pattern, why):
    act(session, "type-rule", "Div(x, Tanh(y))")
    assert "the model has no Tanh" in shown(session)
    act(session, "type-rule", pattern)
    assert why in shown(session)


def test_the_matches_tab_lists_a_typed_pattern_and_not_the_schedule(session):
    def tab():
        return str(matches_panel.render(session))

    assert "remove-identity" in tab()
    act(session, "type-rule", PATTERN)
    assert ("Your pattern" in tab(), "norm2" in tab()) == (True, True)
    assert "remove-identity" not in tab()
    assert "root2" not in tab()
    act(session, "pick-typed", session.debugger.node("norm2").id)
    assert "root2" in tab()
    act(session, "close-rule")
    assert "remove-identity" in tab()


@pytest.mark.parametrize("action", ["run-pass", "apply", "skip"])
def test_while_a_pattern_is_lit_no_hidden_match_is_acted_on(action):
    session = session_on(TOUR)
    act(session, "write-rule")
    act(session, "type-rule", "Relu(x)")
    act(session, action)
    assert session.debugger.steps == []
    assert "no pass yet" in session.notice.text
    act(session, "close-rule")
    act(session, action)
    assert len(session.debugger.steps) == 1
