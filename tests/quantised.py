"""Quantised and float16 forms of a model, made by onnxruntime's tools, and faults to plant."""

import tempfile
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnx import numpy_helper


def converted(model, form, feed, **options):
    """`form` is qdq, qop, dynamic, int4 or fp16. `options` are those of the quantiser for qdq."""
    from onnxruntime import quantization as q

    model = deepcopy(model)
    if form == "fp16":
        from onnxruntime.transformers.float16 import convert_float_to_float16

        return convert_float_to_float16(model, keep_io_types=True, max_finite_val=65504)
    if form == "int4":
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantiser = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
        quantiser.process()
        return quantiser.model.model
    batches = iter([feed])
    reader = SimpleNamespace(get_next=lambda: next(batches, None))
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "float.onnx"), Path(folder, "result.onnx")
        onnx.save(model, source)
        if form == "dynamic":
            q.quantize_dynamic(source, result, weight_type=q.QuantType.QUInt8)
        elif form == "qop":
            operators, unsigned = q.QuantFormat.QOperator, q.QuantType.QUInt8
            q.quantize_static(source, result, reader, operators, activation_type=unsigned)
        else:
            q.quantize_static(source, result, reader, q.QuantFormat.QDQ, **options)
        return onnx.load(result)


def preprocessed(model):
    from onnxruntime.quantization import quant_pre_process

    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "float.onnx"), Path(folder, "result.onnx")
        onnx.save(model, source)
        quant_pre_process(source, result, skip_symbolic_shape=True)
        return onnx.load(result)


def changed(model, name, change):
    """A copy in which a constant has gone through `change`."""
    model = deepcopy(model)
    tensors = {each.name: each for each in model.graph.initializer}
    tensors |= {n.output[0]: n.attribute[0].t for n in model.graph.node if n.op_type == "Constant"}
    array = numpy_helper.to_array(tensors[name])
    new = np.asarray(change(array.copy())).astype(array.dtype)
    tensors[name].CopyFrom(numpy_helper.from_array(new, tensors[name].name))
    return model


def node_named(model, name):
    return next(node for node in model.graph.node if node.name == name)


def with_outlier(model, node, times=100):
    def plant(weights):
        weights.flat[weights.size // 3] = times * np.abs(weights).max()
        return weights

    return changed(model, node_named(model, node).input[1], plant)


def with_scaled_weights(model, node, times):
    return changed(model, node_named(model, node).input[1], lambda weights: weights * times)


def with_bad_scale(original, quantised, node, times):
    """Of the node's result where that is quantised statically, and otherwise of its weights."""
    found = node_named(original, node)
    result, weights = found.output[0], found.input[1]
    names = {each.name for each in quantised.graph.initializer}
    name = next(
        n for n in (f"{result}_scale", f"{weights}_scale", f"{weights}_scales") if n in names
    )
    return changed(quantised, name, lambda scale: scale * times)


def with_initializers(model):
    """Quantisers leave some weights alone if they are Constant nodes."""
    model = deepcopy(model)
    for node in [node for node in model.graph.node if node.op_type == "Constant"]:
        model.graph.initializer.append(node.attribute[0].t)
        model.graph.initializer[-1].name = node.output[0]
        model.graph.node.remove(node)
    return model


def nameless(model):
    """Only the inputs keep their names."""
    model = deepcopy(model)
    graph, names = model.graph, {name: name for name in ["", *(i.name for i in model.graph.input)]}

    def renamed(name):
        return names.setdefault(name, f"t{len(names)}")

    for node in graph.node:
        node.name = ""
        node.input[:], node.output[:] = map(renamed, node.input), map(renamed, node.output)
    for each in (*graph.initializer, *graph.output, *graph.value_info):
        each.name = renamed(each.name)
    return model
