"""Runs one optimiser on one file: `optimiser_worker.py NAME IN OUT`. It imports no passlens."""

import importlib
import os
import sys
from pathlib import Path
from typing import Any


def _optimise(name: str, source: str, target: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    tool = importlib.import_module(name)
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
            model = _fold_constants(model)
    onnx.save(model, target, save_as_external_data=Path(f"{source}.data").exists())


def _fold_constants(proto: Any) -> Any:
    import onnx_ir as ir
    from onnx_ir.passes.common import LiftConstantsToInitializersPass
    from onnxscript.optimizer import fold_constants

    model = ir.serde.deserialize_model(proto)
    fold_constants(model, onnx_shape_inference=True)
    # The optimiser ends with this. Without it, old opsets get Constants that they do not allow.
    LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)(model)
    return ir.serde.serialize_model(model)


if __name__ == "__main__":
    _optimise(*sys.argv[1:])
