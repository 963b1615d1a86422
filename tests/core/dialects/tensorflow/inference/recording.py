"""TensorFlow's own results for the examples.

After changing the examples, record them again with a Python that has TensorFlow:

    python -m tests.core.dialects.tensorflow.inference.recording
"""

import io
import lzma
from pathlib import Path

import numpy as np

from tests.core.dialects.tensorflow.inference.examples import examples

RECORDING = Path(__file__).with_name("recording.xz")
SEEDS_AND_BATCHES = ((0, 1), (1, 3))


def recorded():
    """Each example, with the outputs that TensorFlow gave."""
    stream = io.BytesIO(lzma.decompress(RECORDING.read_bytes()))
    for example in _all_examples(SEEDS_AND_BATCHES):
        op, count = np.load(stream).tolist()
        assert op == example.op, "the examples have changed since they were recorded"
        arrays = [np.load(stream) for _ in range(int(count))]
        yield example, [x.astype(object) if x.dtype.kind == "S" else x for x in arrays]


def record():
    stream = io.BytesIO()
    for example in _all_examples(SEEDS_AND_BATCHES):
        outputs = _run_in_tensorflow(example)
        np.save(stream, [example.op, str(len(outputs))])
        for output in outputs:
            np.save(stream, output.astype(bytes) if output.dtype == object else output)
    RECORDING.write_bytes(lzma.compress(stream.getvalue()))


def _all_examples(runs):
    return [example for seed, batch in runs for example in examples(seed, batch)]


def _run_in_tensorflow(example):
    import tensorflow as tf
    from tensorflow.python.framework import op_def_library, op_def_registry

    with tf.Graph().as_default():
        tensors = [tf.constant(array) for array in example.inputs]
        definition = op_def_registry.get(example.op)
        arguments = definition.input_arg
        implied = {name for a in arguments for name in (a.type_attr, a.number_attr)}
        # None asks for an attribute's default.
        given = {a.name: None for a in definition.attr if a.HasField("default_value")}
        given = {name: None for name in given if name not in implied} | example.attrs
        if example.op.startswith("_Fused"):
            return _run_fused(example, tensors, arguments, given)
        for at, argument in enumerate(arguments):
            is_list = argument.number_attr or argument.type_list_attr
            span = tensors[at : len(tensors) - (len(arguments) - at - 1)]
            given[argument.name] = span if is_list else tensors[at]
            if is_list:
                tensors = [*tensors[:at], span, *tensors[at + len(span) :]]
        op_def_library.apply_op(example.op, name="example", **given)
        outputs = tf.compat.v1.get_default_graph().get_operation_by_name("example").outputs
        return _fetched(outputs)


def _run_fused(example, tensors, arguments, attrs):
    """Its last inputs are lists, of which only the first may hold anything."""
    import tensorflow as tf
    from tensorflow.python.framework import op_def_library

    single = [a.name for a in arguments if not (a.number_attr or a.type_list_attr)]
    given = {a.name: [] for a in arguments} | dict(zip(single, tensors, strict=False))
    given[arguments[len(single)].name] = rest = tensors[len(single) :]
    if example.op == "_FusedConv2D":
        given["num_args"] = len(rest)
    op_def_library.apply_op(example.op, name="example", **given, **attrs)
    return _fetched(tf.compat.v1.get_default_graph().get_operation_by_name("example").outputs[:3])


def _fetched(outputs):
    import tensorflow as tf

    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.compat.v1.Session(config=config) as session:
        return [np.asarray(output) for output in session.run(outputs)]


if __name__ == "__main__":
    record()
