"""A cycle comes and goes with the steps that make and break it."""

import pytest

from passlens import load
from passlens.core.debugger import fork
from tests.onnx_models import model_from_text

SOUND = "g (float[2] x) => (float[2] y) { a = Add(x, x)  b = Relu(a)  y = Neg(b) }"
LOOPED = SOUND.replace("Add(x, x)", "Add(x, b)")
FAULT = ["a cycle runs through a, b"]


def faults(debugger):
    return [fault.message for fault in debugger.faults()]


def inferred(debugger):
    return {node.label: str(found.output(0)) for node, found in debugger.inferring()}


def test_a_mended_cycle_is_inferred_and_computed():
    debugger = load(LOOPED)
    assert (faults(debugger), inferred(debugger)["b"]) == (FAULT, "?")
    debugger.edit.reconnect("a", 1, "x")
    assert (faults(debugger), inferred(debugger)["b"]) == ([], "float32[2]")
    assert debugger.tensor("b").shape == (2,)
    debugger.close()


def test_undoing_the_mending_brings_the_fault_back_in_a_fork_too():
    debugger = load(LOOPED)
    debugger.edit.reconnect("a", 1, "x")
    for each in (fork(debugger), debugger):
        assert faults(each) == []
        each.undo()
        assert faults(each) == FAULT
        assert inferred(each)["b"] == "?"


def test_a_diff_may_lead_into_a_cycle():
    debugger = load(SOUND, against=model_from_text(LOOPED))
    assert faults(debugger) == []
    debugger.run()
    assert faults(debugger) == FAULT
    assert inferred(debugger)["b"] == "?"
    debugger.reset()
    assert (faults(debugger), inferred(debugger)["b"]) == ([], "float32[2]")


@pytest.mark.parametrize("ends", [(SOUND, LOOPED), (LOOPED, SOUND)])
def test_the_trace_of_a_diff_through_a_cycle_opens(tmp_path, ends):
    debugger = load(ends[0], against=model_from_text(ends[1]))
    at_start = faults(debugger)
    debugger.run()
    debugger.save_trace(tmp_path / "diff.passlens")
    again = load(tmp_path / "diff.passlens")
    assert (faults(again), inferred(again)) == (faults(debugger), inferred(debugger))
    again.reset()
    assert faults(again) == at_start != faults(debugger)


def test_rules_fire_below_a_cycle():
    debugger = load(LOOPED.replace("y = Neg(b)", "c = Sin(b)  d = Identity(c)  y = Neg(d)"))
    assert [step.status for step in debugger.run(keep_going=True)] == ["applied"]
    assert debugger.graph.op_counts() == {"Add": 1, "Neg": 1, "Relu": 1, "Sin": 1}
    assert faults(debugger) == FAULT
