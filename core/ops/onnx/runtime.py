"""Runs models on onnxruntime, with its optimiser and its telemetry off."""

from __future__ import annotations

from typing import Any

import onnxruntime

_FATAL_ONLY = 4


def start_runtime(model: bytes | str) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
