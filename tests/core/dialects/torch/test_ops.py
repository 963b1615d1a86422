import pytest

from passlens import Status
from tests.core.dialects.torch.calls import calls, debugger_of
from tests.core.dialects.torch.traps import CASES, X


@pytest.mark.parametrize("case", CASES)
def test_the_shared_passes_remove_all_that_is_harmless_and_nothing_else(case):
    debugger = debugger_of(CASES[case])
    staying = [name for name in calls(debugger.graph) if not name.startswith("gone")]
    assert all(step.status is not Status.ERROR for step in debugger.run())
    assert calls(debugger.graph) == staying
    assert bool(debugger.steps) == ("gone" in CASES[case])


def test_an_unknown_op_is_taken_to_write():
    debugger = debugger_of(X + "a = aten.clone(self=x); w = mylib.fill(x=a); return x")
    debugger.run()
    assert calls(debugger.graph) == ["a", "w"]
    assert "w may write" in debugger.explain("remove-identity", "a").reason


def test_a_refusal_lapses_when_the_write_goes():
    debugger = debugger_of(CASES["copy that is written"])
    assert not debugger.matches("remove-identity")
    debugger.edit.bypass("b")
    assert len(debugger.matches("remove-identity")) == 1
