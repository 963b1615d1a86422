"""The traits of ONNX's ops."""

from passlens.core.dialects.traits import OpSet

OPS = OpSet()
