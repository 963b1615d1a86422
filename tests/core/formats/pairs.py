"""A model with its weights beside it, in each format that has such files."""

import numpy as np
import onnx

from tests.onnx_models import model_from_text

SIZE = 5000
_PORT = f'precision="FP32"><dim>{SIZE}</dim></port>'
_IR = f"""<net name="g" version="11"><layers>
<layer id="0" name="x" type="Parameter" version="opset1">
<data shape="{SIZE}" element_type="f32"/><output><port id="0" {_PORT}</output></layer>
<layer id="1" name="w" type="Const" version="opset1">
<data shape="{SIZE}" element_type="f32" offset="0" size="{4 * SIZE}"/>
<output><port id="0" {_PORT}</output></layer>
<layer id="2" name="r" type="ReLU" version="opset1">
<input><port id="0" {_PORT}</input><output><port id="1" {_PORT}</output></layer>
<layer id="3" name="y" type="Add" version="opset1">
<input><port id="0" {_PORT}<port id="1" {_PORT}</input><output><port id="2" {_PORT}</output></layer>
<layer id="4" name="out" type="Result" version="opset1"><input><port id="0" {_PORT}</input></layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
<edge from-layer="2" from-port="1" to-layer="3" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="3" to-port="1"/>
<edge from-layer="3" from-port="2" to-layer="4" to-port="0"/>
</edges></net>"""


def write_pair(path, value=1.0):
    """y = Add(r, w), where r = Relu(x) and w is all `value`. Returns the file of weights."""
    weights = path.with_suffix(".bin")
    weights.write_bytes(np.full(SIZE, value, "f4").tobytes())
    if path.suffix == ".xml":
        path.write_text(_IR)
        return weights
    text = f"g (float[{SIZE}] x) => (float[{SIZE}] y) {{ r = Relu(x) y = Add(r, w) }}"
    model = model_from_text(text)
    weight = model.graph.initializer.add(name="w", data_type=onnx.TensorProto.FLOAT, dims=[SIZE])
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=weights.name)
    path.write_bytes(model.SerializeToString())
    return weights
