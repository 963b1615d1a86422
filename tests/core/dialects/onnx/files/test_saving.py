import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from passlens.core.debugger import load
from passlens.core.dialects.onnx.files import weights
from passlens.core.errors import ModelError
from tests.onnx_models import model_from_text

SMALL = """<ir_version: 8, opset_import: ["" : 11, "local" : 1]>
    g (float[N,4,3] x) => (float[N,4,3] y, float[N,4,3] z)
    { a = local.F(x) b = local.F(x) s = Softmax(a) y = Add(s, b) z = Identity(y) }
    <domain: "local", opset_import: ["" : 11]> F (p) => (q) { t = Softmax(p) q = Relu(t) }"""
SAVE = """import sys; from passlens.core.debugger import load
debugger = load(sys.argv[1], passes=["default", "inline-functions"], opset=20)
debugger.run(); debugger.save(sys.argv[2])"""


@pytest.mark.parametrize("name", ["small", "silero"])
def test_bytes_do_not_depend_on_the_hash_seed(name, tmp_path):
    source = Path(os.environ.get("PASSLENS_MODELS", tmp_path), f"{name}.onnx")
    if name == "small":
        onnx.save(model_from_text(SMALL), source := tmp_path / "small.onnx")
    elif not source.exists():
        pytest.skip("needs the real models")
    for seed in "12":
        command = [sys.executable, "-c", SAVE, source, tmp_path / f"{seed}.onnx"]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
    assert (tmp_path / "1.onnx").read_bytes() == (tmp_path / "2.onnx").read_bytes()


@pytest.mark.parametrize("raw", [True, False])
def test_a_large_model_from_memory_gets_external_weights(raw, tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "_INLINE_LIMIT", 3000)
    values = np.arange(1000, dtype="f4")
    model = model_from_text("g (float[1000] x) => (float[1000] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.helper.make_tensor("w", 1, [1000], values, raw))
    debugger = load(model)
    with pytest.raises(ModelError, match="2 GB"):
        debugger.to_onnx()
    debugger.save(tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").stat().st_size < 500
    (saved,) = onnx.load(tmp_path / "m.onnx").graph.initializer
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(saved), values)


def test_a_model_that_grows_too_large_gets_external_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "_INLINE_LIMIT", 1500)
    values = ",".join(map(str, range(300)))
    text = f"""g (double[300] x) => (double[300] y) <float[300] w = {{{values}}}>
        {{ d = Cast<to=11>(w) y = Add(x, d) }}"""
    debugger = load(model_from_text(text))
    assert debugger.save(tmp_path / "before.onnx") == []
    debugger.run()
    assert "after.onnx.data" in debugger.save(tmp_path / "after.onnx")[0]
    (saved,) = onnx.load(tmp_path / "after.onnx").graph.initializer
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(saved), np.arange(300.0))
