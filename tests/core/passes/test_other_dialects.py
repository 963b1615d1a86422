"""The shared passes on TensorFlow and IR."""

import numpy as np
import pytest

from passlens.core.graph import CONTROL, Edge
from passlens.core.rewrite.outcome import Verdict
from tests.sketch import Sketch, constant, fact, ir_sketch, refusal, source

ZEROS, ONES = np.zeros((1, 3), np.float32), np.ones((1, 3), np.float32)
F32 = np.dtype(np.float32)


def wait(g, first, then):
    g.edges.append(Edge(first.node, CONTROL, then.node, CONTROL))


def assert_removed(g, node, pass_name):
    debugger = g.debugger(g.op("Relu", node, name="reader"))
    assert [step.status for step in debugger.run(pass_name)] == ["applied"]
    assert source(debugger, "reader").name == "x"


@pytest.mark.parametrize(
    ("name", "op", "operands", "attrs"),
    [
        ("identity", "Identity", [], {}),
        ("noop-cast", "Cast", [], {"SrcT": F32, "DstT": F32}),
        ("noop-reshape", "Reshape", [[-1, 3]], {}),
        ("noop-transpose", "Transpose", [[0, 1]], {}),
        ("noop-slice", "Slice", [[0, 0], [-1, 3]], {}),
        ("noop-slice", "StridedSlice", [[0, 0], [2, 3], [1, 1]], {}),
        ("noop-expand", "Tile", [[1, 1]], {}),
        ("noop-expand", "BroadcastTo", [[2, 3]], {}),
        ("noop-pad", "Pad", [[[0, 0], [0, 0]]], {}),
        ("noop-concat", "ConcatV2", [ZEROS[:0], 0], {"N": 2}),
        ("noop-split", "SplitV", [[2], 0], {"num_split": 1}),
        ("noop-arithmetic", "BiasAdd", [ZEROS[0]], {}),
        ("noop-arithmetic", "RealDiv", [ONES], {}),
    ],
)
def test_tensorflow_noops_go(name, op, operands, attrs):
    g = Sketch()
    assert_removed(g, g.op(op, g.input("x", [2, 3]), *operands, **attrs), f"remove-{name}")


@pytest.mark.parametrize(
    ("name", "op", "operands", "attrs"),
    [
        ("identity", "Identity", [], {}),
        ("noop-cast", "Convert", [], {"destination_type": "f32"}),
        ("noop-reshape", "Reshape", [[0, -1]], {"special_zero": "true"}),
        ("noop-transpose", "Transpose", [[0, 1]], {}),
        ("noop-slice", "Slice", [[0], [2**31 - 1], [1]], {}),
        ("noop-expand", "Tile", [[1, 1]], {}),
        ("noop-pad", "Pad", [[0, 0], [0, 0]], {}),
        ("noop-concat", "Concat", [ZEROS[:0]], {"axis": "0"}),
        ("noop-split", "Split", [0], {"num_splits": "1"}),
        ("noop-arithmetic", "Subtract", [ZEROS], {}),
        ("noop-arithmetic", "Multiply", [ONES], {}),
    ],
)
def test_ir_noops_go(name, op, operands, attrs):
    g = ir_sketch()
    node = g.op(op, g.input("x", [None, 3]), *operands, stated=fact([None, 3]), **attrs)
    assert_removed(g, node, f"remove-{name}")


def test_a_split_may_take_its_axis_first():
    g = Sketch()
    assert_removed(g, g.op("Split", 0, g.input("x", [2]), num_split=1), "remove-noop-split")


def test_a_shorter_concat_keeps_its_axis_last():
    g = Sketch()
    x = g.input("x", [2, 3])
    debugger = g.debugger(g.op("ConcatV2", x, ZEROS[:0], x, 0, N=3, name="joined"))
    debugger.run("remove-noop-concat")
    assert (debugger.node("joined").attrs["N"], constant(debugger, "joined", 2)) == (2, 0)


@pytest.mark.parametrize(
    ("before", "because"),
    [
        (lambda g, x: g.op("VariableV2"), "may be a variable"),
        (lambda g, x: g.op("Reshape", g.op("VariableV2"), [2]), "may be a variable"),
    ],
)
def test_an_identity_that_has_a_job_stays(before, because):
    g = Sketch()
    same = g.op("Identity", before(g, g.input("x", [2])))
    assert because in refusal(g.debugger(g.op("Relu", same)), "remove-identity")


def test_an_identity_that_marks_a_branch_stays_only_for_those_who_wait():
    g = Sketch()
    switch = g.op("Switch", g.input("x", [2]), g.input("p", [], "bool"), outputs=2, name="switch")
    pivot, inner = g.op("Identity", switch, name="pivot"), g.constant(ONES[0, :2])
    wait(g, pivot, inner)
    debugger = g.debugger(g.op("Sub", pivot, inner, name="reader"))
    debugger.run()
    assert source(debugger, "reader").name == "switch"
    assert debugger.graph.control_inputs(inner.node) == [pivot.node]


def test_an_identity_that_waits_or_names_an_output_stays():
    g = Sketch()
    same = g.op("Identity", g.input("x", [2]))
    wait(g, g.op("NoOp", outputs=0), same)
    assert "control edge" in refusal(g.debugger(g.op("Relu", same)), "remove-identity")
    g = Sketch()
    same = g.op("Identity", g.op("Relu", g.input("x", [2])))
    assert "is an output" in refusal(g.debugger(same), "remove-identity")


@pytest.mark.parametrize(
    ("sketch", "op", "swapped", "merges"),
    [
        (Sketch, "AddV2", True, True),
        (Sketch, "Add", True, False),
        (Sketch, "Sub", False, True),
        (Sketch, "RandomUniformInt", False, False),
        (Sketch, "Unheard", False, False),
        (ir_sketch, "Multiply", True, True),
        (ir_sketch, "Subtract", True, False),
        (ir_sketch, "RandomUniform", False, False),
        (ir_sketch, "ReadValue", False, False),
    ],
)
def test_only_pure_ops_on_the_same_inputs_merge(sketch, op, swapped, merges):
    g = sketch()
    a, b = g.input("a", [2]), g.input("b", [2])
    both = g.op("Maximum", g.op(op, a, b), g.op(op, *((b, a) if swapped else (a, b))))
    assert bool(g.debugger(both).matches("common-subexpression")) == merges


def test_ir_outputs_do_not_come_to_share_a_tensor():
    g = ir_sketch()
    x = g.input("x", [2])
    debugger = g.debugger(g.op("Exp", x), g.op("Exp", x))
    assert "only one name" in refusal(debugger, "common-subexpression")


def test_a_size_that_ir_only_states_proves_nothing():
    g = ir_sketch()
    product = g.op("Unheard", g.input("x", [2, 3]), stated=fact([2, 3]))
    debugger = g.debugger(g.op("Relu", g.op("Reshape", product, [2, 3], stated=fact([2, 3]))))
    assert not debugger.matches("remove-noop-reshape")


@pytest.mark.parametrize("sketch", [Sketch, ir_sketch])
def test_constants_fold_and_equal_ones_are_shared(sketch):
    g = sketch()
    squares = np.arange(80, dtype=np.float32) ** 2
    root = g.op("Sqrt", squares, stated=fact([80]))
    low = g.op("Maximum", g.input("x", [80]), root, name="low")
    debugger = g.debugger(g.op("Minimum", low, np.sqrt(squares), name="high"))
    debugger.run()
    assert constant(debugger, "low", 1) == list(range(80))
    assert source(debugger, "low", 1) == source(debugger, "high", 1)


def test_compressed_weights_stay_compressed():
    g = ir_sketch()
    wide = g.op("Convert", ONES.astype(np.float16), destination_type="f32", stated=fact([1, 3]))
    assert "decompress" in refusal(g.debugger(g.op("Relu", wide)), "fold-constants")


def test_a_constant_in_a_branch_is_not_folded_out_of_it():
    g = Sketch()
    inner = g.constant(ONES)
    wait(g, g.op("NoOp", outputs=0), inner)
    assert "control edge" in refusal(g.debugger(g.op("Neg", inner)), "fold-constants")


def test_numpy_does_not_fold_what_a_floor_could_tip():
    g = Sketch()
    debugger = g.debugger(g.op("Floor", g.op("Log", ONES * 3)))
    (outcome,) = debugger.outcomes("fold-constants", Verdict.REFUSED)
    assert "last bit" in outcome.reason


def test_a_convert_goes_by_its_attribute_and_not_by_its_port():
    g = ir_sketch()
    narrow = g.op("Convert", g.input("x", [2]), destination_type="f16", stated=fact([2]))
    assert "converts to f16" in refusal(g.debugger(g.op("Relu", narrow)), "remove-noop-cast")
