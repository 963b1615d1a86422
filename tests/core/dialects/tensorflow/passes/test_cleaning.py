"""Control edges, IdentityN, CheckNumerics and constant Switches."""

from pathlib import Path

import numpy as np
import pytest

import passlens
from passlens.core.graph import CONTROL, Edge, Value
from tests.core.dialects.tensorflow.files.graphs import node, placeholder
from tests.core.dialects.tensorflow.saved_model.models import call, function
from tests.sketch import Sketch, refusal, source

LOOP = Path(__file__).parents[5] / "docs/pictures/passes/remove-unread-loop.pbtxt"
ONES = np.ones(2, np.float32)


def wait(g, then, *earlier):
    g.edges += [Edge(first.node, CONTROL, then.node, CONTROL) for first in earlier]
    return then


def waits(debugger, name):
    graph = debugger.graph
    return {graph[node].name for node in graph.control_inputs(debugger.node(name).id)}


def branches(g, x, condition, name=""):
    switch = g.op("Switch", x, condition, outputs=2, name=name)
    return switch, Value(switch.node, 1)


def test_the_noop_that_waits_on_every_weight_goes_with_their_identities():
    g = Sketch()
    reads = [g.op("Identity", ONES * scale) for scale in (2, 3)]
    y = g.op("Maximum", g.op("Mul", g.input("x", [2]), reads[0]), reads[1])
    debugger = g.debugger(wait(g, g.op("Relu", y), wait(g, g.op("NoOp", outputs=0), *reads)))
    debugger.run()
    assert debugger.graph.op_counts() == {"Mul": 1, "Maximum": 1, "Relu": 1}


@pytest.mark.parametrize(("inner", "left"), [("Neg", set()), ("Print", {"call"})])
def test_a_call_is_waited_for_only_if_its_function_has_side_effects(tmp_path, inner, left):
    library = function("f", "x:f", "x", node("inner", inner, "x"))
    nodes = placeholder("x", 2), call("call", "f", "f", "x"), node("y", "Relu", "x", "^call")
    (path := tmp_path / "model.pbtxt").write_text(f"{''.join(nodes)} library {{ {library} }}")
    debugger = passlens.load(path, passes=["remove-control-edges"])
    debugger.run()
    assert waits(debugger, "y") == left


def test_a_stop_gradient_goes_unless_it_is_fetched():
    g = Sketch()
    y = g.op("StopGradient", g.op("Relu", g.op("StopGradient", g.input("x", [2]))), name="y")
    debugger = g.debugger(y)
    debugger.run()
    assert debugger.graph.op_counts() == {"Relu": 1, "StopGradient": 1}
    assert "is an output" in refusal(debugger, "remove-stop-gradient")


def test_a_stop_gradient_stays_in_a_function(tmp_path):
    body = node("stop", "StopGradient", "x"), node("neg", "Neg", "stop:output:0")
    library = function("f", "x:f", "neg:y:0", *body)
    nodes = placeholder("x", 2) + call("y", "f", "f", "x")
    (path := tmp_path / "model.pbtxt").write_text(f"{nodes} library {{ {library} }}")
    assert "in a function" in refusal(passlens.load(path), "remove-stop-gradient")


def test_only_the_edges_that_order_a_side_effect_stay():
    g = Sketch()
    x = g.input("x", [2])
    written = g.op("Assign", g.op("VariableV2"), x, name="assign")
    later, pure = g.op("Neg", written, name="later"), g.op("Exp", x)
    noop = wait(g, g.op("NoOp", outputs=0, name="noop"), later, pure, g.op("Assert", x, name="ok"))
    debugger = g.debugger(wait(g, g.op("Relu", x, name="y"), noop))
    debugger.run()
    assert (waits(debugger, "y"), waits(debugger, "noop")) == ({"noop"}, {"later", "ok"})


@pytest.mark.parametrize(("side", "stays"), [(0, False), (1, True), (None, True)])
def test_an_edge_stays_if_it_alone_keeps_a_node_in_its_branch(side, stays):
    g = Sketch()
    x, p = g.input("x", [2]), g.input("p", [], "bool")
    pivot = g.op("Identity", branches(g, p, p)[0], name="pivot")
    data = x if side is None else branches(g, x, g.op("Identity", p))[side]
    debugger = g.debugger(wait(g, g.op("Relu", data, name="y"), pivot))
    debugger.run("remove-control-edges")
    assert waits(debugger, "y") == ({"pivot"} if stays else set())


def test_of_two_edges_into_one_branch_one_stays():
    g = Sketch()
    inside = branches(g, g.input("x", [2]), g.input("p", [], "bool"))[0]
    y = wait(g, g.op("Neg", ONES, name="y"), g.op("Exp", inside), g.op("Tanh", inside))
    debugger = g.debugger(y)
    debugger.run("remove-control-edges")
    assert len(waits(debugger, "y")) == 1


def test_a_relay_hands_its_followers_to_the_node_before():
    g = Sketch()
    x = g.input("x", [2])
    noop = wait(g, g.op("NoOp", outputs=0), g.op("Assert", x, name="ok"))
    debugger = g.debugger(wait(g, g.op("Relu", x, name="y"), noop))
    debugger.run()
    assert waits(debugger, "y") == {"ok"}


def test_check_numerics_goes_for_readers_and_followers_unless_it_is_an_output():
    g = Sketch()
    x = g.input("x", [2])
    check = g.op("CheckNumerics", x)
    debugger = g.debugger(g.op("Exp", check), wait(g, g.op("Relu", x), check))
    debugger.run()
    assert debugger.graph.op_counts() == {"Exp": 1, "Relu": 1}
    g = Sketch()
    debugger = g.debugger(g.op("CheckNumerics", g.input("x", [2])))
    assert "is an output" in refusal(debugger, "remove-check-numerics")


def test_identity_n_goes_unless_it_ties_a_result_to_a_branch():
    g = Sketch()
    x = g.input("x", [2])
    both = g.op("IdentityN", g.op("Exp", x, name="exp"), x, ONES, outputs=3)
    debugger = g.debugger(g.op("Relu", both, name="y"))
    debugger.run()
    assert source(debugger, "y").name == "exp"
    g = Sketch()
    x = g.input("x", [2])
    both = g.op("IdentityN", x, branches(g, x, g.input("p", [], "bool"))[1], outputs=2)
    assert "in a branch" in refusal(g.debugger(g.op("Relu", both)), "remove-identity-n")


def cond(g, condition):
    """As TensorFlow 1 builds one: x + 2 if it is false, and x * 3 if it is true."""
    x, copy = g.input("x", [2]), g.op("Identity", condition)
    pivots = [g.op("Identity", side) for side in branches(g, condition, condition)]
    results = [
        g.op(op, branches(g, x, copy)[side], wait(g, g.constant(ONES * (2 + side)), pivots[side]))
        for side, op in enumerate(["AddV2", "Mul"])
    ]
    return g.op("Merge", *results, outputs=2), results


@pytest.mark.parametrize(("taken", "op"), [(False, "AddV2"), (True, "Mul")])
def test_a_constant_switch_goes_in_one_step_with_its_dead_branch_and_merge(taken, op):
    g = Sketch()
    debugger = g.debugger(g.op("Relu", cond(g, g.constant(taken))[0]))
    steps = debugger.run()
    assert [step.pass_name for step in steps].count("remove-constant-switch") == 1
    assert debugger.graph.op_counts() == {op: 1, "Relu": 1}
    assert all(edge.carries_data for n in debugger.graph for edge in debugger.graph.in_edges(n.id))


def test_an_output_in_the_dead_branch_keeps_its_switch():
    g = Sketch()
    merge, results = cond(g, g.constant(False))
    debugger = g.debugger(g.op("Relu", merge, name="y"), results[1])
    debugger.run()
    assert source(debugger, source(debugger, "y")).name == "x"
    assert source(debugger, source(debugger, "out1")).op == "Switch"


def test_a_switch_stays_if_its_condition_is_fed_or_the_choice_is_read():
    g = Sketch()
    debugger = g.debugger(cond(g, g.input("p", [], "bool"))[0])
    debugger.run()
    assert debugger.graph.op_counts()["Merge"] == 1
    g = Sketch()
    merge, _ = cond(g, g.constant(True))
    assert "which input" in refusal(g.debugger(Value(merge.node, 1)), "remove-constant-switch")


def test_a_check_that_marks_a_branch_becomes_an_identity():
    g = Sketch()
    inside = branches(g, g.input("x", [2]), g.input("p", [], "bool"))[1]
    check = g.op("CheckNumerics", inside, name="check")
    debugger = g.debugger(wait(g, g.op("Neg", ONES, name="y"), check))
    debugger.run()
    assert (waits(debugger, "y"), debugger.node("check").op) == ({"check"}, "Identity")


@pytest.mark.parametrize(("output", "variables"), [("y", 1), ("x", 0)])
def test_only_the_loop_variables_that_an_output_needs_stay(output, variables):
    debugger = passlens.load(LOOP, outputs=[output])
    debugger.run()
    counts = debugger.graph.op_counts()
    assert [counts.get(op, 0) for op in ("Enter", "Merge", "Square")] == [variables] * 3
