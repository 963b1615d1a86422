"""Runs one optimiser on one file: `optimiser_worker.py NAME IN OUT`. It imports no passlens."""

import importlib
import os
import sys
from pathlib import Path


def _optimise(name: str, source: str, target: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    tool = importlib.import_module(name)
    if name == "onnxruntime":
        options = tool.SessionOptions()
        # The higher levels write operations that suit only this machine.
        options.graph_optimization_level = tool.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = target
        tool.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        return
    import onnx

    model = onnx.load(source)
    match name:
        case "onnxslim":
            model = tool.slim(model)
        case "onnxsim":
            model = tool.simplify(model)[0]
        case "onnxoptimizer":
            model = tool.optimize(model)
        case "onnxscript":
            importlib.import_module("onnxscript.optimizer").fold_constants(
                model, onnx_shape_inference=True
            )
    onnx.save(model, target, save_as_external_data=Path(f"{source}.data").exists())


if __name__ == "__main__":
    _optimise(*sys.argv[1:])
