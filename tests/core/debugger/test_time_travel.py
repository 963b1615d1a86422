import random

import pytest

from passlens import Status, load, op, rule
from passlens.core.debugger import internals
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
