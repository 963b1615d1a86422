"""How a reproducer's script runs a model. The function is copied into it, so it stands alone."""

from pathlib import Path
from typing import Any

import numpy as np


def run_model(path: Path, feeds: dict[str, Any], count: int) -> list[Any]:
    import openvino

    core = openvino.Core()
    model = core.read_model(str(path))
    arrays = [feeds[source.friendly_name] for source in model.get_parameters()]
    exact = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
    return [np.array(each) for each in core.compile_model(model, "CPU", exact)(arrays).to_tuple()]
