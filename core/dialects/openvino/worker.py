"""Runs an IR on OpenVINO. It is the worker of a child process; see `core/process/serving.py`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import openvino

_CORE = openvino.Core()
_CORE.set_property({"ENABLE_MMAP": False})
_EXACT = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}


def answer(path: str, feed: Mapping[str, Any]) -> list[Any]:
    try:
        model = _CORE.read_model(path)
        arrays = [_tensor(feed[source.friendly_name]) for source in model.get_parameters()]
        results = _CORE.compile_model(model, "CPU", _EXACT)(arrays)
    except RuntimeError as error:
        lines = str(error).splitlines()
        told = (line for line in lines if not line.startswith(("Exception from", "Check '")))
        raise RuntimeError(" ".join(told).strip() or str(error)) from error
    if any(port.element_type.get_type_name() not in _PLAIN for port in model.outputs):
        raise TypeError("results of a type that numpy lacks are not supported")
    return [np.array(result) for result in results.to_tuple()]


def _tensor(array: Any) -> Any:
    if array.dtype.kind not in "biuf" or array.dtype.type.__module__ != "numpy":
        raise TypeError(f"inputs of type {array.dtype} are not supported")
    return np.array(array, order="C")


_PLAIN = {"boolean", "f16", "f32", "f64", *(f"{s}{n}" for s in "iu" for n in (8, 16, 32, 64))}
