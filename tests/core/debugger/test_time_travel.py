import random

import pytest

from passlens import Kind, Status, export, graph_pass, load, op, rule
from passlens.core.debugger import internals
from passlens.core.errors import UsageError
from passlens.viewer.examples import TOUR
from tests.onnx_models import debugger_from_text

RELU = "g (float[2] x) => (float[2] y) { a = Relu(x)  y = Tanh(a) }"


def test_lineage_follows_a_node_through_two_rewrites():
    debugger = load(TOUR)
    names = [step.pass_name for step in debugger.run()]
    made = debugger.steps[names.index("interpolate-transpose")].delta.added
    found = debugger.lineage(next(node.id for node in made if node.op == "Interpolate"))
    assert names[found.made_by - 1] == "interpolate-transpose"
    assert [node.op for node in found.origins] == [
        "Transpose",
        "ResizeNearestNeighbor",
        "Transpose",
    ]
    merge = debugger.lineage("fpn/merge")
    assert (merge.made_by, merge.changed_by, merge.origins) == (
        None,
        (found.made_by,),
        (merge.node,),
    )
    (gone,) = debugger.search("per_image", gone=True)[:1]
    assert names[debugger.lineage(gone.id).removed_by - 1] == "crop-reshape"


def test_the_lineage_command(command):
    assert (
        "removed by step 3, flatten"
        in command("lineage", TOUR, "--node", "scene_head/flatten/Shape").out
    )


def test_on_minilm_every_node_is_accounted_for_and_jumps_equal_steps(real_models):
    debugger = load(real_models / "minilm.onnx")
    states = [
        debugger.graph.fork(),
        *(debugger.graph.fork() for _ in internals(debugger).scheduler.running()),
    ]
    assert len(states) > 20
    for node in states[0]:
        number = debugger.lineage(node.id).removed_by
        if node.id in debugger.graph:
            assert number is None
        else:
            assert (node.id in states[number - 1], node.id in states[number]) == (True, False)
    for position in random.Random(0).choices(range(len(states)), k=25):
        debugger.jump(position)
        assert debugger.graph == states[position]


def test_a_run_stops_before_a_breakpoint_and_goes_on_from_it():
    debugger = load(TOUR)
    debugger.breakpoints.passes.add("flatten")
    debugger.breakpoints.nodes.add(debugger.node("roi/to_nchw").id)
    debugger.run()
    assert (internals(debugger).scheduler.upcoming().pass_name, debugger.stopped) == (
        "flatten",
        "a breakpoint on flatten",
    )
    debugger.run()
    assert internals(debugger).scheduler.upcoming().pass_name == "crop-reshape"
    assert "roi/to_nchw" in debugger.stopped
    debugger.run()
    assert debugger.stopped == "round 2 changed nothing"


def test_a_pass_that_is_switched_on_late_runs_in_the_next_round():
    debugger = load(TOUR, skip=["flatten", "fold-reshape-target"])
    debugger.run()
    debugger.pipeline = debugger.pipeline.switched("flatten", True)
    assert [(step.pass_name, step.cursor.round) for step in debugger.run()] == [("flatten", 2)]


def swap(old, new):
    return rule(op(old), name=f"to-{new}")(
        lambda m, edit: edit.replace(m.root, new, m.root.input())
    )


@rule(op("Relu"))
def split(m, edit):
    halves = (edit.add("Relu", m.root.input()) for _ in range(2))
    edit.replace(m.root, "Max", *halves)


@pytest.mark.parametrize(
    ("own", "diagnosis"),
    [
        ([swap("Relu", "Abs"), swap("Abs", "Relu")], "to-Abs and to-Relu undo each other"),
        ([swap("Relu", "Relu")], "to-Relu keeps rewriting its own result"),
        ([split], "split would grow the graph for ever"),
    ],
)
def test_rules_that_never_end_are_stopped_and_named(own, diagnosis):
    last = debugger_from_text(RELU, own=own).run(keep_going=True)[-1]
    assert last.status is Status.ERROR
    assert diagnosis in last.reason


def test_a_long_but_finite_run_is_not_stopped():
    @rule(op("Relu", op("Neg", role="neg")))
    def sink(m, edit):
        edit.replace(m.root, "Neg", edit.add("Relu", m.neg.input()))

    chain = " ".join(f"v{at + 1} = Relu(v{at})" for at in range(200))
    debugger = debugger_from_text(
        f"g (float x) => (float v200) {{ v0 = Neg(x) {chain} }}", own=[sink]
    )
    assert [step.status for step in debugger.run()] == [Status.APPLIED] * 200


def made_by(debugger, pass_name):
    step = next(step for step in debugger.steps if step.pass_name == pass_name)
    return debugger.steps.index(step), next(n for n in step.delta.added if n.kind is Kind.OP)


def test_a_breakpoint_follows_a_node_that_is_made_anew():
    debugger = load(TOUR)
    debugger.run()
    _, made = made_by(debugger, "interpolate-transpose")
    debugger.breakpoints.nodes.add(made.id)
    debugger.reset()
    debugger.apply(debugger.matches("squeeze")[0])  # this drops every undone step
    debugger.run()
    assert debugger.stopped == f"a breakpoint on {made.label}, which interpolate-transpose makes"
    debugger.step()
    assert debugger.breakpoints.nodes == {debugger.node(made.label).id} != {made.id}


def test_a_trace_stops_before_the_step_that_makes_a_node(tmp_path):
    debugger = load(TOUR)
    debugger.run()
    debugger.save_trace(tmp_path / "t.passlens")
    debugger = load(tmp_path / "t.passlens")
    at, made = made_by(debugger, "interpolate-transpose")
    debugger.breakpoints.nodes.add(made.id)
    debugger.reset()
    assert len(debugger.run()) == at


def test_a_loop_on_run_gets_past_a_breakpoint_on_its_first_step():
    debugger = load(TOUR)
    debugger.breakpoints.passes |= {each.name for each in debugger.pipeline.passes}
    while debugger.run():
        pass
    assert len(debugger.steps) == len(load(TOUR).run())


def test_break_first_stops_once_for_each_breakpoint_and_again_after_a_rewind():
    chain = " ".join(f"v{at + 1} = Relu(v{at})" for at in range(4))
    debugger = debugger_from_text(
        f"g (float v0) => (float v4) {{ {chain} }}", own=[swap("Relu", "Abs")]
    )
    debugger.step()
    debugger.breakpoints.passes.add("to-Abs")
    assert debugger.run(break_first=True) == []
    debugger.breakpoints.nodes.add(debugger.node("v2").id)
    assert debugger.run(break_first=True) == []
    assert "v2" in debugger.stopped
    debugger.step()
    assert len(debugger.run(break_first=True)) == 2
    debugger.jump(1)
    assert debugger.run(break_first=True) == []


def test_a_graph_pass_is_redone_from_one_plan():
    walks = []

    @graph_pass()
    def twice(graph):
        walks.append(None)
        for node in graph.walk("Relu"):
            with graph.edit(node) as edit:
                edit.replace(node, "Abs", node.input())

    chain = " ".join(f"v{at + 1} = Relu(v{at})" for at in range(20))
    debugger = debugger_from_text(f"g (float v0) => (float v20) {{ {chain} }}", own=[twice])
    steps = debugger.run()
    debugger.set_layout("NHWC")  # the plan is forgotten, and the next one has other ids
    debugger.reset()
    walks.clear()
    assert list(map(id, debugger.run())) == list(map(id, steps))
    assert len(steps) == 20
    assert len(walks) <= 2


def test_a_step_that_takes_a_skipped_node_says_so_and_a_trace_keeps_that(tmp_path):
    debugger = debugger_from_text(RELU, own=[swap("Relu", "Abs"), swap("Relu", "Neg")])
    debugger.skip(debugger.matches("to-Abs")[0])
    (step,) = debugger.run()
    assert step.warning == "to-Neg removed a, where you skipped to-Abs in step 1"
    assert step.warning in str(step)
    assert debugger.report()["steps"][0]["warning"] == step.warning
    debugger.save_trace(tmp_path / "t.passlens")
    assert load(tmp_path / "t.passlens").steps[1].warning == step.warning
    debugger.undo()
    assert debugger.apply(debugger.matches("to-Abs")[0]).warning == ""


def test_a_step_stands_for_its_number(tmp_path):
    debugger = debugger_from_text(RELU, own=[swap("Relu", "Abs"), swap("Tanh", "Sin")])
    first, second = debugger.run()
    assert debugger.check(second) == debugger.check(2) != debugger.check(first)
    assert debugger.reproduce(first, tmp_path / "case")
    assert debugger.changes_between(first, second) == debugger.changes_between(1, 2)
    debugger.note(second, "later")
    assert debugger.notes == {2: "later"}
    export(debugger, tmp_path / "step.svg", step=second)
    assert "to-Sin" in (tmp_path / "step.svg").read_text()
    debugger.jump(first)
    assert debugger.steps == [first]
    debugger.set_layout("NHWC")
    with pytest.raises(UsageError, match="that step of to-Sin is not in the history"):
        debugger.check(second)
