"""Work grows in step with the model. It is counted in calls, so the machine's speed is no part."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

import passlens
from tests.core.extremes import SHAPES, WRITERS
from tests.onnx_models import model_from_text


def open_run_save(path, **options):
    debugger = passlens.load(path, outputs=["y"], **options)
    assert debugger.faults() == []
    assert all(step.status == "applied" for step in debugger.run())
    debugger.save(path.with_stem("saved"))
    return debugger


def cost(path, **options):
    """How many calls it takes, and how deep they nest."""
    calls = depth = deepest = 0

    def count(frame, event, argument):
        nonlocal calls, depth, deepest
        if event == "call":
            calls, depth = calls + 1, depth + 1
            deepest = max(deepest, depth)
        elif event == "return":
            depth -= 1

    sys.setprofile(count)
    try:
        open_run_save(path, **options)
    finally:
        sys.setprofile(None)
    return calls, deepest


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_four_times_the_nodes_take_four_times_the_work(shape, suffix, tmp_path):
    path, costs = tmp_path / f"model{suffix}", []
    WRITERS[suffix](SHAPES[shape](3), path)
    open_run_save(path)  # imports are no part of the count
    for size in (50, 200):
        WRITERS[suffix](SHAPES[shape](size), path)
        costs.append(cost(path))
    (few, shallow), (many, deep) = costs
    assert many < 4.2 * few
    assert deep <= shallow + 5
    assert passlens.load(path.with_stem("saved")).faults() == []


@pytest.mark.parametrize("passes", [["default"], ["default", "inline-functions"]])
@pytest.mark.parametrize("shared", [False, True])
def test_ten_times_the_functions_or_calls_take_ten_times_the_work(shared, passes, tmp_path):
    path, costs = tmp_path / "model.onnx", []
    for size in (2, 20, 200):
        names = [f"F{0 if shared else at}" for at in range(size)]
        calls = (f"c{at} = my.{f}(t{at}) t{at + 1} = Identity(c{at})" for at, f in enumerate(names))
        functions = (
            f'<domain: "my", opset_import: ["" : 18]> {f} (a) => (z) {{b = Identity(a) z = Abs(b)}}'
            for f in dict.fromkeys(names)
        )
        text = f"""<ir_version: 8, opset_import: ["" : 18, "my" : 1]>
            g (float[N,4] t0) => (float[N,4] y) {{ {" ".join(calls)} y = Neg(t{size}) }}"""
        onnx.save(model_from_text(text + " ".join(functions)), path)
        costs.append(cost(path, passes=passes)[0])
    assert costs[2] <= 10 * costs[1]


def test_weights_outlast_a_file_that_is_written_over_in_place(tmp_path):
    path, weights = tmp_path / "m.onnx", np.arange(1 << 18, dtype=np.float32)
    model = model_from_text("g (float[N] x) => (float[N] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, path)
    debugger = passlens.load(path)
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    (constant,) = (node for node in debugger.graph if node.data is not None)
    assert np.array_equal(constant.data.array, weights)


def test_the_debugger_imports_no_format_library():
    code = (
        "import sys, passlens.core.debugger.pipeline as p; p.Pipeline.build(); print(*sys.modules)"
    )
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    loaded = set(child.stdout.split())
    assert "passlens.core.dialects.onnx.passes" in loaded
    assert loaded.isdisjoint({"onnx", "onnxruntime", "tensorboard", "google.protobuf"})
