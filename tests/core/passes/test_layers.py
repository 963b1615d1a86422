"""Fusions, transposes and sizes on TensorFlow and IR, judged by the numeric checks."""

import numpy as np
import pytest

from passlens.core.graph import Value
from tests.sketch import Sketch, constant, fact, ir_sketch, refusal, source

WINDOW = {"strides": (1, 1, 1, 1), "padding": "SAME"}
IR_WINDOW = {"strides": "1,1", "dilations": "1,1", "pads_begin": "1,1", "pads_end": "1,1"}


def numbers(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(0.5, 2, shape).astype(np.float32)


def checked(debugger):
    """The ops that are left, once every step has been checked and has passed."""
    assert debugger.run()
    for number in range(1, len(debugger.steps) + 1):
        assert (check := debugger.check(number)).passed, check
    return debugger.graph.op_counts()


def batch_norm(g, x, channels, **attrs):
    statistics = [numbers(channels, seed=seed) for seed in range(4)]
    return g.op("FusedBatchNormV3", x, *statistics, outputs=6, **{"is_training": False, **attrs})


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize(
    ("op", "kernel", "channels"),
    [
        ("Conv2D", (3, 3, 4, 4), 4),
        ("Conv2D", (1, 1, 2, 6), 6),
        ("DepthwiseConv2dNative", (3, 3, 4, 2), 8),
    ],
)
def test_bias_and_batch_norm_become_one_bias(layout, op, kernel, channels):
    g = Sketch()
    y = g.op(op, g.input("x", [1, 4, 4, 4]), numbers(*kernel), data_format=layout, **WINDOW)
    y = g.op("BiasAdd", y, numbers(channels, seed=9), data_format=layout)
    assert checked(g.debugger(batch_norm(g, y, channels, data_format=layout))) == {
        op: 1,
        "BiasAdd": 1,
    }


def test_a_transposed_convolution_keeps_its_outputs_on_the_other_axis():
    g = Sketch()
    x = g.input("x", [1, 4, 4, 3])
    y = g.op("Conv2DBackpropInput", [1, 4, 4, 3], numbers(2, 2, 3, 3), x, **WINDOW)
    assert checked(g.debugger(g.op("Mul", y, numbers(3)))) == {"Conv2DBackpropInput": 1}


@pytest.mark.parametrize("transposed", [{}, {"transpose_a": True}, {"transpose_b": True}])
def test_scales_and_shifts_on_both_sides_of_a_matmul(transposed):
    g = Sketch()
    factors = numbers(3, 1) if "transpose_a" in transposed else numbers(3)
    y = g.op("MatMul", g.op("Mul", g.input("x", [3, 3]), factors), numbers(3, 3), **transposed)
    y = g.op(
        "Mul", g.op("Sub", g.op("BiasAdd", y, numbers(3, seed=1)), numbers(3, seed=2)), numbers(3)
    )
    assert checked(g.debugger(g.op("AddV2", numbers(3, seed=3), y))) == {"MatMul": 1, "BiasAdd": 1}


@pytest.mark.parametrize(
    ("op", "kernel"), [("Convolution", (4, 4, 3, 3)), ("GroupConvolution", (2, 2, 2, 3, 3))]
)
def test_ir_convolutions_take_scales_and_shifts(op, kernel):
    g, stated = ir_sketch(), fact([1, 4, 4, 4])
    y = g.op("Multiply", g.input("x", [1, 4, 4, 4]), numbers(1, 4, 1, 1), stated=stated)
    y = g.op(op, y, numbers(*kernel), stated=stated, **IR_WINDOW)
    for seed, step in enumerate(["Add", "Divide", "Subtract"], start=1):
        y = g.op(step, y, numbers(1, 4, 1, 1, seed=seed), stated=stated)
    assert checked(g.debugger(y)) == {op: 1, "Add": 1}


def test_an_ir_batch_norm_goes_into_the_convolution():
    g, stated = ir_sketch(), fact([1, 4, 4, 4])
    y = g.op(
        "Convolution", g.input("x", [1, 4, 4, 4]), numbers(4, 4, 3, 3), stated=stated, **IR_WINDOW
    )
    statistics = [numbers(4, seed=seed) for seed in range(4)]
    y = g.op("BatchNormInference", y, *statistics, version="opset5", epsilon="0.1", stated=stated)
    assert checked(g.debugger(y)) == {"Convolution": 1, "Add": 1}


def test_compressed_weights_are_not_stored_in_full_for_a_scale():
    g, stated = ir_sketch(), fact([1, 4])
    half = numbers(4, 4).astype(np.float16)
    weights = g.op("Convert", half, destination_type="f32", stated=fact([4, 4]))
    y = g.op("Multiply", g.op("MatMul", g.input("x", [1, 4]), weights, stated=stated), numbers(4))
    debugger = g.debugger(y)
    debugger.run()
    assert debugger.graph.op_counts()["Multiply"] == 1


@pytest.mark.parametrize(
    ("attrs", "port", "because"),
    [
        ({"is_training": True}, 0, "training mode"),
        ({"data_format": "NCHW"}, 0, "not known to be axis 1"),
        ({}, 1, "is read too"),
    ],
)
def test_a_batch_norm_that_is_no_fixed_scale_of_the_channels_stays(attrs, port, because):
    g = Sketch()
    y = g.op("Conv2D", g.input("x", [1, 4, 4, 4]), numbers(1, 1, 4, 4), **WINDOW)
    norm = batch_norm(g, y, 4, **attrs)
    assert because in refusal(g.debugger(Value(norm.node, port)), "fuse-batch-norm")


def test_a_bias_on_another_axis_is_not_the_layer_s():
    g = Sketch()
    y = g.op("Conv2D", g.input("x", [1, 4, 4, 4]), numbers(1, 1, 4, 4), **WINDOW)
    y = g.op("Mul", g.op("BiasAdd", y, numbers(4), data_format="NCHW"), numbers(4, seed=1))
    assert "last axes" in refusal(g.debugger(y), "fuse-scale")


@pytest.mark.parametrize(("sketch", "times"), [(Sketch, "Mul"), (ir_sketch, "Multiply")])
def test_transposes_merge_and_cancel(sketch, times):
    g = sketch()
    y = g.op("Transpose", g.op("Transpose", g.input("x", [2, 3, 4]), [1, 0, 2]), [0, 2, 1])
    y = g.op("Transpose", g.op(times, g.op("Tanh", y), numbers(4, 2)), [2, 0, 1])
    assert checked(g.debugger(y)) == {"Tanh": 1, times: 1}


def test_keras_s_flatten_gets_a_constant_target_though_flatten_refuses():
    g = Sketch()
    x = g.input("x", [None, 2, 3])
    batch = g.op("StridedSlice", g.op("Shape", x), [0], [1], [1], shrink_axis_mask=1)
    debugger = g.debugger(g.op("Reshape", x, g.op("Pack", batch, 6), name="flat"))
    assert "not -1" in refusal(debugger, "flatten")
    assert checked(debugger) == {"Reshape": 1}
    assert constant(debugger, "flat", 1) == [-1, 6]


def test_a_fixed_size_becomes_a_constant_except_in_a_branch():
    g = Sketch()
    width = g.op("GatherV2", g.op("Shape", g.input("x", [None, 5])), 1, 0)
    debugger = g.debugger(g.op("AddV2", g.input("n", [], "int32"), width, name="y"))
    assert checked(debugger) == {"AddV2": 1}
    assert constant(debugger, "y", 1) == 5
    g = Sketch()
    inside = g.op("Switch", g.input("x", [5]), g.input("p", [], "bool"), outputs=2)
    assert "branch" in refusal(g.debugger(g.op("Shape", inside)), "fold-known-value")


@pytest.mark.parametrize(
    ("sketch", "last", "operand"),
    [(Sketch, "ExpandDims", 1), (ir_sketch, "Transpose", [0, 2, 1, 3])],
)
def test_reshapes_in_a_row_become_one(sketch, last, operand):
    g = sketch()
    y = g.op("Transpose", g.input("x", [None, 1, 6]), [0, 2, 1])
    target = [-1, 2, 3] if last == "ExpandDims" else [-1, 2, 1, 3]
    y = g.op(last, g.op("Reshape", y, target, special_zero="false"), operand)
    debugger = g.debugger(g.op("Tanh", y, name="y"))
    assert checked(debugger) == {"Reshape": 1, "Tanh": 1}
    assert constant(debugger, source(debugger, "y"), 1) == [-1, 1, 2, 3]


def test_a_zero_in_an_ir_target_copies_from_the_tensor_that_it_read():
    g = ir_sketch()
    y = g.op("Reshape", g.input("x", [2, 6]), [4, 3], special_zero="false")
    debugger = g.debugger(g.op("Reshape", y, [0, 1, -1], special_zero="true", name="y"))
    assert checked(debugger) == {"Reshape": 1}
    assert constant(debugger, "y", 1) == [4, 1, 3]


@pytest.mark.parametrize(
    ("sketch", "ops", "left"),
    [
        (Sketch, ["RealDiv", "Mul", "BiasAdd", "AddV2"], {"Mul": 1, "BiasAdd": 1}),
        (ir_sketch, ["Divide", "Divide", "Subtract", "Subtract"], {"Divide": 1, "Subtract": 1}),
    ],
)
def test_constants_in_a_row_merge(sketch, ops, left):
    g = sketch()
    y = g.input("x", [2, 3])
    for seed, op in enumerate(ops):
        y = g.op(op, y, numbers(3, seed=seed))
    assert checked(g.debugger(y)) == left
