import pytest

from passlens.core.debugger import load
from passlens.viewer.features.status.state import status_of_step

MODEL = """<ir_version: 8, opset_import: ["" : 18]>
g (float[2] x, float[2] w) => (float[2] y, float[2] z) <float[2] k = {1, 2}> {
    [leaky] a = LeakyRelu<alpha = 0.1>(x)  b = Add(a, k)  y = Mul(b, w)  z = Tanh(a) }"""


@pytest.mark.parametrize(
    ("edit", "arguments", "done", "undone"),
    [
        ("mark_output", ["b"], "+1 output", "−1 output"),
        ("unmark_output", ["z"], "−1 node, −1 output", "+1 node, +1 output"),
        ("add_input", ["n", "float32[2]"], "+1 input", "−1 input"),
        ("fix_input", ["w", [1, 2]], "−1 input", "+1 input"),
        ("set_input_shape", ["x", ["n"]], *["x has another type or shape"] * 2),
        ("set_attribute", ["a", "alpha", 0.5], "alpha changed", "alpha changed"),
        ("rename", ["leaky", "q"], "leaky is now q", "q is now leaky"),
        ("rename_tensor", ["y", "q"], "y is now q", "q is now y"),
        ("reconnect", ["y", 1, "x"], "1 input rewired", "1 input rewired"),
    ],
)
def test_an_edit_by_hand_is_told_as_what_it_does(edit, arguments, done, undone):
    debugger = load(MODEL)
    step = getattr(debugger.edit, edit)(*arguments)
    assert status_of_step(debugger.graph, step).headline == f"Applied {step.pass_name}: {done}"
    debugger.undo()
    told = status_of_step(debugger.graph, step, undone=True)
    assert told.headline == f"Undid {step.pass_name}: {undone}"
