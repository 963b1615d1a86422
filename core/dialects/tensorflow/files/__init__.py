"""TensorFlow's frozen graphs, binary or text, read and written without TensorFlow."""

from passlens.core.dialects.tensorflow.files.reader import read
from passlens.core.dialects.tensorflow.files.writer import write

__all__ = ["read", "write"]
