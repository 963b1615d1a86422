import os
import subprocess

import onnx
import pytest

import passlens
from passlens.core.debugger import internals
from passlens.core.debugger.snapshots import snapshot_files
from passlens.core.diff import same_graph
from passlens.core.formats import read_model
from tests.onnx_models import model_from_text

BODIES = {
    "start": "a = Identity(x) b = Relu(a) c = Relu(b) d = Sin(c) y = Neg(d)",
    "no identity": "b = Relu(x) c = Relu(b) d = Sin(c) y = Neg(d)",
    "nothing": "p = Relu(x) q = Relu(p) r = Sin(q) y = Neg(r)",
    "one/relu": "c = Relu(x) d = Sin(c) y = Neg(d)",
    "wrong": "c = Relu(x) d = Cos(c) y = Neg(d)",
}
DUMPING = """
import numpy as np, openvino as ov, openvino.opset13 as op
from openvino._offline_transformations import apply_moc_transformations
rng = np.random.default_rng(0)
weights = lambda *shape: op.constant(rng.random(shape, np.float32) + 0.5)
x = op.parameter([1, 3, 8, 8], np.float32, name="x")
y = op.convolution(x, weights(4, 3, 3, 3), [1, 1], [0, 0], [0, 0], [1, 1])
y = op.batch_norm_inference(y, weights(4), weights(4), weights(4), weights(4), 1e-3)
apply_moc_transformations(ov.Model([op.multiply(y, op.sigmoid(y))], [x]), True)
"""


def model(body):
    return model_from_text(f"g (float[4] x) => (float[4] y) {{ {body} }}")


@pytest.fixture
def folder(tmp_path):
    for name, body in BODIES.items():
        passlens.snapshot(model(body), name, folder=tmp_path / "run")
    return tmp_path / "run"


def test_each_distinct_snapshot_is_a_pass(folder):
    debugger = passlens.load(folder)
    names = ["001-no-identity", "003-one-relu", "004-wrong"]
    assert [each.name for each in debugger.pipeline.passes] == names
    assert [internals(debugger).finders.count(name) for name in names] == [1, 0, 0]
    assert [step.pass_name for step in debugger.run()] == names
    assert same_graph(debugger.graph, read_model(folder / "004-wrong.onnx"))
    assert debugger.bisect().first_bad.pass_name == "004-wrong"
    debugger.close()


@pytest.mark.parametrize("position", [0, 1, 2])
def test_going_back_and_running_again(folder, position):
    debugger = passlens.load(folder)
    names = [step.pass_name for step in debugger.run()]
    debugger.reset()
    debugger.jump(position)
    assert [step.pass_name for step in debugger.run()] == names[position:]


def test_a_snapshot_can_be_left_out(folder):
    debugger = passlens.load(folder, skip=["004-wrong"])
    debugger.run()
    assert same_graph(debugger.graph, read_model(folder / "003-one-relu.onnx"))


def test_many_snapshots_in_natural_order_are_no_runaway(tmp_path):
    for at in range(80):
        onnx.save(model(f"y = Elu <alpha = {at}.0> (x)"), tmp_path / f"pass{at}.onnx")
    (tmp_path / "notes.txt").write_text("no model")
    steps = passlens.load(tmp_path).run()
    assert [step.pass_name for step in steps] == [f"pass{at}" for at in range(1, 80)]


@pytest.mark.parametrize(
    ("name", "message"), [("saved_model.pb", "SavedModel"), ("9.pb", "not of one format")]
)
def test_other_folders(folder, name, message):
    (folder / name).write_bytes(b"")
    with pytest.raises(passlens.PasslensError, match=message):
        passlens.load(folder)


def test_openvinos_own_dumps(tmp_path, runtimes_python):
    settings = {**os.environ, "CI": "true", "OV_ENABLE_SERIALIZE_TRACING": "1"}
    words = [runtimes_python, "-c", DUMPING]
    subprocess.run(words, cwd=tmp_path, env=settings, check=True)
    files, debugger = snapshot_files(tmp_path), passlens.load(tmp_path)
    assert 1 < len(debugger.pipeline.passes) < len(files) / 4
    for each in debugger.pipeline.passes:
        assert debugger.run(each.name)
        assert same_graph(debugger.graph, read_model(tmp_path / f"{each.name}.xml"))
    assert "Swish" in debugger.graph.op_counts()
    assert "BatchNormInference" not in debugger.graph.op_counts()
    assert debugger.bisect().first_bad is None
    debugger.close()
