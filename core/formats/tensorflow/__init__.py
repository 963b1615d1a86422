"""TensorFlow's frozen graphs, binary or text, read and written without TensorFlow."""

from passlens.core.formats.tensorflow.reader import read

__all__ = ["read"]
