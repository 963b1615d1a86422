import numpy as np

from passlens import load

TWO_INPUTS = """<ir_version: 8, opset_import: ["": 13]>
g (float[2] file, float[2] other) => (float[2] y, float[2] z) { y = Relu(file)  z = Neg(other) }"""


def test_an_opset_change_is_checked_after_an_input_has_gone():
    debugger = load(TWO_INPUTS, opset=17, passes=[])
    debugger.tensor("z")
    debugger.edit.keep_up_to("y")
    debugger.run()
    assert debugger.steps[-1].delta.info is not None
    assert debugger.check(len(debugger.steps)).verdict == "exact"
    debugger.close()


def test_a_reproducer_holds_an_input_of_any_name(tmp_path):
    debugger = load(TWO_INPUTS)
    debugger.edit.bypass("y")
    debugger.reproduce(1, tmp_path)
    with np.load(tmp_path / "inputs.npz") as inputs:
        assert {name: inputs[name].shape for name in inputs} == {"file": (2,)}
    debugger.close()
