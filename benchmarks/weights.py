"""The peak memory of `run` on a model whose external weights are all rewritten."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.measure import MEGABYTE, PASSLENS, measure, print_table

_LAYERS, _WIDTH = 40, 2048
_TARGET = 1.5


def run(models: Path, scratch: Path) -> None:
    source, target = scratch / "heavy.onnx", scratch / "out.onnx"
    size = _write_model(source)
    usage = measure(PASSLENS, "run", source, "-o", target)
    result = onnx.load(target, load_external_data=False).graph
    if any(node.op_type in ("Transpose", "Mul") for node in result.node):
        raise RuntimeError("some weights were not rewritten, so the figure would flatter")
    external = sum(map(onnx.external_data_helper.uses_external_data, result.initializer))
    figures = f"{usage.peak_bytes / MEGABYTE:,.0f} MB", f"{size / MEGABYTE:,.0f} MB"
    print_table(
        ["Peak memory of `run`", "Weights rewritten", "Ratio", "Target", "Saved as external"],
        [[*figures, f"{usage.peak_bytes / size:.2f}", _TARGET, f"{external} of {_LAYERS}"]],
    )


def _write_model(path: Path) -> int:
    """Each weight is transposed and then scaled. Returns the bytes of all of them."""
    random, last = np.random.default_rng(0), "x"
    nodes, weights = [], [numpy_helper.from_array(np.array(3, np.float32), "gain")]
    with path.with_suffix(".data").open("wb") as stream:
        for at in range(_LAYERS):
            values = random.random((_WIDTH, _WIDTH), np.float32) / _WIDTH
            weight = numpy_helper.from_array(values, f"w{at}")
            onnx.external_data_helper.set_external_data(
                weight, f"{path.stem}.data", stream.tell(), values.nbytes
            )
            stream.write(weight.raw_data)
            weight.ClearField("raw_data")
            weights.append(onnx.TensorProto.FromString(weight.SerializeToString()))
            nodes += [
                helper.make_node("Transpose", [f"w{at}"], [f"turned{at}"]),
                helper.make_node("MatMul", [last, f"turned{at}"], [f"product{at}"]),
                helper.make_node("Mul", [f"product{at}", "gain"], [f"scaled{at}"]),
                helper.make_node("Tanh", [f"scaled{at}"], [last := f"layer{at}"]),
            ]
        size = stream.tell()
    x, y = (helper.make_tensor_value_info(name, 1, [1, 3, _WIDTH]) for name in ("x", last))
    graph = helper.make_graph(nodes, "heavy", [x], [y], weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
    return size


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run(Path(), Path(folder))
