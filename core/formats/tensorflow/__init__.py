"""TensorFlow's frozen graphs, binary or text, read and written without TensorFlow."""

from passlens.core.formats.tensorflow.reader import read
from passlens.core.formats.tensorflow.writer import write

__all__ = ["read", "write"]
