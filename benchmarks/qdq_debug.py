"""onnxruntime's `qdq_loss_debug` as a command: BEFORE AFTER FEEDS. It prints its ratios as JSON."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from onnxruntime.quantization import qdq_loss_debug as debug


def total_ratios(before: Path, after: Path, files: list[Path]) -> dict[str, float]:
    """By the name of the tensor in the original."""
    collected = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, model in enumerate((after, before)):
            augmented = Path(scratch, f"{number}.onnx")
            debug.modify_model_output_intermediate_tensors(model, augmented)
            batches = (dict(np.load(file)) for file in files)
            collected.append(debug.collect_activations(str(augmented), batches))
    errors = debug.compute_activation_error(debug.create_activation_matching(*collected))
    return {name: float(each["xmodel_err"]) for name, each in errors.items()}


if __name__ == "__main__":
    original, quantised, folder = map(Path, sys.argv[1:])
    ratios = total_ratios(original, quantised, sorted(folder.glob("*.npz")))
    debug.compute_weight_error(debug.create_weight_matching(str(original), str(quantised)))
    print(json.dumps(ratios))
