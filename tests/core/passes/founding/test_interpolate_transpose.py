import numpy as np
import pytest

from passlens.core.debugger import internals
from passlens.core.graph import Layout
from tests.sketch import Sketch, constant, error, ir_sketch, refusal, shape_of, source

RULE = "interpolate-transpose"


def sandwich(g, op, *inputs, back=(0, 3, 1, 2), **attrs):
    first = g.op("Transpose", g.input("x", [None, 2, 3, 4]), [0, 2, 3, 1], name="first")
    resize = g.op(op, first, [5, 7], *inputs, name="resize", **attrs)
    return g.op("Transpose", resize, back, name="back"), resize, first


def tensorflow(layout=Layout.NCHW, outputs=1, **options):
    g = Sketch(layout=layout)
    return g.debugger(*sandwich(g, "ResizeBilinear", **options)[:outputs])


def test_both_transposes_go_after_normalizing():
    debugger = tensorflow()
    debugger.run()
    assert debugger.graph.op_counts() == {"Interpolate": 1}
    assert constant(debugger, "back", 2) == [2, 3]
    assert shape_of(debugger, "out0") == "[?,2,5,7]"


def test_other_readers_still_get_channels_last_data():
    debugger = tensorflow(outputs=3)
    debugger.run()
    assert debugger.graph.op_counts() == {"Interpolate": 1, "Transpose": 2}
    shapes = [shape_of(debugger, f"out{at}") for at in range(3)]
    assert shapes == ["[?,2,5,7]", "[?,5,7,2]", "[?,3,4,2]"]


def test_two_transposes_back_both_go():
    g = Sketch(layout=Layout.NCHW)
    back, resize, _ = sandwich(g, "ResizeBilinear")
    debugger = g.debugger(back, g.op("Transpose", resize, [0, 3, 1, 2]))
    debugger.run()
    assert debugger.graph.op_counts() == {"Interpolate": 1}


def test_another_order_is_no_match():
    debugger = tensorflow(back=(0, 3, 2, 1))
    debugger.run()
    assert debugger.graph.op_counts() == {"Interpolate": 1, "Transpose": 2}


def test_a_channels_last_graph_skips_the_pass():
    assert (
        internals(tensorflow(Layout.NHWC)).finders.obstacle(RULE)
        == "the graph's layout is NHWC, not NCHW"
    )


def test_opset_1_keeps_its_axes_in_an_attribute():
    g = ir_sketch()
    debugger = g.debugger(sandwich(g, "Interpolate", version="opset1", axes="1, 2")[0])
    debugger.run(RULE)
    assert debugger.node("back").attrs == {"axes": (2, 3)}


def test_opset_1_linear_sampling_depends_on_the_axes_unless_corners_align():
    g = ir_sketch()
    attrs = {"axes": "1, 2", "mode": "linear", "align_corners": "false"}
    debugger = g.debugger(sandwich(g, "Interpolate", version="opset1", **attrs)[0])
    assert "without align_corners" in refusal(debugger, RULE)


@pytest.mark.parametrize(("version", "scales"), [("opset4", [np.ones(2, "f4")]), ("opset11", [])])
def test_pads_move_and_shared_axes_stay(version, scales):
    g = ir_sketch()
    axes, pads = g.constant([1, 2]), {"pads_begin": "0, 1, 2, 3", "pads_end": "0, 4"}
    back = sandwich(g, "Interpolate", *scales, axes, version=version, **pads)[0]
    debugger = g.debugger(back, axes)
    debugger.run(RULE)
    assert debugger.node("back").attrs == {"pads_begin": (0, 3, 1, 2), "pads_end": (0, 0, 4, 0)}
    assert constant(debugger, "back", 2 + len(scales)) == [2, 3]
    assert constant(debugger, "out1", 0) == [1, 2]
    assert source(debugger, "back").name == "x"


@pytest.mark.parametrize(
    ("axes", "reason"),
    [
        (lambda g: [[2, 3]], "axes are [2,3], not [1,2]"),
        (lambda g: [], "names no axes"),
        (lambda g: [g.input("axes", [2], "int64")], '"axes" are not a constant'),
    ],
)
def test_other_axes_are_refused(axes, reason):
    g = ir_sketch()
    back = sandwich(g, "Interpolate", *axes(g), version="opset11")[0]
    assert reason in refusal(g.debugger(back), RULE)


def test_an_unknown_opset_is_an_error_that_names_the_node():
    g = ir_sketch()
    debugger = g.debugger(sandwich(g, "Interpolate", [1, 2], version="opset99")[0])
    assert error(debugger, RULE).startswith('resize is an Interpolate of "opset99"')


def test_two_ir_outputs_do_not_become_one_tensor():
    sketch = ir_sketch()
    image = sketch.op("Transpose", sketch.input("x", [1, 3, 4, 4]), [0, 2, 3, 1])
    resize = sketch.op("Interpolate", image, [8, 8], [1, 2], version="opset11", mode="nearest")
    debugger = sketch.debugger(*(sketch.op("Transpose", resize, [0, 3, 1, 2]) for _ in range(2)))
    assert debugger.run("interpolate-transpose")
    assert source(debugger, "out0") != source(debugger, "out1")
