"""Infers single TensorFlow nodes."""

import numpy as np

from passlens.core.dialects.tensorflow.inference.dispatch import infer
from passlens.core.graph import Dialect, Fact, Layout, ModelInfo, Node
from passlens.core.inference.call import Call

FLOAT, INT32, INT64 = map(np.dtype, (np.float32, np.int32, np.int64))


def node_of(op, attrs):
    return Node(0, op, Dialect.TENSORFLOW, attrs=attrs)


def floats(*shape):
    return Fact.of(FLOAT, shape)


def ints(*items, dtype=INT32):
    """A vector whose elements may be symbols."""
    return Fact.of_elements(dtype, [len(items)], items)


def outputs(op, *inputs, **attrs):
    """Inputs that are not facts become constants."""
    facts = [x if isinstance(x, Fact) else Fact.constant(_array(x)) for x in inputs]
    return infer(
        Call(node_of(op, attrs), facts, ModelInfo(Dialect.TENSORFLOW, Layout.NHWC))
    ).outputs


def output(op, *inputs, **attrs):
    return outputs(op, *inputs, **attrs)[0]


def _array(values):
    return values if isinstance(values, np.ndarray) else np.array(values, np.int32)
