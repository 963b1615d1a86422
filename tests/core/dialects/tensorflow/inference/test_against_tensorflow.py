"""Kernels and inference, judged by what TensorFlow gave for the examples."""

from collections import defaultdict

import numpy as np
import pytest

from passlens.core.dialects.tensorflow.kernels import KERNELS
from tests.core.dialects.tensorflow.inference.calls import node_of, outputs
from tests.core.dialects.tensorflow.inference.recording import recorded

BY_OP = defaultdict(list)
for example, results in recorded():
    BY_OP[example.op].append((example, results))


def is_left_open(example):
    """Inference claims no exact shape for these."""
    return (
        example.op in ("NonMaxSuppressionV3", "NonMaxSuppressionV5", "SparseFillEmptyRows")
        or "incompatible_shape_error" in example.attrs
        or (example.op == "Reshape" and 0 in example.inputs[1])
    )


def defined(example, results):
    return results[:3] if example.op.startswith("FusedBatchNorm") else results


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        tolerance = 30 * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(actual, expected)


def check_kernel(example, results):
    for array in example.inputs:
        array.flags.writeable = False
    actual = KERNELS[example.op](node_of(example.op, example.attrs), example.inputs)
    for ours, theirs in zip(actual, defined(example, results), strict=True):
        assert_same(ours, theirs)


def check_inference(example, results):
    facts = outputs(example.op, *example.inputs, **example.attrs)
    for fact, result in zip(facts, defined(example, results), strict=True):
        assert fact.dtype == result.dtype
        if not is_left_open(example):
            assert fact.shape == result.shape
            if example.op in KERNELS:
                assert_same(fact.const, result)


@pytest.mark.parametrize("op", sorted(BY_OP.keys() & KERNELS.keys()))
def test_kernel_gives_tensorflows_results(op):
    for example, results in BY_OP[op]:
        check_kernel(example, results)


@pytest.mark.parametrize("op", sorted(BY_OP))
def test_constant_inputs_give_tensorflows_types_shapes_and_values(op):
    for example, results in BY_OP[op]:
        check_inference(example, results)


def test_every_kernel_is_judged_unless_tensorflow_has_retired_the_op():
    assert KERNELS.keys() - BY_OP.keys() == {"BiasAddV1", "TopK"}
