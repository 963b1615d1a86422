from importlib.util import find_spec

import pytest

import passlens
from passlens.core.errors import UsageError
from passlens.viewer.examples import TOUR


@pytest.mark.skipif(find_spec("tensorflow") is not None, reason="TensorFlow is installed")
def test_without_tensorflow_it_says_so():
    with pytest.raises(UsageError, match=r"TensorFlow, which is not installed.*--python"):
        passlens.load(TOUR, passes=["grappler-constfold"])


def test_each_optimiser_is_a_pass_of_its_own(runtimes_python):
    debugger = passlens.load(TOUR, passes=["grappler"], python=runtimes_python)
    before = debugger.graph.op_count
    assert {step.pass_name for step in debugger.run("grappler-constfold")} == {"grappler-constfold"}
    assert debugger.graph.op_count < before
    assert not debugger.run("grappler-loop")
    debugger.run()
    assert {step.status for step in debugger.steps} == {"applied"}
    assert "changed nothing" in debugger.stopped
    assert debugger.check_whole().passed
