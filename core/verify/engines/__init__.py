"""Runs cut-outs: ONNX on onnxruntime, TensorFlow and OpenVINO on numpy kernels."""

from passlens.core.verify.engines.dispatch import Engines
from passlens.core.verify.engines.results import Cause, Data, Failure

__all__ = ["Cause", "Data", "Engines", "Failure"]
