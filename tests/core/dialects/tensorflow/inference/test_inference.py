"""What is proved about symbolic sizes, and what must stay unknown."""

import numpy as np
import pytest

from passlens.core.dialects.tensorflow.inference.shapes import SHAPE_RULES
from passlens.core.dialects.tensorflow.kernels import KERNELS
from passlens.core.graph import NOTHING_KNOWN, UNKNOWN, Fact, Shape, Tensor
from passlens.core.graph.dims import anonymous, symbol
from passlens.core.inference.call import InferenceError
from tests.core.dialects.tensorflow.inference.calls import (
    FLOAT,
    INT32,
    INT64,
    floats,
    ints,
    output,
    outputs,
)

N, M = symbol("n"), symbol("m")
ANY_INTEGER = anonymous("x", signed=True)
VALID = {"padding": "VALID", "strides": (1, 1, 1, 1)}


def longs(*items):
    return ints(*items, dtype=INT64)


def weights(*shape):
    return Fact.constant(Tensor(FLOAT, shape, lambda: pytest.fail("the weights were loaded")))


def test_flatten_keeps_the_batch_and_resolves_the_rest():
    x = floats(N, 2, 3, M)
    batch = output("StridedSlice", output("Shape", x), [0], [1], [1], shrink_axis_mask=1)
    target = output("Pack", batch, -1)
    assert (batch.shape, target.elements) == ((), (N, -1))
    assert output("Reshape", x, target).shape == (N, 6 * M)


def test_begin_mask_is_ignored_on_a_shrunk_axis():
    taken = output("StridedSlice", ints(N, M), [1], [2], [1], begin_mask=1, shrink_axis_mask=1)
    assert taken.elements == (M,)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "expected"),
    [
        ("StridedSlice", [ints(N, M, 3), [0], [0], [-1]], {"begin_mask": 1}, (3, M)),
        ("Slice", [ints(N, M, 3), [1], [-1]], {}, (M, 3)),
        ("Unpack", [ints(N, M)], {"num": 2}, (N,)),
        ("ConcatV2", [ints(N), [4], Fact.of(INT32, [1]), 0], {}, (N, 4, UNKNOWN)),
        ("ExpandDims", [ints(N), 0], {}, (N,)),
        ("Squeeze", [ints(N)], {}, (N,)),
        ("GatherV2", [ints(N, M, 3), [2, 0], 0], {}, (3, N)),
        ("Cast", [ints(N, ANY_INTEGER)], {"DstT": INT64}, (N, ANY_INTEGER)),
        ("Cast", [longs(N, -1, ANY_INTEGER)], {"DstT": INT32}, (N, -1, UNKNOWN)),
        ("Cast", [ints(N)], {"DstT": np.dtype(np.uint8)}, None),
        ("Prod", [ints(N, M, 3), [0]], {}, (3 * N * M,)),
        ("Size", [floats(N, 4)], {}, (4 * N,)),
        ("Mul", [ints(N, 3), 2], {}, (2 * N, 6)),
        ("Sub", [ints(N + M), ints(M)], {}, (N,)),
        ("FloorDiv", [ints(4 * N + 1), 2], {}, (2 * N,)),
        ("FloorMod", [ints(4 * N + 1), 2], {}, (1,)),
        ("TruncateDiv", [ints(2 * N - 1), 2], {}, None),
        ("Maximum", [ints(N, N), [0, 1]], {}, (N, UNKNOWN)),
    ],
)
def test_symbolic_elements(op, inputs, attrs, expected):
    assert output(op, *inputs, **attrs).elements == expected


def test_a_known_element_of_a_symbolic_shape_is_a_constant():
    assert output("GatherV2", ints(N, 7), 1, 0).const == 7


def test_halving_and_doubling_an_unknown_size_is_not_claimed_to_restore_it():
    (half, _) = output("Reshape", floats(N, 3), [-1, 6]).shape
    assert half != N
    assert output("Reshape", floats(N, 6), [-1, 3]).shape == (2 * N, 3)


def test_a_target_computed_at_run_time_may_be_minus_one():
    assert output("Reshape", floats(N, 6), ints(ANY_INTEGER, M)).shape == (UNKNOWN, M)
    assert output("Reshape", floats(N, 6), ints(ANY_INTEGER, 6)).shape == (N, 6)
    assert output("Slice", floats(N), [0], ints(ANY_INTEGER)).shape == (UNKNOWN,)


def test_a_slice_of_an_unknown_size_may_be_cut_short():
    assert output("StridedSlice", floats(N), [0], [5], [1]).shape.static is None
    assert output("StridedSlice", floats(N), [1], [0], [1], end_mask=1).shape != (N - 1,)
    assert output("StridedSlice", floats(N + 2), [1], [0], [1], end_mask=1).shape == (N + 1,)


def test_convolutions_follow_symbolic_sizes():
    same = {"padding": "SAME", "strides": (1, 1, 2, 1), "data_format": "NCHW"}
    assert output("Conv2D", floats(N, 3, 2 * M, M), floats(3, 3, 3, 8), **same).shape == (
        N,
        8,
        M,
        M,
    )
    assert output("Conv2D", floats(N, M, 5, 3), floats(3, 3, 3, 8), **VALID).shape[1] == M - 2


def test_crop_count_comes_from_the_boxes():
    crop = output("CropAndResize", floats(N, 7, 8, 3), floats(M, 4), NOTHING_KNOWN, [2, 5])
    assert crop == floats(M, 2, 5, 3)


def test_sparse_reshape_resolves_minus_one_without_touching_the_constant():
    target = longs(-1, 3)
    indices, shape = outputs("SparseReshape", Fact.of(INT64, (N, 3)), longs(2, 2, 3), target)
    assert (indices.shape, shape.ints, target.ints) == ((N, 2), (4, 3), (-1, 3))


def test_sparse_reshape_of_an_unknown_shape_knows_only_what_the_target_says():
    unknown = NOTHING_KNOWN, Fact.of(INT64, [2])
    assert outputs("SparseReshape", *unknown, longs(-1, 3))[1].elements == (UNKNOWN, 3)
    assert outputs("SparseReshape", *unknown, longs(4, 3))[1].ints == (4, 3)


def test_large_constants_are_neither_loaded_nor_computed():
    large = weights(1000, 1000)
    assert output("Identity", large).data is large.data
    assert output("Transpose", large, [1, 0]) == floats(1000, 1000)
    assert output("Shape", large).ints == (1000, 1000)
    assert output("Fill", [100_000, 100_000], np.ones((), FLOAT)) == floats(100_000, 100_000)
    assert output("Range", 0, 2**31 - 1, 1) == Fact.of(INT32, [2**31 - 1])


@pytest.mark.parametrize("op", ["Switch", "Enter", "Exit"])
def test_a_value_does_not_pass_into_or_out_of_a_branch_or_loop(op):
    assert set(outputs(op, [1, 2], np.array(True))) == {Fact.of(INT32, [2])}


def test_merge_keeps_only_what_every_input_shares():
    assert output("Merge", floats(N, 2, 3), floats(N, M, 3)).shape == (N, UNKNOWN, 3)
    assert output("Merge", floats(2), floats(2, 2)).shape is None
    assert output("Merge", [1], [1]).data is None


def test_merge_does_not_trust_a_loops_first_iteration():
    assert output("Merge", [1, 2], NOTHING_KNOWN) == Fact(INT32)


def test_a_default_says_nothing_of_what_is_fed():
    assert output("PlaceholderWithDefault", [1], shape=Shape([UNKNOWN])) == Fact.of(
        INT32, [UNKNOWN]
    )


def test_an_unknown_op_has_unknown_outputs_and_its_reader_recovers_the_type():
    assert outputs("Custom", floats(2)) == ()
    assert output("Relu", NOTHING_KNOWN, T=FLOAT) == Fact(FLOAT)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs"),
    [
        ("GatherV2", [[1, 2], [-1], 0], {}),
        ("FloorDiv", [[1], [0]], {}),
        ("Cast", [np.array([np.nan], FLOAT)], {"DstT": INT32}),
        ("RandomUniform", [[1]], {"dtype": FLOAT}),
    ],
)
def test_a_value_that_is_not_defined_stays_unknown(op, inputs, attrs):
    fact = output(op, *inputs, **attrs)
    assert (fact.shape, fact.data) == ((1,), None)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "message"),
    [
        ("Reshape", [floats(2, 3), [4, -1]], {}, r"cannot reshape \[2,3\] to \[4,-1\]"),
        ("Reshape", [floats(N), [-1, -1]], {}, "not a valid target"),
        ("AddV2", [floats(N, 2), floats(3)], {}, "do not broadcast"),
        ("MatMul", [floats(N, 2), floats(3, 4)], {}, "inner sizes differ: 2 and 3"),
        ("ConcatV2", [floats(1, 2), floats(1, 3), 0], {}, "axis 1 differ"),
        ("Conv2D", [floats(1, 4, 4, 3), floats(1, 1, 2, 2)], VALID, "3 channels"),
        ("Conv2D", [floats(1, 1, 4, 2), floats(3, 3, 2, 2)], VALID, "does not fit"),
        ("Transpose", [floats(2, 3), [0, 1, 2]], {}, "must have rank 3"),
        ("Split", [0, floats(5)], {"num_split": 2}, "does not divide"),
        ("Squeeze", [floats(2, 1)], {"squeeze_dims": (0,)}, "not 1"),
    ],
)
def test_a_sure_failure_is_an_error(op, inputs, attrs, message):
    with pytest.raises(InferenceError, match=message):
        outputs(op, *inputs, **attrs)


def test_every_kernel_has_a_shape_rule():
    assert KERNELS.keys() - SHAPE_RULES.keys() == {"Squeeze"}
