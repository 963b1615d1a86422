from collections import defaultdict
from itertools import pairwise

import pytest

from passlens.core.debugger import load
from passlens.core.rewrite import op, rule
from passlens.core.rewrite.explain import Fit, Part
from passlens.core.rewrite.outcome import Verdict
from passlens.viewer.examples import TOUR
from passlens.viewer.features.canvas.focus import take_focus
from passlens.viewer.features.explain.pattern import plan
from passlens.viewer.features.explain.state import explanation_of
from passlens.viewer.server.app import render
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import NodeTab, PassTab
from tests.viewer.driving import act, finish, identities, session_on
from tests.viewer.own_rules import RULE, with_rule


def test_a_skipped_pass_gives_its_condition():
    session = Session(load(TOUR, layout="NHWC"))
    act(session, "select", next(iter(session.graph)).id)
    act(session, "why", "interpolate-transpose")
    assert explanation_of(session).verdict is Verdict.SKIPPED
    assert "NCHW" in explanation_of(session).reason


def test_misses_are_worked_out_only_when_shown(monkeypatch):
    session, asked = session_on(), []
    monkeypatch.setattr(session.debugger, "near_misses", lambda name: asked.append(name) or [])
    act(session, "choose-pass", "flatten")
    render(session)
    assert asked == []
    act(session, "misses")
    render(session)
    render(session)
    assert asked == ["flatten"]


@pytest.mark.slow
def test_every_tab_draws_for_every_pass_as_the_selected_node_comes_and_goes():
    session = session_on()
    act(session, "run-all")
    made = next(node for step in session.debugger.steps for node in step.delta.added)
    gone = next(node for step in session.debugger.steps for node in step.delta.removed)
    for node, position in ((made, 0), (made, 1), (gone, 1)):
        act(session, "jump", position)
        session.look(inspected=node.id, node_tab=NodeTab.LINEAGE)
        for each in session.matches.passes:
            act(session, "choose-pass", each.name)
            for tab in PassTab:
                session.look(pass_tab=tab)
                assert each.name in str(render(session))
                take_focus(session)
    assert session.notice is None


def test_keys_move_and_switch_a_pass_and_the_history_stays():
    session = session_on()
    act(session, "step")
    before, upcoming = list(session.matches.passes), session.matches.upcoming.pass_name
    act(session, "switch-pass")
    assert session.matches.upcoming.pass_name != upcoming
    act(session, "pass-down")
    moved = session.debugger.pipeline[upcoming]
    assert session.matches.passes.index(moved) == before.index(moved) + 1
    act(session, "restore-order")
    assert session.matches.passes == before
    assert upcoming not in session.debugger.pipeline.on
    assert session.history.position == 1


def test_a_run_stops_before_it_touches_a_node_with_a_breakpoint():
    session = session_on()
    node = session.debugger.matches("squeeze")[0].anchor
    act(session, "select", node)
    act(session, "break-node")
    act(session, "run-all")
    assert node in session.graph
    act(session, "break-node")
    assert session.debugger.breakpoints.nodes == set()


def test_a_broken_file_loses_nothing_and_a_renamed_pass_is_let_go(tmp_path):
    debugger, rules = with_rule(tmp_path, 1)
    session = Session(debugger)
    act(session, "step")
    act(session, "choose-pass", "times-one")
    graph = debugger.graph.fork()
    rules.write_text(RULE.format(factor="nothing"))
    session.reload_rules()
    assert "line 4" in session.rules.error
    assert debugger.graph == graph
    rules.write_text(RULE.format(factor=1).replace("times_one", "unit"))
    session.reload_rules()
    finish(session)
    assert (session.rules.error, session.pass_name) == ("", "unit")


def test_a_reload_that_replays_the_same_steps_moves_no_node(tmp_path):
    rules = tmp_path / "mine.py"
    rules.write_text(
        "from passlens import op, rule, value\n"
        '@rule(op("Identity", value("x")))\n'
        "def drop(m, edit): edit.replace_uses(m.root.output, m.x)\n"
    )
    session = Session(load(identities(tmp_path / "m.onnxtxt", 12), rules=rules))
    for _ in range(7):
        act(session, "step")
        before = session.scene.show(take_focus(session))
    session.reload_rules()
    after = session.scene.show(take_focus(session))
    assert (session.history.position, session.rules.reloads) == (7, 1)
    assert (after["layout"], after["reveal"]) == (before["layout"], None)


def test_the_rules_stay_live_in_another_model(tmp_path):
    debugger, rules = with_rule(tmp_path, 1)
    session = Session(debugger)
    act(session, "open-example", "classifier.onnxtxt")
    rules.write_text(RULE.format(factor=7))
    session.reload_rules()
    assert session.debugger is not debugger
    assert "const(7" in session.debugger.pipeline["times-one"].source


def test_a_large_pattern_reads_downwards_and_nothing_overlaps():
    size = 24
    parts = [
        Part("", "Add", Fit.FITS, None, tuple(enumerate(k for k in sources if k < size)))
        for sources in ((2 * at + 1, 2 * at + 2, max(at + 1, size - 1)) for at in range(size))
    ]
    laid, rows = plan(parts), defaultdict(list)
    for at, part in enumerate(parts):
        assert all(laid.levels[source] > laid.levels[at] for _, source in part.inputs)
    for (at, level), x in laid.centres.items():
        half = laid.box_width / 2 if laid.levels[at] == level else 0
        rows[level].append((x - half, x + half))
    for row in rows.values():
        edges = [0, *(edge for span in sorted(row) for edge in span), laid.width]
        assert all(left <= right + 1e-6 for left, right in pairwise(edges))


def test_why_not_asks_the_users_rule_when_nothing_matches(tmp_path):
    @rule(op("Sigmoid"))
    def never_fits(m, edit):
        edit.remove(m.root)

    session = Session(load(identities(tmp_path / "m.onnxtxt", 1), rules=[never_fits]))
    finish(session)
    act(session, "select", next(iter(session.graph.with_op("Tanh"))))
    act(session, "why")
    assert (session.pass_name, explanation_of(session).verdict) == ("never-fits", Verdict.NO_MATCH)


def test_choosing_a_pass_leaves_the_check_of_a_step():
    session = session_on()
    act(session, "pass-tab", PassTab.CHECK)
    act(session, "choose-pass", "flatten")
    assert session.view.pass_tab is PassTab.MATCHES
