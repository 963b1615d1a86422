import shutil

import numpy as np
import onnx
import pytest

from passlens.core.debugger import load
from passlens.core.errors import UsageError
from passlens.core.trace import saving
from passlens.core.trace.archive import TraceError

WEIGHTS = np.random.default_rng(0).random((128, 128), np.float32)


@pytest.fixture(autouse=True)
def _small_limit(monkeypatch):
    monkeypatch.setattr(saving, "EMBEDDED_UP_TO", 2000)


def write_model(path, *, external=False, weights=WEIGHTS):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 18]> g (float[1,128] x) => (float[1,128] y)'
        "{ a = Identity(x) y = MatMul(a, w) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path, save_as_external_data=external, location="w.weights")
    return path


def traced(folder, **options):
    debugger = load(write_model(folder / "models" / "m.onnx", **options))
    debugger.run()
    notes = debugger.save_trace(folder / "t.passlens")
    assert notes == ["the trace refers to models/m.onnx, and does not open without it"]
    return folder / "t.passlens"


@pytest.mark.parametrize("external", [False, True])
def test_a_large_model_is_referred_to_and_moves_with_the_trace(tmp_path, external):
    (tmp_path / "a").mkdir()
    assert traced(tmp_path / "a", external=external).stat().st_size < WEIGHTS.nbytes / 4
    moved = (tmp_path / "a").rename(tmp_path / "b")
    debugger = load(moved / "t.passlens")
    assert np.array_equal(debugger.node("w").data.array, WEIGHTS)
    assert debugger.save_trace(moved / "models" / "again.passlens")
    assert load(moved / "models" / "again.passlens").graph == debugger.graph
    with pytest.raises(UsageError, match="is the model that is open"):
        debugger.save(moved / "models" / "m.onnx")


def test_a_missing_model_is_named_and_can_be_pointed_at(tmp_path, command):
    trace = traced(tmp_path)
    moved = (tmp_path / "models" / "m.onnx").rename(tmp_path / "renamed.onnx")
    ran = command("passes", trace)
    assert ran.status == 2
    assert "m.onnx, which is missing; say where it is with --trace-model" in ran.err
    assert command("passes", trace, "--trace-model", moved).status == 0


def test_a_changed_model_is_refused(tmp_path):
    trace = traced(tmp_path)
    write_model(tmp_path / "models" / "m.onnx", weights=WEIGHTS + 1)
    with pytest.raises(TraceError, match=r"m\.onnx, which has changed"):
        load(trace)


def test_changed_weights_are_refused(tmp_path):
    trace = traced(tmp_path, external=True)
    (tmp_path / "models" / "w.weights").write_bytes(bytes(WEIGHTS.nbytes))
    with pytest.raises(TraceError, match=r"the weights .*w\.weights, which has changed"):
        load(trace)


def test_a_model_that_has_gone_since_it_was_opened_is_embedded(tmp_path):
    debugger = load(write_model(tmp_path / "models" / "m.onnx", external=True))
    shutil.rmtree(tmp_path / "models")
    assert debugger.save_trace(tmp_path / "t.passlens") == []
    load(tmp_path / "t.passlens").save(tmp_path / "out.onnx")
    assert np.array_equal(load(tmp_path / "out.onnx").node("w").data.array, WEIGHTS)


def test_a_run_that_overwrites_its_model_embeds_it(tmp_path, command):
    model, trace = write_model(tmp_path / "m.onnx"), tmp_path / "t.passlens"
    assert command("run", model, "-o", model, "--overwrite", "--trace", trace).status == 0
    assert load(trace).report()["ops_before"] == {"Identity": 1, "MatMul": 1}


def test_a_trace_never_replaces_the_weights(tmp_path):
    debugger = load(write_model(tmp_path / "m.onnx", external=True))
    with pytest.raises(UsageError, match="holds the model's weights"):
        debugger.save_trace(tmp_path / "w.weights")
