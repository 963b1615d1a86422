"""TensorFlow's operations: their shapes and their values, worked out without TensorFlow."""

from passlens.core.ops.tensorflow.dispatch import infer

__all__ = ["infer"]
