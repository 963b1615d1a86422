import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.numpy_helper import from_array
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16

import passlens
from passlens.core.diff import same_graph
from tests.onnx_models import model_from_text

FEEDS = {"x": np.random.default_rng(0).standard_normal((4, 32), np.float32)}
TEXT = """g (float[4,32] x) => (float[4,32] y) {
    [fc0] m0 = MatMul(x, w0) [act0] a0 = Relu(m0) [fc1] m1 = MatMul(a0, w1) [act1] a1 = Relu(m1)
    [fc2] m2 = MatMul(a1, w2) [skip] y = Add(m2, a0) }"""


class Batches(quantization.CalibrationDataReader):
    def __init__(self):
        self._left = iter([FEEDS])

    def get_next(self):
        return next(self._left, None)


@pytest.fixture
def pair(tmp_path):
    def make(kind):
        model, rng = model_from_text(TEXT), np.random.default_rng(1)
        for at in range(3):
            weight = rng.standard_normal((32, 32), np.float32) / 6
            model.graph.initializer.append(from_array(weight, f"w{at}"))
        before, after = tmp_path / "before.onnx", tmp_path / "after.onnx"
        onnx.save(model, before)
        if kind == "float16":
            onnx.save(convert_float_to_float16(model, keep_io_types=True), after)
        elif kind == "dynamic":
            quantization.quantize_dynamic(before, after)
        else:
            form, codes = quantization.QuantFormat[kind], quantization.QuantType.QUInt8
            quantization.quantize_static(before, after, Batches(), form, activation_type=codes)
        return before, after

    return make


def outputs(model):
    onnx.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, FEEDS)[0]


TITLES = {
    "QDQ": [
        "the input quantised to uint8",
        *["MatMul, Relu quantised to int8"] * 2,
        "MatMul quantised to int8",
        "Add quantised to uint8",
    ],
    "QOperator": [
        *["MatMul, Relu quantised, as QLinearMatMul"] * 2,
        "MatMul quantised, as QLinearMatMul",
        "Add quantised, as QLinearAdd",
    ],
    "dynamic": ["MatMul quantised, as MatMulInteger"] * 3,
    "float16": [*["MatMul, Relu in float16"] * 2, "MatMul, Add in float16"],
}


@pytest.mark.parametrize("kind", TITLES)
def test_each_layer_is_a_step_that_leaves_a_model_that_runs(kind, pair):
    before, after = pair(kind)
    debugger, exact = passlens.load(before, against=after), outputs(onnx.load(before))
    titles = []
    while step := debugger.step():
        titles.append(step.reason)
        np.testing.assert_allclose(outputs(debugger.to_onnx()), exact, atol=0.2)
    assert titles == TITLES[kind]
    assert same_graph(debugger.graph, passlens.load(after).graph)
    while debugger.undo():
        pass
    assert same_graph(debugger.graph, passlens.load(before).graph)


def test_nodes_that_keep_their_name_and_op_are_not_removed(pair):
    found = passlens.diff(*pair("QDQ"))
    assert found.removed == ("act0", "act1")
    assert all("uantizeLinear" in name for name in found.added)
    assert found.changed == ("fc0", "fc1", "fc2")


def test_a_quantised_layer_can_be_taken_alone(pair):
    before, after = pair("QDQ")
    debugger = passlens.load(before, against=after)
    debugger.apply(next(match for match in debugger.matches("diff") if match.names[0] == "fc1"))
    assert debugger.graph.op_counts()["QuantizeLinear"] == 1
    np.testing.assert_allclose(outputs(debugger.to_onnx()), outputs(onnx.load(before)), atol=0.2)
    debugger.run()
    assert same_graph(debugger.graph, passlens.load(after).graph)


@pytest.mark.parametrize("kind", ["float16", "QOperator"])
def test_a_series_of_layers_may_stop_half_way(kind, pair):
    before, after = pair(kind)
    debugger = passlens.load(before, against=after)
    debugger.step()
    debugger.skip(debugger.matches("diff")[0])
    assert debugger.run() == []
    np.testing.assert_allclose(outputs(debugger.to_onnx()), outputs(onnx.load(before)), atol=0.2)
