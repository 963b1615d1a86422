import numpy as np
import pytest

from passlens.core.debugger import internals
from tests.sketch import fact, ir_sketch

SCALES = {"shape_calculation_mode": "scales"}


def inferred(op, shape, *inputs, **options):
    g = ir_sketch()
    result = g.op(op, g.input("x", shape), *inputs, **options)
    return internals(g.debugger(result)).facts.of_node(result.node)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "shape"),
    [
        ("Novel", [], {"stated": fact([None, 9])}, "[?,9]"),
        ("Novel", [], {}, "None"),
        ("Transpose", [[0, 2, 3, 1]], {"stated": fact([9, 9, 9, 9])}, "[?,3,4,2]"),
        ("Transpose", [np.array([], np.int64)], {}, "[4,3,2,?]"),
        ("Reshape", [[0, -1]], {"special_zero": "true"}, "[?,24]"),
        ("Reshape", [[0, 5]], {"special_zero": "false"}, "[0,5]"),
        ("Interpolate", [[5, 7]], {"version": "opset1", "axes": "2, 3"}, "[?,2,5,7]"),
        (
            "Interpolate",
            [[9, 9], [2.0, 0.5], [2, 3]],
            {"version": "opset4", "pads_end": "0, 1, 1", **SCALES},
            "[?,3,8,2]",
        ),
        ("Interpolate", [[1, 1, 1 / 3, 2]], {"version": "opset11", **SCALES}, "[?,2,1,8]"),
        ("Squeeze", [[1]], {"version": "opset15"}, "[?,2,3,4]"),
        ("Squeeze", [[0]], {"version": "opset15"}, "[2,3,4]"),
        ("Squeeze", [[0]], {"version": "opset15", "allow_axis_skip": "true"}, "None"),
    ],
)
def test_shapes(op, inputs, options, shape):
    assert str(inferred(op, [None, 2, 3, 4], *inputs, **options).output(0).shape) == shape


@pytest.mark.parametrize(
    ("op", "operand", "message"),
    [
        ("Reshape", [4, -1], "cannot reshape [2,3] to [4,-1]"),
        ("Transpose", [0, 0], "is no order"),
        ("Add", np.ones(2, "f4"), "do not broadcast"),
    ],
)
def test_a_node_that_cannot_run_is_an_error(op, operand, message):
    assert message in inferred(op, [2, 3], operand).error


def test_the_batch_stays_one_symbol():
    g = ir_sketch()
    x = g.input("x", [None, 2, 3, 4])
    conv = g.op("Convolution", x, np.ones((5, 2, 1, 1), "f4"), stated=fact([None, 5, 3, 4]))
    y = g.op("Relu", g.op("Add", conv, np.ones((1, 5, 1, 1), "f4")))
    facts = internals(g.debugger(y)).facts
    assert facts(y).shape == (facts(x).shape[0], 5, 3, 4)


def test_a_small_constant_is_converted():
    g = ir_sketch()
    scales = g.op("Convert", np.array([2, 0.5], np.float16), stated=fact([2]))
    found = internals(g.debugger(scales)).facts(scales).const
    assert (found.dtype, found.tolist()) == (np.float32, [2, 0.5])
