"""How a reproducer's script runs a model. The function is copied into it, so it stands alone."""

from pathlib import Path
from typing import Any

import numpy as np


def run_model(path: Path, feeds: dict[str, Any], count: int) -> list[Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    for name, array in feeds.items():
        if array.dtype.kind == "S":
            feeds[name] = np.char.decode(array, "utf-8").astype(object)
    return list(session.run([f"result_{at}" for at in range(count)], feeds))
