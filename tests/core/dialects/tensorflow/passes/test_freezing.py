import numpy as np
import pytest
from tensorboard.compat.proto import graph_pb2, types_pb2

from passlens import PasslensError, load, op, rule
from passlens.core.rewrite.outcome import Verdict
from tests.core.dialects.tensorflow.files.graphs import node
from tests.core.dialects.tensorflow.saved_model import models
from tests.core.dialects.tensorflow.saved_model.models import FUNCTIONS, VALUES, call, function

X = np.float32([[1, 2], [-3, 4]])
PASSES = ["inline-calls", "freeze-variables"]
EXPECTED = {
    "serving_default": X @ VALUES["w"] + VALUES["b"],
    "branches": (X + VALUES["b"]) * (X + VALUES["n"]),
}


@pytest.fixture
def folder(tmp_path):
    return models.write(tmp_path / "exported")


def reasons(debugger, name):
    return [outcome.reason for outcome in debugger.outcomes(name, Verdict.REFUSED)]


def test_calls_and_variables_go_in_checked_steps(folder):
    debugger = load(folder, passes=PASSES)
    steps = debugger.run()
    assert [step.pass_name for step in steps] == [PASSES[0]] * 2 + [PASSES[1]] * 2
    assert [str(debugger.check(at)) for at in range(1, 5)] == ["exact"] * 4
    assert debugger.graph.op_counts() == {"AddV2": 1, "Identity": 1, "MatMul": 1}
    assert not debugger.graph.functions


def test_variables_that_share_a_branch_are_frozen_together(folder):
    debugger = load(folder, signature="branches", passes=PASSES)
    assert [step.pass_name for step in debugger.run()] == PASSES
    assert [str(debugger.check(at)) for at in (1, 2)] == ["exact"] * 2
    assert debugger.node("first").attrs["Tin"] == (np.float32, np.float32)


def test_a_wrong_freeze_is_caught(folder):
    @rule(op("ReadVariableOp"))
    def zeros(m, edit):
        edit.replace_uses(m.root, edit.constant(np.zeros(m.root.output.shape.static, "f")))

    debugger = load(folder, rules=[zeros])
    debugger.step()
    assert debugger.check(1).verdict == "differs"


@pytest.mark.parametrize("signature", EXPECTED)
@pytest.mark.parametrize("passes", [[], PASSES[:1], PASSES[1:], None])
def test_what_is_saved_is_frozen_however_far_the_run_got(folder, tmp_path, signature, passes):
    debugger = load(folder, signature=signature, passes=passes)
    debugger.run()
    notes = debugger.save(out := tmp_path / "out.pb")
    assert any("froze 2 variables" in note for note in notes) == (passes in ([], PASSES[:1]))
    functions = graph_pb2.GraphDef.FromString(out.read_bytes()).library.function
    taken = {argument.type for each in functions for argument in each.signature.input_arg}
    assert types_pb2.DT_RESOURCE not in taken
    again = load(out, feeds={"x": X})
    assert not {"VarHandleOp", "ReadVariableOp"} & again.graph.op_counts().keys()
    np.testing.assert_allclose(again.tensor("y"), EXPECTED[signature])


def test_a_write_is_kept_and_stops_freezing(folder, tmp_path):
    debugger = load(folder, signature="counts")
    debugger.run()
    why = 'the signature writes to the variable "n", at the AssignAddVariableOp bump'
    assert reasons(debugger, "freeze-variables") == [why]
    assert not debugger.check(1).passed
    graph = debugger.graph
    (result,) = graph.inputs(debugger.node("y").id)
    assert graph.levels.reaches(debugger.node("bump").id, result.node)
    with pytest.raises(PasslensError, match=f"cannot save a frozen graph: {why}"):
        debugger.save(tmp_path / "out.pb")


@pytest.mark.parametrize(
    ("inner", "more", "name", "reason"),
    [
        (node("c", "Custom", "n"), "", PASSES[1], 'the handle of "n" meets the Custom c in f'),
        (
            node("c", "VarHandleOp", shared_name='s: "n"'),
            "",
            PASSES[1],
            "the VarHandleOp c in f is",
        ),
        (call("c", "f", "fr", "x", "n"), "", PASSES[0], "f leads to a function that calls itself"),
        (
            node("c", "Identity", "x"),
            'attr { key: "_noinline" value { b: true } }',
            PASSES[0],
            "f is marked _noinline",
        ),
    ],
)
def test_refusals(tmp_path, inner, more, name, reason):
    functions = [*FUNCTIONS, function("f", "x:f n:r", "c:output:0", inner, more=more)]
    (found,) = reasons(load(models.write(tmp_path, {"s": ("f", "n")}, functions)), name)
    assert found.startswith(reason)
