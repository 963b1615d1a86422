"""Writes small models into a folder, each with its inputs and what OpenVINO makes of them.

It runs in an interpreter that has OpenVINO and no passlens.
"""

import sys
from pathlib import Path

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from openvino.op import if_op, tensor_iterator

RANDOM = np.random.default_rng(0)
SHAPE = 2, 4, 5, 6
EXACT = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}


def ints(values):
    return ops.constant(np.array(values, np.int64))


def floats(*shape, low=-1.0):
    return ops.constant(RANDOM.uniform(low, 1, shape).astype(np.float32))


def indexing(x):
    yield ops.gather(x, ints([[1, -1], [0, 2]]), ints(2))
    yield ops.gather(x, ints([[1, 3, 0], [0, 2, 2]]), ints(-1), 1)
    yield ops.gather(x, ints(1), ints([1]))
    yield ops.gather_elements(x, ints(RANDOM.integers(0, 5, (2, 4, 3, 6))), 2)
    yield ops.slice(x, ints([-1, 1]), ints([-99, 99]), ints([-2, 3]), ints([2, 3]))
    yield ops.slice(x, ints([1, 0]), ints([2, -1]), ints([1, 1]))
    bounds = ints([1, 0, 3, 0]), ints([2, 0, 0, 4]), ints([1, 1, -1, 2])
    yield ops.strided_slice(x, *bounds, [0, 0, 0, 1], [0, 0, 1, 0], [0, 1, 0, 0], [0] * 4, [0] * 4)
    yield ops.strided_slice(x, *bounds, [0, 1, 0, 0], [0, 1, 1, 0], [0] * 4, [1, 0, 0, 0], [0] * 4)
    yield ops.strided_slice(x, *bounds, [0] * 4, [0] * 4, [0] * 4, [0] * 4, [0, 1, 0, 0])
    yield ops.broadcast(x, ints([3, *SHAPE]))
    yield ops.broadcast(x, ints([3, 1, 1, 1, 6]), broadcast_spec="BIDIRECTIONAL")
    yield ops.broadcast(x, ints([2, 3, 4, 5, 6]), ints([0, 2, 3, 4]), "EXPLICIT")
    yield ops.split(x, ints(-1), 3)
    yield ops.variadic_split(x, ints(2), ints([1, -1, 2]))
    yield ops.tile(x, ints([2, 1]))
    yield ops.pad(x, ints([0, 1, -1, 2]), ints([0, 0, 2, -2]), "constant", np.float32(3))
    for mode in ("edge", "reflect", "symmetric"):
        yield ops.pad(x, ints([0, 1, 0, 2]), ints([0, 0, 2, 1]), mode)
    yield ops.scatter_update(x, ints([3, 0]), floats(2, 2, 5, 6), ints(1))
    yield ops.reverse_sequence(x, ints([1, 5, 3, 2]), 1, 2)
    yield x + ops.range(ints(13), ints(1), ints(-2), ov.Type.f32)


def layers(x):
    for padding in ("explicit", "same_upper", "same_lower", "valid"):
        yield ops.max_pool(x, [2, 1], [1, 1], [1, 0], [0, 1], [2, 3], auto_pad=padding)
        for excludes in (False, True):
            yield ops.avg_pool(x, [2, 1], [1, 0], [0, 1], [2, 3], excludes, auto_pad=padding)
    yield ops.max_pool(x, [1, 1], [2, 1], [0, 0], [0, 0], [2, 2], axis=2)
    for mode in ("inside_sqrt", "outside_sqrt"):
        yield ops.mvn(x, ints([-1, 2]), True, 0.1, mode)
    yield ops.batch_norm_inference(x, floats(4), floats(4), floats(4), floats(4, low=0), 0.1)
    yield ops.hard_sigmoid(x, np.float32(0.4), np.float32(0.6))
    yield ops.selu(x, np.float32([1.5]), np.float32([0.7]))
    yield ops.softsign(x)
    spread, kernel = ops.convolution_backprop_data, floats(4, 3, 2, 3)
    yield spread(x, kernel, [2, 1], None, [1, 0], [0, 2], [1, 2], output_padding=[1, 0])
    for padding in ("same_upper", "same_lower"):
        yield spread(x, kernel, [2, 2], ints([9, 12]), auto_pad=padding)
    yield spread(x, kernel, [2, 2], ints([10, 13]), auto_pad="valid")
    yield ops.group_convolution_backprop_data(x, floats(2, 2, 3, 2, 3), [2, 1])
    blocks, none = ints([1, 1, 2, 3]), ints([0] * 4)
    batches = ops.space_to_batch(x, blocks, ints([0, 0, 1, 2]), ints([0, 0, 0, 1]))
    yield batches
    yield ops.batch_to_space(batches, blocks, none, ints([0, 0, 1, 2]))
    yield ops.log_softmax(x, -2)
    yield ops.einsum([x, floats(6, 4)], "aBcd,dB->ca")
    yield ops.reduce_l1(x, ints([1]))
    yield ops.reduce_l2(x, ints([0, -1]), True)
    signs = ops.greater(x, np.float32(0))
    yield ops.reduce_logical_and(signs, ints([0]))
    yield ops.reduce_logical_or(ops.logical_xor(signs, ops.less(x, floats(6))), ints([0]))
    yield ops.fake_quantize(x, *map(np.float32, (-1, 1.5, 0, 4)), 16)
    key, value, attend = floats(*SHAPE), floats(*SHAPE), ops.scaled_dot_product_attention
    yield attend(x, key, value, causal=True)
    yield attend(x, key, value, floats(5, 5), ops.constant(np.float32(0.3)))


def bodies(x):
    for kind in ("Loop", "TensorIterator"):
        part, state = (ops.parameter([2, 4, 1, 6], np.float32) for _ in range(2))
        turn, total = ops.parameter([], np.int64), ops.tanh(part - state)
        if kind == "Loop":
            total = total + ops.convert(turn, np.float32)
            body = ov.Model([total, ops.less(turn, ints(99))], [part, state, turn])
            (loop := ops.loop(ints(5), ops.constant(True))).set_function(body)
            loop.set_special_body_ports([2, 1])
        else:
            (loop := tensor_iterator()).set_function(body := ov.Model([total], [part, state]))
        loop.set_sliced_input(part, x.output(0), -1, -1, 1, 0, 2)
        loop.set_merged_input(state, floats(2, 4, 1, 6).output(0), body.output(0))
        loop.get_iter_value(body.output(0), -1)
        loop.get_concatenated_slices(body.output(0), 0, 1, 1, -1, 2)
        yield loop
    for test in (ops.less, ops.greater):
        branch = if_op(test(ops.reduce_sum(x, ints([0, 1, 2, 3])), np.float32(0)).output(0))
        a, b = (ops.parameter(SHAPE, np.float32) for _ in range(2))
        branch.set_then_body(then := ov.Model([ops.sin(a)], [a]))
        branch.set_else_body(other := ov.Model([ops.cos(b)], [b]))
        branch.set_input(x.output(0), a, b)
        branch.set_output(then.get_result(), other.get_result())
        yield branch


def main(folder):
    core, x = ov.Core(), ops.parameter(SHAPE, np.float32, name="x")
    given = RANDOM.normal(size=SHAPE).astype(np.float32)
    for at, node in enumerate([*indexing(x), *layers(x), *bodies(x)]):
        model, path = ov.Model(node.outputs(), [x]), folder / f"{at}-{node.get_type_name()}.xml"
        ov.serialize(model, path)
        results = core.compile_model(model, "CPU", EXACT)(given).to_tuple()
        np.savez(path.with_suffix(".npz"), given, *results)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
