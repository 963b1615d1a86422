"""The traits of TensorFlow's ops."""

from passlens.core.dialects.traits import OpSet

OPS = OpSet()
