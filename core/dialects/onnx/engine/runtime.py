"""Runs models on onnxruntime, with its optimiser and its telemetry off.

This is the worker of a child process (see `serving`), so it imports nothing of passlens. A tensor
of a type that numpy lacks travels as a tuple of ONNX's element type, the shape and the bytes.
"""

from __future__ import annotations

import ctypes
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnxruntime

_FATAL_ONLY = 4
_PACKED = ("bfloat16", "float8", "float6", "float4", "int4)", "int2)")
_NEWEST_IR = re.compile(r"max supported IR version: (\d+)")


def start_runtime(model: bytes | str) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def _start_in_any_version(model: bytes) -> Any:
    """The user's onnxruntime may be too old for the model's IR version, and yet know its ops."""
    try:
        return start_runtime(model)
    except Exception as error:
        if (newest := _NEWEST_IR.search(str(error))) is None:
            raise
        return start_runtime(model + bytes([8, int(newest[1])]))  # field 1 again; the last counts


def answer(model: bytes, feeds: Sequence[Mapping[str, Any]], fresh: bool) -> list[list[Any] | str]:
    """The outputs for each feed, or the error's text. `fresh` restarts random ops for each."""
    runtime = None
    results: list[list[Any] | str] = []
    for feed in feeds:
        try:
            if runtime is None or fresh:
                runtime = _start_in_any_version(model)
        except Exception as error:  # onnxruntime's errors share no narrower base
            return [str(error)] * len(feeds)
        try:
            results.append(_run(runtime, {name: _taken(data) for name, data in feed.items()}))
        except UnicodeError:
            results.append("text that is not UTF-8 is not supported")
        except Exception as error:
            results.append(str(error))
    return results


def _run(runtime: Any, feed: dict[str, Any]) -> list[Any]:
    outputs = runtime.get_outputs()
    if not any(name in output.type for output in outputs for name in _PACKED):
        return [_given(data) for data in runtime.run(None, feed)]
    # Only this call hands over such types, but it takes and gives nothing except numeric tensors.
    values = {name: _value(data) for name, data in feed.items() if data is not None}
    results = zip(outputs, runtime.run_with_ort_values(None, values))  # noqa: B905 (Python 3.9)
    return [_contents(value, output.type) for output, value in results]


def _taken(data: Any) -> Any:
    if isinstance(data, list):
        return [_taken(item) for item in data]
    if isinstance(data, tuple):
        element_type, shape, raw = data
        value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(shape, element_type)
        if raw:
            ctypes.memmove(value.data_ptr(), raw, min(len(raw), value.tensor_size_in_bytes()))
        return value
    if data is not None and data.dtype == object:
        texts = [item.decode() if isinstance(item, bytes) else item for item in data.flat]
        return np.array(texts, object).reshape(data.shape)
    return data


def _given(data: Any) -> Any:
    if isinstance(data, list):
        return [_given(item) for item in data]
    if isinstance(data, dict):
        raise TypeError("maps are not supported")
    if data is not None and data.dtype == object:
        return np.array([item.encode() for item in data.flat], object).reshape(data.shape)
    return data


def _value(data: Any) -> Any:
    if isinstance(data, onnxruntime.OrtValue):
        return data
    if isinstance(data, list) or data.dtype == object:
        raise TypeError("text and sequences are not supported beside results that numpy lacks")
    return onnxruntime.OrtValue.ortvalue_from_numpy(np.asarray(data, order="C"))


def _contents(value: Any, type_name: str) -> Any:
    if not value.has_value():
        return None
    if not value.is_tensor():
        raise TypeError("sequences are not supported beside results that numpy lacks")
    if not any(name in type_name for name in _PACKED):
        return _given(value.numpy().copy())
    size = value.tensor_size_in_bytes()
    raw = ctypes.string_at(value.data_ptr(), size) if size else b""
    return value.element_type(), value.shape(), raw
