import pytest

from passlens.core.graph import Layout
from tests.onnx_models import assert_same_outputs, debugger_from_text
from tests.sketch import Sketch, constant, error, ir_sketch, refusal


def squeezed(shape, axes, layout=Layout.NHWC):
    g = Sketch(layout=layout)
    return g.debugger(g.op("Squeeze", g.input("x", shape), squeeze_dims=axes, name="head"))


@pytest.mark.parametrize(
    ("shape", "axes", "layout"),
    [
        ([None, 1, 1, 5], (1, 2), Layout.NHWC),
        ([None, None, 1, 5], (-2, 1, 2), Layout.NHWC),
        ([None, 5, 1, 1, 1], (2, 3, 4), Layout.NCHW),
    ],
)
def test_a_spatial_squeeze_becomes_a_reshape(shape, axes, layout):
    debugger = squeezed(shape, axes, layout)
    debugger.run("squeeze")
    assert debugger.graph.op_counts() == {"Reshape": 1}
    assert constant(debugger, "head", 1) == [0, -1]
    assert debugger.node("head").attrs == {"special_zero": True}


@pytest.mark.parametrize(
    ("shape", "axes", "reason"),
    [
        ([1, 1, 1, 5], (0, 1), "axes [0,1] of [1,1,1,5], but the spatial axes in NHWC are [1,2]"),
        ([1, 1, 1, 5], (), "squeezes axes [0,1,2]"),
        ([None, 1, 1, 5], (), "the rank depends on"),
        ([2, 1, 1], (1, 2), "has rank 3"),
        ([0, 1, 1, 5], (1, 2), "the batch is empty"),
        (None, (1, 2), "shape is unknown"),
    ],
)
def test_other_squeezes_are_refused(shape, axes, reason):
    assert reason in refusal(squeezed(shape, axes), "squeeze")


@pytest.mark.parametrize("pass_name", ["infer", "squeeze"])
def test_an_axis_that_is_not_one_is_an_error(pass_name):
    message = error(squeezed([2, 1, 3, 5], (1, 2)), pass_name)
    assert message == "head: cannot squeeze axis 2 of [2,1,3,5]: its size is 3, not 1"


def test_ir_gets_a_reshape_that_copies_the_batch():
    g = ir_sketch()
    x = g.input("x", [None, 5, 1, 1])
    debugger = g.debugger(g.op("Squeeze", x, [2, 3], version="opset1", name="head"))
    debugger.run("squeeze")
    head = debugger.node("head")
    assert (head.op, head.version, head.attrs) == ("Reshape", "opset1", {"special_zero": True})


def onnx_squeeze(call, opset=18, batch="N", inputs=""):
    return debugger_from_text(
        f"""g (float[{batch},5,1,1] x {inputs}) => (float[?,?] y, float[?,?] z)
        <int64[2] axes = {{2, -1}}> {{ y = {call} z = Relu(y) }}""",
        opset=opset,
    )


@pytest.mark.parametrize(
    ("call", "opset", "batch"),
    [("Squeeze(x, axes)", 18, "N"), ("Squeeze<axes=[3,2]>(x)", 11, "N"), ("Squeeze(x)", 13, 2)],
)
def test_onnx_axes_as_input_attribute_or_absent(call, opset, batch):
    debugger = onnx_squeeze(call, opset, batch)
    debugger.run("squeeze")
    assert debugger.graph.op_counts() == {"Reshape": 1, "Relu": 1}
    assert_same_outputs(debugger, dims={"N": 3})


def test_onnx_before_opset_5_takes_the_target_as_an_attribute():
    debugger = onnx_squeeze("Squeeze<axes=[2,3]>(x)", opset=4)
    debugger.run("squeeze")
    assert debugger.node("y").attrs == {"shape": (0, -1)}


@pytest.mark.parametrize(
    ("call", "reason"), [("Squeeze(x)", "the rank depends on"), ("Squeeze(x, fed)", "not constant")]
)
def test_onnx_refusals(call, reason):
    assert reason in refusal(onnx_squeeze(call, inputs=", int64[2] fed"), "squeeze")
